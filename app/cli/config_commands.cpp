#include "app/cli/answers.h"
#include "app/cli/context.h"
#include "app/cli/report.h"
#include "app/cli/terminal.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/formats/results.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace opscope::cli {
namespace {

void showProgress(const Run& run)
{
    progress(elided(run.problem.graph.name, 24) + ", " + run.describeCounts());
}

Run ask(const Input& input, const Options& options, Depth depth)
{
    const Problem problem = input.problems().at(chosenGraph(input, options));
    Client client(workerSettings(options));
    const Target target = chosenTarget(client, options, problem);
    return orThrow(
        client.survey(problem, target, {.depth = depth, .engines = options.all, .onProgress = showProgress}));
}

ExitStatus statusOf(const Run& run)
{
    return run.verdict == Verdict::Supported ? Yes : No;
}

void printRun(const Run& run, const Options& options)
{
    printVerdict(run);
    printConfigs(run, options.reasons);
    if (options.all) {
        printEngines(run, options.reasons);
    }
}

/// "configs" has those of every run, so that a script can read one graph's results and many graphs' alike.
void printRunsAsJson(const std::vector<Run>& runs, const Options& options)
{
    Json json{{"configs", Json::array()}, {"runs", Json::array()}};
    for (const auto& run : runs) {
        Json answer = answerToJson(run, options);
        for (Json& config : answer["configs"]) {
            config["graph"] = run.problem.graph.name;
            json["configs"].push_back(std::move(config));
        }
        answer.erase("configs");
        answer["default"] = run.firstWorking() ? Json(run.firstWorking()->key.tag()) : Json();
        answer["fastest"] = run.fastest() ? Json(run.fastest()->key.tag()) : Json();
        json["runs"].push_back(std::move(answer));
    }
    printData(prettyJson(json));
}

void finish(const std::vector<Run>& runs, const Options& options)
{
    if (options.json) {
        printRunsAsJson(runs, options);
    } else if (runs.size() > 1) {
        printSummary(runs);
    }
}

} // namespace

ExitStatus check(const Options& options)
{
    const Input input = load(options.files.front());
    if (lacksShapes(input)) {
        return reportDecoding(input, options);
    }
    const Run run = ask(input, options, Depth::Verdict);
    const Config* built = run.firstWorking();
    if (options.json) {
        Json json = answerToJson(run, options);
        json.erase("configs");
        json["config"] = built ? Json(built->key.tag()) : Json();
        printData(prettyJson(json));
    } else {
        printVerdict(run);
        if (built) {
            printLine("  A plan was built with " + built->key.tag() + ".");
        } else if (run.verdict != Verdict::Invalid) {
            printLine("  `opscope explain` looks for the cause, and for a repair.");
        }
    }
    return statusOf(run);
}

ExitStatus configs(const Options& options)
{
    const Run run = ask(load(options.files.front()), options, options.quick ? Depth::Verdict : Depth::Build);
    if (options.json) {
        printData(prettyJson(answerToJson(run, options)));
    } else {
        printRun(run, options);
    }
    return statusOf(run);
}

ExitStatus bench(const Options& options)
{
    std::vector<Problem> problems;
    for (const auto& file : options.files) {
        const Input input = load(file);
        const auto all = input.problems();
        for (const auto index : chosenGraphs(input, options)) {
            problems.push_back(all[index]);
        }
    }
    checkOutput(options);
    Client client(workerSettings(options));
    const Target target = chosenGpu(client, options, "Timing");
    const std::stop_token stop = stopOnInterrupt();
    const SurveyOptions survey{.depth = Depth::Time,
                               .engines = options.output.has_value(),
                               .budget = options.budget ? std::optional(Seconds(*options.budget)) : std::nullopt,
                               .onProgress = showProgress};

    std::vector<Run> runs;
    for (const auto& problem : problems) {
        auto run = client.survey(problem, target, survey, stop);
        if (!run && run.error().fault == Fault::Cancelled) {
            break;
        }
        runs.push_back(orThrow(std::move(run)));
        if (!options.json) {
            printRun(runs.back(), options);
            printLine();
        }
        // After each graph, so that a run that is killed loses at most one.
        if (options.output) {
            orThrow(writeFile(*options.output, writeResults(runs)));
        }
    }
    finish(runs, options);
    if (stop.stop_requested()) {
        return Interrupted;
    }
    return std::ranges::all_of(runs, &Run::fastest) ? Yes : No;
}

ExitStatus show(const Options& options)
{
    const Input input = load(options.files.front());
    if (input.format != Format::Results) {
        throw Failure(Fault::Input, options.files.front() + " holds no results. `opscope bench -o` writes them.");
    }
    std::vector<Run> runs;
    for (const auto index : chosenGraphs(input, options)) {
        runs.push_back(input.runs[index]);
        if (!options.json) {
            printLine(fmt::format("Saved run of {}", runs.back().date));
            printRun(runs.back(), options);
            printLine();
        }
    }
    finish(runs, options);
    return Yes;
}

} // namespace opscope::cli
