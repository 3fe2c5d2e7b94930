#pragma once

#include "core/formats/paste/harvest.h"

namespace opscope::paste {

/// Reads the ways in which frameworks describe a convolution or an attention in their own errors and logs.
class Frameworks {
public:
    explicit Frameworks(Harvest& harvest) : m_harvest(harvest) {}

    void feed(std::string_view line);
    void finish();

private:
    Harvest& m_harvest;
    std::string m_block; ///< A dump of several lines that is being collected.
};

/// Each of these throws Failure.
Graph readXlaConvolution(std::string_view line);
Graph readPyTorchParams(std::string_view block);
Graph readTensorFlowDump(std::string_view block);
/// In training, the backward pass follows as a second graph.
std::vector<Graph> readTransformerEngineConfig(std::string_view text);

} // namespace opscope::paste
