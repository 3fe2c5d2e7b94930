#include "benchmarks/breakage.h"

#include "core/formats/shorthand.h"
#include "core/graph/analysis.h"
#include "core/graph/edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

namespace opscope::benchmark {
namespace {

class Breaker {
public:
    Breaker(unsigned seed, bool small) : m_random(seed), m_small(small) {}

    Breakage run()
    {
        m_kind = m_random();
        m_sizeSeed = m_random();
        const std::string sound = shorthand(false);
        Breakage result{.sound = readShorthand(sound), .description = sound};
        m_graph = result.sound;
        auto wanted = 1 + m_random() % 2;
        // Odd sizes go through the whole graph, so that break is made first, by writing it anew.
        if (m_random() % 6 == 0) {
            m_graph = readShorthand(shorthand(true));
            result.description += ", odd sizes";
            --wanted;
        }
        using Way = std::pair<const char*, bool (Breaker::*)()>;
        std::vector<Way> ways{{"reshaped input", &Breaker::reshapeInput},
                              {"sliced input", &Breaker::sliceInput},
                              {"transposed input", &Breaker::transposeInput},
                              {"reshaped output", &Breaker::reshapeOutput},
                              {"other layout", &Breaker::changeLayout},
                              {"no batch", &Breaker::dropBatch},
                              {"strided input", &Breaker::spreadInput},
                              {"mixed types", &Breaker::mixTypes},
                              {"f16 compute", &Breaker::computeInHalf},
                              {"f64 intermediates", &Breaker::changeIntermediates},
                              {"compound operation", &Breaker::appendCompound},
                              {"second main operation", &Breaker::appendMain},
                              {"misaligned", &Breaker::misalign}};
        while (wanted > 0 && !ways.empty()) {
            const auto way = ways.begin() + static_cast<std::ptrdiff_t>(m_random() % ways.size());
            const Graph before = m_graph;
            m_facts = analyse(m_graph).tensors;
            if ((this->*way->second)() && analyse(m_graph).valid()) {
                result.description += std::string(", ") + way->first;
                --wanted;
            } else {
                m_graph = before;
            }
            ways.erase(way);
        }
        result.broken = m_graph;
        return result;
    }

private:
    [[nodiscard]] std::string shorthand(bool odd) const
    {
        std::mt19937 sizes(m_sizeSeed);
        const auto wide = [&] {
            const auto drawn = sizes();
            return (m_small ? 8 : 32 * (1 + drawn % 4)) - (odd ? 1 + drawn / 4 % 5 : 0);
        };
        const auto c = wide();
        const auto k = wide();
        const auto n = 2 * (1 + sizes() % (m_small ? 1 : 4));
        const auto s = m_small ? 4 : 16 * (1 + sizes() % 3);
        const auto rows = m_small ? 6 : 128 * (1 + sizes() % 2);
        const char* type = sizes() % 3 == 0 ? "bf16" : "f16";
        const std::string image = fmt::format("{}x{}x{}x{}", n, c, s, s);
        const std::string conv = fmt::format("conv x={} w={}x{}x3x3 pad=1 {} nhwc", image, k, c, type);
        const std::string matmul =
            fmt::format("matmul a={0}x{1}x{2} b={0}x{2}x{3} {4}", sizes() % 2 == 0 ? 1 : n, rows, c, k, type);
        const std::string heads = fmt::format("q={}x4x{}x{} causal scale=0.125 {}", n, rows, c, type);
        const std::vector<std::string> kinds{
            conv,
            conv + " | bias | relu",
            conv + " | scale | bias | gelu",
            fmt::format("dgrad dy={} w={}x{}x3x3 pad=1 {} nhwc | relu", image, c, k, type),
            fmt::format("wgrad dy={}x{}x{}x{} x={} pad=1 {} nhwc", n, k, s, s, image, type),
            matmul,
            matmul + " | bias | gelu",
            matmul + " | scale | relu",
            "sdpa " + heads,
            "sdpa_backward " + heads,
            fmt::format("layernorm x={}x{}x{} {}", n, rows, c, type),
            fmt::format("rmsnorm x={}x{}x{} {} training", n, rows, c, type),
            fmt::format("batchnorm x={} {} nhwc", image, type),
            fmt::format("add x={0} y={0} {1} nhwc | sigmoid", image, type),
            fmt::format("tanh x={} {} nhwc | scale", image, type)};
        return kinds[m_kind % kinds.size()];
    }

    Node& firstNode() { return m_graph.nodes.begin()->second; }

    /// One of the first node's two leading operands, while that is still an input of the graph.
    Id operand()
    {
        const auto& ports = operationOf(firstNode()).inputs;
        const Id id = firstNode().inputs.at(ports[m_random() % std::min<std::size_t>(2, ports.size())].name);
        return m_facts.at(id).isInput ? id : 0;
    }

    Id result()
    {
        const Node& last = m_graph.nodes.at(m_graph.topologicalOrder().back());
        return last.outputs.at(operationOf(last).outputs.front().name);
    }

    /// Makes the input the result of a view of a new one.
    Node& feedThrough(Id input, const std::string& operation, const Shape& dims, const Shape& strides)
    {
        Tensor& old = m_graph.tensors.at(input);
        old.strides = toExtents(m_facts.at(input).strides);
        old.type = m_facts.at(input).type;
        const Id source = m_graph.add(Tensor{
            .name = old.name + "_source", .type = old.type, .dims = toExtents(dims), .strides = toExtents(strides)});
        return m_graph.nodes.at(m_graph.add(
            Node{.name = operation, .operation = operation, .inputs = {{"X", source}}, .outputs = {{"Y", input}}}));
    }

    bool reshapeInput()
    {
        const Id input = operand();
        if (input != 0) {
            const auto span = elementCount(m_facts.at(input).dims).value();
            feedThrough(input, "reshape", {2, span / 2}, {span / 2, 1});
        }
        return input != 0;
    }

    bool sliceInput()
    {
        const Id input = operand();
        if (input != 0) {
            const TensorFacts& facts = m_facts.at(input);
            Shape larger = facts.dims;
            Shape start(larger.size());
            const auto axis = m_random() % larger.size();
            start[axis] = 1 + static_cast<std::int64_t>(m_random() % 8);
            larger[axis] += start[axis];
            setAttribute(feedThrough(input, "slice", larger, packedStridesLike(larger, facts.dims, facts.strides)),
                         "start", start);
            m_graph.tensors.at(input).strides.clear();
            m_graph.tensors.at(input).layout.reset();
        }
        return input != 0;
    }

    bool transposeInput()
    {
        const Id input = operand();
        if (input != 0) {
            const TensorFacts& facts = m_facts.at(input);
            Shape dims = facts.dims;
            std::swap(dims[dims.size() - 2], dims.back());
            feedThrough(input, "transpose", dims, packedStridesLike(dims, facts.dims, facts.strides));
        }
        return input != 0;
    }

    Node& append(const std::string& operation)
    {
        const Id from = result();
        const Id id = edit::addNode(m_graph, *findOperation(operation));
        orThrow(edit::connect(m_graph, from, id, findOperation(operation)->inputs.front().name));
        return m_graph.nodes.at(id);
    }

    void give(const std::string& port, const Shape& dims)
    {
        m_graph.tensors.at(edit::addInputFor(m_graph, m_graph.nodes.rbegin()->first, port)).dims = toExtents(dims);
    }

    bool reshapeOutput()
    {
        const TensorFacts facts = m_facts.at(result());
        m_graph.tensors.at(result()).type = facts.type;
        m_graph.tensors.at(append("reshape").outputs.at("Y")).dims = {elementCount(facts.dims).value()};
        return true;
    }

    bool changeLayout()
    {
        const bool all = m_random() % 2 == 0;
        const Id one = operand();
        for (auto& [id, tensor] : m_graph.tensors) {
            const TensorFacts& facts = m_facts.at(id);
            if (facts.isInput && !tensor.value && (all || id == one)) {
                tensor.strides.clear();
                tensor.layout =
                    describeLayout(facts.dims, facts.strides) == "NHWC" ? Layout::RowMajor : Layout::ColumnMajor;
            }
        }
        return true;
    }

    bool dropBatch()
    {
        bool dropped = false;
        for (auto& [id, tensor] : m_graph.tensors) {
            if (tensor.dims.size() == 3 && tensor.strides.empty() && m_facts.at(id).dims[0] == 1) {
                tensor.dims.erase(tensor.dims.begin());
                dropped = true;
            }
        }
        return dropped;
    }

    bool spreadInput()
    {
        const Id input = operand();
        if (input != 0) {
            Shape strides = m_facts.at(input).strides;
            std::ranges::transform(strides, strides.begin(), [](auto stride) { return stride * 2; });
            m_graph.tensors.at(input).strides = toExtents(strides);
        }
        return input != 0;
    }

    bool mixTypes()
    {
        const Id input = operand();
        if (input != 0) {
            const DataType other = m_graph.ioType == DataType::Half ? DataType::BFloat16 : DataType::Half;
            m_graph.tensors.at(input).type = m_random() % 2 == 0 ? DataType::Float : other;
        }
        return input != 0;
    }

    bool computeInHalf()
    {
        m_graph.computeType = DataType::Half;
        return true;
    }

    bool changeIntermediates()
    {
        m_graph.intermediateType = DataType::Double;
        return m_graph.nodes.size() > 1;
    }

    bool appendCompound()
    {
        const Shape dims = m_facts.at(result()).dims;
        Shape perChannel(dims.size(), 1);
        perChannel[1 % dims.size()] = dims[1 % dims.size()];
        append("batch_norm_inference");
        for (const char* port : {"MEAN", "INV_VARIANCE", "SCALE", "BIAS"}) {
            give(port, perChannel);
        }
        return dims.size() == 4 && !firstNode().operation.starts_with("attention");
    }

    bool appendMain()
    {
        const TensorFacts facts = m_facts.at(result());
        if (facts.dims.size() == 4 && describeLayout(facts.dims, facts.strides) != "row-major") {
            append("conv");
            give("W", {facts.dims[1], facts.dims[1], 1, 1});
        } else {
            Shape right = facts.dims;
            right[(right.size() * 2 - 2) % right.size()] = right.back();
            append("matmul");
            give("B", right);
        }
        return true;
    }

    bool misalign()
    {
        const Id input = operand();
        if (input != 0) {
            m_graph.tensors.at(input).alignment = 2;
        }
        return input != 0;
    }

    std::mt19937 m_random;
    bool m_small;
    std::size_t m_kind = 0;
    std::size_t m_sizeSeed = 0;
    Graph m_graph;
    std::map<Id, TensorFacts> m_facts;
};

} // namespace

Breakage breakAGraph(unsigned seed, bool small)
{
    return Breaker(seed, small).run();
}

} // namespace opscope::benchmark
