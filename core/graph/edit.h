#pragma once

#include "core/graph/catalogue.h"

#include <set>

/// Changes to a graph's structure that leave no port pointing at a tensor that is gone.
namespace opscope::edit {

/// Adds a node with fresh tensors on its outputs.
Id addNode(Graph& graph, const Operation& operation, std::optional<Point> position = {});
Id addInput(Graph& graph, const std::string& name, std::optional<Point> position = {});
/// Adds an input made for this port (a constant, where the port takes a scalar) and connects it.
Id addInputFor(Graph& graph, Id node, const std::string& port, std::optional<Point> position = {});

/// Why the tensor cannot feed the node, if it cannot.
Result<> canConnect(const Graph& graph, Id tensor, Id node);
Result<> connect(Graph& graph, Id tensor, Id node, const std::string& port);
void disconnect(Graph& graph, Id node, const std::string& port);

/// Removes nodes, with their outputs, and input tensors.
void remove(Graph& graph, const std::set<Id>& ids);

/// Sets an attribute, and adds or removes the ports that depend on it.
void changeAttribute(Graph& graph, Id node, const std::string& name, Attribute value);

/// Moves the box of a node or an input.
void place(Graph& graph, Id id, Point position);

} // namespace opscope::edit
