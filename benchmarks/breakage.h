#pragma once

#include "core/graph/graph.h"

namespace opscope::benchmark {

struct Breakage {
    Graph sound;
    Graph broken;
    std::string description; ///< The sound graph's shorthand, and what was done to it.
};

/// A valid graph of a common kind, changed in one or two of the ways in which people's graphs go wrong.
/// The same seed gives the same graphs on every machine. `small` keeps them within the CPU reference's reach.
Breakage breakAGraph(unsigned seed, bool small = false);

} // namespace opscope::benchmark
