#pragma once

#include "core/formats/json.h"
#include "core/graph/graph.h"

/// The JSON in which cudnn-frontend logs and serializes a graph.
namespace opscope {

/// What the keys of "tensors", and the references to them, are. Both call themselves version 1.0.
enum class Dialect { ByUid, ByName };

inline constexpr NameTable<Dialect, 2> dialects{{{{Dialect::ByUid, "uid"}, {Dialect::ByName, "name"}}}};

bool isFrontendGraph(const JsonView& json);

/// Reads either dialect, or a mix. Settings that OpScope cannot carry are named in `warnings`. Throws Failure.
Graph readFrontendGraph(const JsonView& json, std::vector<std::string>& warnings);

/// Spells out all that was inferred, so the graph must be valid. What the format cannot hold is named in `warnings`.
Result<std::string> writeFrontendJson(const Problem& problem, Dialect dialect, std::vector<std::string>& warnings);

} // namespace opscope
