#pragma once

#include "core/measure/run.h"

namespace opscope {

/// Sets the verdict and the findings of a valid graph from what became of its configs.
void judge(Run& run);

} // namespace opscope
