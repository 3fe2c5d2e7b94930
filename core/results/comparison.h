#pragma once

#include "core/results/run.h"

namespace opscope {

/// In the order of how much they matter.
enum class Trend { Regressed, Unsure, Improved, Same, Unmatched };

inline constexpr NameTable<Trend, 5> trends{{{
    {Trend::Regressed, "regressed"},
    {Trend::Unsure, "unsure"},
    {Trend::Improved, "improved"},
    {Trend::Same, "same"},
    {Trend::Unmatched, "unmatched"},
}}};

/// One config, or two that play the same part, in two runs. Times are medians in microseconds.
struct Pairing {
    std::string tagBefore;
    std::string tagAfter;
    std::optional<double> before;
    std::optional<double> after;

    /// "+12.5 %". Empty unless both were timed.
    [[nodiscard]] std::string describeChange() const;
};

/// One graph in two sets of runs.
struct Difference {
    std::string name;
    Trend trend = Trend::Same;
    Pairing byDefault;
    Pairing best; ///< Among the heuristics' configs and those that both runs tried, so that budgets need not match.
    std::vector<Pairing> configs; ///< Those timed in both.
    std::vector<std::string> remarks;
    bool missing = false; ///< The first run has it, and the second did not get to measure it.
};

struct Comparison {
    std::string before; ///< The GPU and the cuDNN.
    std::string after;
    std::string totals; ///< A sentence about whole models, which holds even where a change has left no graph alike.
    std::vector<Difference> graphs; ///< Regressions first.

    [[nodiscard]] bool regressed() const;
    [[nodiscard]] std::size_t missing() const;
    [[nodiscard]] bool passes() const { return !regressed() && missing() == 0; }
    /// "21 graphs: 2 regressed, 19 same"
    [[nodiscard]] std::string describeCounts() const;
};

/// Pairs the runs by what their graphs compute. A change in time counts if it is over `threshold` of the time, over
/// 1 µs, and more than both confidence intervals.
Comparison compare(const std::vector<Run>& before, const std::vector<Run>& after, double threshold = 0.03);

} // namespace opscope
