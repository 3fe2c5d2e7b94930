#include "app/cli/context.h"

#include "app/cli/terminal.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/graph/analysis.h"

#include <fmt/format.h>

namespace opscope::cli {
namespace {

std::string listGraphs(const Input& input)
{
    std::vector<std::string> names;
    names.reserve(input.document.graphs.size());
    for (const auto& graph : input.document.graphs) {
        names.push_back(fmt::format("{} ({})", names.size() + 1, elided(graph.name, 40)));
    }
    return elided(join(names, ", "), 1000);
}

} // namespace

Input load(const std::string& file)
{
    Input input = orThrow(loadInput(file));
    for (const auto& warning : input.warnings) {
        notice(warning);
    }
    return input;
}

std::vector<std::size_t> chosenGraphs(const Input& input, const Options& options)
{
    const auto& graphs = input.document.graphs;
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < graphs.size(); ++i) {
        if (!options.graph || graphs[i].name == *options.graph) {
            chosen.push_back(i);
        }
    }
    if (!chosen.empty()) {
        return chosen;
    }
    if (const auto number = parseInteger(*options.graph); number && *number >= 1 && *number <= std::ssize(graphs)) {
        return {static_cast<std::size_t>(*number - 1)};
    }
    throw Failure(Fault::Input,
                  fmt::format("There is no graph '{}'. The graphs are {}.", *options.graph, listGraphs(input)));
}

std::size_t chosenGraph(const Input& input, const Options& options)
{
    const auto chosen = chosenGraphs(input, options);
    if (chosen.size() > 1) {
        throw Failure(Fault::Input, fmt::format("There are {} graphs. Choose one with --graph: {}.", chosen.size(),
                                                listGraphs(input)));
    }
    return chosen.front();
}

WorkerSettings workerSettings(const Options& options)
{
    return {.jobs = options.jobs, .timeLimit = Seconds(options.timeLimit)};
}

Target chosenTarget(Client& client, const Options& options, const Problem& problem)
{
    if (options.target) {
        return orThrow(resolveTarget(*options.target));
    }
    // An invalid graph gets its answer even where no worker can start.
    if (analyse(problem).valid()) {
        const auto machine = orThrow(client.probe());
        if (!machine.gpus.empty()) {
            return gpuTarget(0);
        }
        notice(fmt::format("There is no GPU ({}), so the target is {}. Choose another with --target.", machine.whyNoGpu,
                           fallbackTarget));
    }
    return orThrow(resolveTarget(fallbackTarget));
}

Target chosenGpu(Client& client, const Options& options, std::string_view task)
{
    Target target = orThrow(resolveTarget(options.target.value_or("gpu")));
    if (const auto machine = orThrow(client.probe()); machine.gpus.empty()) {
        throw Failure(Fault::Environment,
                      fmt::format("{} needs a GPU, and there is none: {}.", task, machine.whyNoGpu));
    }
    return target;
}

void checkOutput(const Options& options)
{
    if (!options.output) {
        return;
    }
    for (const auto& file : options.files) {
        if (std::error_code ignored; std::filesystem::equivalent(file, *options.output, ignored)) {
            throw Failure(Fault::Input, fmt::format("{} is the input too, and would be lost.", *options.output));
        }
    }
    orThrow(checkWritable(*options.output));
}

} // namespace opscope::cli
