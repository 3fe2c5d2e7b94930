#include "core/backends/cuda/module.h"

#include "core/base/text.h"
#include "core/graph/data_type.h"

#include <fmt/format.h>
#include <nvrtc.h>

namespace opscope::cuda {
namespace {

struct Compiler {
    void* library = requireLibrary("libnvrtc.so.13");
    OPSCOPE_IMPORT(nvrtcCompileProgram);
    OPSCOPE_IMPORT(nvrtcCreateProgram);
    OPSCOPE_IMPORT(nvrtcDestroyProgram);
    OPSCOPE_IMPORT(nvrtcGetCUBIN);
    OPSCOPE_IMPORT(nvrtcGetCUBINSize);
    OPSCOPE_IMPORT(nvrtcGetProgramLog);
    OPSCOPE_IMPORT(nvrtcGetProgramLogSize);
};

std::string wholeSource(const std::string& source, const std::string& definitions)
{
    static const std::map<std::string, std::string> sources{
#include "kernels.inc"
    };
    std::string types;
    for (const auto& type : dataTypes()) {
        types += fmt::format("{} = {}, ", type.frontendName, static_cast<int>(type.type));
    }
    return fmt::format("enum Type {{ {} }};\n{}\n{}\n{}", types, sources.at("elements"), definitions,
                       sources.at(source));
}

} // namespace

std::string compileKernels(const std::string& source, std::int64_t sm, const std::string& definitions)
{
    static const Compiler nvrtc;
    const std::string architecture = fmt::format("--gpu-architecture=sm_{}", sm);
    const std::array options{architecture.c_str(), "--std=c++17", "--device-as-default-execution-space"};
    nvrtcProgram program = nullptr;
    nvrtc.nvrtcCreateProgram(&program, wholeSource(source, definitions).c_str(), source.c_str(), 0, nullptr, nullptr);
    const bool compiled = nvrtc.nvrtcCompileProgram(program, options.size(), options.data()) == NVRTC_SUCCESS;
    std::size_t size = 0;
    (compiled ? nvrtc.nvrtcGetCUBINSize : nvrtc.nvrtcGetProgramLogSize)(program, &size);
    std::string result(size, '\0');
    (compiled ? nvrtc.nvrtcGetCUBIN : nvrtc.nvrtcGetProgramLog)(program, result.data());
    nvrtc.nvrtcDestroyProgram(&program);
    if (!compiled) {
        throw Failure(Fault::Environment,
                      fmt::format("NVRTC cannot compile OpScope's kernel '{}': {}", source, elided(result, 2000)));
    }
    return result;
}

Module::Module(const Gpu& gpu, const std::string& source, const std::string& definitions)
    : Module(gpu.stream, compileKernels(source, gpu.sm, definitions))
{
}

Module::Module(cudaStream_t stream, const std::string& machineCode) : m_stream(stream)
{
    cudaLibrary_t library = nullptr;
    check(runtime().cudaLibraryLoadData(&library, machineCode.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "loading a kernel");
    m_library = {library, runtime().cudaLibraryUnload};
}

void Module::start(const char* kernel, std::size_t blocks, unsigned threads, void** arguments) const
{
    cudaKernel_t found = nullptr;
    check(runtime().cudaLibraryGetKernel(&found, m_library.get(), kernel), "finding a kernel");
    check(runtime().cudaLaunchKernel(found, dim3(static_cast<unsigned>(blocks)), dim3(threads), arguments, 0, m_stream),
          "launching a kernel");
}

} // namespace opscope::cuda
