#include "core/graph/shape.h"

#include "core/base/text.h"

#include <algorithm>
#include <numeric>

namespace opscope {
namespace {

/// The axis at that place, counted from the slowest in memory.
std::size_t axisAt(std::size_t place, std::size_t rank, Layout layout)
{
    if (layout == Layout::ChannelsLast && rank >= 3 && place > 0) {
        return place + 1 == rank ? 1 : place + 1;
    }
    if (layout == Layout::ColumnMajor && rank >= 2 && place + 2 >= rank) {
        return 2 * rank - 3 - place;
    }
    return layout == Layout::Bshd && rank == 4 && (place == 1 || place == 2) ? 3 - place : place;
}

/// Unless `exactly`, an axis of size 1 may have any stride.
bool isPacked(const Shape& dims, const Shape& strides, Layout layout, bool exactly)
{
    std::int64_t step = 1;
    for (auto place = dims.size(); place-- > 0;) {
        const auto axis = axisAt(place, dims.size(), layout);
        if (strides[axis] != step && (exactly || dims[axis] != 1)) {
            return false;
        }
        step *= dims[axis];
    }
    return true;
}

template <typename AxisAt>
Shape stridesInOrder(const Shape& dims, const AxisAt& order)
{
    Shape strides(dims.size());
    std::int64_t step = 1;
    for (auto place = dims.size(); place-- > 0;) {
        strides[order(place)] = step;
        step *= dims[order(place)];
    }
    return strides;
}

/// With axes of size 1 several layouts fit; the one that gives exactly these strides is what the author meant.
std::optional<Layout> findLayout(const Shape& dims, const Shape& strides)
{
    for (const bool exactly : {true, false}) {
        for (const auto& entry : layouts.entries) {
            if (strides.size() == dims.size() && isPacked(dims, strides, entry.first, exactly)) {
                return entry.first;
            }
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<std::int64_t> elementCount(const Shape& dims)
{
    std::int64_t count = 1;
    // The other dims of an empty tensor make its strides, so they have the limit too.
    for (const auto dim : dims) {
        if (dim != 0 && (__builtin_mul_overflow(count, dim, &count) || count > maxElements)) {
            return std::nullopt;
        }
    }
    return std::ranges::count(dims, 0) > 0 ? 0 : count;
}

std::optional<std::int64_t> elementSpan(const Shape& dims, const Shape& strides)
{
    if (std::ranges::count(dims, 0) > 0) {
        return 0;
    }
    std::int64_t span = 1;
    for (std::size_t i = 0; i < dims.size(); ++i) {
        const auto reach = elementCount({dims[i] - 1, strides[i]});
        if (!reach || span + *reach > maxElements) {
            return std::nullopt;
        }
        span += *reach;
    }
    return span;
}

Shape packedStrides(const Shape& dims, Layout layout)
{
    return stridesInOrder(dims, [&](std::size_t place) { return axisAt(place, dims.size(), layout); });
}

Shape packedStridesLike(const Shape& dims, const Shape& otherDims, const Shape& otherStrides)
{
    if (const auto layout = findLayout(otherDims, otherStrides)) {
        return packedStrides(dims, *layout);
    }
    const Shape order = axesInMemory(otherStrides);
    return stridesInOrder(dims, [&](std::size_t place) { return order[place]; });
}

std::string describeLayout(const Shape& dims, const Shape& strides)
{
    const auto layout = findLayout(dims, strides);
    if (!layout) {
        return "strided";
    }
    if (*layout == Layout::ChannelsLast && (dims.size() == 4 || dims.size() == 5)) {
        return dims.size() == 4 ? "NHWC" : "NDHWC";
    }
    if (*layout == Layout::ChannelsLast && dims.size() == 3) {
        return "column-major"; // The same strides, and matrices are far more common than 1-D convolutions.
    }
    return *layout == Layout::Bshd ? "BSHD" : layouts.name(*layout);
}

std::string layoutTitle(Layout layout, std::size_t rank)
{
    switch (layout) {
    case Layout::RowMajor:
        return rank == 4 ? "NCHW, BHSD (row-major)" : rank == 5 ? "NCDHW (row-major)" : "row-major";
    case Layout::ChannelsLast:
        return rank < 3   ? ""
               : rank > 5 ? "channels-last"
                          : std::string(rank == 3   ? "NWC"
                                        : rank == 4 ? "NHWC"
                                                    : "NDHWC") +
                                " (channels-last)";
    case Layout::ColumnMajor:
        return rank < 2 ? "" : "column-major";
    case Layout::Bshd:
        return rank == 4 ? "BSHD" : "";
    }
    return {};
}

std::string formatShape(const Shape& dims)
{
    return join(dims, "x");
}

bool sameMemory(const Shape& dims, const Shape& strides, const Shape& otherStrides)
{
    for (std::size_t i = 0; i < dims.size(); ++i) {
        if (dims[i] != 1 && strides[i] != otherStrides[i]) {
            return false;
        }
    }
    return true;
}

std::int64_t addressOf(const Shape& index, const Shape& strides)
{
    return std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
}

Shape axesInMemory(const Shape& strides)
{
    Shape axes(strides.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_sort(axes, std::greater(), [&](auto axis) { return strides[axis]; });
    return axes;
}

std::optional<Shape> indexAt(std::int64_t address, const Shape& dims, const Shape& strides)
{
    Shape index(dims.size());
    for (const auto axis : axesInMemory(strides)) {
        index[axis] = strides[axis] == 0 ? 0 : std::min(address / strides[axis], dims[axis] - 1);
        address -= index[axis] * strides[axis];
    }
    return address == 0 ? std::optional(index) : std::nullopt;
}

Shape permuted(const Shape& values, const Shape& order)
{
    Shape result;
    std::ranges::transform(order, std::back_inserter(result), [&](std::int64_t axis) { return values[axis]; });
    return result;
}

} // namespace opscope
