#include "core/formats/paste/frontend_log.h"

#include "core/base/text.h"
#include "core/formats/paste/snippets.h"
#include "core/formats/paste/tags.h"
#include "core/graph/analysis.h"
#include "core/graph/catalogue.h"

#include <algorithm>
#include <numeric>

namespace opscope::paste {
namespace {

Tensor readTensor(const std::string& text)
{
    return {.uid = numberAfter(text, "Id:"),
            .type = typeNamed(wordAfter(text, "Datatype:")),
            .dims = toExtents(numbersAfter(text, "Dim [")),
            .strides = toExtents(numbersAfter(text, "Str [")),
            .storage = numberAfter(text, "isVirtual:") == 1   ? Storage::Virtual
                       : numberAfter(text, "isByValue:") == 1 ? Storage::ByValue
                                                              : Storage::Stored,
            .alignment = numberAfter(text, "Alignment:").value_or(defaultAlignment)};
}

void applySettings(Node& node, const std::string& text)
{
    if (operationOf(node).category == "Convolution") {
        for (const auto& [name, marker] : {std::pair{"pre_padding", "PadLower"},
                                           {"post_padding", "PadUpper"},
                                           {"stride", "Stride"},
                                           {"dilation", "Dilation"}}) {
            setAttribute(node, name, numbersAfter(text, marker));
        }
        setAttribute(node, "math_mode",
                     std::string(wordAfter(text, "Mode:") == "CONVOLUTION" ? "convolution" : "cross_correlation"));
    }
    const std::string type = wordAfter(text, contains(text, "Datatype:") ? "Datatype:" : "Math precision");
    node.computeType = findDataType(type);
}

/// The log does not say which tensor is on which port, so this finds a way that fits the shapes.
Graph assemble(const std::string& tag, const std::vector<std::string>& descriptors, const std::string& settings)
{
    const auto skeleton = skeletonOf(operationsIn(tag), tag);
    std::vector<Tensor> stored;
    std::ranges::transform(descriptors, std::back_inserter(stored), readTensor);
    std::erase_if(stored, [](const Tensor& tensor) { return tensor.storage == Storage::Virtual; });
    if (!skeleton) {
        throw Failure(Fault::Input, "OpScope does not know all the operations of " + elided(tag, 80));
    }
    Graph graph = *skeleton;
    graph.name.clear();
    graph.origin = {};
    applySettings(graph.nodes.begin()->second, settings);

    std::vector<Id> slots;
    const auto producers = graph.producers();
    for (const auto& [id, node] : graph.nodes) {
        for (const auto& port : operationOf(node).inputs) {
            if (node.inputs.contains(port.name) && !producers.contains(node.inputs.at(port.name))) {
                slots.push_back(node.inputs.at(port.name));
            }
        }
    }
    slots.push_back(graph.nodes.rbegin()->second.outputs.begin()->second);
    constexpr std::size_t mostToPermute = 7;
    if (slots.size() != stored.size() || slots.size() > mostToPermute) {
        throw Failure(Fault::Input,
                      "the descriptors before the tag " + elided(tag, 80) + " do not say how it is wired");
    }

    // PyTorch's uids are the letters x, w and y, whichever of them a gradient computes.
    const auto letterOf = [&](Id slot) {
        const auto& name = graph.tensors.at(slot).name;
        const std::string& first = graph.nodes.begin()->second.operation;
        return slot == slots.back() ? (first == "conv_dgrad"   ? 'x'
                                       : first == "conv_wgrad" ? 'w'
                                                               : 'y')
               : name.size() <= 2   ? lowered(name).back()
                                    : '\0';
    };
    const bool lettered = std::ranges::all_of(
        std::string("xwy"), [&](char letter) { return std::ranges::count(stored, letter, &Tensor::uid) == 1; });
    std::vector<std::size_t> order(slots.size());
    std::iota(order.begin(), order.end(), 0);
    do {
        Graph trial = graph;
        bool agrees = true;
        for (std::size_t i = 0; i < slots.size(); ++i) {
            Tensor& tensor = trial.tensors.at(slots[i]) = stored[order[i]];
            tensor.name = slots[i] != slots.back() ? graph.tensors.at(slots[i]).name
                          : graph.nodes.size() > 1 ? "Y"
                                                   : graph.nodes.begin()->second.outputs.begin()->first;
            agrees = agrees && (!lettered || letterOf(slots[i]) == '\0' || tensor.uid == letterOf(slots[i]));
        }
        if (agrees && (analyse(trial).valid() || (lettered && slots.size() == 3))) {
            trial.ioType = trial.tensors.at(slots.front()).type.value();
            if (!lettered || slots.size() > 3) {
                trial.origin.guesses.emplace_back(
                    "The log does not say which tensor is on which port. The wiring is one that fits the shapes.");
            }
            return trial;
        }
    } while (std::ranges::next_permutation(order).found);
    throw Failure(Fault::Input, "the descriptors before the tag " + elided(tag, 80) + " fit no wiring");
}

} // namespace

void FrontendLog::feed(std::string_view line)
{
    constexpr std::size_t mostTensors = 64;
    constexpr std::size_t longestTensor = 2000;
    if (contains(line, "CUDNN_BACKEND_TENSOR_DESCRIPTOR :") && m_tensors.size() < mostTensors) {
        m_tensors.emplace_back();
        m_inTensor = true;
    }
    if (m_inTensor) {
        (m_tensors.back() += trimmed(line).substr(0, longestTensor)) += ' ';
        m_inTensor = !contains(line, "Alignment:") && m_tensors.back().size() < longestTensor;
    } else if (contains(line, "CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR :") ||
               contains(line, "CUDNN_BACKEND_MATMUL_DESCRIPTOR :")) {
        m_settings = line.substr(0, longestTensor);
    } else if (trimmed(line).starts_with("Tag: ")) {
        const std::string tag = wordAfter(line, "Tag:");
        // A graph that fails validation has JSON and no tag. PyTorch's convolutions, with x for a uid, never have JSON.
        const bool wasJson =
            std::exchange(m_skip, false) &&
            std::ranges::none_of(m_tensors, [](const std::string& text) { return numberAfter(text, "Id:") == 'x'; });
        if (!wasJson && !m_tensors.empty() && !operationsIn(tag).empty()) {
            m_harvest.add(join(m_tensors, "") + m_settings + tag,
                          [&] { return std::vector{assemble(tag, m_tensors, m_settings)}; });
        }
        m_tensors.clear();
        m_settings.clear();
    }
}

} // namespace opscope::paste
