#pragma once

#include "core/sweep/sweep.h"

namespace opscope {

/// The contenders that are not worth running at a place, as cells with an estimate of their time. Each contender's
/// times at the next smaller shapes are carried forward along each axis, and the least result counts. One is cut off if
/// it would take over 0.1 s, and ten times as long as another.
std::vector<Cell> cutOffAt(const Sweep& sweep, const Place& place);

} // namespace opscope
