#pragma once

#include "core/formats/paste/harvest.h"

namespace opscope::paste {

/// Reads the graphs of cudnn-frontend's log that it does not print as JSON, as for PyTorch's convolutions.
/// Those are a run of descriptors and then a tag.
class FrontendLog {
public:
    explicit FrontendLog(Harvest& harvest) : m_harvest(harvest) {}

    void feed(std::string_view line);
    /// The descriptors up to the next tag belong to a graph that has already been read.
    void skipNextGraph() { m_skip = true; }

private:
    Harvest& m_harvest;
    std::vector<std::string> m_tensors;
    std::string m_settings; ///< The descriptor of the convolution or the matmul.
    bool m_inTensor = false;
    bool m_skip = false;
};

} // namespace opscope::paste
