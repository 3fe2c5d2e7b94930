#pragma once

#include "core/sweep/sweep.h"

/// A sweep along one axis or two, for the terminal, the charts and the exported tables alike. It points into the sweep.
namespace opscope {

/// Where the lead passes from one contender to another.
struct Crossover {
    std::string from;
    std::string to;
    const Row* before = nullptr; ///< The last shape that `from` clearly wins, and the first that `to` does.
    const Row* after = nullptr;
    double size = 0; ///< Where the two lines meet on log axes. Between those shapes, if one has no line there.
    double time = 0;
};

/// Where a contender's time jumps by half as much again as the work can explain, or falls though the work grows.
struct Cliff {
    std::string contender;
    const Row* fast = nullptr;
    const Row* slow = nullptr;
    double factor = 0; ///< Of the times.
};

/// The rows that differ in one named dimension only, in rising order.
struct Slice {
    std::size_t axis = 0;
    std::vector<const Row*> rows;
    std::vector<Crossover> crossovers;
    std::vector<Cliff> cliffs;

    /// The value that `through` has for the axis itself does not count.
    Slice(const Sweep& sweep, std::size_t along, const Place& through);
    Slice(const Sweep& sweep, std::size_t along, std::vector<const Row*> all);

    [[nodiscard]] double sizeOf(const Row& row) const;
};

/// The named dimension with the most values, or else the first axis.
std::size_t mainAxis(const Sweep& sweep);
/// Every slice along an axis that has two rows or more.
std::vector<Slice> slicesAlong(const Sweep& sweep, std::size_t axis);

/// "At batch=8, cusolver:geqrf takes the lead from cublas:geqrfBatched near n=90."
std::string describe(const Sweep& sweep, const Slice& slice, const Crossover& crossover);
std::string describe(const Sweep& sweep, const Slice& slice, const Cliff& cliff);
/// For each contender that has no time in the slice, and says why: "cudnn: It multiplies in TF32."
std::vector<std::string> absentees(const Slice& slice);
/// How often each contender wins, and then the crossovers and cliffs along the main axis.
std::vector<std::string> conclusions(const Sweep& sweep);

/// "176.5", "cut off" or "refused". Empty for null.
std::string describeCell(const Cell* cell, Measure measure);
/// The winner and its lead over the next, "cublas:gemm, 1.21x", or the row's problem.
std::string describeWinner(const Row& row, Measure measure);

} // namespace opscope
