#pragma once

#include "core/graph/graph.h"

namespace opscope {

/// The sizes of boxes on the canvas, in pixels. They are here because arranging needs them.
namespace box {
inline constexpr double width = 150;
inline constexpr double headerHeight = 40;
inline constexpr double portSpacing = 22;
inline constexpr double inputHeight = 44;
/// Leaves room for the shape written on a wire.
inline constexpr double columnGap = 92;
double height(const Node& node);
} // namespace box

/// Places every node and input in columns, so that data flows from left to right.
void arrange(Graph& graph);

/// Places only what has no position yet, clear of what has one.
void arrangeUnplaced(Graph& graph);

} // namespace opscope
