#include "core/formats/plan.h"

#include "core/base/text.h"
#include "core/formats/frontend_json.h"
#include "core/formats/plan_backend.h"
#include "core/graph/catalogue.h"
#include "core/measure/pitfalls.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

namespace opscope {
namespace {

void swapLastAxes(Json& tensor)
{
    for (const char* key : {"dim", "stride"}) {
        std::swap(tensor.at(key).at(2), tensor.at(key).at(3));
    }
}

/// A plan holds its graph as the frontend left it after lowering. This gives back what its author wrote.
void undoLowering(Json& root)
{
    const auto keyOf = [](const Json& reference) {
        return reference.is_string() ? reference.get<std::string>() : reference.dump();
    };
    std::set<std::string> transposed;
    for (auto& node : root.at("nodes")) {
        const auto tag = node.value("tag", "");
        if (tag == "SLICE") {
            // It was marked as stored, but is bound through the uid of the slice's input.
            root.at("tensors").at(keyOf(node.at("outputs").at("Y")))["is_virtual"] = true;
        }
        if (!tag.starts_with("SDPA")) {
            continue;
        }
        Json& inputs = node.at("inputs");
        for (const std::string port : {"K", "V"}) {
            const std::string key = keyOf(inputs.at(port));
            const Json& strides = root.at("tensors").at(key).at("stride");
            if (strides.at(2) == 1 && strides.at(3) != 1 && transposed.insert(key).second) {
                swapLastAxes(root["tensors"][key]);
            }
        }
        const auto dropIfSetBy = [&](const char* port, const char* attribute) {
            if (inputs.contains(port) && !node.value(attribute, Json()).is_null()) {
                root["tensors"].erase(keyOf(inputs[port]));
                inputs.erase(port);
            }
        };
        dropIfSetBy("Attn_scale", "attn_scale_value");
        dropIfSetBy("Dropout_scale", "dropout_probability");
        dropIfSetBy("Dropout_scale_inv", "dropout_probability");
    }
}

Graph readPlanGraph(const JsonView& root, std::vector<std::string>& warnings)
{
    try {
        Json graph{{"nodes", Json::parse(root["nodes"].dump())}, {"context", Json::parse(root["context"].dump())}};
        const auto tensors = root["tensors"].members();
        if (tensors.size() > maxTensors) {
            root["tensors"].reject(fmt::format("there are over {} tensors, which is the limit", maxTensors));
        }
        graph["tensors"] = Json::parse(root["tensors"].dump());
        undoLowering(graph);
        return readFrontendGraph(JsonView::parse(compactJson(graph)), warnings);
    } catch (const Json::exception& error) {
        root["nodes"].reject(fmt::format("a node or one of its tensors is incomplete ({})", error.what()));
    }
}

void readBackendData(const JsonView& backend, Plan& plan)
{
    plan.cudnnVersion = formatCudnnVersion(backend["cudnnVersion"].integer());
    const JsonView engine = backend["engine"];
    plan.config = readCudnnConfig(engine).withoutUnsetKnobs();
    plan.sm = engine["smVersion"].integer() / 10;
    if (const auto gpu = backend.find("GPUProfile")) {
        plan.deviceDescription = gpu->dump();
        plan.device = gpu->text("deviceName", "");
        plan.driverCudaVersion = gpu->find("driverVer") ? formatCudaVersion((*gpu)["driverVer"].integer()) : "";
    }
    if (const auto payload = engine.find("payload"); payload && payload->isObject()) {
        for (const auto& kernel : payload->items("kernels")) {
            plan.kernels.push_back(kernel.text("kernelName", "unnamed"));
        }
    }
    restoreFromBackend(plan.graph, backend["operationGraph"]);
}

} // namespace

std::string Plan::describeOrigin() const
{
    return fmt::format("{} (sm{}), cuDNN {}, cudnn-frontend {}", device, sm, cudnnVersion, frontendVersion);
}

std::string Plan::pitfall() const
{
    return pitfallNote({graph}, config, cudnnVersion);
}

std::vector<std::string> Plan::misfits(const std::string& otherDevice, std::int64_t otherSm,
                                       const std::string& otherCudnn) const
{
    std::vector<std::string> reasons;
    if (sm != otherSm) {
        reasons.push_back(fmt::format("It was made for sm{}, and {} is sm{}.", sm, otherDevice, otherSm));
    }
    if (cudnnVersion != otherCudnn) {
        reasons.push_back(
            fmt::format("It was made with cuDNN {}, and the one at hand is {}.", cudnnVersion, otherCudnn));
    }
    return reasons;
}

bool looksLikePlan(std::string_view bytes)
{
    // In UBJSON an object's first key starts with the type of its length and then a byte that text would not have.
    return bytes.size() > 2 && bytes[0] == '{' && (bytes[1] == 'i' || bytes[1] == 'U') &&
           static_cast<unsigned char>(bytes[2]) < ' ';
}

Plan readPlan(std::string bytes, std::vector<std::string>& warnings)
{
    const JsonView root = JsonView::parseUbjson(bytes);
    Plan plan{.graph = readPlanGraph(root, warnings), .bytes = std::move(bytes)};
    if (const auto version = root.find("cudnn_frontend_version")) {
        plan.frontendVersion = formatCudnnVersion(version->integer());
    }
    if (const auto workspace = root.find("fe_workspace_size")) {
        plan.frontendWorkspace = workspace->integer();
        if (plan.frontendWorkspace < 0 || plan.frontendWorkspace > std::int64_t{1} << 50U) {
            workspace->reject("expected a size in bytes");
        }
    }
    const JsonView data = root["cudnn_backend_data"];
    const std::string text = data.text();
    const auto read = attempt([&] { readBackendData(JsonView::parse(text.substr(0, text.find('\0'))), plan); });
    if (!read) {
        data.reject(read.error().message);
    }
    return plan;
}

std::string formatCudnnVersion(std::int64_t version)
{
    return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::string formatCudaVersion(std::int64_t version)
{
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

ConfigKey readCudnnConfig(const JsonView& json)
{
    ConfigKey key{.engine = json["engineId"].integer()};
    for (const auto& [name, value] : json.members("knobChoices")) {
        const auto knob = findKnob(name);
        if (!knob) {
            value.reject(fmt::format("OpScope does not know the knob {}", elided(name, 60)));
        }
        key.knobs[*knob] = value.integer();
    }
    return key;
}

} // namespace opscope
