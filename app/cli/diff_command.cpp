#include "app/cli/context.h"
#include "app/cli/terminal.h"
#include "core/base/text.h"
#include "core/results/summary.h"
#include "core/workflow/answers.h"

#include <nlohmann/json.hpp>

namespace opscope::cli {
namespace {

void printComparison(const Comparison& comparison, bool all)
{
    printLine("Before: " + comparison.before + "\nAfter:  " + comparison.after + "\n" +
              (comparison.totals.empty() ? "" : comparison.totals + "\n"));
    Table table({"Graph", "Trend", ">Default µs", ">After", ">Change", ">Best µs", ">After", ">Change"});
    for (const Difference& graph : comparison.graphs) {
        auto notes = graph.remarks;
        if (graph.byDefault.before && graph.byDefault.after && graph.byDefault.tagBefore != graph.byDefault.tagAfter) {
            notes.push_back("The default was " + graph.byDefault.tagBefore + ", and is " + graph.byDefault.tagAfter +
                            ".");
        }
        for (const Pairing& config : all ? graph.configs : std::vector<Pairing>()) {
            notes.push_back(config.tagAfter + ": " + formatTime(config.before) + " to " + formatTime(config.after) +
                            " µs, " + config.describeChange());
        }
        table.add({elided(graph.name, 40), trends.name(graph.trend), formatTime(graph.byDefault.before),
                   formatTime(graph.byDefault.after), graph.byDefault.describeChange(), formatTime(graph.best.before),
                   formatTime(graph.best.after), graph.best.describeChange()},
                  notes);
    }
    table.print();
    printLine("\n" + comparison.describeCounts() + ".");
}

} // namespace

ExitStatus diff(const Options& options)
{
    const auto before = loadRuns(options.files.at(0), options);
    const Comparison comparison = compare(before, loadRuns(options.files.at(1), options), options.threshold / 100);
    if (std::ranges::all_of(comparison.graphs,
                            [](const Difference& graph) { return graph.trend == Trend::Unmatched; })) {
        throw Failure(Fault::Input, "The two runs have no graph in common, so there is nothing to compare.");
    }
    options.json ? printData(prettyJson(comparisonToJson(comparison))) : printComparison(comparison, options.all);
    return comparison.passes() ? Yes : No;
}

} // namespace opscope::cli
