#include "core/reference/array.h"
#include "core/reference/step.h"

#include <algorithm>

namespace opscope::reference {
namespace {

/// The forward pass and both gradients sum the same products, each into a different one of the three tensors.
class Convolution {
public:
    explicit Convolution(const Step& step)
        : m_step(step),
          m_x(step.dims(step.has("X") ? "X" : "DX")),
          m_w(step.dims(step.has("W") ? "W" : "DW")),
          m_y(step.dims(step.has("DY") ? "DY" : "Y")),
          m_padding(perAxis(step.node, "pre_padding", m_x.size() - 2)),
          m_stride(perAxis(step.node, "stride", m_x.size() - 2)),
          m_dilation(perAxis(step.node, "dilation", m_x.size() - 2)),
          m_flipped(attribute<std::string>(step.node, "math_mode") == "convolution"),
          m_filtersPerGroup(m_w[0] / (m_x[1] / m_w[1])),
          m_sum(step.roundingsFor(step.has("X") ? "X" : "DY"))
    {
    }

    Estimate forward()
    {
        const Shape& y = m_step.index;
        forEachIndex(spatial(m_w), [&](Shape w) {
            w[0] = y[1];
            if (const auto x = source(y, w)) {
                m_sum.addProducts(m_step.along("X", *x, 1, m_w[1]), m_step.along("W", w, 1, m_w[1]));
            }
        });
        return m_sum.result();
    }

    Estimate dataGradient()
    {
        const Shape& x = m_step.index;
        forEachIndex(spatial(m_w), [&](Shape w) {
            w[0] = x[1] / m_w[1] * m_filtersPerGroup;
            w[1] = x[1] % m_w[1];
            Shape y{x[0], w[0]};
            for (std::size_t axis = 2; axis < x.size(); ++axis) {
                const auto steps = x[axis] - reach(w, axis);
                y.push_back(steps / m_stride[axis - 2]);
                if (steps < 0 || steps % m_stride[axis - 2] != 0 || y.back() >= m_y[axis]) {
                    return;
                }
            }
            m_sum.addProducts(m_step.along("DY", y, 1, m_filtersPerGroup), m_step.along("W", w, 0, m_filtersPerGroup));
        });
        return m_sum.result();
    }

    Estimate weightGradient()
    {
        const Shape& w = m_step.index;
        const std::size_t last = m_y.size() - 1;
        const auto stride = m_stride.back();
        // These are the results of a row for which this tap lies within the image.
        const auto first = std::max<std::int64_t>(0, (stride - 1 - reach(w, last)) / stride);
        const auto count = std::min(m_y[last], (m_x[last] - reach(w, last) + stride - 1) / stride) - first;
        if (count <= 0) {
            return m_sum.result();
        }
        // Starting a line costs as much as reading dozens of elements, so the lines run the longer way.
        const bool byRows = count > m_y[0];
        Shape starts = m_y;
        starts[0] = byRows ? m_y[0] : 1;
        starts[1] = 1;
        starts[last] = byRows ? 1 : count;
        const std::size_t axis = byRows ? last : 0;
        const auto length = byRows ? count : m_y[0];
        forEachIndex(starts, [&](Shape y) {
            y[1] = w[0];
            y[last] += first;
            if (const auto x = source(y, w)) {
                m_sum.addProducts(m_step.along("DY", y, axis, length),
                                  m_step.along("X", *x, axis, length, byRows ? stride : 1));
            }
        });
        return m_sum.result();
    }

private:
    static Shape spatial(Shape dims)
    {
        dims[0] = dims[1] = 1;
        return dims;
    }

    /// From the window's place in the image to that of this tap.
    [[nodiscard]] std::int64_t reach(const Shape& w, std::size_t axis) const
    {
        return (m_flipped ? m_w[axis] - 1 - w[axis] : w[axis]) * m_dilation[axis - 2] - m_padding[axis - 2];
    }

    /// The element of the image that this tap multiplies for this result. Nothing in the padding.
    [[nodiscard]] std::optional<Shape> source(const Shape& y, const Shape& w) const
    {
        Shape x{y[0], w[0] / m_filtersPerGroup * m_w[1] + w[1]};
        for (std::size_t axis = 2; axis < y.size(); ++axis) {
            x.push_back(y[axis] * m_stride[axis - 2] + reach(w, axis));
            if (x.back() < 0 || x.back() >= m_x[axis]) {
                return std::nullopt;
            }
        }
        return x;
    }

    const Step& m_step;
    const Shape& m_x;
    const Shape& m_w;
    const Shape& m_y;
    Shape m_padding;
    Shape m_stride;
    Shape m_dilation;
    bool m_flipped;
    std::int64_t m_filtersPerGroup;
    Sum m_sum;
};

} // namespace

Estimate convolution(const Step& step)
{
    Convolution sums(step);
    return step.result == "Y" ? sums.forward() : step.result == "DX" ? sums.dataGradient() : sums.weightGradient();
}

Estimate matmul(const Step& step)
{
    const Shape& dims = step.dims("C");
    const auto product = [&](const Shape& index) {
        const auto size = [&](const std::string& port, std::int64_t full) {
            return step.has(port) ? std::clamp<std::int64_t>(step.whole(port, index), 0, full) : full;
        };
        if (index.back() >= size("N_override", dims.back()) ||
            index[dims.size() - 2] >= size("M_override", dims[dims.size() - 2])) {
            return undefined;
        }
        const auto line = [&](const std::string& port, std::size_t summed) {
            const Shape& own = step.dims(port);
            Shape start = index;
            // A smaller batch is shared by neighbouring products, as grouped heads are.
            const auto extra = dims.size() - own.size();
            for (std::size_t axis = extra; axis + 2 < dims.size(); ++axis) {
                start[axis] /= dims[axis] / own[axis - extra];
            }
            start[summed] = 0;
            return step.along(port, start, summed, size("K_override", step.dims("A").back()));
        };
        return Sum(step.roundingsFor("A"))
                   .addProducts(line("A", dims.size() - 1), line("B", dims.size() - 2))
                   .result() *
               step.factor("Descale_A") * step.factor("Descale_B");
    };
    return step.result == "C" ? product(step.index) * step.factor("Scale_C") : largestOver(dims, product);
}

Estimate groupedMatmul(const Step& step)
{
    const Shape& weight = step.dims("Weight");
    std::int64_t row = step.index[1];
    if (step.has("TokenKs")) {
        const auto routes = attribute<std::int64_t>(step.node, "top_k").value();
        const Line& sources = step.remembered({}, [&] {
            Line found(step.dims("Token")[1], undefined);
            for (Shape at{0, 0, 0}; at[1] < std::ssize(found); ++at[1]) {
                if (const auto place = step.whole("TokenIndex", at) * routes + step.whole("TokenKs", at);
                    place >= 0 && place < std::ssize(found)) {
                    found[place] = {static_cast<double>(at[1])};
                }
            }
            return found;
        });
        if (!sources[row].isKnown()) {
            return undefined;
        }
        row = std::llround(sources[row].value);
    }
    std::int64_t group = step.dims("FirstTokenOffset")[0] - 1;
    while (group > 0 && step.whole("FirstTokenOffset", {group, 0, 0}) > row) {
        --group;
    }
    const auto token = step.has("TokenIndex") && !step.has("TokenKs") ? step.whole("TokenIndex", {0, row, 0}) : row;
    return Sum(step.roundingsFor("Token"))
        .addProducts(step.along("Token", {0, token, 0}, 2, weight[1]),
                     step.along("Weight", {group % weight[0], 0, step.index[2]}, 1, weight[1]))
        .result();
}

Estimate groupedMatmulGradient(const Step& step)
{
    const Shape& at = step.index;
    const auto start = [&](std::int64_t group) {
        const auto rows = step.dims("Token")[1];
        return group < step.dims("FirstTokenOffset")[0]
                   ? std::clamp<std::int64_t>(step.whole("FirstTokenOffset", {group, 0, 0}), 0, rows)
                   : rows;
    };
    const auto first = start(at[0]);
    const auto count = std::max<std::int64_t>(0, start(at[0] + 1) - first);
    return Sum(step.roundingsFor("Token"))
        .addProducts(step.along("Token", {0, first, at[1]}, 1, count),
                     step.along("DOutput", {0, first, at[2]}, 1, count))
        .result();
}

} // namespace opscope::reference
