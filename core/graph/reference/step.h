#pragma once

#include "core/graph/catalogue.h"
#include "core/graph/reference/interpreter.h"

namespace opscope::reference {

/// One node as it is being computed.
struct Step {
    const Node& node;
    const Analysis& analysis;
    Values& values;

    [[nodiscard]] bool has(const std::string& port) const { return node.inputs.contains(port); }
    [[nodiscard]] const Array& in(const std::string& port) const { return values.at(node.inputs.at(port)); }
    [[nodiscard]] double scalar(const std::string& port) const { return in(port).values.front(); }
    [[nodiscard]] const TensorFacts& facts(const std::string& port) const
    {
        return analysis.tensors.at((has(port) ? node.inputs : node.outputs).at(port));
    }
    [[nodiscard]] double number(const std::string& name, double fallback) const
    {
        return attribute<double>(node, name).value_or(fallback);
    }
    /// Does nothing for a port that the node lacks.
    void out(const std::string& port, Array array) const
    {
        if (node.outputs.contains(port)) {
            values[node.outputs.at(port)] = std::move(array);
        }
    }
};

void pointwise(const Step& step);
void attention(const Step& step);

} // namespace opscope::reference
