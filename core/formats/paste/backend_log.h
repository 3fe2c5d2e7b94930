#pragma once

#include "core/formats/paste/harvest.h"

namespace opscope::paste {

/// Reads cuDNN's own log at level 3. Recent versions print each graph as JSON; all print it as an indented tree.
class BackendLog {
public:
    explicit BackendLog(Harvest& harvest) : m_harvest(harvest) {}

    void feed(std::string_view line);
    void finish();

private:
    Harvest& m_harvest;
    std::string m_function;
    std::string m_tree; ///< Its lines, without the indentation of its root.
    std::optional<std::size_t> m_treeIndent;
    bool m_hasJson = false;
};

} // namespace opscope::paste
