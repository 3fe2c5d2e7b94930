#pragma once

#include "core/graph/analysis.h"
#include "core/reference/estimate.h"

#include <functional>
#include <limits>
#include <unordered_map>

namespace opscope::reference {

/// An input's memory. It repeats where the strides reach past its end.
struct Source {
    std::vector<double> memory;
    Shape strides;
    std::function<double(const Shape& index)> content; ///< Stands in for the memory, if it is set.
};

using Line = std::vector<Estimate>;

/// Computes any one element of any tensor of a valid graph, from just the elements that it depends on. It uses no
/// cuDNN and no GPU. Values are never rounded: roundings only widen the error.
class Evaluator {
public:
    /// Constants need no source. With `tf32`, f32 operands may be cut to 10 bits before they are multiplied.
    Evaluator(const Graph& graph, const Analysis& analysis, const std::map<Id, Source>& sources, bool tf32 = false);

    /// The index broadcasts: it may have more leading dims, and any value along a dim of 1. Throws a Failure, with
    /// Fault::Refused, for an operation that has no reference, or when work() passes the limit.
    Estimate at(Id tensor, const Shape& index);
    /// `count` elements from that index on, along an axis of the index, `every` apart.
    Line along(Id tensor, Shape index, std::size_t axis, std::int64_t count, std::int64_t every = 1);

    /// About the number of elements read so far.
    [[nodiscard]] std::int64_t work() const { return m_work; }
    void limitWork(std::int64_t limit) { m_limit = limit; }

private:
    friend class Step;
    struct Entry {
        const TensorFacts* facts = nullptr;
        const Source* source = nullptr;
        std::optional<double> constant;
        Id node = 0;
        std::string port;
        std::unordered_map<std::int64_t, Estimate> known;
    };

    void charge(std::int64_t work);

    const Graph& m_graph;
    const Analysis& m_analysis;
    bool m_tf32;
    std::unordered_map<Id, Entry> m_entries;
    std::map<std::pair<Id, Shape>, Line> m_remembered;
    std::int64_t m_work = 0;
    std::int64_t m_limit = std::numeric_limits<std::int64_t>::max();
};

} // namespace opscope::reference
