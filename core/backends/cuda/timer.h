#pragma once

#include "core/backends/cuda/runtime.h"

#include <functional>

namespace opscope::cuda {

/// Work to be timed. It must have run once, because loading its kernels waits for the stream.
struct Job {
    std::function<void()> launch;          ///< Puts it on the stream.
    bool canBeHeld = true;                 ///< Cleared once the launch turns out to wait for the stream itself.
    std::function<void()> restore = [] {}; ///< Comes before each launch, outside of the timing.
};

/// Times work on a stream, in microseconds.
class Timer {
public:
    explicit Timer(const Gpu& gpu);

    /// One sample on the GPU with a cold L2 cache, leaving out the time that the host takes to launch it.
    double cold(Job& job) { return sample(job, Before::Flush); }
    /// Likewise, straight after another run of the same work.
    double warm(Job& job) { return sample(job, Before::Run); }
    /// Likewise, with the cache as the last work left it.
    double asItIs(Job& job) { return sample(job, Before::Nothing); }
    /// On the host's clock, from the launch until the stream is idle.
    double wall(const Job& job);

    [[nodiscard]] std::size_t flushBytes() const { return m_flushBytes; }

private:
    enum class Before { Flush, Run, Nothing };

    double sample(Job& job, Before before);

    cudaStream_t m_stream;
    std::size_t m_flushBytes;
    Memory m_flush;
    Event m_start = makeEvent();
    Event m_end = makeEvent();
};

} // namespace opscope::cuda
