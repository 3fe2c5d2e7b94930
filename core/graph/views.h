#pragma once

#include "core/graph/graph.h"

namespace opscope {

/// A slice's or a transpose's result as a way of looking at its input's memory.
struct View {
    Shape dims;
    Shape strides;
    std::int64_t offset = 0; ///< Elements.
};

/// Reshape, slice and transpose: they change how elements are found, and compute nothing.
bool isView(const Node& node);

/// A transpose's setting, with its default filled in.
Shape permutationOf(const Node& node, std::size_t rank);
/// A valid slice's start and end in each dim.
std::vector<std::pair<std::int64_t, std::int64_t>> sliceRanges(const Node& node, const Shape& dims);

/// For a slice or a transpose. Throws a Failure that says which setting does not fit these dims.
View viewThrough(const Node& node, const Shape& dims, const Shape& strides);

} // namespace opscope
