#include "core/formats/paste/harvest.h"

#include "core/graph/analysis.h"
#include "core/graph/catalogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace opscope::paste {
namespace {

/// All that cuDNN is told of a graph, with tensors numbered as they are met.
std::string meaningOf(const Graph& graph)
{
    const Analysis analysis = analyse(graph);
    std::map<Id, std::size_t> numbers;
    std::string text;
    for (const auto& [id, node] : graph.nodes) {
        text += fmt::format("{} {};", node.operation, name(node.computeType.value_or(graph.computeType)));
        for (const auto& [key, value] : node.attributes) {
            text += fmt::format("{}={};", key, formatAttribute(value));
        }
        for (const Ports* ports : {&node.inputs, &node.outputs}) {
            for (const auto& [port, tensor] : *ports) {
                const Tensor& written = graph.tensors.at(tensor);
                const auto known = analysis.tensors.find(tensor);
                text += fmt::format("{} {} {} {} ", port, numbers.emplace(tensor, numbers.size()).first->second,
                                    written.alignment, written.value.value_or(0));
                text += known == analysis.tensors.end()
                            ? formatExtents(written.dims)
                            : fmt::format("{} {} {};", known->second.describe(), known->second.strides,
                                          storages.name(known->second.storage));
            }
        }
    }
    return text;
}

} // namespace

void Harvest::add(std::string_view text, const std::function<std::vector<Graph>()>& read, Mention mention)
{
    // Texts that never repeat must not fill the memory.
    constexpr std::size_t mostTexts = 100'000;
    if (m_byText.size() > mostTexts) {
        m_byText.clear();
    }
    const auto [known, isNew] = m_byText.try_emplace(std::hash<std::string_view>()(text));
    auto graphs = isNew ? attempt(read) : std::vector<Graph>();
    if (!graphs) {
        reject(graphs.error().message);
        return;
    }
    for (auto& graph : *graphs) {
        const auto [entry, isDistinct] =
            m_byMeaning.try_emplace(std::hash<std::string>()(meaningOf(graph)), m_entries.size());
        if (isDistinct && m_entries.size() == maxGraphs) {
            throw Failure(Fault::Input, fmt::format("by line {} there are over {} distinct graphs, which is the limit",
                                                    m_line, maxGraphs));
        }
        if (isDistinct) {
            m_entries.push_back({std::move(graph)});
        }
        known->second.push_back(entry->second);
    }
    for (const auto index : known->second) {
        ++m_entries[index].mentions.at(static_cast<std::size_t>(mention));
    }
}

void Harvest::reject(const std::string& problem)
{
    constexpr std::size_t mostProblems = 20;
    if (m_problems.size() < mostProblems) {
        m_problems.push_back(m_line <= 1 ? problem : fmt::format("near line {}: {}", m_line, problem));
    }
}

std::vector<Graph> Harvest::take()
{
    std::vector<Graph> graphs;
    graphs.reserve(m_entries.size());
    for (auto& entry : m_entries) {
        entry.graph.origin.repeats = std::max({std::int64_t{1}, entry.mentions[0], entry.mentions[1]});
        graphs.push_back(std::move(entry.graph));
    }
    return graphs;
}

} // namespace opscope::paste
