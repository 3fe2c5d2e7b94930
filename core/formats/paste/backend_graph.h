#pragma once

#include "core/graph/graph.h"

/// An operation graph as cuDNN's backend describes it. Both readers throw Failure.
namespace opscope::paste {

/// From the value of "operationGraph".
Graph readBackendJson(std::string_view text);

/// From lines of the form "name: type=T; val=V;", in which each operation starts with "operation: type=...".
/// Nothing for a graph that has no operations yet.
std::optional<Graph> readBackendTree(std::string_view text);

} // namespace opscope::paste
