#pragma once

#include "core/base/environment.h"
#include "core/profile/scheduler.h"
#include "core/results/filter.h"
#include "core/workers/worker.h"

#include <set>

namespace opscope {

/// How far a profile looks. Each takes in the one before it.
enum class SearchScope {
    Asked,      ///< cuDNN's default, and the configs that were asked for.
    Heuristics, ///< All that the heuristics list.
    Knobs,      ///< Knobs around the leaders, and the engines that the heuristics skip.
};

inline constexpr NameTable<SearchScope, 3> searchScopes{{{
    {SearchScope::Asked, "none"},
    {SearchScope::Heuristics, "heuristics"},
    {SearchScope::Knobs, "knobs"},
}}};

struct ProfileOptions {
    /// The profile ends about then, but not before one config has been timed. With none, all of the heuristics'
    /// configs are timed however long that takes.
    std::optional<Seconds> budget;
    SearchScope scope = SearchScope::Knobs;
    std::vector<ConfigKey> configs;     ///< These go through to the final, however slow.
    std::vector<std::string> libraries; ///< As librariesFor() takes them.
    Filter filter;
    /// Of the heuristics' configs that must be compiled, only this many are. With 0, the search compiles none either.
    std::size_t mostCompiled = std::numeric_limits<std::size_t>::max();
    /// Whether the final is spread over more time than its interval needs. Not for one step among many.
    bool extendFinal = true;
    /// Without a final there are rough times and no winner.
    bool holdsFinal = true;
    bool check = true;
    /// For one graph among many. Engines that fall behind are given up, a config is checked only if it takes the lead
    /// or is in the final, and only the best and what it is compared with are traced.
    bool onlyLeaders = false;
    std::set<std::int64_t> hopelessEngines; ///< With `onlyLeaders`, these are not tried.
    /// An earlier profile of the graph on this client, to go on from. Its final stands unless a config beats the
    /// winner.
    const Run* earlier = nullptr;
    bool kernels = true;
    bool engines = true;                         ///< Whether to list them even where the search does not need them.
    std::filesystem::path cache = cacheFolder(); ///< Empty for none.
    bool keepsProgress = true;                   ///< So that it can be resumed, until forgetProgress().
    bool resumes = true;
    bool isLast = false; ///< Nothing more will be asked of the client, so its workers may end as they finish.
    /// Given the whole run as it grows, a few times a second.
    std::function<void(const Run&)> onProgress;
};

struct Profile {
    Run run;
    /// What it takes to run the fastest config again, and the default one.
    std::optional<protocol::Stage> fastest;
    std::optional<protocol::Stage> byDefault;
};

/// The workers of a profile. One times, and nothing else of ours is at work on the GPU during its final.
struct WorkerRoles {
    Worker* timer = nullptr;
    std::vector<Worker*> builders;
    Worker* tracer = nullptr;
};

/// Finds the fastest config whose results are right. One that is cancelled is returned as far as it got.
Result<Profile> runProfile(const WorkerRoles& roles, const Problem& problem, const Target& target,
                           const ProfileOptions& options, const std::stop_token& stop);

/// To be called once all that the user asked for is done, so that the next profile of these graphs starts afresh.
void forgetProgress(const std::vector<Run>& runs, const ProfileOptions& options);

} // namespace opscope
