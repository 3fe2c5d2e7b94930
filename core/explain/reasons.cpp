#include "core/explain/reasons.h"

#include "core/base/text.h"

#include <algorithm>

namespace opscope {
namespace {

/// cuDNN logs the failing expression at each level as an error unwinds; these levels only pass it on.
bool isPlumbing(std::string_view reason)
{
    static constexpr std::array<std::string_view, 11> starts{
        "finalize_internal()",       "engine.finalize()",   "ptr->isSupported()",
        "ptr.isSupported()",         "ptrDesc->finalize()", "core_engine.getStatus()",
        "engine_iface->getStatus()", "engine_post_checks(", "(CUDNN_STATUS_NOT_INITIALIZED == status)",
        "!isValidSetting(",          "plan.finalize()"};
    return reason == "status" || std::ranges::any_of(starts, [&](auto start) { return reason.starts_with(start); });
}

} // namespace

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
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> signs{{
        {"create_cublas_handle", "It calls cuBLASLt, which needs a GPU"},
        {"No GPC available", "It needs a GPU, to size its thread block clusters"},
        {"libcuda == nullptr", "It needs libcuda.so.1, from a driver or from cuda-compat"},
        {"cuLibraryLoadData", "It loads a kernel as it builds, which the stub driver cannot do"},
    }};
    for (const auto& reason : reasons) {
        for (const auto& [sign, meaning] : signs) {
            if (contains(reason, sign)) {
                return std::string(meaning);
            }
        }
    }
    return std::nullopt;
}

Status failureStatus(const std::vector<std::string>& reasons, Status refusal)
{
    return whyUnavailable(reasons) ? Status::Unavailable : refusal;
}

std::string describeFailure(Status status, const std::vector<std::string>& reasons)
{
    const auto missing = status == Status::Unavailable ? whyUnavailable(reasons) : std::nullopt;
    if (missing) {
        return *missing + " (" + mainReason(reasons) + ")";
    }
    const bool silent = reasons.empty() && (status == Status::Refused || status == Status::BuildFailed);
    return silent ? "cuDNN gave no reason" : mainReason(reasons);
}

bool isAboutArchitecture(std::string_view reason)
{
    const std::string text = lowered(reason);
    return std::ranges::any_of(std::array{"blackwell", "hopper", "ampere", "devicever", "sm_version", "smversion"},
                               [&](const char* word) { return contains(text, word); });
}

} // namespace opscope
