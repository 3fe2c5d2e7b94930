#pragma once

#include "core/backends/cuda/runtime.h"

#include <functional>

namespace opscope::cuda {

/// Times work on a stream with a cold L2 cache, leaving out the time that the host takes to launch it.
class Timer {
public:
    Timer(int gpu, cudaStream_t stream);

    /// `launch` puts the work on the stream. Returns samples in microseconds.
    std::vector<double> measure(const std::function<void()>& launch);

private:
    /// `held` says whether to hold the stream back during the launch. It is cleared if that turns out not to work.
    double sample(const std::function<void()>& launch, bool& held);

    cudaStream_t m_stream;
    std::size_t m_flushBytes;
    Memory m_flush;
    Event m_start = makeEvent();
    Event m_end = makeEvent();
};

} // namespace opscope::cuda
