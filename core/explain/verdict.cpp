#include "core/explain/verdict.h"

#include "core/base/text.h"
#include "core/explain/reasons.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace opscope {
namespace {

/// Higher for a config whose failure is more likely to name the real cause.
int progress(const Config& config)
{
    if (config.status != Status::Refused) {
        return 3;
    }
    if (config.reasons.empty()) {
        return 0;
    }
    return isAboutArchitecture(mainReason(config.reasons)) ? 1 : 2;
}

Finding findingFor(const Config& config)
{
    const std::string reason = describeFailure(config.status, config.reasons);
    const auto engine = config.key.engine;
    switch (config.status) {
    case Status::Unavailable:
        return {"engine-unavailable",
                fmt::format("Engine {} might take the graph, but cannot be asked here. {}.", engine,
                            whyUnavailable(config.reasons).value_or(reason)),
                "Ask on a machine that has the GPU."};
    case Status::Crashed:
    case Status::TimedOut:
        return {"no-answer", fmt::format("{} gave no answer: {}", config.key.tag(), reason)};
    case Status::RunFailed:
        return {"run-failed", fmt::format("Engine {} builds, but fails to run: {}", engine, reason)};
    case Status::BuildFailed:
        return {"build-failed", fmt::format("Engine {} is listed, but fails to build: {}", engine, reason)};
    default:
        return {"engine-refused", fmt::format("Engine {} refuses: {}", engine, reason)};
    }
}

bool leavesDoubt(const Config& config)
{
    return config.status == Status::Listed || config.status == Status::Unavailable ||
           config.status == Status::Crashed || config.status == Status::TimedOut;
}

} // namespace

void judge(Run& run)
{
    run.findings.clear();
    const auto wasBuilt = [](const Config& config) { return config.works() || config.status == Status::RunFailed; };
    if (std::ranges::any_of(run.configs, wasBuilt)) {
        run.verdict = Verdict::Supported;
        return;
    }
    run.verdict = std::ranges::any_of(run.configs, leavesDoubt) ? Verdict::Unknown : Verdict::Unsupported;

    auto failures = run.configs;
    std::erase_if(failures, [](const Config& config) { return config.status == Status::Listed; });
    std::ranges::stable_sort(failures, std::greater(), progress);
    std::set<std::string> said;
    for (const auto& config : failures) {
        if (Finding finding = findingFor(config); said.insert(finding.message).second) {
            run.findings.push_back(std::move(finding));
        }
    }
    if (run.configs.empty()) {
        run.findings.push_back({"no-configs", "cuDNN's heuristics name no engine for this graph, and give no reason.",
                                "The list of all engines has each one's own reason."});
    } else if (failures.size() < run.configs.size()) {
        run.findings.push_back({"unfinished", fmt::format("The run stopped with {} not tried.",
                                                          counted(run.configs.size() - failures.size(), "config"))});
    }
}

} // namespace opscope
