#pragma once

#include "core/graph/graph.h"

/// Picking values out of log lines.
namespace opscope::paste {

/// What follows the first `marker`. Nothing if it is not there.
std::optional<std::string_view> after(std::string_view text, std::string_view marker);
/// The letters, digits, '_' and '.' that come next after `marker`, past any spaces, quotes and the like.
std::string wordAfter(std::string_view text, std::string_view marker);
/// The whole numbers that come next after `marker`, up to the first letter or closing bracket.
Shape numbersAfter(std::string_view text, std::string_view marker);
std::optional<std::int64_t> numberAfter(std::string_view text, std::string_view marker);

/// Takes "HALF", "CUDNN_DATA_HALF", "f16" and "torch.float16". Throws Failure.
DataType typeNamed(std::string_view word);

/// The line without what CI systems, launchers, pytest and Markdown put before it.
std::string_view withoutPrefix(std::string_view line);
/// Takes out colour codes and a final carriage return, and makes no-break spaces plain.
void clean(std::string& line);

/// Adds a convolution whose image, filter and result are these tensors, whichever of them it computes.
Id addConvolution(Graph& graph, const std::string& operation, Id x, Id w, Id y);

} // namespace opscope::paste
