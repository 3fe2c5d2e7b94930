#pragma once

#include "core/graph/graph.h"

/// cudnn-frontend names a graph by its operations, as in "ConvFwd_ADD_RELU_FWD_".
namespace opscope::paste {

/// The catalogue's ids where it has the operation, and the tag's own words where not. An attention that the frontend
/// has expanded comes back as one operation. Empty if the tag names nothing, as one of bare underscores does.
std::vector<std::string> operationsIn(std::string_view tag);

/// The operations as a chain, with an input of unknown dims on each free port. Nothing if one is not in the catalogue.
std::optional<Graph> skeletonOf(const std::vector<std::string>& operations, std::string_view tag);

/// Gives the open tensors of a skeleton dims from these, where possible in a way that makes it valid.
void prefill(Graph& skeleton, const std::vector<Shape>& literals);

} // namespace opscope::paste
