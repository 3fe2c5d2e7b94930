#include "core/measure/race.h"

#include "core/measure/statistics.h"

#include <algorithm>

namespace opscope {
namespace {

/// A contender that is plainly behind need not be known as well as those that may win.
bool isDecided(const std::vector<std::vector<double>>& samples)
{
    constexpr double resolution = 0.1; // Three ticks of CUDA's events.
    std::vector<Statistics> all;
    std::ranges::transform(samples, std::back_inserter(all), summarise);
    const double best = std::ranges::min(all, {}, &Statistics::median).median;
    return std::ranges::all_of(all, [&](const Statistics& times) {
        return times.margin <= std::max((times.median > 1.05 * best ? 0.01 : 0.005) * times.median, resolution);
    });
}

double driftOf(const std::vector<std::vector<double>>& samples)
{
    std::vector<double> changes;
    for (const auto& own : samples) {
        const auto middle = own.begin() + std::ssize(own) / 2;
        const double early = summarise({own.begin(), middle}).median;
        changes.push_back(early > 0 ? summarise({middle, own.end()}).median / early - 1 : 0);
    }
    return summarise(changes).median;
}

} // namespace

RaceResult race(std::size_t contenders, const std::function<double(std::size_t)>& sample, bool rough)
{
    constexpr std::size_t fewestRounds = 3;
    const std::size_t fewRounds = rough ? fewestRounds : 7;
    constexpr std::size_t usualRounds = 31;
    constexpr std::size_t mostRounds = 101;
    constexpr double mostTime = 120'000;
    RaceResult result{.samples = std::vector<std::vector<double>>(contenders)};
    double spent = 0;
    for (std::size_t round = 0; round < mostRounds; ++round) {
        if ((round >= fewestRounds && spent > 10 * mostTime) || (round >= fewRounds && spent > mostTime) ||
            (round >= usualRounds && isDecided(result.samples))) {
            break;
        }
        for (std::size_t turn = 0; turn < contenders; ++turn) {
            // Back and forth, so that none always follows the same other.
            const auto next = round % 2 == 0 ? (turn + round) % contenders : contenders - 1 - turn;
            spent += result.samples[next].emplace_back(sample(next));
        }
    }
    result.drift = driftOf(result.samples);
    return result;
}

std::vector<double> screen(const std::function<double()>& sample, double cutoff)
{
    constexpr double slow = 2000;
    constexpr double longest = 50'000; // No interruption is this long, so one such sample is enough.
    std::vector<double> samples{sample()};
    const auto wanted = [&]() -> std::size_t {
        const double least = std::ranges::min(samples);
        return least >= longest ? 1 : least >= cutoff ? 2 : least >= slow ? 3 : 7;
    };
    while (samples.size() < wanted()) {
        samples.push_back(sample());
    }
    return samples;
}

} // namespace opscope
