#include "core/results/reasons.h"

#include "core/base/text.h"

#include <algorithm>

namespace opscope {
namespace {

/// Something that an engine needs and this machine does not have.
struct MissingRequirement {
    std::string_view sign;
    std::string_view meaning;
    bool isDriver = false;
    std::string_view remedy = isDriver ? "Run `opscope-fetch driver`, which downloads a stand-in for NVIDIA's driver."
                                       : "Ask on a machine that has the GPU.";
};

const MissingRequirement* lackIn(const std::vector<std::string>& reasons)
{
    static constexpr std::array<MissingRequirement, 6> lacks{{
        {"create_cublas_handle", "It calls cuBLASLt, which needs a GPU"},
        {"No GPC available", "It needs a GPU, to size its thread block clusters"},
        {leftOutWithoutGpu, "It needs a GPU"},
        {"libcuda == nullptr", "It needs libcuda.so.1, from a driver or from cuda-compat", true},
        {"cuLibraryLoadData returned error initialization error",
         "This cuDNN loads a kernel as it builds, which needs a GPU", true,
         "With no GPU, ask a later one, as with --cudnn 9.10."},
        {"cuLibraryLoadData", "It loads a kernel as it builds, which the stub driver cannot do", true},
    }};
    for (const auto& reason : reasons) {
        for (const MissingRequirement& lack : lacks) {
            if (contains(reason, lack.sign)) {
                return &lack;
            }
        }
    }
    return nullptr;
}

} // namespace

bool isPlumbing(std::string_view reason)
{
    static constexpr std::array<std::string_view, 14> starts{"ConvolutionEngine::getStatus()",
                                                             "finalize_internal()",
                                                             "engine.finalize()",
                                                             "ptr->isSupported()",
                                                             "ptr.isSupported()",
                                                             "ptrDesc->finalize()",
                                                             "core_engine.",
                                                             "initBackends()",
                                                             "engine_iface->getStatus()",
                                                             "engine_post_checks(",
                                                             "(CUDNN_STATUS_NOT_INITIALIZED == status)",
                                                             "!isValidSetting(",
                                                             "plan.finalize()",
                                                             "Kernel cache is only supported with dynamic shape"};
    return reason == "status" || reason == "true" ||
           std::ranges::any_of(starts, [&](auto start) { return reason.starts_with(start); });
}

std::string mainReason(const std::vector<std::string>& reasons)
{
    const auto found = std::ranges::find_if_not(reasons, isPlumbing);
    if (found != reasons.end()) {
        return *found;
    }
    return reasons.empty() ? "" : reasons.front();
}

std::optional<std::string> whyUnavailable(const std::vector<std::string>& reasons)
{
    const MissingRequirement* lack = lackIn(reasons);
    return lack ? std::optional(std::string(lack->meaning)) : std::nullopt;
}

bool lacksDriver(const std::vector<std::string>& reasons)
{
    const MissingRequirement* lack = lackIn(reasons);
    return lack && lack->isDriver;
}

std::string remedyForUnavailable(const std::vector<std::string>& reasons)
{
    const MissingRequirement* lack = lackIn(reasons);
    return std::string(lack ? lack->remedy : MissingRequirement().remedy);
}

Status failureStatus(const std::vector<std::string>& reasons, Status refusal)
{
    return whyUnavailable(reasons) ? Status::Unavailable : refusal;
}

std::string describeFailure(Status status, const std::vector<std::string>& reasons)
{
    if (const auto missing = status == Status::Unavailable ? whyUnavailable(reasons) : std::nullopt) {
        return *missing;
    }
    // The reasons for any other status are OpScope's own.
    const bool isCudnns = status == Status::Refused || status == Status::BuildFailed;
    return !isCudnns         ? mainReason(reasons)
           : reasons.empty() ? "cuDNN gave no reason"
                             : inPlainWords(mainReason(reasons));
}

bool ranOutOfMemory(const Config& config)
{
    return config.status == Status::RunFailed && contains(mainReason(config.reasons), "allocating");
}

std::string inPlainWords(const std::string& reason)
{
    // Conditions that cuDNN logs with no sentence, or with one that only its authors can read.
    static const std::vector<std::pair<std::string_view, std::string_view>> meanings{
        {"mmaNodeCount > 1", "it takes only one convolution in a graph"},
        {"!is_correlation", "it fuses only cross-correlation, and the mode is convolution"},
        {"is_NHWC", "it needs channels-last (NHWC) tensors"},
        {"isNSpatialC_ordered", "it needs packed, channels-last (NHWC) tensors"},
        {"x_layout == \"TensorNHWC\"", "it needs channels-last (NHWC) tensors"},
        {"_layout == \"RowMajor\"", "each matrix needs a batch dim, and stride 1 along its rows or its columns"},
        {"leading_dim_in_bits", "the innermost dim must fill a multiple of 16 bytes"},
        {"bit_aligned", "a tensor's rows or its address are not aligned enough"},
        {"elements_per_ldg", "the channels do not divide into vector loads"},
        {"is_input_compute_type_match", "the operands differ in type, or do not suit the compute type"},
        {"aType != bType", "the operands differ in type"},
        {"CUDNN_DTYPE_BF16 && this->getDeviceProp()->deviceVer < 800", "bf16 needs sm80 or later"},
        {"!hardware_bfloat16_supported", "bf16 needs sm80 or later"},
        {"Unsupported node in the graph", "it cannot fuse one of the operations"},
        {"check_node_support_fort(node_ptr)", "it cannot fuse one of the operations"},
        {"is_matching_input_datatype", "the operands differ in type"},
        {"live_entrance_nodes", "it does not know this pattern of operations"},
        {"Datatype d should be set", "it does not know this pattern of operations"},
        {"target_sm_count != ", "it cannot be kept to some of the GPU's multiprocessors (sm_count)"},
        {"NVRTC_SUCCESS", "the kernel that it generates does not compile"},
        {"row and column dimensions for norm", "the scale's dims leave no valid split into rows and columns. It must "
                                               "be 1 along the leading dims of X, and whole along all the rest"},
        {"CUDNN_ATTR_TENSOR_CONSTANT_VALUE requires", "a constant that is compiled in needs cuDNN 9.22"},
        {"INVALID_DATA_CONFIG", "the types of the tensors do not go with the compute type"},
        {"BN_X_desc->getIsVirtual()", "a batch norm's input must be stored"},
        {"isColumnReduction", "it cannot reduce over these dims"},
        {"NOT_SET == fort_reduction_op->method", "it cannot reduce over these dims"},
        {"no search results or none implementable", "it has no kernel for these shapes and types"},
        {"tile_found", "it has no kernel with that tile"},
        {" is not enabled for ", "it is not in use for this kind of graph"},
        {"getCDesc()->getStrideA()[1] <", "it needs a row-major result"},
        {"!is_pointwise_fusion", "it does not know this pattern of operations"},
        {"mathPrec != CUDNN_DATA_FLOAT", "it computes only in f32"},
        {"get_bits_per_access", "a tensor's rows or its address are not aligned to 16 bytes"},
        {"is_cutlass_sm7x()", "it is for the GPUs from sm70 to sm80"},
        {"FORT_NATIVE_1", "it is for Blackwell"},
        {"conv.c > specs.c_value", "it takes only a few channels"},
        {"support_int_math", "it has no such operation on integers"},
        {"is_strided_conv", "it takes no stride"},
        {"!is_valid_conv", "it does not take a convolution of this form"},
        {"dims_b[i] != gemm_batch_count", "it cannot broadcast these batch dims"},
        {"!= CUDNN_ZERO_PAD", "average pooling must pad with zeros"},
        {"x_data_type_string != y_data_type_string", "the input and the result differ in type"},
        {"requires a single op of type CUDNN_BACKEND_OPERATION_SDPA", "it takes attention only alone"},
        {"matchPattern(", "cuDNN does not know this pattern of operations"},
        {"input_tensor_size > (1LL << 31)", "a tensor has over 2^31 elements"},
    };
    for (const auto& [sign, meaning] : meanings) {
        if (contains(reason, sign)) {
            return std::string(meaning);
        }
    }
    return isPlumbing(reason) ? "cuDNN gave no reason"
                              : reason.substr(0, std::min(reason.find(" at: "), reason.find(" cudnn_status: ")));
}

bool isAboutArchitecture(std::string_view reason)
{
    const std::string text = lowered(reason);
    return std::ranges::any_of(std::array{"blackwell", "hopper", "ampere", "devicever", "sm_version", "smversion"},
                               [&](const char* word) { return contains(text, word); }) &&
           !contains(text, "cudnn_dtype_");
}

} // namespace opscope
