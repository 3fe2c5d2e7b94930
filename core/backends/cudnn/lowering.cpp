#include "core/backends/cudnn/frontend.h"

#include "core/graph/catalogue.h"
#include "core/graph/views.h"

#include <algorithm>

namespace opscope::cudnn {
namespace {

namespace fe = cudnn_frontend;
using FeTensor = std::shared_ptr<fe::graph::Tensor_attributes>;
/// From port name to tensor. Ports that the node lacks may be there, and null.
using Results = std::map<std::string, FeTensor>;

/// The catalogue spells choices as the frontend's JSON does, so the frontend's own tables convert them.
template <typename Enum>
Enum toEnum(std::string text)
{
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
    const auto value = nlohmann::json(text).get<Enum>();
    if (nlohmann::json(value) != text) {
        throw Failure(Fault::Refused, "this build's cudnn-frontend does not know " + text);
    }
    return value;
}

fe::DataType_t toFrontend(DataType type)
{
    return toEnum<fe::DataType_t>(std::string(info(type).frontendName));
}

fe::graph::Tensor_attributes constant(DataType type, double value)
{
    switch (type) {
    case DataType::Half:
        return {__float2half(static_cast<float>(value))};
    case DataType::BFloat16:
        return {__float2bfloat16(static_cast<float>(value))};
    case DataType::Float:
        return {static_cast<float>(value)};
    case DataType::Double:
        return {value};
    case DataType::Int32:
        return {static_cast<std::int32_t>(std::llround(value))};
    case DataType::Int64:
        return {static_cast<std::int64_t>(std::llround(value))};
    default:
        throw Failure(Fault::Refused, "cudnn-frontend has no constants of the type " + name(type));
    }
}

class Lowering {
public:
    Lowering(const Graph& graph, const Analysis& analysis, fe::graph::Graph& target)
        : m_graph(graph), m_analysis(analysis), m_target(target)
    {
    }

    void run()
    {
        m_target.set_name(m_graph.name)
            .set_io_data_type(toFrontend(m_graph.ioType))
            .set_intermediate_data_type(toFrontend(m_graph.intermediateType))
            .set_compute_data_type(toFrontend(m_graph.computeType));
        for (const Id id : m_analysis.order) {
            m_node = &m_graph.nodes.at(id);
            const Results results = lowerNode();
            for (const auto& [port, tensor] : m_node->outputs) {
                describe(*results.at(port), tensor);
                m_tensors[tensor] = results.at(port);
            }
        }
    }

private:
    void describe(fe::graph::Tensor_attributes& target, Id id) const
    {
        const TensorFacts& facts = m_analysis.tensors.at(id);
        target.set_name(m_graph.tensors.at(id).name)
            .set_uid(facts.uid)
            .set_data_type(toFrontend(facts.type))
            .set_dim(facts.dims)
            .set_stride(facts.strides)
            .set_alignment(m_graph.tensors.at(id).alignment)
            .set_is_virtual(facts.storage == Storage::Virtual)
            .set_is_pass_by_value(facts.storage == Storage::ByValue);
    }

    [[nodiscard]] bool has(const std::string& port) const { return m_node->inputs.contains(port); }

    FeTensor& in(const std::string& port)
    {
        const Id id = m_node->inputs.at(port);
        if (!m_tensors.contains(id)) {
            const auto& value = m_graph.tensors.at(id).value;
            auto input = value ? constant(m_analysis.tensors.at(id).type, *value) : fe::graph::Tensor_attributes();
            describe(input, id);
            m_tensors[id] = m_target.tensor(input);
        }
        return m_tensors.at(id);
    }

    template <typename Enum>
    [[nodiscard]] Enum choice(const std::string& name) const
    {
        return toEnum<Enum>(attribute<std::string>(*m_node, name).value());
    }

    /// Calls the setter only if the node has the setting.
    template <typename Attributes, typename Value>
    void pass(const std::string& name, Attributes& attributes, Attributes& (Attributes::*setter)(Value)) const
    {
        using Held = std::conditional_t<std::is_floating_point_v<Value>, double, std::int64_t>;
        if (const auto value = attribute<Held>(*m_node, name)) {
            (attributes.*setter)(static_cast<Value>(*value));
        }
    }

    template <typename Attributes>
    [[nodiscard]] Attributes common() const
    {
        Attributes attributes;
        attributes.set_name(m_node->name);
        attributes.set_compute_data_type(toFrontend(m_node->computeType.value_or(m_graph.computeType)));
        return attributes;
    }

    template <typename Attributes>
    [[nodiscard]] Attributes window() const
    {
        const auto axes = m_analysis.tensors.at(m_node->inputs.begin()->second).dims.size() - 2;
        auto attributes = common<Attributes>();
        attributes.set_pre_padding(perAxis(*m_node, "pre_padding", axes))
            .set_post_padding(perAxis(*m_node, "post_padding", axes))
            .set_stride(perAxis(*m_node, "stride", axes))
            .set_dilation(perAxis(*m_node, "dilation", axes))
            .set_convolution_mode(choice<fe::ConvolutionMode_t>("math_mode"));
        return attributes;
    }

    FeTensor pointwise()
    {
        using Attributes = fe::graph::Pointwise_attributes;
        auto attributes = common<Attributes>();
        attributes.set_mode(toEnum<fe::PointwiseMode_t>(operationOf(*m_node).frontendMode));
        pass("axis", attributes, &Attributes::set_axis);
        pass("relu_lower_clip", attributes, &Attributes::set_relu_lower_clip);
        pass("relu_upper_clip", attributes, &Attributes::set_relu_upper_clip);
        pass("relu_lower_clip_slope", attributes, &Attributes::set_relu_lower_clip_slope);
        pass("swish_beta", attributes, &Attributes::set_swish_beta);
        pass("elu_alpha", attributes, &Attributes::set_elu_alpha);
        pass("softplus_beta", attributes, &Attributes::set_softplus_beta);
        if (has("IN_2")) {
            return m_target.pointwise(in("IN_0"), in("IN_1"), in("IN_2"), attributes);
        }
        return has("IN_1") ? m_target.pointwise(in("IN_0"), in("IN_1"), attributes)
                           : m_target.pointwise(in("IN_0"), attributes);
    }

    template <typename Attributes>
    Attributes rowNorm()
    {
        auto attributes = common<Attributes>();
        attributes.set_forward_phase(choice<fe::NormFwdPhase_t>("forward_phase")).set_epsilon(in("EPSILON"));
        return attributes;
    }

    Results rmsNorm()
    {
        auto attributes = rowNorm<fe::graph::Rmsnorm_attributes>();
        if (has("BIAS")) {
            attributes.set_bias(in("BIAS"));
        }
        const auto [y, inverse] = m_target.rmsnorm(in("X"), in("SCALE"), attributes);
        return {{"Y", y}, {"INV_VARIANCE", inverse}};
    }

    Results batchNorm()
    {
        auto attributes = common<fe::graph::Batchnorm_attributes>();
        attributes.set_epsilon(in("EPSILON"));
        if (has("PREV_RUNNING_MEAN")) {
            attributes.set_previous_running_stats(in("PREV_RUNNING_MEAN"), in("PREV_RUNNING_VAR"), in("MOMENTUM"));
        }
        const auto [y, mean, inverse, nextMean, nextVariance] =
            m_target.batchnorm(in("X"), in("SCALE"), in("BIAS"), attributes);
        return {{"Y", y},
                {"MEAN", mean},
                {"INV_VARIANCE", inverse},
                {"NEXT_RUNNING_MEAN", nextMean},
                {"NEXT_RUNNING_VAR", nextVariance}};
    }

    template <typename Attributes>
    Attributes attention()
    {
        auto attributes = common<Attributes>();
        attributes.set_alibi_mask(flag(*m_node, "alibi_mask"));
        attributes.set_diagonal_alignment(choice<fe::DiagonalAlignment_t>("diagonal_alignment"));
        pass<Attributes, float>("attn_scale_value", attributes, &Attributes::set_attn_scale);
        pass("left_bound", attributes, &Attributes::set_diagonal_band_left_bound);
        pass("right_bound", attributes, &Attributes::set_diagonal_band_right_bound);
        if (flag(*m_node, "causal")) {
            attributes.set_diagonal_band_right_bound(0);
        }
        if (has("Attn_scale")) {
            attributes.set_attn_scale(in("Attn_scale"));
        }
        if (has("Bias")) {
            attributes.set_bias(in("Bias"));
        }
        if (const auto probability = attribute<double>(*m_node, "dropout_probability")) {
            attributes.set_dropout(static_cast<float>(*probability), in("Seed"), in("Offset"));
        }
        return attributes;
    }

    Results attentionForward()
    {
        auto attributes = attention<fe::graph::SDPA_attributes>();
        attributes.set_generate_stats(flag(*m_node, "generate_stats"));
        attributes.set_implementation(choice<fe::AttentionImplementation_t>("implementation"));
        const auto [o, stats] = m_target.sdpa(in("Q"), in("K"), in("V"), attributes);
        return {{"O", o}, {"Stats", stats}};
    }

    Results attentionBackward()
    {
        auto attributes = attention<fe::graph::SDPA_backward_attributes>();
        attributes.set_deterministic_algorithm(flag(*m_node, "is_deterministic_algorithm"));
        const auto [dQ, dK, dV] =
            m_target.sdpa_backward(in("Q"), in("K"), in("V"), in("O"), in("dO"), in("Stats"), attributes);
        return {{"dQ", dQ}, {"dK", dK}, {"dV", dV}};
    }

    /// cuDNN has these two from 9.22, and the frontend uses them only if it was compiled with such headers.
    FeTensor sliceOrTranspose()
    {
        constexpr std::size_t since = 92200;
        const TensorFacts& x = m_analysis.tensors.at(m_node->inputs.at("X"));
        // Before that, the frontend slices an input by adding to its pointer.
        const bool byPointer = m_node->operation == "slice" && x.isInput &&
                               m_analysis.tensors.at(m_node->outputs.at("Y")).storage == Storage::Virtual;
        if (!byPointer && fe::detail::get_backend_version() < since) {
            throw Failure(Fault::Refused, "cuDNN has no " + m_node->operation + " operation before 9.22");
        }
        if (!byPointer && fe::detail::get_compiled_version() < since) {
            throw Failure(Fault::Refused, "A limit of this build: " + m_node->operation +
                                              " needs OpScope to be compiled with the headers of cuDNN 9.22");
        }
        if (m_node->operation == "transpose") {
            return m_target.transpose(in("X"), common<fe::graph::Transpose_attributes>().set_permutation(
                                                   permutationOf(*m_node, x.dims.size())));
        }
        auto attributes = common<fe::graph::Slice_attributes>();
        attributes.set_slices(sliceRanges(*m_node, x.dims)).set_strides(perAxis(*m_node, "step", x.dims.size()));
        return m_target.slice(in("X"), attributes);
    }

    Results lowerNode()
    {
        using namespace fe::graph;
        const std::string& tag = operationOf(*m_node).frontendTag;
        if (tag == "POINTWISE") {
            return {{"OUT_0", pointwise()}};
        }
        if (tag == "CONV_FPROP") {
            return {{"Y", m_target.conv_fprop(in("X"), in("W"), window<Conv_fprop_attributes>())}};
        }
        if (tag == "CONV_DGRAD") {
            return {{"DX", m_target.conv_dgrad(in("DY"), in("W"), window<Conv_dgrad_attributes>())}};
        }
        if (tag == "CONV_WGRAD") {
            return {{"DW", m_target.conv_wgrad(in("DY"), in("X"), window<Conv_wgrad_attributes>())}};
        }
        if (tag == "MATMUL") {
            auto attributes = common<Matmul_attributes>();
            pass("padding_value", attributes, &Matmul_attributes::set_padding);
            return {{"C", m_target.matmul(in("A"), in("B"), attributes)}};
        }
        if (tag == "REDUCTION") {
            auto attributes = common<Reduction_attributes>();
            attributes.set_mode(choice<fe::ReductionMode_t>("mode"))
                .set_is_deterministic(flag(*m_node, "is_deterministic"));
            return {{"Y", m_target.reduction(in("X"), attributes)}};
        }
        if (tag == "RESHAPE") {
            auto attributes = common<Reshape_attributes>();
            attributes.set_reshape_mode(choice<fe::ReshapeMode_t>("reshape_mode"));
            return {{"Y", m_target.reshape(in("X"), attributes)}};
        }
        if (tag == "SLICE" || tag == "TRANSPOSE") {
            return {{"Y", sliceOrTranspose()}};
        }
        if (tag == "LAYER_NORM") {
            const auto [y, mean, inverse] =
                m_target.layernorm(in("X"), in("SCALE"), in("BIAS"), rowNorm<Layernorm_attributes>());
            return {{"Y", y}, {"MEAN", mean}, {"INV_VARIANCE", inverse}};
        }
        if (tag == "RMS_NORM") {
            return rmsNorm();
        }
        if (tag == "BATCHNORM") {
            return batchNorm();
        }
        if (tag == "BATCHNORM_INFERENCE") {
            return {{"Y", m_target.batchnorm_inference(in("X"), in("MEAN"), in("INV_VARIANCE"), in("SCALE"), in("BIAS"),
                                                       common<Batchnorm_inference_attributes>())}};
        }
        if (tag == "SDPA") {
            return attentionForward();
        }
        if (tag == "SDPA_BWD") {
            return attentionBackward();
        }
        throw Failure(Fault::Refused, "cuDNN has no operation " + operationOf(*m_node).title);
    }

    const Graph& m_graph;
    const Analysis& m_analysis;
    fe::graph::Graph& m_target;
    const Node* m_node = nullptr;
    std::map<Id, FeTensor> m_tensors;
};

} // namespace

void lower(const Graph& graph, const Analysis& analysis, fe::graph::Graph& target)
{
    Lowering(graph, analysis, target).run();
}

} // namespace opscope::cudnn
