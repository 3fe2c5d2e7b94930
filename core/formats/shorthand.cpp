#include "core/formats/shorthand.h"

#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/graph/edit.h"

#include <fmt/format.h>

#include <algorithm>

namespace opscope {
namespace {

constexpr std::size_t longestShorthand = 20'000;

using Aliases = std::map<std::string, std::string>;

std::string meant(const Aliases& aliases, const std::string& word)
{
    return aliases.contains(word) ? aliases.at(word) : word;
}

const Operation* operationNamed(const std::string& word)
{
    static const Aliases aliases{{"conv1d", "conv"},
                                 {"conv2d", "conv"},
                                 {"conv3d", "conv"},
                                 {"dgrad", "conv_dgrad"},
                                 {"wgrad", "conv_wgrad"},
                                 {"bmm", "matmul"},
                                 {"gemm", "matmul"},
                                 {"sdpa", "attention"},
                                 {"sdpa_backward", "attention_backward"},
                                 {"layernorm", "layer_norm"},
                                 {"rmsnorm", "rms_norm"},
                                 {"batchnorm", "batch_norm"},
                                 {"reduce", "reduction"},
                                 {"silu", "swish"},
                                 {"cast", "identity"},
                                 {"bias", "add"},
                                 {"scale", "mul"}};
    return findOperation(meant(aliases, lowered(word)));
}

std::optional<DataType> typeNamed(const std::string& word)
{
    static const Aliases aliases{{"fp16", "f16"},    {"float16", "f16"}, {"fp32", "f32"},
                                 {"float32", "f32"}, {"fp64", "f64"},    {"float64", "f64"}};
    return findDataType(meant(aliases, word));
}

std::optional<Layout> layoutNamed(const std::string& word)
{
    static const Aliases aliases{{"nhwc", "channels-last"}, {"ndhwc", "channels-last"}, {"nwc", "channels-last"},
                                 {"nchw", "row-major"},     {"ncdhw", "row-major"},     {"ncw", "row-major"},
                                 {"bhsd", "row-major"},     {"row", "row-major"},       {"col", "column-major"}};
    return layouts.find(meant(aliases, word));
}

/// Splits at spaces, but not within brackets or beside "=".
std::vector<std::string> wordsOf(std::string_view stage)
{
    std::vector<std::string> words{""};
    int depth = 0;
    for (const char c : trimmed(stage)) {
        depth += c == '[' || c == '(' ? 1 : c == ']' || c == ')' ? -1 : 0;
        if (c == '=' && words.back().empty() && words.size() > 1) {
            words.pop_back();
        }
        if (depth > 0 || std::isspace(static_cast<unsigned char>(c)) == 0) {
            words.back() += c;
        } else if (!words.back().empty() && !words.back().ends_with('=') && !words.back().ends_with(',')) {
            words.emplace_back();
        }
    }
    return words;
}

class Reader {
public:
    Graph read(std::string_view text)
    {
        std::vector<std::string> names;
        for (const auto& stage : split(text, '|')) {
            const auto words = wordsOf(stage);
            m_place = fmt::format("in step {} of the shorthand", names.size() + 1);
            readStage(words);
            names.push_back(lowered(words.front()));
        }
        m_graph.name = elided(join(names, "_"), 80);
        return std::move(m_graph);
    }

private:
    [[noreturn]] void reject(const std::string& problem) const
    {
        throw Failure(Fault::Input, m_place + ": " + problem);
    }
    Node& node() { return m_graph.nodes.at(m_node); }

    void readStage(const std::vector<std::string>& words)
    {
        const Operation* operation = operationNamed(words.front());
        if (!operation) {
            reject(fmt::format("'{}' is not an operation", elided(words.front(), 40)));
        }
        m_node = edit::addNode(m_graph, *operation);
        if (m_previous != 0) {
            orThrow(edit::connect(m_graph, m_previous, m_node, operation->inputs.front().name));
        }
        // Settings first, because they decide which ports there are.
        std::vector<std::string> rest;
        std::copy_if(words.begin() + 1, words.end(), std::back_inserter(rest),
                     [&](const auto& word) { return !readSetting(word); });
        for (const auto& word : rest) {
            readTensor(word);
        }
        fillIn(lowered(words.front()));
        m_previous = node().outputs.at(operation->outputs.front().name);
    }

    bool readSetting(const std::string& word)
    {
        static const Aliases aliases{
            {"pad", "pre_padding"},        {"padding", "pre_padding"}, {"dropout", "dropout_probability"},
            {"scale", "attn_scale_value"}, {"alibi", "alibi_mask"},    {"stats", "generate_stats"},
            {"window", "left_bound"},      {"perm", "permutation"}};
        const auto equals = word.find('=');
        const std::string key = lowered(word.substr(0, equals));
        const std::string value = equals == std::string::npos ? "true" : word.substr(equals + 1);
        if (const AttributeSpec* spec = operationOf(node()).attribute(meant(aliases, key))) {
            const auto parsed = parseAttribute(*spec, value);
            if (!parsed) {
                reject(fmt::format("for {}, {}", key, parsed.error().message));
            }
            edit::changeAttribute(m_graph, m_node, spec->name, *parsed);
        } else if (key == "training" && operationOf(node()).attribute("forward_phase")) {
            edit::changeAttribute(m_graph, m_node, "forward_phase", key);
        } else if (key == "compute" && typeNamed(lowered(value))) {
            node().computeType = typeNamed(lowered(value));
        } else if (const auto type = equals == std::string::npos ? typeNamed(key) : std::nullopt) {
            (m_previous == 0
                 ? m_graph.ioType
                 : m_graph.tensors.at(node().outputs.at(operationOf(node()).outputs[0].name)).type.emplace()) = *type;
        } else if (const auto layout = equals == std::string::npos ? layoutNamed(key) : std::nullopt) {
            m_layout = layout;
        } else {
            return false;
        }
        return true;
    }

    /// Pointwise operands go by x and y, and a node's main result by out.
    const PortSpec* portNamed(const std::string& key)
    {
        const Operation& operation = operationOf(node());
        const Aliases aliases =
            isPointwise(node()) ? Aliases{{"x", "in_0"}, {"a", "in_0"}, {"y", "in_1"}, {"b", "in_1"}, {"mask", "in_2"}}
                                : Aliases{{"eps", "epsilon"}};
        std::vector<std::string> known;
        for (const auto* ports : {&operation.inputs, &operation.outputs}) {
            for (const auto& port : *ports) {
                const bool present = ports == &operation.inputs || node().outputs.contains(port.name);
                if (present && (lowered(port.name) == meant(aliases, key) ||
                                (key == "out" && &port == operation.outputs.data()))) {
                    return &port;
                }
                known.push_back(lowered(port.name));
            }
        }
        std::ranges::transform(operation.attributes, std::back_inserter(known), &AttributeSpec::name);
        reject(fmt::format("'{}' is not a type, a layout, or one of {}'s {}", elided(key, 40), operation.id,
                           join(known, ", ")));
    }

    void readTensor(const std::string& word)
    {
        const auto equals = word.find('=');
        const std::string key = lowered(word.substr(0, equals));
        const PortSpec* port = portNamed(key);
        if (node().inputs.contains(port->name)) {
            reject(fmt::format("{} is already given, or comes from the step before", key));
        }
        const auto parts = split(equals == std::string::npos ? "" : word.substr(equals + 1), ':');
        const bool isInput = !node().outputs.contains(port->name);
        Tensor& tensor = m_graph.tensors.at(isInput ? addInput(port->name, key) : node().outputs.at(port->name));
        const auto constant = parseNumber(parts.front());
        if (isInput && constant && (port->scalar || !parseInteger(parts.front()))) {
            tensor.value = constant;
        } else if (const auto dims = parseExtents(parts.front());
                   dims && !dims->empty() &&
                   std::ranges::all_of(*dims, [](const Extent& dim) { return dim.index() == 0; })) {
            tensor.dims = *dims;
        } else {
            reject(
                fmt::format("{} needs dims, such as {}=8x32x16x16, and has '{}'", key, key, elided(parts.front(), 40)));
        }
        for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
            if (const auto type = typeNamed(lowered(*part))) {
                tensor.type = type;
            } else if (const auto layout = layoutNamed(lowered(*part))) {
                tensor.layout = layout;
            } else {
                reject(fmt::format("'{}' is neither a type nor a layout", elided(*part, 40)));
            }
        }
    }

    Id addInput(const std::string& port, const std::string& name)
    {
        const Id id = edit::addInputFor(m_graph, m_node, port);
        Tensor& tensor = m_graph.tensors.at(id);
        tensor.layout = tensor.value ? std::nullopt : m_layout;
        if (isPointwise(node()) && port == "IN_0") {
            tensor.name = name;
        }
        return id;
    }

    /// The dims that an operand has when nobody says otherwise. Empty if there is no such rule.
    Shape usualDims(const std::string& word, const std::string& port)
    {
        const auto known = analyse(m_graph).tensors;
        const auto dimsOn = [&](const std::string& name) {
            return node().inputs.contains(name) && known.contains(node().inputs.at(name))
                       ? known.at(node().inputs.at(name)).dims
                       : Shape();
        };
        const Operation& operation = operationOf(node());
        const Shape main = dimsOn(operation.inputs.front().name);
        Shape ones(main.size(), 1);
        if (main.empty() || port == "Seed" || port == "Offset") {
            return ones;
        }
        if (operation.category == "Attention") {
            const Shape result{main[0], main.at(1 % main.size()), main.at(2 % main.size()),
                               port == "Stats"       ? 1
                               : dimsOn("V").empty() ? 1
                                                     : dimsOn("V").back()};
            return port == "K" ? main : port == "V" ? dimsOn("K") : result;
        }
        if (word == "bias" || word == "scale" || operation.category == "Normalisation") {
            const bool lastAxis = std::ranges::any_of(m_graph.nodes, [](const auto& entry) {
                const std::string& id = entry.second.operation;
                return id == "matmul" || id == "layer_norm" || id == "rms_norm";
            });
            const auto axis = lastAxis || main.size() == 1 ? main.size() - 1 : 1;
            ones[axis] = main[axis];
            return dimsOn("SCALE").empty() ? ones : dimsOn("SCALE");
        }
        return isPointwise(node()) ? main : Shape();
    }

    void fillIn(const std::string& word)
    {
        for (const auto& port : operationOf(node()).inputs) {
            if (port.optional || node().inputs.contains(port.name) || (port.present && !port.present(node()))) {
                continue;
            }
            const Shape dims = port.scalar ? Shape() : usualDims(word, port.name);
            // An earlier fault leaves the dims unknown, and analysis will name that fault.
            if (!port.scalar && dims.empty() &&
                (&port == operationOf(node()).inputs.data() || operationOf(node()).category == "Convolution" ||
                 word == "matmul")) {
                reject(fmt::format("{0} needs {1} ({2}), such as {1}=8x32x16x16", word,
                                   isPointwise(node()) ? "x" : lowered(port.name), port.help));
            }
            Tensor& tensor = m_graph.tensors.at(addInput(port.name, "x"));
            tensor.dims = toExtents(dims);
            tensor.name = word == "bias" || word == "scale" ? word : tensor.name;
        }
    }

    Graph m_graph;
    std::string m_place;
    std::optional<Layout> m_layout;
    Id m_node = 0;
    Id m_previous = 0;
};

} // namespace

bool looksLikeShorthand(std::string_view text)
{
    text = trimmed(text);
    return text.size() <= longestShorthand && contains(text.substr(0, text.find('\n')), "=") &&
           operationNamed(std::string(text.substr(0, text.find_first_of(" \t|")))) != nullptr;
}

Graph readShorthand(std::string_view text)
{
    return Reader().read(text);
}

} // namespace opscope
