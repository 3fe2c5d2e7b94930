#pragma once

#include "core/measure/run.h"

namespace opscope {

/// Why a config that cuDNN builds for a valid graph is known to fault the GPU, with no full stop. Empty if it is not.
/// Such a config is never run.
std::string pitfallOf(const Problem& problem, const ConfigKey& config, const std::string& cudnnVersion);

/// The row that such a config gets in place of being run. Nothing if it may run.
std::optional<Config> spared(const Problem& problem, Config config, const std::string& cudnnVersion);

/// The pitfall in sentences, for whoever takes the config out of OpScope's hands. Empty if there is none.
std::string pitfallNote(const Problem& problem, const ConfigKey& config, const std::string& cudnnVersion);
/// That of the run's default config.
std::string pitfallNote(const Run& run);

} // namespace opscope
