#include "core/graph/edit.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace opscope::edit {
namespace {

template <typename Items>
std::string unusedName(const Items& items, const std::string& stem)
{
    std::set<std::string> taken;
    for (const auto& entry : items) {
        taken.insert(entry.second.name);
    }
    std::string name = stem;
    for (int number = 2; taken.contains(name); ++number) {
        name = fmt::format("{}_{}", stem, number);
    }
    return name;
}

void syncPorts(Graph& graph, Id id);

void removeTensor(Graph& graph, Id tensor)
{
    graph.tensors.erase(tensor);
    for (auto& [id, node] : graph.nodes) {
        if (std::erase_if(node.inputs, [&](const auto& input) { return input.second == tensor; }) > 0) {
            syncPorts(graph, id);
        }
    }
}

void syncPorts(Graph& graph, Id id)
{
    Node& node = graph.nodes.at(id);
    const Operation& operation = operationOf(node);
    for (const auto& port : operation.inputs) {
        if (port.present && !port.present(node)) {
            node.inputs.erase(port.name);
        }
    }
    for (const auto& port : operation.outputs) {
        const bool present = !port.present || port.present(node);
        if (present && !node.outputs.contains(port.name)) {
            const std::string suffix = operation.outputs.size() == 1 ? "out" : lowered(port.name);
            node.outputs[port.name] = graph.add(Tensor{.name = unusedName(graph.tensors, node.name + "_" + suffix)});
        } else if (!present && node.outputs.contains(port.name)) {
            removeTensor(graph, node.outputs.extract(port.name).mapped());
        }
    }
}

} // namespace

Id addNode(Graph& graph, const Operation& operation, std::optional<Point> position)
{
    const Id id =
        graph.add(Node{.name = unusedName(graph.nodes, operation.id), .operation = operation.id, .position = position});
    syncPorts(graph, id);
    return id;
}

Id addInput(Graph& graph, const std::string& name, std::optional<Point> position)
{
    return graph.add(Tensor{.name = unusedName(graph.tensors, name), .position = position});
}

Id addInputFor(Graph& graph, Id node, const std::string& port, std::optional<Point> position)
{
    // Every pointwise operation has an IN_1, so that alone would not tell inputs apart.
    const std::string name = port.starts_with("IN_") ? graph.label(node) + "_in" + port.substr(3) : port;
    const Id tensor = addInput(graph, name, position);
    const PortSpec* spec = operationOf(graph.nodes.at(node)).input(port);
    graph.tensors.at(tensor).value = spec->scalar;
    graph.tensors.at(tensor).type = spec->type;
    orThrow(connect(graph, tensor, node, port));
    return tensor;
}

Result<> canConnect(const Graph& graph, Id tensor, Id node)
{
    const auto producers = graph.producers();
    std::set<Id> seen;
    for (std::vector<Id> pending{tensor}; !pending.empty();) {
        const auto producer = producers.find(pending.back());
        pending.pop_back();
        if (producer == producers.end() || !seen.insert(producer->second).second) {
            continue;
        }
        if (producer->second == node) {
            return fail(Fault::Refused, fmt::format("That would make a loop: {} is computed from the result of {}.",
                                                    graph.label(tensor), graph.label(node)));
        }
        for (const auto& input : graph.nodes.at(producer->second).inputs) {
            pending.push_back(input.second);
        }
    }
    return {};
}

Result<> connect(Graph& graph, Id tensor, Id node, const std::string& port)
{
    return canConnect(graph, tensor, node).map([&] {
        graph.nodes.at(node).inputs[port] = tensor;
        syncPorts(graph, node);
    });
}

void disconnect(Graph& graph, Id node, const std::string& port)
{
    graph.nodes.at(node).inputs.erase(port);
    syncPorts(graph, node);
}

void remove(Graph& graph, const std::set<Id>& ids)
{
    for (const Id id : ids) {
        if (const auto node = graph.nodes.extract(id)) {
            for (const auto& output : node.mapped().outputs) {
                removeTensor(graph, output.second);
            }
        } else if (!graph.producers().contains(id)) {
            removeTensor(graph, id);
        }
    }
}

void changeAttribute(Graph& graph, Id node, const std::string& name, Attribute value)
{
    setAttribute(graph.nodes.at(node), name, std::move(value));
    syncPorts(graph, node);
}

void place(Graph& graph, Id id, Point position)
{
    (graph.nodes.contains(id) ? graph.nodes.at(id).position : graph.tensors.at(id).position) = position;
}

} // namespace opscope::edit
