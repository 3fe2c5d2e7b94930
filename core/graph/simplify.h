#pragma once

#include "core/graph/graph.h"

namespace opscope {

/// Drops the settings that inference would give anyway, and names the layouts that have names.
///
/// Imported graphs spell out every dim and stride, so changing one input would contradict all that follows it. The
/// result means exactly the same, but follows an edit. An invalid graph is returned as it is.
Graph simplified(const Graph& graph);

} // namespace opscope
