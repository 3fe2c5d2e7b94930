#pragma once

#include "core/backends/cuda/runtime.h"

#include <array>

namespace opscope::cuda {

/// Compiles one of the sources in kernels/, with `definitions` before it, into machine code. Needs no GPU.
std::string compileKernels(const std::string& source, std::int64_t sm, const std::string& definitions = {});

/// Some of OpScope's own kernels, loaded onto the GPU.
class Module {
public:
    static constexpr unsigned blockSize = 256;

    Module(const Gpu& gpu, const std::string& source, const std::string& definitions = {});
    Module(cudaStream_t stream, const std::string& machineCode);

    /// The arguments must have exactly the types of the kernel's parameters.
    template <typename... Arguments>
    void launch(const char* kernel, std::size_t blocks, unsigned threads, Arguments... arguments) const
    {
        std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(&arguments)...};
        start(kernel, blocks, threads, pointers.data());
    }

private:
    void start(const char* kernel, std::size_t blocks, unsigned threads, void** arguments) const;

    cudaStream_t m_stream;
    std::unique_ptr<CUlib_st, cudaError_t (*)(cudaLibrary_t)> m_library{nullptr, nullptr};
};

} // namespace opscope::cuda
