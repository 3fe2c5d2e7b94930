#pragma once

#include "core/graph/graph.h"

namespace opscope::python {

inline constexpr std::size_t maxCodeBytes = std::size_t{1} << 20U;

struct Reading {
    std::vector<Graph> graphs;         ///< The distinct ones.
    std::vector<std::string> problems; ///< A sentence for each call that makes a graph, and could not be followed.
    std::vector<std::string> notes;    ///< About calls that are left out because they make none.
};

/// The convolutions and attention of PyTorch code, and the graphs of cudnn.pygraph code, anywhere in a text. The code
/// is parsed and never run, so shapes must follow from its literals. A text over maxCodeBytes is taken for a log.
Reading readCode(std::string_view text);

} // namespace opscope::python
