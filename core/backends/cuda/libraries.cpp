#include "core/backends/cuda/libraries.h"

#include "core/base/environment.h"
#include "core/base/files.h"
#include "core/base/text.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <filesystem>

namespace opscope::cuda {
namespace {

namespace fs = std::filesystem;

/// Stands for the system loader's own search in a list of folders.
const fs::path systemLoader;

std::vector<std::string> variable(const char* name)
{
    auto parts = split(environmentVariable(name), ':');
    std::erase(parts, "");
    return parts;
}

const std::vector<fs::path>& searchFolders()
{
    static const std::vector<fs::path> all = [] {
        std::vector<fs::path> folders;
        const auto add = [&](const auto& more) { folders.insert(folders.end(), more.begin(), more.end()); };
        add(variable("OPSCOPE_LIBRARY_PATH"));
        add(split(OPSCOPE_LIBRARY_DIRS, ':'));
        // Before the system's: the cuDNN that PyTorch or JAX brought is the one whose answers their user gets.
        std::vector<fs::path> prefixes;
        for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
            for (const auto& prefix : variable(name)) {
                prefixes.emplace_back(prefix);
                folders.push_back(fs::path(prefix) / "lib");
            }
        }
        for (const fs::path folder : variable("PATH")) {
            if (folder.is_absolute()) {
                prefixes.push_back(folder.parent_path());
            }
        }
        for (const auto& prefix : prefixes) {
            add(matching(prefix, "lib/python3*/*-packages/nvidia/cudnn/lib"));
            add(matching(prefix, "lib/python3*/*-packages/nvidia/cu13/lib"));
            add(matching(prefix, "lib/python3*/*-packages/nvidia/cuda_nvrtc/lib"));
        }
        folders.push_back(systemLoader);
        return folders;
    }();
    return all;
}

std::map<std::string, std::string>& loaded()
{
    static std::map<std::string, std::string> paths;
    return paths;
}

/// Of the files that were there and would not load.
std::vector<std::string>& loadErrors()
{
    static std::vector<std::string> errors;
    return errors;
}

/// A library opened by path also answers later requests for its SONAME, cuDNN's among them. That is why no
/// LD_LIBRARY_PATH is needed.
void* open(const fs::path& path, const std::string& name)
{
    void* library = ::dlopen(path.c_str(), RTLD_NOW);
    link_map* map = nullptr;
    std::error_code ignored;
    if (library && ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
        loaded()[name] = fs::weakly_canonical(map->l_name, ignored).string();
    } else if (path.has_parent_path() && fs::exists(path, ignored)) {
        loadErrors().emplace_back(::dlerror());
    }
    return library;
}

/// NVRTC opens its built-in headers by name, and would not look beside itself.
void openCompanions(const std::string& name)
{
    if (name.starts_with("libnvrtc.so")) {
        for (const auto& path : matching(fs::path(loaded().at(name)).parent_path(),
                                         "libnvrtc-builtins" + name.substr(name.find('.')) + ".?")) {
            open(path, path.filename());
        }
    }
}

DriverKind classify(void* driver)
{
    constexpr int stubLibrary = 34; // CUDA_ERROR_STUB_LIBRARY
    const auto init = reinterpret_cast<int (*)(unsigned)>(requireSymbol(driver, "cuInit"));
    if (init(0) == stubLibrary) {
        return DriverKind::Stub;
    }
    return contains(loaded().at("libcuda.so.1"), "compat") ? DriverKind::Compat : DriverKind::Real;
}

} // namespace

void* findLibrary(const std::string& name)
{
    for (const auto& folder : searchFolders()) {
        if (void* library = open(folder / name, name)) {
            openCompanions(name);
            return library;
        }
    }
    return nullptr;
}

void* requireLibrary(const std::string& name, const std::string& folder)
{
    loadErrors().clear();
    if (void* library = folder.empty() ? findLibrary(name) : open(fs::path(folder) / name, name)) {
        return library;
    }
    if (!loadErrors().empty()) {
        throw Failure(Fault::Environment, fmt::format("Cannot load {}: {}", name, loadErrors().front()));
    }
    if (!folder.empty()) {
        throw Failure(Fault::Environment, fmt::format("There is no {} in {}.", name, folder));
    }
    throw Failure(Fault::Environment,
                  fmt::format("Cannot find {}. It is not where OpScope was built against it, known to the system's "
                              "loader, or in a Python environment on PATH. Run `opscope doctor`, or name its folder in "
                              "OPSCOPE_LIBRARY_PATH.",
                              name));
}

DriverKind loadDriver()
{
    static const DriverKind kind = [] {
        const std::string name = "libcuda.so.1";
        // A substitute ahead of a real driver would hide the GPU.
        std::vector<fs::path> candidates{name};
        for (const auto& folder : variable("OPSCOPE_LIBRARY_PATH")) {
            candidates.push_back(fs::path(folder) / name);
        }
        for (const char* place : {"cuda-compat/libcuda.so.1", "../cuda-compat/libcuda.so.1", "../compat/libcuda.so.1",
                                  "stubs/libcuda.so"}) {
            for (const auto& folder : searchFolders()) {
                if (folder != systemLoader) {
                    candidates.push_back(folder / place);
                }
            }
        }
        for (const auto& path : candidates) {
            if (void* driver = open(path, name)) {
                return classify(driver);
            }
        }
        return DriverKind::None;
    }();
    return kind;
}

std::string driverVersion()
{
    // The driver's release is in its file's name, and no call of libcuda gives it.
    const auto path = loaded().find("libcuda.so.1");
    const std::string file = path == loaded().end() ? "" : fs::path(path->second).filename().string();
    constexpr std::string_view stem = "libcuda.so.";
    return file.starts_with(stem) && contains(file.substr(stem.size()), ".") ? file.substr(stem.size()) : "";
}

const std::map<std::string, std::string>& loadedLibraries()
{
    return loaded();
}

void* requireSymbol(void* library, const char* name)
{
    void* symbol = ::dlsym(library, name);
    if (!symbol) {
        throw Failure(Fault::Environment, fmt::format("An NVIDIA library is too old: {}", ::dlerror()));
    }
    return symbol;
}

} // namespace opscope::cuda
