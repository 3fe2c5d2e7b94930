#pragma once

#include "core/backends/cuda/runtime.h"
#include "core/backends/cudnn/api.h"

namespace opscope::cudnn {

protocol::Machine probe();

/// A target as cuDNN takes it: a handle on a GPU, or else a description.
class Device {
public:
    /// `withCublasLt` loads that while the context is being made.
    explicit Device(Target target, bool withCublasLt = false);

    [[nodiscard]] const Target& target() const { return m_target; }
    [[nodiscard]] const Environment& environment() const { return m_environment; }
    /// Both are null for a description.
    [[nodiscard]] cudnnHandle_t handle() const { return m_handle.get(); }
    [[nodiscard]] cudaStream_t stream() const { return m_stream.get(); }

    /// For the one engine that calls it, which would not find it alone. It is large, and the others do without.
    void loadCublasLt() const;
    /// With no handle to go by, each engine and each heuristics query must be told the device under `attribute`.
    void describeTo(const Descriptor& descriptor, cudnnBackendAttributeName_t attribute) const;

private:
    void openGpu(bool withCublasLt);
    void readDescription();

    Target m_target;
    Environment m_environment;
    cuda::Stream m_stream{nullptr, nullptr};
    std::unique_ptr<cudnnContext, cudnnStatus_t (*)(cudnnHandle_t)> m_handle{nullptr, nullptr};
    std::optional<Descriptor> m_properties;
};

} // namespace opscope::cudnn
