#include "core/formats/paste/backend_graph.h"

#include "core/base/text.h"
#include "core/formats/graph_parts.h"
#include "core/formats/paste/snippets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opscope::paste {
namespace {

/// A tensor's or an operation's values as text, by their names in lower case.
struct Fields : std::map<std::string, std::string> {
    /// The value of the first of these names that is there: the JSON, the tree and the legacy API each have their own.
    [[nodiscard]] std::string any(std::initializer_list<const char*> names) const
    {
        const auto* name = std::ranges::find_if(names, [&](const char* key) { return contains(key); });
        return name == names.end() ? "" : at(*name);
    }
    [[nodiscard]] Shape numbers(std::initializer_list<const char*> names) const { return numbersAfter(any(names), ""); }
    [[nodiscard]] std::string word(std::initializer_list<const char*> names) const { return wordAfter(any(names), ""); }
};

Tensor toTensor(const Fields& fields)
{
    Tensor tensor{.uid = numberAfter(fields.any({"uid", "name"}), ""),
                  .type = typeNamed(fields.word({"datatype", "type"})),
                  .dims = toExtents(fields.numbers({"dim", "dima"})),
                  .strides = toExtents(fields.numbers({"stride", "stridea"})),
                  .storage = fields.any({"isvirtual"}) == "true"              ? Storage::Virtual
                             : fields.any({"isbyvalue", "isbyval"}) == "true" ? Storage::ByValue
                                                                              : Storage::Stored,
                  .alignment =
                      numberAfter(fields.any({"ptralignment", "alignmentinbytes"}), "").value_or(defaultAlignment)};
    if (fields.contains("format")) {
        tensor.layout = contains(fields.at("format"), "NHWC") ? Layout::ChannelsLast : Layout::RowMajor;
    }
    if (numberAfter(fields.any({"vectcount"}), "").value_or(1) > 1 || contains(fields.any({"reordering"}), "x")) {
        throw Failure(Fault::Input, "OpScope cannot yet hold vectorized or reordered tensors");
    }
    return tensor;
}

class Builder {
public:
    Graph graph;
    std::map<std::string, Id> tensors;

    void addOperation(const Fields& fields)
    {
        m_fields = &fields;
        const std::string full = fields.word({"operation"});
        std::string kind(after(full, "CUDNN_BACKEND_OPERATION_").value_or(full));
        kind = kind.substr(0, kind.rfind("_DESCRIPTOR"));
        Node node = toNode(kind);
        node.name = fmt::format("{}_{}", node.operation, graph.nodes.size());
        if (const std::string type = fields.word({"mathprec", "computetype", "comptype", "datatype"}); !type.empty()) {
            node.computeType = typeNamed(type);
        }
        for (const auto& [key, neutral] : {std::pair{"alpha", 1.0}, {"alpha1", 1.0}, {"alpha2", 1.0}, {"beta", 0.0}}) {
            if (parseNumber(fields.any({key})).value_or(neutral) != neutral) {
                graph.origin.guesses.push_back(
                    fmt::format("{} has {} = {}, which is left out.", node.name, key, fields.at(key)));
            }
        }
        for (const Ports* ports : {&node.inputs, &node.outputs}) {
            for (const auto& [port, id] : *ports) {
                Tensor& tensor = graph.tensors.at(id);
                const std::string own =
                    isPointwise(node) || graph.nodes.empty() ? port : port + "_" + std::to_string(graph.nodes.size());
                tensor.name = !tensor.name.empty() ? tensor.name
                              : isPointwise(node)  ? node.name + "_" + lowered(port)
                                                   : own;
            }
        }
        graph.add(std::move(node));
    }

private:
    /// From each port to the names that its tensor may go by. Ports that are not there are left out.
    [[nodiscard]] Ports
    ports(std::initializer_list<std::pair<const char*, std::initializer_list<const char*>>> names) const
    {
        Ports found;
        for (const auto& [port, keys] : names) {
            if (const auto tensor = tensors.find(m_fields->word(keys)); tensor != tensors.end()) {
                found[port] = tensor->second;
            }
        }
        return found;
    }

    [[nodiscard]] Node convolution(const std::string& kind) const
    {
        Node node = kind.ends_with("FORWARD") ? Node{.operation = "conv",
                                                     .inputs = ports({{"X", {"x"}}, {"W", {"w"}}}),
                                                     .outputs = ports({{"Y", {"y"}}})}
                    : kind.ends_with("DATA")  ? Node{.operation = "conv_dgrad",
                                                     .inputs = ports({{"DY", {"dy"}}, {"W", {"w"}}}),
                                                     .outputs = ports({{"DX", {"dx"}}})}
                                              : Node{.operation = "conv_wgrad",
                                                     .inputs = ports({{"DY", {"dy"}}, {"X", {"x"}}}),
                                                     .outputs = ports({{"DW", {"dw"}}})};
        setAttribute(node, "pre_padding", m_fields->numbers({"pad_lower", "lowerpada", "pad", "pada"}));
        setAttribute(node, "post_padding", m_fields->numbers({"pad_upper", "upperpada", "pad", "pada"}));
        setAttribute(node, "stride", m_fields->numbers({"stride", "stridea"}));
        setAttribute(node, "dilation", m_fields->numbers({"dilation", "dilationa"}));
        if (m_fields->word({"mode"}) == "CUDNN_CONVOLUTION") {
            setAttribute(node, "math_mode", std::string("convolution"));
        }
        return node;
    }

    [[nodiscard]] Node pointwise() const
    {
        const std::string mode = wordAfter(m_fields->any({"pointwisemode", "mode"}), "CUDNN_POINTWISE_");
        const auto operation = std::ranges::find(catalogue(), mode, &Operation::frontendMode);
        if (mode.empty() || operation == catalogue().end()) {
            throw Failure(Fault::Input, "OpScope does not know the pointwise mode " + elided(mode, 40));
        }
        Node node{.operation = operation->id, .outputs = ports({{"OUT_0", {"dx", "y"}}})};
        node.inputs = mode.ends_with("_BWD") ? ports({{"IN_0", {"dy"}}, {"IN_1", {"x"}}})
                                             : ports({{"IN_0", {"x"}}, {"IN_1", {"b"}}, {"IN_2", {"t"}}});
        for (const auto& spec : operation->attributes) {
            for (const auto& [key, value] : *m_fields) {
                // "relu_lower_clip" is "lowerClip" or "lower_clip" here.
                std::string own = spec.name;
                std::string theirs = key;
                std::erase(own, '_');
                std::erase(theirs, '_');
                const auto parsed = parseAttribute(spec, value);
                const bool isDefault = parseNumber(value) == (contains(own, "relu") ? 0 : 1) ||
                                       std::fabs(parseNumber(value).value_or(0)) > 1e38;
                if (parsed && (own == theirs || own == "relu" + theirs) && (spec.name == "axis" || !isDefault)) {
                    setAttribute(node, spec.name, *parsed);
                }
            }
        }
        return node;
    }

    [[nodiscard]] Node norm() const
    {
        // The tree gives these two as numbers.
        const std::string mode = m_fields->word({"mode"});
        const bool training = contains(m_fields->any({"fmode"}), "TRAINING") || m_fields->word({"fmode"}) == "1";
        Node node{
            .inputs = ports(
                {{"X", {"x"}}, {"SCALE", {"scale"}}, {"BIAS", {"bias"}}, {"EPSILON", {"epsilondesc", "epsilon"}}}),
            .outputs = ports({{"Y", {"y"}}})};
        (training ? node.outputs : node.inputs).merge(ports({{"MEAN", {"mean"}}, {"INV_VARIANCE", {"invvariance"}}}));
        if (mode == "CUDNN_BATCH_NORM" || mode == "2") {
            node.operation = training ? "batch_norm" : "batch_norm_inference";
            node.inputs.merge(ports({{"PREV_RUNNING_MEAN", {"inputrunningmean"}},
                                     {"PREV_RUNNING_VAR", {"inputrunningvar"}},
                                     {"MOMENTUM", {"expavgfactor", "expavgfactordesc"}}}));
            node.outputs.merge(
                ports({{"NEXT_RUNNING_MEAN", {"outputrunningmean"}}, {"NEXT_RUNNING_VAR", {"outputrunningvar"}}}));
        } else if (mode == "CUDNN_LAYER_NORM" || mode == "0" || mode == "CUDNN_RMS_NORM" || mode == "4") {
            node.operation = mode == "CUDNN_LAYER_NORM" || mode == "0" ? "layer_norm" : "rms_norm";
            setAttribute(node, "forward_phase", std::string(training ? "training" : "inference"));
        } else {
            throw Failure(Fault::Input, "OpScope does not know the norm " + elided(mode, 40));
        }
        std::erase_if(node.inputs, [&](const auto& port) { return !operationOf(node).input(port.first); });
        std::erase_if(node.outputs, [&](const auto& port) { return !operationOf(node).output(port.first); });
        return node;
    }

    [[nodiscard]] Node toNode(const std::string& kind) const
    {
        if (kind.starts_with("CONVOLUTION_")) {
            return convolution(kind);
        }
        if (kind == "POINTWISE") {
            return pointwise();
        }
        if (kind == "NORM_FORWARD") {
            return norm();
        }
        if (kind == "MATMUL") {
            return {.operation = "matmul",
                    .inputs = ports({{"A", {"mata", "a"}}, {"B", {"matb", "b"}}}),
                    .outputs = ports({{"C", {"matc", "c"}}})};
        }
        if (kind != "RESHAPE" && kind != "REDUCTION") {
            throw Failure(Fault::Input, "OpScope does not know the operation " + elided(kind, 60));
        }
        Node node{.operation = lowered(kind), .inputs = ports({{"X", {"x"}}}), .outputs = ports({{"Y", {"y"}}})};
        for (const auto& field : *m_fields) {
            if (const std::string mode = wordAfter(field.second, "CUDNN_REDUCE_TENSOR_");
                !mode.empty() && kind == "REDUCTION") {
                setAttribute(node, "mode", orThrow(parseAttribute(*operationOf(node).attribute("mode"), mode)));
            }
        }
        return node;
    }

    const Fields* m_fields = nullptr;
};

Fields toFields(const JsonView& json)
{
    Fields fields;
    for (const auto& [key, value] : json.members()) {
        fields[lowered(key)] = value.dump();
    }
    return fields;
}

} // namespace

Graph readBackendJson(std::string_view text)
{
    const JsonView json = JsonView::parse(text);
    graph_parts::checkSize(json, json.items("nodes").size(), json.items("tensors").size());
    Builder builder;
    for (const auto& tensor : json["tensors"].items()) {
        builder.tensors[tensor["name"].text()] = builder.graph.add(toTensor(toFields(tensor)));
    }
    for (const auto& node : json["nodes"].items()) {
        builder.addOperation(toFields(node));
    }
    return std::move(builder.graph);
}

std::optional<Graph> readBackendTree(std::string_view text)
{
    std::vector<Fields> operations;
    std::vector<std::pair<std::string, Fields>> tensors; // Of the last operation, by port.
    Builder builder;
    const auto finishOperation = [&] {
        for (const auto& [port, fields] : tensors) {
            const std::string key = fields.contains("uid") ? fields.at("uid") : port;
            if (!builder.tensors.contains(key)) {
                builder.tensors[key] = builder.graph.add(toTensor(fields));
            }
            operations.back()[port] = key;
        }
        tensors.clear();
    };
    std::size_t tensorIndent = std::string::npos;
    for (const auto& line : split(text, '\n')) {
        const auto indent = line.find_first_not_of(' ');
        const std::string name = lowered(trimmed(line.substr(0, line.find(':'))));
        const std::string type = wordAfter(line, "type=");
        const auto value = after(line, "val=").value_or("");
        tensorIndent = indent > tensorIndent ? tensorIndent : std::string::npos;
        if (type.starts_with("CUDNN_BACKEND_OPERATION_")) {
            finishOperation();
            operations.emplace_back()["operation"] = type;
        } else if (operations.empty()) {
            continue;
        } else if (value.empty() &&
                   (contains(type, "TENSOR_DESC") || contains(type, "TensorDesc") || contains(type, "FilterDesc"))) {
            tensors.emplace_back(name.substr(0, name.rfind("desc")), Fields());
            tensorIndent = indent;
        } else if (!value.empty()) {
            (tensorIndent == std::string::npos ? operations.back() : tensors.back().second)
                .emplace(name, value.substr(0, value.find(';')));
        }
    }
    finishOperation();
    for (const auto& operation : operations) {
        builder.addOperation(operation);
    }
    return operations.empty() ? std::nullopt : std::optional(std::move(builder.graph));
}

} // namespace opscope::paste
