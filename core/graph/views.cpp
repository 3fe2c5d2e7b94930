#include "core/graph/views.h"

#include "core/base/text.h"
#include "core/graph/catalogue.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace opscope {
namespace {

Shape allAxes(std::size_t rank)
{
    Shape axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

View transposed(const Node& node, const Shape& dims, const Shape& strides)
{
    const Shape order = permutationOf(node, dims.size());
    if (!std::ranges::is_permutation(order, allAxes(dims.size()))) {
        throw Failure(Fault::Input, fmt::format("The permutation is {}, but must hold each of 0 to {} once.",
                                                join(order, ", "), dims.size() - 1));
    }
    return {permuted(dims, order), permuted(strides, order)};
}

View sliced(const Node& node, const Shape& dims, const Shape& strides)
{
    const Shape start = perAxis(node, "start", dims.size());
    const Shape end = attribute<Shape>(node, "end").value_or(dims);
    const Shape step = perAxis(node, "step", dims.size());
    if (start.size() != dims.size() || end.size() != dims.size() || step.size() != dims.size()) {
        throw Failure(Fault::Input, fmt::format("Start, end and step each need {}.", counted(dims.size(), "value")));
    }
    View view;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
        if (start[axis] < 0 || start[axis] >= end[axis] || end[axis] > dims[axis] || step[axis] < 1 ||
            step[axis] > dims[axis]) {
            throw Failure(Fault::Input, fmt::format("{}:{}:{} is not a slice of dim {}, which has {} elements.",
                                                    start[axis], end[axis], step[axis], axis, dims[axis]));
        }
        view.dims.push_back((end[axis] - start[axis] - 1) / step[axis] + 1);
        view.strides.push_back(strides[axis] * step[axis]);
        view.offset += start[axis] * strides[axis];
    }
    return view;
}

} // namespace

bool isView(const Node& node)
{
    return node.operation == "reshape" || node.operation == "slice" || node.operation == "transpose";
}

View viewThrough(const Node& node, const Shape& dims, const Shape& strides)
{
    return node.operation == "slice" ? sliced(node, dims, strides) : transposed(node, dims, strides);
}

Shape permutationOf(const Node& node, std::size_t rank)
{
    Shape lastTwoSwapped = allAxes(rank);
    if (rank >= 2) {
        std::swap(lastTwoSwapped[rank - 2], lastTwoSwapped[rank - 1]);
    }
    return attribute<Shape>(node, "permutation").value_or(lastTwoSwapped);
}

std::vector<std::pair<std::int64_t, std::int64_t>> sliceRanges(const Node& node, const Shape& dims)
{
    std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
    std::ranges::transform(perAxis(node, "start", dims.size()), attribute<Shape>(node, "end").value_or(dims),
                           std::back_inserter(ranges), [](auto start, auto end) { return std::pair(start, end); });
    return ranges;
}

} // namespace opscope
