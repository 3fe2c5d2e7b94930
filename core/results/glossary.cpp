#include "core/results/glossary.h"

#include "core/base/text.h"

#include <algorithm>

namespace opscope {
namespace {

using Signs = std::vector<std::pair<std::string_view, std::string_view>>;

/// The first that the text has. Empty if it has none.
std::string meaningIn(const std::string& text, const Signs& signs)
{
    const auto found = std::ranges::find_if(signs, [&](const auto& sign) { return contains(text, sign.first); });
    return found == signs.end() ? "" : std::string(found->second);
}

/// The telling part of the kernels' names. An engine's number holds for one pattern of operations and one release:
/// these were traced on an H100 with cuDNN 9.19. A name has the layout only where the engine was seen to convert to it.
std::string kernelsSeenOnH100(const Run& run, std::int64_t engine)
{
    struct Family {
        std::string_view kernels;
        std::map<std::string, std::vector<std::int64_t>> engines;
    };
    static const std::vector<Family> families{
        {"grouped_direct", {{"conv", {0}}, {"conv_dgrad", {0}}, {"conv_wgrad", {0}}}},
        {"implicit_convolve", {{"conv", {1, 28}}}},
        {"_alg1", {{"conv_dgrad", {1, 2}}, {"conv_wgrad", {1}}}},
        {"dgrad_engine", {{"conv_dgrad", {25}}}},
        {"_alg0", {{"conv_wgrad", {20}}}},
        {"c1_k1", {{"conv", {5}}, {"conv_dgrad", {6}}, {"conv_wgrad", {16}}}},
        {"shmem_tiling", {{"conv_wgrad", {19}}}},
        {"sm90_xmma depthwise", {{"conv", {57}}, {"conv_dgrad", {62}}, {"conv_wgrad", {61}}}},
        {"sm90_xmma first_layer nhwckrsc", {{"conv", {63}}, {"conv_wgrad", {63}}}},
        {"sm90_xmma implicit_gemm nhwckrsc",
         {{"conv", {62, 67}}, {"conv_dgrad", {67, 71, 73, 76}}, {"conv_wgrad", {65, 68}}}},
        {"implicit_gemm nhwckrsc",
         {{"conv", {22, 23, 38, 41, 47, 48}},
          {"conv_dgrad", {22, 28, 40, 43, 56}},
          {"conv_wgrad", {10, 23, 30, 39, 40, 67}}}},
        {"implicit_gemm nchwkcrs", {{"conv", {70}}, {"conv_dgrad", {74}}}},
        {"implicit_gemm", {{"conv_dgrad", {46}}, {"conv_wgrad", {9, 37}}}},
        {"cutlass nhwc_align",
         {{"conv", {35, 45, 46}}, {"conv_dgrad", {57, 58, 60, 64, 65}}, {"conv_wgrad", {34, 48, 50}}}},
        {"cutlass", {{"conv", {27}}, {"conv_dgrad", {59}}, {"conv_wgrad", {33, 45, 47, 49}}}},
        {"nvjet", {{"conv", {58}}, {"conv_dgrad", {63}}, {"conv_wgrad", {62}}}},
        {"fort_", {{"conv", {71, 72}}, {"conv_dgrad", {78}}, {"conv_wgrad", {70}}}}};
    const auto& nodes = run.problem.graph.nodes;
    if (nodes.size() != 1 || !run.environment.cudnnVersion.starts_with("9.19.")) {
        return "";
    }
    for (const auto& [kernels, engines] : families) {
        if (const auto own = engines.find(nodes.begin()->second.operation);
            own != engines.end() && std::ranges::count(own->second, engine) > 0) {
            return std::string(kernels);
        }
    }
    return "";
}

struct Evidence {
    Notes notes;
    std::string kernels;
    std::string reasons;
    bool converts = false;
};

Evidence evidenceOf(const Run& run, std::int64_t number)
{
    Evidence evidence{.kernels = kernelsSeenOnH100(run, number)};
    const auto take = [&](const Notes& notes, const std::vector<std::string>& reasons) {
        evidence.notes = notes == Notes() ? evidence.notes : notes;
        evidence.reasons += join(reasons, " ");
    };
    if (const auto engine = std::ranges::find(run.engines, number, &Engine::number); engine != run.engines.end()) {
        take(engine->notes, engine->reasons);
    }
    for (const Config& config : run.configs) {
        if (config.key.isOfEngine(number)) {
            take(config.notes, config.reasons);
            evidence.kernels += join(config.kernelNames, " ");
            for (const Kernel& kernel : config.kernels) {
                evidence.converts = evidence.converts || kernel.converts();
                evidence.kernels += kernel.converts() ? "" : kernel.name;
            }
        }
    }
    return evidence;
}

} // namespace

std::string describeEngine(const Run& run, std::int64_t engine)
{
    static const Signs families{{"sdpa", "flash attention"},
                                {"winograd", "Winograd"},
                                {"fft", "FFT"},
                                {"depthwise", "for depthwise convolutions"},
                                {"c1_k1", "for depthwise convolutions"},
                                {"shmem_tiling", "for depthwise convolutions"},
                                {"first_layer", "for a network's first layer"},
                                {"grouped_direct", "direct sums"},
                                {"_alg0", "a general kernel"},
                                {"_alg1", "a general kernel"},
                                {"dgrad_engine", "a general kernel"},
                                {"implicit_gemm", "implicit GEMM"},
                                {"implicit_convolve", "implicit GEMM"},
                                {"nvjet", "cuBLASLt's kernels"},
                                {"cutlass::kernel2", "cuBLASLt's kernels"},
                                {"cutlass", "CUTLASS kernels"},
                                {"fort_", "a fused kernel"}};
    static const Signs machines{{"blackwell", "for Blackwell"},
                                {"no gpc available", "for Hopper's thread block clusters"},
                                {"is_cutlass_sm7x", "for GPUs up to sm80"},
                                {" is not enabled for ", "not in use for this kind of graph"}};
    const Evidence evidence = evidenceOf(run, engine);
    const Notes& notes = evidence.notes;
    const std::string kernels = lowered(evidence.kernels);
    const bool wantsChannelsLast = contains(kernels, "nhwckrsc") || contains(kernels, "nhwc_align");
    std::vector<std::string> parts{notes.has("CUBLASLT_DEPENDENCY") ? "calls cuBLASLt"
                                   : notes.has("FFT")               ? "FFT"
                                   : notes.has("WINOGRAD")          ? "Winograd"
                                                                    : meaningIn(kernels, families),
                                   contains(kernels, "sm90_xmma") ? "for Hopper"
                                                                  : meaningIn(lowered(evidence.reasons), machines),
                                   notes.has("TENSOR_CORE") ? "tensor cores" : "",
                                   notes.compiles()   ? "compiled at run time"
                                   : notes == Notes() ? ""
                                                      : "precompiled",
                                   notes.downConverts() ? "converts f32 to f16" : "",
                                   notes.has("NONDETERMINISTIC") ? "not deterministic" : "",
                                   evidence.converts   ? "converts this graph's layout"
                                   : wantsChannelsLast ? "works in channels-last, and converts other layouts"
                                   : contains(kernels, "nchwkcrs") ? "works in NCHW"
                                                                   : ""};
    std::erase(parts, "");
    return join(parts, ", ");
}

std::string describeKnob(int knob)
{
    // The facts are from the comments in cuDNN 9.29's header, and from kernels' names. A convolution is computed as a
    // product of matrices, whose rows are M, whose columns are N, and whose sum runs along K.
    static const std::map<std::string, std::string> meanings{
        {"SPLIT_K", "the parts that each sum is divided into"},
        {"SWIZZLE", "the order in which memory is visited, so that neighbouring threads load together"},
        {"TILE_SIZE", "chooses how large a tile of the result each block of threads computes"},
        {"USE_TEX", "whether it reads through the texture cache"},
        {"EDGE", "how the image's border is treated"},
        {"KBLOCK", "how many terms of the sum are taken at a time"},
        {"LDGA", "how wide the loads of the first operand are"},
        {"LDGB", "how wide the loads of the second operand are"},
        {"LDGC", "how wide the accesses to the result are"},
        {"CHUNK_K", "how long a stretch of the sum is worked on at once"},
        {"SPLIT_H", "the parts that the image's height is divided into"},
        {"WINO_TILE", "chooses the tile of Winograd's method"},
        {"MULTIPLY", "scales the tiling"},
        {"SPLIT_K_BUF", "whether the parts of a divided sum have buffers of their own"},
        {"TILEK", "chooses how many terms of the sum a tile takes in each step"},
        {"STAGES", "chooses how many loads are in flight while it computes"},
        {"REDUCTION_MODE", "how partial sums are brought together"},
        {"CTA_SPLIT_K_MODE", "how a sum is divided within a block of threads"},
        {"SPLIT_K_SLC", "the parts that each sum is divided into, which keeps the GPU busy when the result is small"},
        {"IDX_MODE", "how addresses are worked out"},
        {"SPLIT_RS", "the parts that the filter's window is divided into"},
        {"SINGLEBUFFER", "whether it does without a second buffer for loads"},
        {"SPECFILT", "whether it uses code that is made for one size of filter"},
        {"KERNEL_CFG", "picks one of the engine's kernels from a list. The kernel's name shows its tile"},
        {"WORKSPACE", "how much scratch memory it would like"},
        {"TILE_CGA", "the size of a cluster of thread blocks"},
        {"TILE_CGA_M", "a cluster's thread blocks along the rows of the result"},
        {"TILE_CGA_N", "a cluster's thread blocks along the columns of the result"},
        {"BLOCK_SIZE", "chooses the number of threads in a block"},
        {"OCCUPANCY", "chooses how many blocks share a multiprocessor"},
        {"ARRAY_SIZE_PER_THREAD", "chooses how many values each thread keeps in registers"},
        {"NUM_C_PER_BLOCK", "chooses how many channels each block of threads takes"},
        {"SPLIT_COLS", "the parts that the columns are divided into"},
        {"TILE_ROWS", "chooses the rows in a tile"},
        {"TILE_COLS", "chooses the columns in a tile"},
        {"LOAD_SIZE", "chooses how wide its loads are"},
        {"CTA_COUNT", "chooses how many blocks of threads are launched"},
        {"STREAM_K", "whether the work is dealt out evenly across the multiprocessors, in place of a tile each"},
        {"SPLIT_P_SLC", "the parts that the result's height is divided into"},
        {"TILE_M", "chooses the rows of the result in a tile"},
        {"TILE_N", "chooses the columns of the result in a tile"},
        {"WARP_SPEC_CFG", "how the warps are divided between loading and computing"},
        {"SWAP_AB", "whether a matmul's operands change places"},
        {"INPUT_TMA_ENABLE", "whether inputs are loaded by the GPU's copy unit for tensors (TMA)"},
        {"OUTPUT_TMA_ENABLE", "whether results are stored by the GPU's copy unit for tensors (TMA)"},
        {"FULL_PRECISION_MATH", "whether f32 functions favour accuracy over speed"}};
    const auto found = meanings.find(knobName(knob));
    return found == meanings.end() ? "what it does is not known" : found->second;
}

} // namespace opscope
