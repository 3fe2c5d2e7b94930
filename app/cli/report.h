#pragma once

#include "core/measure/run.h"

/// Core's values as text for a terminal.
namespace opscope::cli {

/// The verdict and the findings.
void printVerdict(const Run& run);
void printFindings(const std::vector<Finding>& findings);
/// With `allReasons`, every line of each chain is printed, not only the one that says most.
void printConfigs(const Run& run, bool allReasons);
void printEngines(const Run& run, bool allReasons);
/// One row for each run: the default config against the fastest.
void printSummary(const std::vector<Run>& runs);
void printExecution(const Execution& execution);

} // namespace opscope::cli
