#include "core/reference/step.h"

#include "core/graph/views.h"

#include <algorithm>

namespace opscope::reference {
namespace {

std::int64_t broadcastAddress(const Shape& index, const Shape& dims, const Shape& strides)
{
    std::int64_t address = 0;
    const auto extra = index.size() - dims.size();
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        address += dims[axis] == 1 ? 0 : index[axis + extra] * strides[axis];
    }
    return address;
}

Estimate view(const Step& step)
{
    const TensorFacts& x = step.facts("X");
    const TensorFacts& y = step.facts("Y");
    Shape strides = packedStrides(x.dims, Layout::RowMajor);
    View seen{y.dims, packedStrides(y.dims, Layout::RowMajor)};
    if (step.node.operation != "reshape") {
        seen = viewThrough(step.node, x.dims, strides);
    } else if (attribute<std::string>(step.node, "reshape_mode") != "logical") {
        strides = x.strides;
        seen.strides = y.strides;
    }
    const auto source = indexAt(seen.offset + addressOf(step.index, seen.strides), x.dims, strides);
    return source ? step.in("X", *source) : undefined;
}

Estimate compute(const Step& step)
{
    const Operation& operation = operationOf(step.node);
    if (isView(step.node)) {
        return view(step);
    }
    using Computation = Estimate (*)(const Step&);
    static const std::map<Family, Computation> byFamily{
        {Family::Pointwise, pointwise},       {Family::Convolution, convolution}, {Family::Norm, norm},
        {Family::NormGradient, normGradient}, {Family::Position, rotation},       {Family::Attention, attention}};
    static const std::map<std::string, Computation> byId{{"matmul", matmul},
                                                         {"matmul_fp8", matmul},
                                                         {"grouped_matmul", groupedMatmul},
                                                         {"grouped_matmul_backward", groupedMatmulGradient},
                                                         {"reduction", reduction},
                                                         {"softmax", softmax},
                                                         {"concatenate", concatenation},
                                                         {"resample", pooling},
                                                         {"block_scale_dequantize", dequantized},

                                                         {"dbn_weight", normGradient},
                                                         {"genstats", channelSums},
                                                         {"bn_finalize", finalizedNorm}};
    if (const auto found = byFamily.find(operation.traits.family); found != byFamily.end()) {
        return found->second(step);
    }
    if (const auto found = byId.find(operation.id); found != byId.end()) {
        return found->second(step);
    }
    throw Failure(Fault::Refused, operation.title + " has no reference computation.");
}

} // namespace

Evaluator::Evaluator(const Graph& graph, const Analysis& analysis, const std::map<Id, Source>& sources, bool tf32)
    : m_graph(graph), m_analysis(analysis), m_tf32(tf32)
{
    for (const auto& [id, facts] : analysis.tensors) {
        m_entries[id] = {&facts, sources.contains(id) ? &sources.at(id) : nullptr, graph.tensors.at(id).value};
    }
    for (const auto& [id, node] : graph.nodes) {
        for (const auto& [port, tensor] : node.outputs) {
            m_entries.at(tensor) = {.facts = &analysis.tensors.at(tensor), .node = id, .port = port};
        }
    }
}

void Evaluator::charge(std::int64_t work)
{
    m_work += work;
    if (m_work > m_limit) {
        throw Failure(Fault::Refused, "Each element of the result depends on too many others for the reference.");
    }
}

Estimate Evaluator::at(Id tensor, const Shape& index)
{
    Entry& entry = m_entries.at(tensor);
    const TensorFacts& facts = *entry.facts;
    if (facts.vectorCount > 1) {
        throw Failure(Fault::Refused, "Vectorized tensors have no reference computation.");
    }
    if (entry.constant) {
        return keptAs(facts.type, {*entry.constant});
    }
    if (entry.node == 0) {
        if (!entry.source) {
            throw Failure(Fault::Input, m_graph.label(tensor) + " needs values.");
        }
        charge(8);
        if (entry.source->content) {
            Shape own(index.end() - std::ssize(facts.dims), index.end());
            std::ranges::transform(own, facts.dims, own.begin(),
                                   [](auto place, auto size) { return size == 1 ? 0 : place; });
            return {entry.source->content(own)};
        }
        const auto& memory = entry.source->memory;
        return {memory[broadcastAddress(index, facts.dims, entry.source->strides) % memory.size()]};
    }
    Shape own(index.end() - std::ssize(facts.dims), index.end());
    std::int64_t place = 0;
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
        own[axis] = facts.dims[axis] == 1 ? 0 : own[axis];
        place = place * facts.dims[axis] + own[axis];
    }
    charge(16);
    if (const auto found = entry.known.find(place); found != entry.known.end()) {
        return found->second;
    }
    charge(128);
    return entry.known[place] = keptAs(facts.type, compute(Step(*this, entry.node, entry.port, own)));
}

Line Evaluator::along(Id tensor, Shape index, std::size_t axis, std::int64_t count, std::int64_t every)
{
    charge(count + 32);
    Line line(count);
    const Entry& entry = m_entries.at(tensor);
    if (!entry.source || entry.constant || entry.source->content) {
        for (Estimate& element : line) {
            element = at(tensor, index);
            index[axis] += every;
        }
        return line;
    }
    // Nearly all of the time goes here, so inputs are read with no division.
    const auto& [memory, strides, content] = *entry.source;
    const auto start = broadcastAddress(index, entry.facts->dims, strides);
    index[axis] += every;
    const std::size_t step = (broadcastAddress(index, entry.facts->dims, strides) - start) % memory.size();
    std::size_t place = start % memory.size();
    for (Estimate& element : line) {
        element.value = memory[place];
        place += step;
        place -= place >= memory.size() ? memory.size() : 0;
    }
    return line;
}

Step::Step(Evaluator& evaluator, Id id, const std::string& resultPort, const Shape& resultIndex)
    : node(evaluator.m_graph.nodes.at(id)), result(resultPort), index(resultIndex), m_evaluator(evaluator), m_id(id)
{
}

const Line& Step::remembered(const Shape& key, const std::function<Line()>& work) const
{
    auto& all = m_evaluator.m_remembered;
    const auto found = all.find({m_id, key});
    return found != all.end() ? found->second : all.emplace(std::pair(m_id, key), work()).first->second;
}

double Step::roundoff() const
{
    return precisionOf(node.computeType.value_or(m_evaluator.m_graph.computeType)).roundoff;
}

Roundings Step::roundingsFor(const std::string& port) const
{
    const DataType operand = facts(port).type;
    const TensorFacts& made = facts(result);
    // A fused kernel may round a result to its operands' type on the way to the next operation, whatever the graph
    // says.
    const double kept =
        std::max(precisionOf(made.type).roundoff, made.storage == Storage::Virtual ? precisionOf(operand).roundoff : 0);
    return {.term = operand == DataType::Float && m_evaluator.m_tf32 ? 2 * 0x1p-10 : 0,
            .accumulator = std::max(roundoff(), isFp8(operand) ? 0x1p-13 : 0), // Hopper adds FP8 products in 14 bits.
            .partial = std::min(kept, precisionOf(DataType::BFloat16).roundoff)};
}

} // namespace opscope::reference
