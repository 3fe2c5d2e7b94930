#include "core/base/text.h"
#include "core/graph/frontends.h"
#include "core/graph/operands.h"
#include "core/graph/views.h"
#include "core/production/node_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace opscope::listing {
namespace {

[[noreturn]] void lacks(const std::string& what)
{
    throw Failure(Fault::Refused, "cudnn-frontend's Python API has no " + what);
}

std::string typeOf(DataType type)
{
    if (isComplex(type)) {
        lacks("complex types");
    }
    return fmt::format("cudnn.data_type.{}", info(type).frontendName);
}

std::string list(const Shape& values)
{
    return "[" + join(values, ", ") + "]";
}

std::string number(double value)
{
    return std::isfinite(value) ? floating(value) : fmt::format("float(\"{}\")", value);
}

/// What `declare` takes after the tensor.
std::vector<std::string> properties(const Listing& listing, Id id)
{
    const TensorFacts& facts = listing.analysis.tensors.at(id);
    return {literal(listing.graph.tensors.at(id).name), std::to_string(facts.uid), typeOf(facts.type), list(facts.dims),
            list(facts.strides)};
}

std::string rareProperties(const Listing& listing, Id id)
{
    const Tensor& tensor = listing.graph.tensors.at(id);
    const TensorFacts& facts = listing.analysis.tensors.at(id);
    std::string text;
    const auto set = [&](const char* setter, const auto& value) {
        text += fmt::format("    {}.set_{}({})\n", listing.variable(id), listing.require(setter), value);
    };
    // The user's program may bind its buffers by these.
    if (!listing.standsAlone.empty() && tensor.uid) {
        text += fmt::format("    {}.set_uid({})\n", listing.variable(id), facts.uid);
    }
    if (tensor.vectors || (tensor.compiledIn && !listing.isPythonConstant(id))) {
        lacks(tensor.vectors ? "vector counts" : "compiled constants but in f32");
    }
    if (tensor.alignment != defaultAlignment) {
        listing.frontend < frontends::firstWithJson2 ? set("alignment", tensor.alignment)
                                                     : lacks("alignments from 1.27 on");
    }
    if (tensor.offsetMultiplier != 1) {
        set("ragged_offset_multiplier", tensor.offsetMultiplier);
    }
    if (tensor.reordering) {
        set("reordering_type", "cudnn.tensor_reordering." + reorderings.name(*tensor.reordering));
    }
    if (facts.storage == Storage::ByValue) {
        set("is_pass_by_value", "True");
    } else if (facts.isInput == (facts.storage == Storage::Virtual) && listing.standsAlone.empty()) {
        set("is_virtual", facts.isInput ? "True" : "False");
    }
    return text;
}

std::string declaration(const Listing& listing, Id id, const std::string& tensor)
{
    auto arguments = properties(listing, id);
    const std::string& variable = listing.variable(id);
    if (!listing.standsAlone.empty()) {
        const TensorFacts& facts = listing.analysis.tensors.at(id);
        const bool isVirtual = facts.storage == Storage::Virtual;
        if (tensor.ends_with("([], [])")) {
            return flowed(fmt::format("{} = {}.tensor(", variable, listing.standsAlone),
                          {"name=" + arguments[0], "dim=" + arguments[3], "stride=" + arguments[4],
                           "data_type=" + arguments[2]},
                          ", ") +
                   ")\n" + rareProperties(listing, id);
        }
        return fmt::format("    {}{}.set_data_type({}).set_dim({}).set_stride({})\n",
                           tensor == variable ? variable : variable + " = " + tensor,
                           isVirtual || facts.isInput ? "" : ".set_output(True)", arguments[2], arguments[3],
                           arguments[4]) +
               rareProperties(listing, id);
    }
    arguments.insert(arguments.begin(), tensor);
    return flowed(tensor == variable ? "declare(" : variable + " = declare(", arguments, ", ") + ")\n" +
           rareProperties(listing, id);
}

/// Writes the statements of one node.
class PythonWriter : NodeWriter {
public:
    PythonWriter(const Listing& listing, const Node& node)
        : NodeWriter(listing, node, "    {0}.set_ragged_offset({1})\n"), m_method(m_call.method)
    {
    }

    std::string write()
    {
        const std::string& tag = operationOf(m_node).frontendTag;
        if (m_call.keywords.empty()) {
            lacks(contains(tag, "MXFP8") ? "MXFP8 attention with all of its settings" : m_call.method);
        }
        tag.starts_with("SDPA") ? attention(tag) : tag == "POINTWISE" ? pointwise() : settings(tag);
        passPorts();
        if (tag != "CONCATENATE" && tag != "RESHAPE") {
            set("compute_data_type", typeOf(m_node.computeType.value_or(m_listing.graph.computeType)));
        }
        set("name", literal(m_node.name));

        std::vector<std::string> results;
        results.reserve(m_call.results.size());
        for (const auto& port : m_call.results) {
            results.push_back(m_node.outputs.contains(port) ? m_listing.variable(m_node.outputs.at(port)) : "_");
        }
        m_text += flowed(fmt::format("{} = {}.{}(", join(results, ", "), m_listing.graphVariable(), m_method),
                         m_arguments, ", ") +
                  ")\n";
        for (const auto& [port, tensor] : m_node.outputs) {
            m_text += std::ranges::count(m_call.results, port) > 0
                          ? declaration(m_listing, tensor, m_listing.variable(tensor))
                          : "";
            addOffsets(port, tensor);
        }
        return m_text;
    }

private:
    template <typename Value>
    void set(const std::string& keyword, const Value& value)
    {
        m_arguments.push_back(fmt::format("{}={}", m_listing.require(keyword), value));
    }

    void setFlag(const std::string& keyword, bool value) { set(keyword, value ? "True" : "False"); }

    /// Only if the node has the setting.
    void pass(const std::string& setting, const std::string& keyword)
    {
        if (const auto whole = attribute<std::int64_t>(m_node, setting)) {
            set(keyword, *whole);
        } else if (const auto real = attribute<double>(m_node, setting)) {
            set(keyword, number(*real));
        }
    }

    void choose(const std::string& setting, const std::string& keyword, const std::string& type)
    {
        set(keyword, fmt::format("cudnn.{}.{}", type, enumerator(m_node, setting)));
    }

    /// For a setting that the method does not take.
    void requireDefault(const std::string& setting) const
    {
        if (isSet(setting)) {
            lacks(fmt::format("{} for {}", setting, m_method));
        }
    }

    void passPorts()
    {
        const Operation& operation = operationOf(m_node);
        std::vector<std::string> ports;
        for (const PortSpec& port : operation.inputs) {
            if (isOpen(port.name)) {
                if (!m_call.keywords.contains(port.name)) {
                    lacks(fmt::format("{} for {}", port.name, m_method));
                }
                const std::string keyword = m_listing.require(m_call.keywords.at(port.name));
                ports.push_back(keyword + (keyword.empty() ? "" : "=") + take(port.name));
            }
        }
        // These are the results that the frontend wants to be given.
        for (const auto& [port, tensor] : m_node.outputs) {
            if (std::ranges::count(m_call.results, port) == 0) {
                if (!m_call.keywords.contains(port)) {
                    lacks(fmt::format("{} for {}", port, m_method));
                }
                m_text += declaration(m_listing, tensor, "graph.tensor([], [])");
                ports.push_back(m_listing.require(m_call.keywords.at(port)) + "=" + m_listing.variable(tensor));
            }
        }
        m_arguments.insert(m_arguments.begin(), ports.begin(), ports.end());
    }

    void pointwise()
    {
        const std::string& id = operationOf(m_node).id;
        m_method = id.ends_with("_bwd") ? id.substr(0, id.size() - 3) + "backward" : id;
        static const std::map<std::string, std::string> keywords{{"axis", "axis"},
                                                                 {"relu_lower_clip", "lower_clip"},
                                                                 {"relu_upper_clip", "upper_clip"},
                                                                 {"relu_lower_clip_slope", "negative_slope"},
                                                                 {"swish_beta", "swish_beta"}};
        for (const AttributeSpec& spec : operationOf(m_node).attributes) {
            keywords.contains(spec.name) ? pass(spec.name, keywords.at(spec.name)) : requireDefault(spec.name);
        }
    }

    void attention(const std::string& tag)
    {
        const std::string band = contains(tag, "FP8") ? "" : "diagonal_band_";
        choose("diagonal_alignment", "diagonal_alignment", "diagonal_alignment");
        setFlag("use_padding_mask", hasLengths(m_node));
        pass("attn_scale_value", "attn_scale");
        pass("left_bound", band + "left_bound");
        flag(m_node, "causal") ? set(band + "right_bound", 0) : pass("right_bound", band + "right_bound");
        if (const auto probability = attribute<double>(m_node, "dropout_probability")) {
            set("dropout", fmt::format("({}, {}, {})", number(*probability), take("Seed"), take("Offset")));
        } else if (has("Dropout_mask") && has("Dropout_scale")) {
            set("dropout", fmt::format("({}, {}{})", take("Dropout_mask"), take("Dropout_scale"),
                                       has("Dropout_scale_inv") ? ", " + take("Dropout_scale_inv") : ""));
        }
        if (tag != "SDPA_FP8_BWD") {
            setFlag("use_alibi_mask", flag(m_node, "alibi_mask"));
        }
        if (tag.ends_with("BWD")) {
            setFlag("use_deterministic_algorithm", flag(m_node, "is_deterministic_algorithm"));
        } else {
            setFlag("generate_stats", flag(m_node, "generate_stats"));
            pass("max_seq_len_kv", "paged_attention_max_seq_len_kv");
        }
        for (const char* setting : {"unfuse_fma", "stats_use_log2"}) {
            isSet(setting) ? setFlag(setting, true) : void();
        }
        isSet("implementation") ? choose("implementation", "implementation", "attention_implementation") : void();
        for (const char* setting : {"max_total_seq_len_q", "max_total_seq_len_kv"}) {
            tag == "SDPA_FP8_BWD" ? requireDefault(setting) : pass(setting, setting);
        }
        addInputOffsets();
    }

    void view(const std::string& tag)
    {
        const Shape& dims = m_listing.analysis.tensors.at(m_node.inputs.at("X")).dims;
        if (tag == "RESHAPE") {
            isSet("reshape_mode") ? choose("reshape_mode", "reshape_mode", "reshape_mode") : void();
        } else if (tag == "TRANSPOSE") {
            set("permutation", list(permutationOf(m_node, dims.size())));
        } else {
            std::vector<std::string> ranges;
            std::ranges::transform(sliceRanges(m_node, dims), perAxis(m_node, "step", dims.size()),
                                   std::back_inserter(ranges), [](const auto& range, std::int64_t step) {
                                       return fmt::format("slice({}, {}, {})", range.first, range.second, step);
                                   });
            set("slices", "[" + join(ranges, ", ") + "]");
        }
    }

    void settings(const std::string& tag)
    {
        if (isConvolution(m_node)) {
            for (const char* setting : {"pre_padding", "post_padding", "stride", "dilation"}) {
                set(setting, list(m_listing.spatial(m_node, setting)));
            }
            if (isSet("math_mode")) {
                // The package does not export this enum.
                choose("math_mode", "convolution_mode", "_compiled_module.convolution_mode");
            }
        } else if (tag == "MATMUL") {
            pass("padding_value", "padding");
        } else if (tag == "MOE_GROUPED_MATMUL") {
            choose("mode", "mode", "moe_grouped_matmul_mode");
            has("TokenIndex") ? pass("top_k", "top_k") : void();
        } else if (tag == "REDUCTION") {
            choose("mode", "mode", "reduction_mode");
            requireDefault("is_deterministic");
        } else if (isView(m_node)) {
            view(tag);
        } else if (tag == "CONCATENATE") {
            const auto [variables, inPlace] = takeParts();
            set("inputs", "[" + join(variables, ", ") + "]");
            set("axis", m_listing.axis(m_node, "0"));
            inPlace ? set("in_place_index", *inPlace) : void();
        } else if (tag.starts_with("ROPE")) {
            pass("output_scale", "output_scale");
            pass("rope_dim", "rope_dim");
        } else if (tag == "BLOCK_SCALE_QUANTIZE") {
            set("axis", m_listing.axis(m_node, "X"));
            pass("block_size", "block_size");
        } else if (tag == "BLOCK_SCALE_DEQUANTIZE") {
            set("block_size", list(attribute<Shape>(m_node, "block_size").value()));
            isSet("is_negative_scale") ? setFlag("is_negative_scale", true) : void();
        } else if (tag == "RMS_NORM_BPROP") {
            setFlag("has_dbias", m_node.outputs.contains("DBIAS"));
        } else if (tag.ends_with("_NORM")) {
            choose("forward_phase", "norm_forward_phase", "norm_forward_phase");
        } else if (tag == "BATCHNORM") {
            for (const std::string port : {"PREV_RUNNING_MEAN", "PREV_RUNNING_VAR", "MOMENTUM"}) {
                has(port) ? void() : set(m_call.keywords.at(port), "None");
            }
        }
    }

    std::string m_method;
    std::vector<std::string> m_arguments;
};

} // namespace

std::string inPython(const Listing& listing)
{
    const Graph& graph = listing.graph;
    std::vector<std::string> arguments{"name=" + literal(graph.name), "io_data_type=" + typeOf(graph.ioType),
                                       "intermediate_data_type=" + typeOf(graph.intermediateType),
                                       "compute_data_type=" + typeOf(graph.computeType)};
    if (graph.options.dynamicShapes) {
        arguments.emplace_back("is_dynamic_shape_enabled=True");
    }
    if (graph.options.overrideShapes) {
        arguments.push_back(listing.require("is_override_shape_enabled") + "=True");
    }
    if (graph.options.multiprocessors > 0) {
        arguments.push_back(fmt::format("sm_count={}", graph.options.multiprocessors));
    }
    if (listing.standsAlone.empty()) {
        arguments.emplace_back("**device");
    }
    std::string text = flowed(listing.graphVariable() + " = cudnn.pygraph(", arguments, ", ") + ")\n\n";
    for (const Id id : listing.inputs()) {
        const Tensor& tensor = graph.tensors.at(id);
        text += declaration(listing, id,
                            listing.isPythonConstant(id)
                                ? fmt::format("{}.tensor_scalar({}, cudnn.scalar_type.{})", listing.graphVariable(),
                                              number(tensor.value.value()),
                                              tensor.compiledIn ? "COMPILE_TIME_CONST" : "RUNTIME_PARAM")
                                : "graph.tensor([], [])");
    }
    for (const Id id : listing.analysis.order) {
        text += "\n" + PythonWriter(listing, graph.nodes.at(id)).write();
    }
    return text;
}

} // namespace opscope::listing
