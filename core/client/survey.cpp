#include "core/client/survey.h"

#include "core/explain/verdict.h"
#include "core/graph/analysis.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace opscope {
namespace {

using protocol::Action;
using Answer = tl::expected<protocol::Reply, Setback>;

class Survey {
public:
    Survey(const std::vector<Worker*>& workers, const Problem& problem, const Target& target,
           const SurveyOptions& options, const std::stop_token& stop)
        : m_workers(workers),
          m_options(options),
          m_stop(stop),
          m_request{.target = target, .problem = withoutPositions(problem)},
          m_run{.problem = problem,
                .target = target.name,
                .date = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
                .complete = false}
    {
    }

    Result<Run> run()
    {
        if (Analysis analysis = analyse(m_run.problem); !analysis.valid()) {
            conclude(Verdict::Invalid, std::move(analysis.findings));
        } else if (list()) {
            if (m_options.depth != Depth::List) {
                buildAndTime();
            }
            judge(m_run);
            m_run.complete = !m_stop.stop_requested() && !m_cutShort;
        }
        if (m_error) {
            return fail(*m_error);
        }
        return std::move(m_run);
    }

private:
    void conclude(Verdict verdict, std::vector<Finding> findings)
    {
        m_run.verdict = verdict;
        m_run.findings = std::move(findings);
        m_run.complete = true;
    }

    [[nodiscard]] protocol::Request request(Action action) const
    {
        auto made = m_request;
        made.action = action;
        return made;
    }

    void report()
    {
        if (m_run.firstWorking()) {
            m_run.verdict = Verdict::Supported;
        }
        if (m_options.onProgress) {
            m_options.onProgress(m_run);
        }
    }

    /// False if there is nothing to build.
    bool list()
    {
        const auto ask = [&](Action action) {
            Answer answer = m_workers.front()->ask(request(action), m_stop);
            if (!answer && answer.error().status) {
                conclude(Verdict::Unknown,
                         {{"no-answer", "cuDNN gave no answer about this graph. " + answer.error().error.message}});
            } else if (!answer) {
                m_error = answer.error().error;
            }
            return answer;
        };
        Answer listed = ask(Action::List);
        if (!listed) {
            return false;
        }
        m_run.environment = listed->environment;
        if (!listed->refusal.empty()) {
            judgeRefusal(m_run, listed->refusal);
            m_run.complete = true;
            return false;
        }
        m_run.configs = std::move(listed->configs);
        if (m_options.engines) {
            Answer engines = ask(Action::Engines);
            if (!engines) {
                return false;
            }
            m_run.engines = std::move(engines->engines);
        }
        report();
        return true;
    }

    void buildAndTime()
    {
        std::vector<std::size_t> rows;
        for (std::size_t row = 0; row < m_run.configs.size(); ++row) {
            if (m_run.configs[row].status == Status::Listed) {
                rows.push_back(row);
            }
        }
        // The first config nearly always builds, so a verdict starts no second worker for it. A benchmark times a
        // first few, so that there is something to see while the rest are built.
        std::size_t size = m_options.depth == Depth::Verdict ? 1
                           : m_options.depth == Depth::Time  ? m_workers.size()
                                                             : rows.size();
        for (std::span left(rows); !left.empty() && !m_error && !m_stop.stop_requested() && !m_cutShort;) {
            const auto wave = left.first(std::min(size, left.size()));
            left = left.subspan(wave.size());
            buildWave(wave);
            if (m_options.depth == Depth::Time) {
                timeWave(wave);
            } else if (m_run.firstWorking()) {
                return;
            }
            size = m_options.depth == Depth::Verdict ? m_workers.size() : left.size();
        }
    }

    [[nodiscard]] bool spent(double share) const
    {
        return m_options.budget && Clock::now() - m_start >= *m_options.budget * share;
    }

    void buildWave(std::span<const std::size_t> wave)
    {
        // Leaves time to measure what was built.
        constexpr double shareForBuilds = 0.85;
        std::stop_source abandon;
        const std::stop_callback forward(m_stop, [&] { abandon.request_stop(); });
        std::mutex mutex;
        std::condition_variable finished;
        auto busy = std::min(m_workers.size(), wave.size());
        std::size_t next = 0;

        const auto work = [&](Worker* worker) {
            std::unique_lock lock(mutex);
            while (next < wave.size() && !m_error && !abandon.stop_requested()) {
                const auto row = wave[next++];
                auto build = request(Action::Build);
                build.config = m_run.configs[row].key;
                // Compiling is the slow part. Other engines are as quick to build again as to load.
                build.wantPlan = m_options.depth == Depth::Time &&
                                 std::ranges::count(m_run.configs[row].notes.behaviour, "RUNTIME_COMPILATION") > 0;
                lock.unlock();
                Answer answer = worker->ask(build, abandon.get_token());
                lock.lock();
                m_plans[row] = answer ? std::move(answer->plan) : "";
                record(row, answer);
            }
            --busy;
            finished.notify_one();
        };
        std::unique_lock lock(mutex);
        std::vector<std::jthread> threads;
        for (std::size_t i = 0; i < std::min(m_workers.size(), wave.size()); ++i) {
            threads.emplace_back(work, m_workers[i]);
        }
        while (!finished.wait_for(lock, std::chrono::milliseconds(20), [&] { return busy == 0; })) {
            if (spent(shareForBuilds) && m_run.firstWorking()) {
                m_cutShort = true;
                abandon.request_stop();
            }
        }
        lock.unlock();
    }

    /// The builders are idle meanwhile, so nothing else of ours touches the GPU.
    void timeWave(std::span<const std::size_t> wave)
    {
        Worker& timer = *m_workers.front();
        for (const auto row : wave) {
            if (m_run.configs[row].status != Status::Built || m_error || m_stop.stop_requested()) {
                continue;
            }
            if (spent(1) && m_run.fastest()) {
                m_cutShort = true;
                return;
            }
            auto execute = request(Action::Execute);
            execute.config = m_run.configs[row].key;
            execute.plan = std::move(m_plans[row]);
            Answer answer = timer.ask(execute, m_stop);
            if (answer && !execute.plan.empty() && answer->configs.at(0).status == Status::BuildFailed) {
                execute.plan.clear(); // Not every plan that serializes also loads.
                answer = timer.ask(execute, m_stop);
            }
            record(row, answer);
            if (m_run.configs[row].status == Status::RunFailed) {
                timer.restart();
            }
        }
    }

    void record(std::size_t row, const Answer& answer)
    {
        Config& config = m_run.configs[row];
        if (answer && !answer->configs.empty()) {
            const Config& told = answer->configs.front();
            config.status = told.status;
            config.reasons = told.reasons;
            config.samples = told.samples;
            config.workspace = told.workspace ? told.workspace : config.workspace;
            config.buildSeconds = config.buildSeconds ? config.buildSeconds : told.buildSeconds;
        } else if (answer) {
            config.status = Status::BuildFailed;
            config.reasons = {answer->refusal};
        } else if (answer.error().status) {
            config.status = *answer.error().status;
            config.reasons = {answer.error().error.message};
        } else {
            if (answer.error().error.fault != Fault::Cancelled) {
                m_error = answer.error().error;
            }
            return;
        }
        report();
    }

    const std::vector<Worker*>& m_workers;
    const SurveyOptions& m_options;
    std::stop_token m_stop;
    protocol::Request m_request;
    Run m_run;
    Clock::time_point m_start = Clock::now();
    std::map<std::size_t, std::string> m_plans;
    std::optional<Error> m_error;
    bool m_cutShort = false;
};

} // namespace

Result<Run> runSurvey(const std::vector<Worker*>& workers, const Problem& problem, const Target& target,
                      const SurveyOptions& options, const std::stop_token& stop)
{
    return Survey(workers, problem, target, options, stop).run();
}

} // namespace opscope
