#include "core/backends/service.h"

#include "core/backends/cuda/buffers.h"
#include "core/backends/cuda/timer.h"
#include "core/backends/cudnn/engines.h"
#include "core/backends/cudnn/frontend_graph.h"
#include "core/backends/cudnn/inspection.h"
#include "core/backends/cudnn/log.h"
#include "core/explain/reasons.h"

#include <chrono>

namespace opscope {

using cudnn::FrontendGraph;
using protocol::Action;
using protocol::Reply;
using protocol::Request;

class Service::State {
public:
    explicit State(const Target& target) : m_device(target) {}

    [[nodiscard]] const Target& target() const { return m_device.target(); }

    Reply answer(const Request& request)
    {
        const Analysis analysis = analyse(request.problem);
        if (!analysis.valid()) {
            throw Failure(Fault::Input, "The graph is invalid: " + analysis.findings.front().message);
        }
        if (request.action == Action::Execute && !m_device.handle()) {
            throw Failure(Fault::Environment, "Running a plan needs a GPU.");
        }
        Reply reply{.environment = m_device.environment()};
        std::optional<FrontendGraph> graph;
        const bool loads = request.action == Action::Execute && !request.plan.empty();
        if (!loads && !lower(graph, request, analysis, reply)) {
            return reply;
        }
        if (request.action == Action::List) {
            reply.configs = cudnn::listConfigs(m_device, graph->operationGraph());
        } else if (request.action == Action::Engines) {
            reply.engines = cudnn::listEngines(m_device, graph->operationGraph());
        } else {
            Config& config = reply.configs.emplace_back(Config{.key = request.config});
            const bool ready = loads ? load(graph, request.plan, config) : build(*graph, config);
            if (ready && request.action == Action::Execute) {
                step(config, Status::Timed, Status::RunFailed, [&] { execute(*graph, request, analysis, reply); });
            }
            if (config.works() && request.wantPlan) {
                serialize(*graph, reply);
            }
        }
        return reply;
    }

private:
    /// Does one step in a config's life, and records how it went.
    template <typename Work>
    static bool step(Config& config, Status success, Status failure, const Work& work)
    {
        const cudnn::Log log;
        const auto done = attempt(work);
        if (!done && done.error().fault == Fault::Environment) {
            orThrow(done);
        }
        config.reasons = done ? std::vector<std::string>() : log.reasons(done.error().message);
        config.status = done ? success : failureStatus(config.reasons, failure);
        return done.has_value();
    }

    bool lower(std::optional<FrontendGraph>& graph, const Request& request, const Analysis& analysis,
               Reply& reply) const
    {
        const cudnn::Log log;
        const auto done = attempt([&] { graph.emplace(m_device, request.problem.graph, analysis); });
        if (!done) {
            reply.refusal = mainReason(log.reasons(done.error().message.empty() ? "no reason" : done.error().message));
        }
        return done.has_value();
    }

    bool load(std::optional<FrontendGraph>& graph, const std::string& plan, Config& config) const
    {
        return step(config, Status::Built, Status::BuildFailed, [&] {
            graph.emplace(m_device, plan);
            config.workspace = graph->workspaceBytes();
        });
    }

    static bool build(FrontendGraph& graph, Config& config)
    {
        const auto start = std::chrono::steady_clock::now();
        const auto choose = [&] { config.notes = cudnn::describeConfig(graph.choose(config.key)).notes; };
        return step(config, Status::Listed, Status::Refused, choose) &&
               step(config, Status::Built, Status::BuildFailed, [&] {
                   graph.build();
                   config.workspace = graph.workspaceBytes();
                   config.buildSeconds =
                       std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
               });
    }

    static void serialize(const FrontendGraph& graph, Reply& reply)
    {
        const cudnn::Log log;
        const auto done = attempt([&] { reply.plan = graph.serialize(); });
        reply.whyNoPlan = done ? "" : mainReason(log.reasons(done.error().message));
    }

    void execute(const FrontendGraph& graph, const Request& request, const Analysis& analysis, Reply& reply)
    {
        if (!m_timer) {
            m_timer.emplace(*target().gpu, m_device.stream());
        }
        if (!m_buffers || m_buffersFor != request.problem) {
            m_buffers.emplace(bindings(request.problem.graph, analysis), m_device.stream());
            m_buffersFor = request.problem;
        }
        Config& config = reply.configs.front();
        const auto workspace = cuda::allocate(std::max<std::int64_t>(*config.workspace, 1), "the workspace");
        auto pointers = m_buffers->pointers();
        const auto launch = [&] { graph.execute(pointers, workspace.get()); };
        if (request.wantOutputs) {
            m_buffers->clearOutputs();
            launch();
            reply.outputs = m_buffers->readOutputs();
        }
        config.samples = m_timer->measure(launch);
    }

    cudnn::Device m_device;
    std::optional<cuda::Timer> m_timer;
    std::optional<cuda::Buffers> m_buffers;
    Problem m_buffersFor;
};

Service::Service() = default;
Service::~Service() = default;

Result<Reply> Service::answer(const Request& request)
{
    return attempt([&] {
        if (request.action == Action::Probe) {
            return Reply{.machine = cudnn::probe()};
        }
        if (request.action == Action::Inspect) {
            return Reply{.machine = cudnn::inspect()};
        }
        if (request.config.library != "cudnn") {
            throw Failure(Fault::Input, "This worker has no backend for " + request.config.library + ".");
        }
        if (!m_state) {
            m_state = std::make_unique<State>(request.target);
        }
        // cuDNN keeps some facts from the first device that it sees: after sm75, it refuses TF32 on sm90 too.
        if (m_state->target() != request.target) {
            throw Failure(Fault::Input, "A worker serves one target, and this one has " + m_state->target().name + ".");
        }
        return m_state->answer(request);
    });
}

} // namespace opscope
