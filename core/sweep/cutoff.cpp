#include "core/sweep/cutoff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

/// The rows that are smaller along one axis and otherwise the same, the nearest first.
std::vector<const Row*> rowsBelow(const Sweep& sweep, const Place& place, std::size_t axis)
{
    std::vector<const Row*> rows;
    Place moved = place;
    for (const Row& row : sweep.rows) {
        moved[axis] = row.place[axis];
        if (row.place[axis] < place[axis] && row.place == moved && row.flops > 0) {
            rows.push_back(&row);
        }
    }
    std::ranges::sort(rows, std::greater(), [&](const Row* row) { return row->place[axis]; });
    return rows;
}

double timeIn(const Row& row, const std::string& contender)
{
    const Cell* cell = row.find(contender);
    return cell ? cell->gpu : 0;
}

} // namespace

std::vector<Cell> cutOffAt(const Sweep& sweep, const Place& place)
{
    constexpr double affordable = 100'000;
    constexpr double farBehind = 10;
    std::map<std::string, double> estimates;
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
        const auto below = sweep.axes[axis].isNumeric() ? rowsBelow(sweep, place, axis) : std::vector<const Row*>();
        for (const Cell& cell : below.empty() ? std::vector<Cell>() : below[0]->cells) {
            if (cell.gpu == 0 || sweep.imports.contains(cell.contender)) {
                continue;
            }
            // A power law through the last two times. No operation grows faster than the cube of a dimension.
            const double earlier = below.size() > 1 ? timeIn(*below[1], cell.contender) : 0;
            const double power = earlier == 0 ? 0
                                              : std::log(cell.gpu / earlier) / std::log(sizeAt(below[0]->place, axis) /
                                                                                        sizeAt(below[1]->place, axis));
            // A cliff looks like steep growth, and an estimate that grew on it would shut its contender out for good.
            const double steepest = cell.outcome == Outcome::CutOff ? 1 : 3;
            const double estimate = cell.gpu * std::pow(sizeAt(place, axis) / sizeAt(below[0]->place, axis),
                                                        std::clamp(power, 0.0, steepest));
            double& least = estimates.try_emplace(cell.contender, 1e14).first->second;
            least = std::min(least, estimate);
        }
    }
    std::vector<Cell> cells;
    for (const auto& [contender, estimate] : estimates) {
        const auto& [leader, least] =
            *std::ranges::min_element(estimates, {}, [](const auto& entry) { return entry.second; });
        if (estimate > affordable && estimate > farBehind * least) {
            cells.push_back(
                {.contender = contender,
                 .outcome = Outcome::CutOff,
                 .reason = fmt::format(
                     "Going by smaller shapes it would take at least {:.3g} s, or {:.0f} times as long as {}",
                     estimate / 1e6, estimate / least, leader),
                 .gpu = estimate});
        }
    }
    return cells;
}

} // namespace opscope
