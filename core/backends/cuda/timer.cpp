#include "core/backends/cuda/timer.h"

#include <atomic>
#include <chrono>

namespace opscope::cuda {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int warmUps = 3;
constexpr std::size_t wantedSamples = 31;
constexpr std::size_t fewestSamples = 5;
/// Past this, a config is too slow for more samples to matter.
constexpr std::chrono::milliseconds enoughTime(1000);

/// Holds a stream back until it is opened, so that the GPU finds the whole sample queued and never waits for the host.
class Gate {
public:
    explicit Gate(cudaStream_t stream) : m_stream(stream)
    {
        check(runtime().cudaLaunchHostFunc(stream, wait, this), "holding the stream");
    }
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;
    ~Gate() { open(); }

    /// Lets the stream run to its end. False if the gate had given way by itself.
    bool open()
    {
        m_open = true;
        runtime().cudaStreamSynchronize(m_stream);
        return !m_gaveWay;
    }

private:
    /// A launch that waits for the stream, or fills its queue, would otherwise wait for ever.
    static void CUDART_CB wait(void* self)
    {
        auto* gate = static_cast<Gate*>(self);
        const auto deadline = Clock::now() + std::chrono::milliseconds(250);
        while (!gate->m_open && !gate->m_gaveWay) {
            gate->m_gaveWay = Clock::now() > deadline;
        }
    }

    cudaStream_t m_stream;
    std::atomic<bool> m_open = false;
    std::atomic<bool> m_gaveWay = false;
};

std::size_t l2Bytes(int gpu)
{
    int bytes = 0;
    check(runtime().cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, gpu), "asking for the size of L2");
    return bytes;
}

} // namespace

// Twice the cache, because it does not evict strictly in order.
Timer::Timer(int gpu, cudaStream_t stream)
    : m_stream(stream), m_flushBytes(2 * l2Bytes(gpu)), m_flush(allocate(m_flushBytes, "flushing L2"))
{
}

double Timer::sample(const std::function<void()>& launch, bool& held)
{
    std::optional<Gate> gate;
    if (held) {
        gate.emplace(m_stream);
    }
    check(runtime().cudaMemsetAsync(m_flush.get(), 0, m_flushBytes, m_stream), "flushing L2");
    check(runtime().cudaEventRecord(m_start.get(), m_stream), "starting the timer");
    launch();
    check(runtime().cudaEventRecord(m_end.get(), m_stream), "stopping the timer");
    if (gate && !gate->open()) {
        held = false;
        return sample(launch, held);
    }
    check(runtime().cudaStreamSynchronize(m_stream), "running the plan");
    float milliseconds = 0;
    check(runtime().cudaEventElapsedTime(&milliseconds, m_start.get(), m_end.get()), "reading the timer");
    return milliseconds * 1000.0;
}

std::vector<double> Timer::measure(const std::function<void()>& launch)
{
    // The first launch loads the kernels, which waits for the stream and so cannot be done behind the gate.
    launch();
    check(runtime().cudaStreamSynchronize(m_stream), "running the plan");
    bool held = true;
    const auto deadline = Clock::now() + enoughTime;
    for (int i = 0; i < warmUps && Clock::now() < deadline; ++i) {
        sample(launch, held);
    }
    std::vector<double> samples;
    while (samples.size() < (Clock::now() < deadline ? wantedSamples : fewestSamples)) {
        samples.push_back(sample(launch, held));
    }
    return samples;
}

} // namespace opscope::cuda
