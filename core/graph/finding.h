#pragma once

#include "core/graph/graph.h"

namespace opscope {

/// A node or tensor that a finding points at. The id is 0 in findings read from a file.
struct Subject {
    Id id = 0;
    std::string name;
};

/// Something that keeps a graph from running.
struct Finding {
    std::string code; ///< Stable, for programs.
    std::string message;
    std::string remedy; ///< May be empty.
    std::vector<Subject> nodes;
    std::vector<Subject> tensors;
};

} // namespace opscope
