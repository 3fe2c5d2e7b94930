#pragma once

#include "app/cli/commands.h"
#include "core/client/client.h"
#include "core/formats/input.h"

/// From the options that commands share to the values that core takes.
namespace opscope::cli {

/// Prints the reader's warnings.
Input load(const std::string& file);

/// The graphs that --graph names, or all of them.
std::vector<std::size_t> chosenGraphs(const Input& input, const Options& options);
/// For a command that takes one.
std::size_t chosenGraph(const Input& input, const Options& options);

WorkerSettings workerSettings(const Options& options);

/// --target, or else the local GPU, or else the fallback, with a notice.
Target chosenTarget(Client& client, const Options& options, const Problem& problem);
/// For what cannot be done without a GPU.
Target chosenGpu(Client& client, const Options& options, std::string_view task);

/// Fails before any work is done if -o cannot be written, or would replace an input.
void checkOutput(const Options& options);

} // namespace opscope::cli
