#pragma once

#include "core/client/target.h"
#include "core/measure/run.h"

/// What a client and a worker say to each other: one JSON object on each line. See docs/architecture.md.
namespace opscope::protocol {

inline constexpr std::int64_t version = 1;

enum class Action {
    Probe,   ///< Which GPUs and libraries are there?
    Inspect, ///< The same in more detail, and with faults reported in place of an error.
    List,    ///< The heuristics' configs, those that they drop included.
    Engines, ///< Every engine.
    Build,   ///< Build `config`.
    Execute, ///< Load `plan`, or build `config` if there is none, and time it.
};

/// Each request is complete in itself, so a worker can be replaced between any two.
struct Request {
    Action action = Action::Probe;
    Target target;
    Problem problem;
    ConfigKey config;
    std::string plan;
    bool wantPlan = false;
    bool wantOutputs = false;

    [[nodiscard]] bool isAboutAGraph() const { return action != Action::Probe && action != Action::Inspect; }
};

struct Gpu {
    std::string name;
    std::int64_t sm = 0;
    std::int64_t memory = 0; ///< Bytes.
};

struct Library {
    std::string name;
    std::string path; ///< Empty if it did not load.
    std::string version;
    std::string problem;
};

struct Machine {
    std::vector<Gpu> gpus;
    std::string whyNoGpu;
    DriverKind driverKind = DriverKind::None;
    std::string cudnnVersion;
    std::map<std::string, std::string> libraries; ///< From each that was loaded to its path.
    std::vector<Library> inspected;               ///< For Inspect only.
};

/// A refusal by cuDNN is a reply. Only a request that could not be put to cuDNN is an Error.
struct Reply {
    Machine machine;
    Environment environment;
    std::string refusal;         ///< Why the graph was turned down before any engine saw it.
    std::vector<Config> configs; ///< For Build and Execute, the one asked about.
    std::vector<Engine> engines;
    std::vector<Output> outputs;
    std::string plan;
    std::string whyNoPlan;
};

/// The worker's first line.
std::string greeting();
Result<> checkGreeting(std::string_view line);

std::string encode(const Request& request);
std::string encode(const Result<Reply>& reply);
Result<Request> decodeRequest(std::string_view line);
/// Throws Failure for a line that is not a reply.
Result<Reply> decodeReply(std::string_view line);

} // namespace opscope::protocol
