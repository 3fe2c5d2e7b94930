#include "core/measure/run.h"

#include "core/base/text.h"
#include "core/measure/statistics.h"

#include <fmt/format.h>

#include <algorithm>

namespace opscope {

std::string Environment::describe() const
{
    return fmt::format("{} (sm{}{}), cuDNN {}", device, sm, onGpu ? "" : ", no GPU used", cudnnVersion);
}

const Config* Run::firstWorking() const
{
    const auto found = std::ranges::find_if(configs, &Config::works);
    return found == configs.end() ? nullptr : &*found;
}

const Config* Run::fastest() const
{
    const Config* best = nullptr;
    double bestTime = 0;
    for (const auto& config : configs) {
        const double time = summarise(config.samples).median;
        if (config.status == Status::Timed && (!best || time < bestTime)) {
            best = &config;
            bestTime = time;
        }
    }
    return best;
}

std::string Run::describeStatus(const Config& config) const
{
    return statuses.name(config.status) + (&config == firstWorking() ? ", default" : "") +
           (&config == fastest() ? ", fastest" : "");
}

std::string Run::describeCounts() const
{
    std::vector<std::string> parts;
    for (const Status status : {Status::Timed, Status::Built, Status::Listed, Status::Refused, Status::BuildFailed,
                                Status::RunFailed, Status::Crashed, Status::TimedOut, Status::Unavailable}) {
        if (const auto count = std::ranges::count(configs, status, &Config::status); count > 0) {
            parts.push_back(fmt::format("{} {}", count, statuses.name(status)));
        }
    }
    return counted(configs.size(), "config") + (parts.empty() ? "" : ": " + join(parts, ", "));
}

std::string Run::describeWinner() const
{
    const Config* best = fastest();
    if (!best) {
        return {};
    }
    const double time = summarise(best->samples).median;
    const std::string lead = fmt::format("Fastest: {} at {} µs", best->key.tag(), formatMicroseconds(time));
    const Config* usual = firstWorking();
    if (usual == best) {
        return lead + ", which is also cuDNN's default.";
    }
    if (usual->samples.empty() || time <= 0) {
        return lead + ".";
    }
    const double usualTime = summarise(usual->samples).median;
    return fmt::format("{}. cuDNN's default, {}, takes {} µs ({:.2f}x).", lead, usual->key.tag(),
                       formatMicroseconds(usualTime), usualTime / time);
}

} // namespace opscope
