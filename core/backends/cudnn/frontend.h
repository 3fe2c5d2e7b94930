#pragma once

// The one way in to cudnn-frontend. A source file that includes this takes over a minute to compile, and must not
// include the project's own copy of nlohmann/json.

#include "core/graph/analysis.h"

#include <dlfcn.h>

#include <cstring>

// The frontend has a patched nlohmann/json, which must not be mistaken for the system's at link time.
#define NLOHMANN_JSON_NAMESPACE nlohmann::cudnn_frontend_copy
#define NLOHMANN_JSON_NAMESPACE_BEGIN                                                                                  \
    namespace nlohmann {                                                                                               \
    inline namespace cudnn_frontend_copy {
#define NLOHMANN_JSON_NAMESPACE_END                                                                                    \
    }                                                                                                                  \
    }

// The frontend throws if it can open both CUDA 12's runtime and CUDA 13's, and many machines have both.
inline void* dlopenButNotCuda12(const char* name, int flags)
{
    return std::strcmp(name, "libcudart.so.12") == 0 ? nullptr : dlopen(name, flags);
}
#define dlopen dlopenButNotCuda12
#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING
#include <cudnn_frontend.h>
#undef dlopen

namespace opscope::cudnn {

/// Adds a valid graph's tensors and operations to the frontend's. Throws Failure.
void lower(const Graph& graph, const Analysis& analysis, cudnn_frontend::graph::Graph& target);

} // namespace opscope::cudnn
