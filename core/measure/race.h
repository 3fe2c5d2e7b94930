#pragma once

#include <functional>
#include <vector>

namespace opscope {

struct RaceResult {
    std::vector<std::vector<double>> samples; ///< For each contender, in microseconds.
    double drift = 0;                         ///< The relative change from the first half of the rounds to the second.
};

/// Samples the contenders in turn, so that whatever changes on the GPU meanwhile falls on all alike, until the leaders'
/// medians are known to 0.5 % or 0.1 µs. It gives up on precision after 7 rounds once the samples add up to 0.12 s, and
/// after 3 once they add up to 1.2 s. A `rough` race needs only 3 for the first.
RaceResult race(std::size_t contenders, const std::function<double(std::size_t)>& sample, bool rough = false);

/// A few samples, enough to tell a contender from an also-ran. Past `cutoff` microseconds, one or two do.
std::vector<double> screen(const std::function<double()>& sample, double cutoff);

} // namespace opscope
