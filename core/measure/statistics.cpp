#include "core/measure/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opscope {

Statistics summarise(std::vector<double> samples)
{
    if (samples.empty()) {
        return {};
    }
    std::ranges::sort(samples);
    const auto quantile = [&](double share) {
        const double place = share * static_cast<double>(samples.size() - 1);
        const auto below = static_cast<std::size_t>(place);
        return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)], place - std::floor(place));
    };
    return {samples.front(), quantile(0.25), quantile(0.5), quantile(0.75), samples.back()};
}

std::string formatMicroseconds(double value)
{
    return fmt::format("{:.{}f}", value, value < 10 ? 2 : value < 1000 ? 1 : 0);
}

} // namespace opscope
