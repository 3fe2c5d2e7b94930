#pragma once

#include <string>
#include <vector>

namespace opscope {

struct Statistics {
    double min = 0;
    double lowerQuartile = 0;
    double median = 0;
    double upperQuartile = 0;
    double max = 0;

    /// The interquartile range. Unlike a standard deviation, one interrupted sample does not move it.
    [[nodiscard]] double spread() const { return upperQuartile - lowerQuartile; }
};

/// Quantiles are interpolated between neighbouring samples. All zero for no samples.
Statistics summarise(std::vector<double> samples);

/// With as many decimals as the timer resolves: "6.05", "176.5", "3725".
std::string formatMicroseconds(double value);

} // namespace opscope
