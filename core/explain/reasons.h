#pragma once

#include "core/measure/config.h"

namespace opscope {

/// cuDNN logs the failing expression at each level as an error unwinds; these levels only pass it on.
bool isPlumbing(std::string_view reason);

/// The line of a chain of cuDNN's reasons that says most: the innermost one that is not plumbing.
std::string mainReason(const std::vector<std::string>& reasons);

/// If the chain means "this engine cannot be asked on this machine" and not "no", says what is missing.
std::optional<std::string> whyUnavailable(const std::vector<std::string>& reasons);

/// The status of something that failed for these reasons: Unavailable, or else `refusal`.
Status failureStatus(const std::vector<std::string>& reasons, Status refusal);

/// One line for a table: mainReason(), put in context where the engine could not be asked.
std::string describeFailure(Status status, const std::vector<std::string>& reasons);

/// A reason without its C++ condition, or what that condition is known to mean.
std::string inPlainWords(const std::string& reason);

/// Whether a line says only that the engine is for another GPU architecture.
bool isAboutArchitecture(std::string_view reason);

} // namespace opscope
