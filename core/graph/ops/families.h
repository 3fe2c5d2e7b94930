#pragma once

#include "core/graph/catalogue.h"

/// The catalogue's entries, one family to a source file.
namespace opscope::ops {

std::vector<Operation> convolutions();
std::vector<Operation> matrices();
std::vector<Operation> attention();
std::vector<Operation> norms();
std::vector<Operation> shapes();
std::vector<Operation> pointwise();

} // namespace opscope::ops
