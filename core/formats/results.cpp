#include "core/formats/results.h"

#include "core/base/text.h"
#include "core/explain/reasons.h"
#include "core/formats/document.h"
#include "core/measure/statistics.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace opscope {
namespace {

/// To the nanosecond, which is finer than CUDA's events and keeps files short.
double rounded(double value)
{
    return std::round(value * 1000) / 1000;
}

void addFailure(Json& json, Status status, const std::vector<std::string>& reasons)
{
    json["status"] = statuses.name(status);
    json["reason"] = describeFailure(status, reasons);
    json["reasons"] = reasons;
}

void addNotes(Json& json, const Notes& notes)
{
    json["numerical_notes"] = notes.numerical;
    json["behaviour_notes"] = notes.behaviour;
}

Notes readNotes(const JsonView& json)
{
    Notes notes{.numerical = json.texts("numerical_notes")};
    notes.behaviour = json.texts("behaviour_notes");
    return notes;
}

Rank readRank(const JsonView& json)
{
    const auto position = json["position"].integer();
    return {json["mode"].text(), position};
}

Subject readSubject(const JsonView& json)
{
    return {.name = json.text()};
}

Finding readFinding(const JsonView& json)
{
    return {json["code"].text(), json["message"].text(), json.text("remedy", ""), readEach(json, "nodes", readSubject),
            readEach(json, "tensors", readSubject)};
}

Run readRun(const JsonView& json)
{
    return {.problem = readProblem(json["problem"]),
            .target = json["target"].text(),
            .environment = readEnvironment(json["environment"]),
            .date = json.text("date", ""),
            .verdict = json["verdict"].choice(verdicts),
            .findings = readEach(json, "findings", readFinding),
            .configs = readEach(json, "configs", readConfig),
            .engines = readEach(json, "engines", readEngine),
            .complete = json.flag("complete")};
}

} // namespace

Json toJson(const Finding& finding)
{
    Json json{{"code", finding.code}, {"message", finding.message}, {"remedy", finding.remedy}};
    for (const auto& [key, subjects] : {std::pair{"nodes", &finding.nodes}, {"tensors", &finding.tensors}}) {
        json[key] = Json::array();
        std::ranges::transform(*subjects, std::back_inserter(json[key]), &Subject::name);
    }
    return json;
}

Json knobsToJson(const ConfigKey& key)
{
    Json json = Json::object();
    for (const auto& [knob, value] : key.knobs) {
        json[knobName(knob)] = value;
    }
    return json;
}

Json toJson(const Config& config)
{
    Json json{{"tag", config.key.tag()},
              {"library", config.key.library},
              {"engine", config.key.engine},
              {"knobs", knobsToJson(config.key)},
              {"heuristics", Json::array()}};
    for (const auto& rank : config.ranks) {
        json["heuristics"].push_back({{"mode", rank.mode}, {"position", rank.position}});
    }
    addFailure(json, config.status, config.reasons);
    addNotes(json, config.notes);
    json["workspace_bytes"] = config.workspace ? Json(*config.workspace) : Json();
    json["build_seconds"] = config.buildSeconds ? Json(rounded(*config.buildSeconds)) : Json();
    json["median_us"] = nullptr;
    if (!config.samples.empty()) {
        const Statistics statistics = summarise(config.samples);
        json["median_us"] = rounded(statistics.median);
        json["spread_us"] = rounded(statistics.spread());
        std::ranges::transform(config.samples, std::back_inserter(json["samples_us"]), rounded);
    }
    return json;
}

Config readConfig(const JsonView& json)
{
    const auto key = parseTag(json["tag"].text());
    if (!key) {
        json["tag"].reject(key.error().message);
    }
    Config config{.key = *key,
                  .ranks = readEach(json, "heuristics", readRank),
                  .status = json["status"].choice(statuses),
                  .reasons = json.texts("reasons"),
                  .notes = readNotes(json),
                  .samples = json.numbers("samples_us")};
    config.key.library = json.text("library", config.key.library);
    if (const auto bytes = json.find("workspace_bytes")) {
        config.workspace = bytes->integer();
    }
    if (const auto seconds = json.find("build_seconds")) {
        config.buildSeconds = seconds->number();
    }
    if (std::ranges::any_of(config.samples, [](double time) { return !(time >= 0 && time < 1e12); })) {
        json["samples_us"].reject("each time must be from 0 to 10^12 microseconds");
    }
    if ((config.status == Status::Timed) == config.samples.empty()) {
        json.reject("a config has samples_us if its status is timed, and only then");
    }
    return config;
}

Json toJson(const Engine& engine)
{
    Json json{{"engine", engine.number}, {"knobs", Json::object()}};
    for (const auto& [knob, range] : engine.knobs) {
        json["knobs"][knobName(knob)] = {{"min", range.min}, {"max", range.max}, {"step", range.step}};
    }
    addFailure(json, engine.status, engine.reasons);
    addNotes(json, engine.notes);
    return json;
}

Engine readEngine(const JsonView& json)
{
    Engine engine{.number = json["engine"].integer(),
                  .status = json["status"].choice(statuses),
                  .reasons = json.texts("reasons"),
                  .notes = readNotes(json)};
    for (const auto& [name, range] : json.members("knobs")) {
        const auto knob = findKnob(name);
        if (!knob) {
            range.reject("this is not the name of a knob");
        }
        engine.knobs[*knob] = {range["min"].integer(), range["max"].integer(), range["step"].integer()};
    }
    return engine;
}

Json toJson(const Environment& environment)
{
    return {{"device", environment.device},        {"sm", environment.sm},
            {"on_gpu", environment.onGpu},         {"driver_kind", driverKinds.name(environment.driverKind)},
            {"driver", environment.driverVersion}, {"cuda", environment.cudaVersion},
            {"cudnn", environment.cudnnVersion},   {"cudnn_frontend", environment.frontendVersion}};
}

Environment readEnvironment(const JsonView& json)
{
    return {
        json["device"].text(),   json["sm"].integer(),  json.flag("on_gpu"),    json["driver_kind"].choice(driverKinds),
        json.text("driver", ""), json.text("cuda", ""), json.text("cudnn", ""), json.text("cudnn_frontend", "")};
}

Json toJson(const Output& output)
{
    return {{"name", output.name},
            {"uid", output.uid},
            {"checksum", output.checksum},
            {"mean_magnitude", jsonNumber(output.meanMagnitude)},
            {"non_finite", output.nonFinite}};
}

Output readOutput(const JsonView& json)
{
    return {json["name"].text(), json["uid"].integer(), json["checksum"].text(), json["mean_magnitude"].number(),
            json["non_finite"].integer()};
}

Json toJson(const Run& run)
{
    return {{"name", run.problem.graph.name},
            {"verdict", verdicts.name(run.verdict)},
            {"complete", run.complete},
            {"date", run.date},
            {"target", run.target},
            {"environment", toJson(run.environment)},
            {"findings", toJson(run.findings)},
            {"configs", toJson(run.configs)},
            {"engines", toJson(run.engines)},
            {"problem", toJson(run.problem)}};
}

std::vector<Run> readResults(const JsonView& json)
{
    checkVersion(json, resultsVersion);
    auto runs = readEach(json, "runs", readRun);
    if (runs.empty()) {
        json.reject("the results hold no run");
    }
    return runs;
}

std::string writeResults(const std::vector<Run>& runs)
{
    return prettyJson({{"opscope", "results"}, {"version", resultsVersion}, {"runs", toJson(runs)}});
}

} // namespace opscope
