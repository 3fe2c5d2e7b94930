#include "core/client/protocol.h"

#include "core/base/text.h"
#include "core/formats/document.h"
#include "core/formats/results.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace opscope::protocol {
namespace {

constexpr NameTable<Action, 6> actions{{{
    {Action::Probe, "probe"},
    {Action::Inspect, "inspect"},
    {Action::List, "list"},
    {Action::Engines, "engines"},
    {Action::Build, "build"},
    {Action::Execute, "execute"},
}}};

constexpr NameTable<Fault, 4> faults{{{
    {Fault::Refused, "refused"},
    {Fault::Input, "input"},
    {Fault::Environment, "environment"},
    {Fault::Cancelled, "cancelled"},
}}};

std::string readBytes(const JsonView& json, const std::string& key)
{
    auto bytes = fromBase64(json.text(key, ""));
    if (!bytes) {
        json[key].reject("expected base64");
    }
    return std::move(*bytes);
}

Json machineToJson(const Machine& machine)
{
    Json json{{"gpus", Json::array()},
              {"why_no_gpu", machine.whyNoGpu},
              {"driver_kind", driverKinds.name(machine.driverKind)},
              {"cudnn", machine.cudnnVersion},
              {"libraries", machine.libraries}};
    for (const auto& library : machine.inspected) {
        json["inspected"].push_back({{"name", library.name},
                                     {"path", library.path},
                                     {"version", library.version},
                                     {"problem", library.problem}});
    }
    for (const auto& gpu : machine.gpus) {
        json["gpus"].push_back({{"name", gpu.name}, {"sm", gpu.sm}, {"memory", gpu.memory}});
    }
    return json;
}

Machine readMachine(const JsonView& json)
{
    Machine machine{.whyNoGpu = json.text("why_no_gpu", ""),
                    .driverKind = json["driver_kind"].choice(driverKinds),
                    .cudnnVersion = json.text("cudnn", "")};
    for (const auto& gpu : json.items("gpus")) {
        machine.gpus.push_back({gpu["name"].text(), gpu["sm"].integer(), gpu["memory"].integer()});
    }
    for (const auto& [name, path] : json.members("libraries")) {
        machine.libraries[name] = path.text();
    }
    for (const auto& library : json.items("inspected")) {
        machine.inspected.push_back(
            {library["name"].text(), library["path"].text(), library["version"].text(), library["problem"].text()});
    }
    return machine;
}

} // namespace

std::string greeting()
{
    return compactJson({{"opscope", "worker"}, {"protocol", version}});
}

Result<> checkGreeting(std::string_view line)
{
    const auto theirs = attempt([&] { return JsonView::parse(line)["protocol"].integer(); });
    if (!theirs) {
        return fail(Fault::Environment, fmt::format("it is not an OpScope worker: it said '{}'", elided(line, 80)));
    }
    if (*theirs != version) {
        return fail(Fault::Environment, fmt::format("it speaks protocol {}, and this program speaks {}; install both "
                                                    "from the same release",
                                                    *theirs, version));
    }
    return {};
}

std::string encode(const Request& request)
{
    Json json{{"action", actions.name(request.action)}};
    if (request.isAboutAGraph()) {
        const Target& target = request.target;
        json["target"] = {{"name", target.name},
                          {"gpu", target.gpu ? Json(*target.gpu) : Json()},
                          {"description", target.description}};
        json["problem"] = toJson(request.problem);
        json["library"] = request.config.library;
        json["config"] = request.config.tag();
        json["plan"] = toBase64(request.plan);
        json["want_plan"] = request.wantPlan;
        json["want_outputs"] = request.wantOutputs;
    }
    return compactJson(json);
}

Result<Request> decodeRequest(std::string_view line)
{
    return attempt([&] {
        const JsonView json = JsonView::parse(line);
        Request request{.action = json["action"].choice(actions)};
        if (!request.isAboutAGraph()) {
            return request;
        }
        const JsonView target = json["target"];
        request.target = {.name = target.text("name", ""), .description = target.text("description", "")};
        if (const auto gpu = target.find("gpu")) {
            request.target.gpu = static_cast<int>(gpu->integer());
        }
        request.problem = readProblem(json["problem"]);
        request.config = orThrow(parseTag(json.text("config", "eng0")));
        request.config.library = json.text("library", request.config.library);
        request.plan = readBytes(json, "plan");
        request.wantPlan = json.flag("want_plan");
        request.wantOutputs = json.flag("want_outputs");
        return request;
    });
}

std::string encode(const Result<Reply>& reply)
{
    if (!reply) {
        return compactJson({{"fault", faults.name(reply.error().fault)}, {"message", reply.error().message}});
    }
    return compactJson({{"machine", machineToJson(reply->machine)},
                        {"environment", toJson(reply->environment)},
                        {"refusal", reply->refusal},
                        {"configs", toJson(reply->configs)},
                        {"engines", toJson(reply->engines)},
                        {"outputs", toJson(reply->outputs)},
                        {"plan", toBase64(reply->plan)},
                        {"why_no_plan", reply->whyNoPlan}});
}

Result<Reply> decodeReply(std::string_view line)
{
    const JsonView json = JsonView::parse(line);
    if (const auto fault = json.find("fault")) {
        return fail(fault->choice(faults), json["message"].text());
    }
    return Reply{.machine = readMachine(json["machine"]),
                 .environment = readEnvironment(json["environment"]),
                 .refusal = json.text("refusal", ""),
                 .configs = readEach(json, "configs", readConfig),
                 .engines = readEach(json, "engines", readEngine),
                 .outputs = readEach(json, "outputs", readOutput),
                 .plan = readBytes(json, "plan"),
                 .whyNoPlan = json.text("why_no_plan", "")};
}

} // namespace opscope::protocol
