#pragma once

#include "core/measure/run.h"

namespace opscope {

/// Why a config that cuDNN builds for a valid graph is known to fault the GPU, with no full stop. Empty if it is not.
/// Such a config is never run.
std::string pitfallOf(const Problem& problem, const ConfigKey& config, const std::string& cudnnVersion);

/// That of the run's default config, in sentences.
std::string pitfallNote(const Run& run);

} // namespace opscope
