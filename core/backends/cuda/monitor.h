#pragma once

#include "core/backends/cuda/module.h"

#include <chrono>
#include <future>

namespace opscope::cuda {

/// Notices what would disturb timings: other processes on the GPU, and throttling.
class Monitor {
public:
    explicit Monitor(const Gpu& gpu);

    /// Takes a few milliseconds, during which this process must have nothing else on the GPU.
    void lookForOthers(Conditions& conditions);
    /// Cheap enough to call between samples. It does nothing until the driver's NVML has started, or where that is
    /// missing.
    void lookAtClocks(Conditions& conditions);

private:
    cudaStream_t m_stream;
    std::shared_future<std::string> m_machineCode;
    std::optional<Module> m_module;
    Memory m_gap;
    std::shared_future<void*> m_device; ///< NVML's handle, or null.
    std::chrono::steady_clock::time_point m_nextLook;
};

} // namespace opscope::cuda
