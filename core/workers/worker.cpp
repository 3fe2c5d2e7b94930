#include "core/workers/worker.h"

#include "core/base/environment.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/workers/launch.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>

namespace opscope {
namespace {

using Interruption = Process::Interruption;

Error cancelled()
{
    return {Fault::Cancelled, "Cancelled."};
}

/// The greeting comes before any library is loaded, so it is quick whatever the limit on a request.
constexpr Seconds greetingLimit(20);

/// Standard error travels apart from the line that tells the status, so it is whole only once the connection has ended.
std::string describeRemoteEnd(Process& process, int status)
{
    std::ignore = process.exchange("", after(Seconds(2)), {});
    return launch::describeStatus(status) + process.takeLastWords();
}

/// Waits for the worker on another host to greet. Returns why the host was not reached, which may pass, or else
/// nothing. Throws for a fault that will stay.
std::optional<std::string> awaitGreeting(Process& process, const RemoteHost& remote, Seconds limit,
                                         const std::stop_token& stop)
{
    const auto deadline = after(limit);
    const auto next = [&] { return process.exchange("", deadline, stop); };
    auto line = next();
    while (line && !line->ends_with(launch::started)) {
        line = next();
    }
    line = line ? next() : line;
    if (!line && line.error() == Interruption::Cancelled) {
        orThrow<void>(fail(cancelled()));
    }
    if (!line) {
        const std::string end = line.error() == Interruption::Died
                                    ? process.describeEnd()
                                    : fmt::format("gave no answer in {} s{}", limit.count(), process.takeLastWords());
        return fmt::format("{} {}{}", remote.host.empty() ? "the launcher" : "ssh", withFullStop(end),
                           launch::remedyFor(remote, end));
    }
    std::string problem;
    if (*line == launch::missing) {
        problem = remote.worker.empty() ? "opscope-worker is not in PATH, ~/.local/opscope/bin or ~/.local/bin"
                                        : "there is no " + remote.worker;
    } else if (const auto status = launch::statusIn(*line)) {
        problem = "it " + describeRemoteEnd(process, *status);
    } else if (const auto checked = protocol::checkGreeting(*line); !checked) {
        problem = checked.error().message;
    } else {
        process.takeLastWords(); // Or a login's chatter, with the host's name, could end up as a config's reason.
        return std::nullopt;
    }
    throw Failure(
        {Fault::Environment,
         fmt::format("Cannot start the worker at {}: {}. {}", remote.describe(), problem, launch::howToInstall(remote)),
         Cause::WorkerMissing});
}

} // namespace

void takeOutcome(Config& row, const Config& told)
{
    const Config old = std::exchange(row, told);
    row.key = old.key;
    row.ranks = old.ranks;
    row.proposer = old.proposer;
    row.notes = old.notes == Notes() ? told.notes : old.notes;
    row.workspace = told.workspace ? told.workspace : old.workspace;
    if (told.kernels.empty() && !told.samples.empty()) {
        row.kernels = old.kernels;
        row.span = old.span;
    }
    row.buildSeconds = old.buildSeconds ? old.buildSeconds : told.buildSeconds;
}

Result<> noteAnswer(Config& row, const Answer& answer)
{
    if (answer) {
        takeOutcome(row, !answer->configs.empty()
                             ? answer->configs.front()
                             : Config{.status = Status::BuildFailed, .reasons = {answer->refusal}});
        return {};
    }
    const auto& [error, status] = answer.error();
    // The GPU refuses a graph whose buffers do not fit.
    if (!status && error.fault != Fault::Refused) {
        return fail(error);
    }
    takeOutcome(row, {.status = status.value_or(Status::RunFailed), .reasons = {error.message}});
    return {};
}

Command WorkerSettings::defaultCommand()
{
    const std::string chosen = environmentVariable("OPSCOPE_WORKER");
    return {.arguments = {!chosen.empty() ? chosen : (executableDirectory() / "opscope-worker").string()}};
}

void Worker::dismiss() const
{
    if (m_process) {
        m_process->kill();
    }
}

Result<> Worker::start(const std::stop_token& stop)
{
    constexpr int tries = 3;
    Command command = m_settings.command;
    if (m_hidesGpus) {
        command.environment["CUDA_VISIBLE_DEVICES"] = "-1";
    }
    if (!m_remote.isLocal()) {
        return startOnHost(command, stop);
    }
    std::string problem;
    for (int i = 0; i < tries; ++i) {
        auto process = Process::start(command);
        if (!process) {
            problem = process.error().message;
            break;
        }
        const auto line = (*process)->exchange("", after(greetingLimit), stop);
        if (line) {
            if (const auto checked = protocol::checkGreeting(*line); !checked) {
                problem = checked.error().message;
                break;
            }
            m_process = std::move(*process);
            return {};
        }
        if (line.error() == Interruption::Cancelled) {
            return fail(cancelled());
        }
        problem = line.error() == Interruption::Died ? "it " + (*process)->describeEnd() : "it did not answer";
    }
    return fail({Fault::Environment,
                 fmt::format("Cannot start the worker, {}: {}", m_settings.command.arguments.front(), problem),
                 Cause::WorkerMissing});
}

Result<> Worker::startOnHost(const Command& worker, const std::stop_token& stop)
{
    // A launcher may have to wait in a queue, or pull an image.
    const Seconds limit = m_remote.launcher.empty() ? greetingLimit : std::max(greetingLimit, m_settings.timeLimit);
    const bool known = m_reached == m_remote;
    const auto deadline = after(known ? m_settings.reconnectLimit : Seconds(0));
    return attempt([&] {
        const Command command = orThrow(launch::commandFor(m_remote, worker));
        for (Seconds wait(0.5);; wait = std::min(2 * wait, Seconds(8))) {
            auto process = orThrow(Process::start(command));
            const auto problem = awaitGreeting(*process, m_remote, limit, stop);
            if (!problem) {
                m_process = std::move(process);
                m_reached = m_remote;
                return;
            }
            if (after(wait) > deadline) {
                throw Failure({.fault = Fault::Environment,
                               .message = fmt::format("{} {}: {}", known ? "Lost the connection to" : "Cannot reach",
                                                      m_remote.describe(), *problem),
                               .cause = known ? Cause::ConnectionLost : Cause::Other});
            }
            pause(wait, stop);
        }
    });
}

Answer Worker::ask(const protocol::Request& request, const std::stop_token& stop, std::optional<Seconds> limit)
{
    constexpr int tries = 4;
    if (const RemoteHost& remote = request.target.remote.isLocal() ? m_settings.remote : request.target.remote;
        remote != m_remote) {
        restart();
        m_remote = remote;
        m_mayHaveGpu = true;
    }
    const Seconds allowed = std::min(limit.value_or(m_settings.timeLimit), m_settings.timeLimit);
    for (int i = 0; i < tries; ++i) {
        if (auto answer = askOnce(request, stop, allowed)) {
            return std::move(*answer);
        }
        restart();
        if (m_settings.onNotice) {
            m_settings.onNotice(fmt::format("The connection to {} broke. Connecting again.", m_remote.describe()));
        }
    }
    return tl::unexpected(WorkerFailure{
        {.fault = Fault::Environment,
         .message = fmt::format("Lost the connection to {}, {} times in a row.", m_remote.describe(), tries),
         .cause = Cause::ConnectionLost}});
}

std::optional<Answer> Worker::askOnce(const protocol::Request& request, const std::stop_token& stop, Seconds allowed)
{
    if (stop.stop_requested()) {
        return tl::unexpected(WorkerFailure{cancelled()});
    }
    // cuDNN loads what it compiles onto any GPU that it can see, which fails for a description of another one.
    const bool hideGpus = request.isAboutAGraph() && !request.target.gpu;
    if ((request.isAboutAGraph() && m_target && *m_target != request.target) ||
        (hideGpus != m_hidesGpus && m_mayHaveGpu)) {
        restart();
    }
    m_hidesGpus = hideGpus;
    m_target = request.isAboutAGraph() ? request.target : m_target;
    // A worker that died while idle is not this request's fault.
    if (!m_process || m_process->hasHungUp()) {
        if (const auto started = start(stop); !started) {
            return tl::unexpected(WorkerFailure{started.error()});
        }
    }
    if (m_settings.onRequest) {
        m_settings.onRequest(request, m_process->pid());
    }
    const auto line = m_process->exchange(protocol::encode(request), after(allowed), stop);
    if (!m_remote.isLocal()) {
        const auto status = line ? launch::statusIn(*line) : std::nullopt;
        // These two signals are how a scheduler or a logout ends a job, which is no fault of the request's.
        if ((!line && line.error() == Interruption::Died) || status == 128 + SIGTERM || status == 128 + SIGHUP) {
            return std::nullopt;
        }
        if (status) {
            const std::string end = describeRemoteEnd(*m_process, *status);
            restart();
            return tl::unexpected(WorkerFailure{{Fault::Environment, "The worker " + end}, Status::Crashed});
        }
    }
    if (line) {
        auto reply = attempt([&] { return protocol::decodeReply(*line); });
        if (reply) {
            if (*reply && request.as<protocol::Probe>()) {
                m_mayHaveGpu = !(*reply)->machine.gpus.empty();
            }
            return std::move(*reply).map_error([](Error error) { return WorkerFailure{std::move(error)}; });
        }
        restart();
        return tl::unexpected(WorkerFailure{
            {Fault::Environment, "The worker's reply is garbled: " + reply.error().message}, Status::Crashed});
    }

    WorkerFailure workerFailure{cancelled()};
    if (line.error() == Interruption::Died) {
        workerFailure = {{Fault::Environment, "The worker " + m_process->describeEnd()}, Status::Crashed};
        // A scheduler that cancels a job tells each of its processes, and this one may have heard first.
        if (WIFSIGNALED(m_process->status()) && WTERMSIG(m_process->status()) == SIGTERM) {
            workerFailure.status.reset();
        }
    } else if (line.error() == Interruption::TimedOut) {
        workerFailure = {{Fault::Environment, fmt::format("The worker passed its time limit of {} s", allowed.count())},
                         Status::TimedOut};
    }
    restart();
    return tl::unexpected(std::move(workerFailure));
}

} // namespace opscope
