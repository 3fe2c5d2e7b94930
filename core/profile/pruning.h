#pragma once

#include "core/results/run.h"

#include <set>

/// Where many graphs share a budget, most of it would go on configs that take a hundred times as long as the best.
namespace opscope {

/// The share of the best time below which a config has taken the lead, and is not merely lucky.
inline constexpr double lead = 0.985;

/// Whether the engine's configs so far say that another is not worth its time. The heuristics list an engine's better
/// configs first, so they are tried until those since its last close one are together `patience` times the best behind.
/// An engine that has no time yet is given up only if it is among the `hopeless`.
bool isGivenUp(const Run& run, const Config& config, double patience, const std::set<std::int64_t>& hopeless);

/// The engines that were far behind in all the other runs that have the same kind of graph.
std::set<std::int64_t> hopelessEngines(const Run& run, const std::vector<Run>& others);

/// The rows for a short final: the few that may beat the default and the asked ones, and those.
std::vector<std::size_t> challengers(const Run& run, const std::vector<ConfigKey>& asked);

} // namespace opscope
