#include "core/backends/cuda/monitor.h"

#include <algorithm>

namespace opscope::cuda {
namespace {

/// NVML comes with the driver, and its header with neither that nor the wheels. Each call returns 0 for success.
struct Nvml {
    void* library = requireLibrary("libnvidia-ml.so.1");

    template <typename... Arguments>
    bool call(const char* name, Arguments... arguments) const
    {
        return reinterpret_cast<int (*)(Arguments...)>(requireSymbol(library, name))(arguments...) == 0;
    }
};

const Nvml& nvml()
{
    static const Nvml functions;
    return functions;
}

} // namespace

Monitor::Monitor(const Gpu& gpu)
    : m_stream(gpu.stream),
      m_machineCode(std::async(std::launch::async, compileKernels, "watch", gpu.sm, "")),
      m_gap(allocate(8, "watching the GPU"))
{
    // NVML numbers the GPUs in its own way, and sees those that CUDA_VISIBLE_DEVICES hides.
    std::array<char, 32> bus{};
    check(runtime().cudaDeviceGetPCIBusId(bus.data(), bus.size(), gpu.ordinal), "asking about the GPU");
    // Like the kernel, it is slow to get ready, and is not needed before the final.
    m_device = std::async(std::launch::async, [bus] {
        void* device = nullptr;
        const auto found = attempt([&] {
            return nvml().call("nvmlInit_v2") && nvml().call("nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &device);
        });
        return found.value_or(false) ? device : nullptr;
    });
}

void Monitor::lookForOthers(Conditions& conditions)
{
    // Processes take turns of about 2 ms. This sees them from inside a container too, where NVML's list does not.
    constexpr std::uint64_t watched = 10'000'000;
    constexpr std::uint64_t suspicious = 300'000;
    if (!m_module) {
        m_module.emplace(m_stream, m_machineCode.get());
    }
    m_module->launch("watch", 1, 1, watched, m_gap.get());
    std::uint64_t gap = 0;
    download(&gap, m_gap.get(), sizeof gap, m_stream);
    conditions.shared = conditions.shared || gap > suspicious;
}

void Monitor::lookAtClocks(Conditions& conditions)
{
    const auto now = std::chrono::steady_clock::now();
    if (now < m_nextLook || m_device.wait_until(now) != std::future_status::ready || !m_device.get()) {
        return;
    }
    m_nextLook = now + std::chrono::milliseconds(40);
    unsigned long long reasons = 0;
    unsigned megahertz = 0;
    constexpr int multiprocessorClock = 1;
    nvml().call("nvmlDeviceGetCurrentClocksThrottleReasons", m_device.get(), &reasons);
    if (nvml().call("nvmlDeviceGetClockInfo", m_device.get(), multiprocessorClock, &megahertz)) {
        conditions.lowestClock =
            conditions.lowestClock > 0 ? std::min<double>(conditions.lowestClock, megahertz) : megahertz;
    }
    for (const auto& [bits, reason] :
         {std::pair{0x04U, "power cap"}, {0x60U, "heat"}, {0x80U, "power brake"}, {0x08U, "hardware slowdown"}}) {
        if ((reasons & bits) != 0 && std::ranges::count(conditions.throttling, reason) == 0) {
            conditions.throttling.emplace_back(reason);
        }
    }
}

} // namespace opscope::cuda
