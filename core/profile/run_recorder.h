#pragma once

#include "core/profile/cache.h"
#include "core/profile/profile.h"

namespace opscope {

/// The run that a profile is making. It applies the filters, tells the user of progress, and keeps that on disk.
class RunRecorder {
public:
    /// Takes over the rows of an interrupted run, if there is one. `start` is when this profile began.
    RunRecorder(Run listed, const ProfileOptions& options, Clock::time_point start);

    [[nodiscard]] const Run& run() const { return m_run; }
    [[nodiscard]] const GraphCache& cache() const { return m_cache; }
    /// That of the interrupted run included.
    [[nodiscard]] Seconds spent() const { return Clock::now() - m_start + m_spentBefore; }
    /// Null if it has no row.
    [[nodiscard]] const Config* find(const ConfigKey& key) const;

    /// False if the config is not to be run: the filters leave it out, or the search came upon a known hazard.
    bool admits(const Config& config);
    /// Adds the config's row, or replaces it.
    void record(Config config);
    /// For a config that was run. `reply` is null if the worker gave none.
    void recordRun(Config config, const protocol::Reply* reply);
    /// False if any of them is no longer in the running.
    bool recordFinal(std::vector<Config> configs, const protocol::Reply& reply);
    void recordKernels(const std::vector<Config>& configs, const Answer& answer);

    Run close(bool complete);

private:
    void resume(const Run& earlier);
    void recordFindings(const protocol::Reply& reply);
    Config& rowOf(const ConfigKey& key);
    void noteSeconds();
    void report();

    Run m_run;
    const ProfileOptions& m_options;
    GraphCache m_cache;
    bool m_multipliesF32;
    Clock::time_point m_start;
    Seconds m_spentBefore{0};
    Clock::time_point m_nextReport;
    Clock::time_point m_nextSave;
};

} // namespace opscope
