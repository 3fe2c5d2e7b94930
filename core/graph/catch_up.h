#pragma once

#include "core/graph/graph.h"

namespace opscope {

/// Makes `question` what withoutPositions() would give, but copies only what differs. False if nothing did.
bool catchUp(Problem& question, const Graph& graph, const NamedDimensions& dimensions);

} // namespace opscope
