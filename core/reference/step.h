#pragma once

#include "core/graph/catalogue.h"
#include "core/reference/evaluator.h"

#include <functional>

namespace opscope::reference {

/// One element of one of a node's results, as it is being computed.
class Step {
public:
    Step(Evaluator& evaluator, Id id, const std::string& resultPort, const Shape& resultIndex);

    const Node& node;
    const std::string& result; ///< The port.
    const Shape& index;

    [[nodiscard]] bool has(const std::string& port) const { return node.inputs.contains(port); }
    [[nodiscard]] NodeFacts known() const { return {node, m_evaluator.m_analysis}; }
    [[nodiscard]] const TensorFacts& facts(const std::string& port) const { return known().on(port); }
    [[nodiscard]] const Shape& dims(const std::string& port) const { return facts(port).dims; }
    [[nodiscard]] double number(const std::string& name, double fallback) const
    {
        return attribute<double>(node, name).value_or(fallback);
    }

    [[nodiscard]] Estimate in(const std::string& port, const Shape& at) const
    {
        return m_evaluator.at(node.inputs.at(port), at);
    }
    [[nodiscard]] Estimate scalar(const std::string& port) const { return in(port, Shape(dims(port).size())); }
    /// 1 for a port that the node lacks.
    [[nodiscard]] Estimate factor(const std::string& port) const { return has(port) ? scalar(port) : Estimate{1}; }
    [[nodiscard]] std::int64_t whole(const std::string& port, const Shape& at) const
    {
        return std::llround(in(port, at).value);
    }
    [[nodiscard]] Line along(const std::string& port, Shape start, std::size_t axis, std::int64_t count,
                             std::int64_t every = 1) const
    {
        return m_evaluator.along(node.inputs.at(port), std::move(start), axis, count, every);
    }
    /// What many elements of this node share, such as a row's statistics, is worked out once for each key.
    [[nodiscard]] const Line& remembered(const Shape& key, const std::function<Line()>& work) const;

    /// The relative error of one operation in the node's compute type.
    [[nodiscard]] double roundoff() const;
    /// For a sum of products with the operand on that port.
    [[nodiscard]] Roundings roundingsFor(const std::string& port) const;

private:
    Evaluator& m_evaluator;
    Id m_id;
};

Estimate pointwise(const Step& step);
Estimate convolution(const Step& step);
Estimate matmul(const Step& step);
Estimate reduction(const Step& step);
Estimate norm(const Step& step);
Estimate normGradient(const Step& step);
Estimate channelSums(const Step& step);
Estimate finalizedNorm(const Step& step);
Estimate softmax(const Step& step);
Estimate attention(const Step& step);
Estimate groupedMatmul(const Step& step);
Estimate groupedMatmulGradient(const Step& step);
Estimate concatenation(const Step& step);
Estimate pooling(const Step& step);
Estimate dequantized(const Step& step);
Estimate rotation(const Step& step);

/// The largest magnitude over all indexes of these dims.
Estimate largestOver(const Shape& dims, const std::function<Estimate(const Shape&)>& valueAt);

} // namespace opscope::reference
