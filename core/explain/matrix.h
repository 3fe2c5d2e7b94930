#pragma once

#include "core/client/client.h"

namespace opscope {

/// The graph's verdict on every built-in target, in their order. `onRun` gets each as it comes, on any thread.
Result<std::vector<Run>> supportMatrix(Client& client, const Problem& problem, const std::stop_token& stop = {},
                                       const std::function<void(const Run&)>& onRun = {});

/// For a cell of the matrix: the config that was built, or the likeliest reason that none was.
std::string describeOutcome(const Run& run);

} // namespace opscope
