#include "core/formats/paste/frameworks.h"

#include "core/base/text.h"
#include "core/formats/paste/snippets.h"
#include "core/graph/edit.h"

#include <algorithm>
#include <numeric>

namespace opscope::paste {
namespace {

[[noreturn]] void reject(const std::string& problem)
{
    throw Failure(Fault::Input, "in XLA's convolution, " + problem);
}

/// Every "f16[6,20,20,48]{3,2,1,0}" in the text, with its dims in XLA's own order.
std::vector<Tensor> shapesIn(std::string_view text)
{
    std::vector<Tensor> found;
    for (auto open = text.find('['); open != std::string_view::npos; open = text.find('[', open + 1)) {
        const auto start = text.find_last_of("(, }", open) + 1;
        const Shape dims = numbersAfter(text.substr(open), "[");
        const auto rest = after(text.substr(open), "]").value_or("");
        Shape axes(dims.size());
        std::iota(axes.rbegin(), axes.rend(), 0);
        const Shape fastestFirst = rest.starts_with('{') ? numbersAfter(rest, "{") : axes;
        if (!std::ranges::is_permutation(fastestFirst, axes) || !elementCount(dims)) {
            reject("a shape's layout does not fit its dims");
        }
        Shape strides(dims.size());
        std::int64_t step = 1;
        for (const auto axis : fastestFirst) {
            strides[axis] = std::exchange(step, step * dims[axis]);
        }
        found.push_back({.type = typeNamed(text.substr(start, open - start)),
                         .dims = toExtents(dims),
                         .strides = toExtents(strides)});
    }
    return found;
}

/// `labels` says what each of XLA's dims is, and `wanted` gives cuDNN's order for the first two.
Tensor inCudnnOrder(const Tensor& tensor, const std::string& labels, const std::string& wanted)
{
    const std::string order = (wanted + "012").substr(0, labels.size());
    if (labels.size() != tensor.dims.size() || !std::ranges::is_permutation(labels, order)) {
        reject("the dim_labels '" + elided(labels, 20) + "' do not fit their shape");
    }
    Tensor result{.type = tensor.type};
    for (const char label : order) {
        result.dims.push_back(tensor.dims[labels.find(label)]);
        result.strides.push_back(tensor.strides[labels.find(label)]);
    }
    return result;
}

void applyWindow(Graph& graph, Node& node, std::string_view window)
{
    const Shape both = numbersAfter(window, "pad=");
    Shape low;
    Shape high;
    for (std::size_t i = 0; i < both.size(); ++i) {
        (i % 2 == 0 ? low : high).push_back(both[i]);
    }
    for (const auto& [name, values] : {std::pair{"pre_padding", low},
                                       {"post_padding", high},
                                       {"stride", numbersAfter(window, "stride=")},
                                       {"dilation", numbersAfter(window, "rhs_dilate=")}}) {
        setAttribute(node, name, values.empty() ? Attribute() : values);
    }
    if (std::ranges::count(numbersAfter(window, "rhs_reversal="), 1) > 0) {
        setAttribute(node, "math_mode", std::string("convolution"));
    }
    if (contains(window, "lhs_dilate=")) {
        graph.origin.guesses.emplace_back("cuDNN has no lhs_dilate, and it is left out.");
    }
}

/// Puts the side input, the bias and the activation after the convolution, whose own result becomes virtual.
void addEpilogue(Graph& graph, Id conv, std::span<const Tensor> extras, const std::string& labels,
                 const std::string& activation)
{
    const Id convolved = graph.add(Tensor{.name = "convolved"});
    const Id result = std::exchange(graph.nodes.at(conv).outputs.at("Y"), convolved);
    Id last = conv;
    const auto append = [&](const std::string& operation) {
        const Id node = edit::addNode(graph, *findOperation(operation));
        orThrow(edit::connect(graph, graph.nodes.at(last).outputs.begin()->second, node, "IN_0"));
        return last = node;
    };
    if (extras.size() > 1) {
        Tensor side = inCudnnOrder(extras[1], labels, "bf");
        side.name = "side_input";
        const Id input = graph.add(side);
        orThrow(edit::connect(graph, input, append("add"), "IN_1"));
    }
    Extents perChannel(labels.size(), std::int64_t{1});
    perChannel[1] = graph.tensors.at(result).dims[1];
    const Id bias =
        graph.add(Tensor{.name = "bias", .type = extras[0].type, .dims = perChannel, .layout = Layout::ChannelsLast});
    orThrow(edit::connect(graph, bias, append("add"), "IN_1"));
    if (contains(activation, "Relu") || activation == "2") {
        Node& node = graph.nodes.at(append("relu"));
        if (activation == "kRelu6" || activation == "kLeakyRelu") {
            setAttribute(node, activation == "kRelu6" ? "relu_upper_clip" : "relu_lower_clip_slope",
                         activation == "kRelu6" ? 6 : 0.01);
        }
    } else if (activation == "kElu") {
        append("elu");
    }
    graph.tensors.erase(std::exchange(graph.nodes.at(last).outputs.at("OUT_0"), result));
    graph.origin.guesses.emplace_back(
        "The bias and the activation are given as separate operations, without XLA's scale factors.");
}

} // namespace

Graph readXlaConvolution(std::string_view line)
{
    const auto call = after(line, "custom-call(").value();
    const auto results = shapesIn(line.substr(0, line.find("custom-call(")));
    const auto operands = shapesIn(call.substr(0, call.find(')')));
    if (results.empty() || operands.size() < 2) {
        reject("the operands have names and no shapes. Paste a line that has them, such as one from the autotuner");
    }
    const auto labels = split(wordAfter(line, "dim_labels="), '_');
    const std::string outputLabels = wordAfter(after(line, "dim_labels=").value_or(""), "->");
    if (labels.size() != 2) {
        reject("dim_labels is missing");
    }

    // The labels always describe the forward convolution.
    const std::string target = wordAfter(line, "__cudnn$conv");
    const std::string operation = target == "BackwardInput"    ? "conv_dgrad"
                                  : target == "BackwardFilter" ? "conv_wgrad"
                                                               : "conv";
    Graph graph{.ioType = *operands[0].type,
                .computeType = operands[0].type == DataType::Double ? DataType::Double
                               : operands[0].type == DataType::Int8 ? DataType::Int32
                                                                    : DataType::Float};
    const Id x = graph.add(inCudnnOrder(operation == "conv_dgrad" ? results[0] : operands[0], labels[0], "bf"));
    const Id w = graph.add(inCudnnOrder(operation == "conv_wgrad" ? results[0] : operands[1], labels[1], "oi"));
    const Id y = graph.add(inCudnnOrder(operation == "conv" ? results[0] : operands[operation == "conv_dgrad" ? 0 : 1],
                                        outputLabels, "bf"));
    const Id node = addConvolution(graph, operation, x, w, y);
    const auto window = after(line, "window={").value_or("");
    applyWindow(graph, graph.nodes.at(node), window.substr(0, window.find('}')));
    if (operation == "conv" && operands.size() > 2) {
        std::string config(line);
        std::erase(config, '\\'); // Up to 2023 the configuration was a quoted string.
        addEpilogue(graph, node, std::span(operands).subspan(2), outputLabels,
                    wordAfter(config, "\"activation_mode\""));
    }
    return graph;
}

} // namespace opscope::paste
