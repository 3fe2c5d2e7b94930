#pragma once

#include "core/backends/cuda/runtime.h"
#include "core/graph/bindings.h"

#include <deque>
#include <unordered_map>

namespace opscope::cuda {

/// A buffer for each of a graph's tensors. An input's content depends only on its uid and type.
class Buffers {
public:
    Buffers(const std::vector<Binding>& bindings, cudaStream_t stream);

    /// By uid. Those of by-value scalars point into the host's memory.
    [[nodiscard]] const std::unordered_map<std::int64_t, void*>& pointers() const { return m_pointers; }

    void clearOutputs();
    [[nodiscard]] std::vector<Output> readOutputs() const;

private:
    void fill(char* buffer, std::size_t bytes, const TensorFacts& facts);

    cudaStream_t m_stream;
    std::vector<Binding> m_outputs;
    std::vector<Memory> m_memory;
    std::deque<std::string> m_scalars;
    std::unordered_map<std::int64_t, void*> m_pointers;
};

} // namespace opscope::cuda
