#include "core/graph/ops/families.h"

#include "core/graph/node_scope.h"

#include <fmt/format.h>

#include <limits>

namespace opscope::ops {
namespace {

bool hasDropout(const Node& node)
{
    return attribute<double>(node, "dropout_probability").has_value();
}

bool writesStats(const Node& node)
{
    return flag(node, "generate_stats");
}

void checkSettings(const NodeScope& scope)
{
    const Node& node = scope.node();
    if (const auto p = attribute<double>(node, "dropout_probability"); p && !(*p >= 0 && *p < 1)) {
        scope.contradict("bad-attribute", fmt::format("The dropout is {}, but must be at least 0 and below 1.", *p));
    }
    if (scope.has("Attn_scale") && attribute<double>(node, "attn_scale_value")) {
        scope.contradict("bad-attribute", "The scale is given twice: as a number and as a tensor.", {"Attn_scale"});
    }
    if (flag(node, "causal") && attribute<std::int64_t>(node, "right_bound").value_or(0) != 0) {
        scope.contradict("bad-attribute", "A causal mask is a right bound of 0, but another right bound is set.");
    }
    for (const char* name : {"left_bound", "right_bound"}) {
        const auto bound = attribute<std::int64_t>(node, name).value_or(0);
        if (bound > std::numeric_limits<int>::max() || bound < std::numeric_limits<int>::min()) {
            scope.contradict("bad-attribute", fmt::format("{} is {}, which does not fit in 32 bits.", name, bound));
        }
    }
    for (const char* port : {"Attn_scale", "Seed", "Offset"}) {
        scope.requireScalar(port);
    }
}

/// Checks what both directions share, counts `passes` times the forward cost, and returns the dims of O.
Shape checkOperands(NodeScope& scope, double passes)
{
    for (const char* port : {"Q", "K", "V"}) {
        scope.requireRank(port, 4, 4, "batch, heads, sequence and head dimension");
    }
    const Shape& q = scope.in("Q").dims;
    const Shape& k = scope.in("K").dims;
    const Shape& v = scope.in("V").dims;
    scope.requireDims("K", {q[0], k[1], k[2], q[3]}, "the queries' batch and head dimension");
    scope.requireDims("V", {q[0], v[1], k[2], v[3]}, "the keys' batch and sequence length");
    for (const char* port : {"K", "V"}) {
        if (const auto heads = scope.in(port).dims[1]; q[1] % heads != 0) {
            scope.contradict("shape-mismatch",
                             fmt::format("The {} heads of {} cannot be shared evenly among the {} of {}.", q[1],
                                         scope.name("Q"), heads, scope.name(port)),
                             {"Q", port}, "Dims are in the order batch, heads, sequence, head dimension.");
        }
    }
    const Shape scores{q[0], q[1], q[2], k[2]};
    if (scope.has("Bias")) {
        scope.requireBroadcastsTo("Bias", scores);
    }
    checkSettings(scope);
    const double unmasked = flag(scope.node(), "causal") ? 0.5 : 1;
    scope.addFlops(passes * 2 * unmasked * volume(scores) * static_cast<double>(q[3] + v[3]));
    return {q[0], q[1], q[2], v[3]};
}

void inferForward(NodeScope& scope)
{
    const Shape o = checkOperands(scope, 1);
    scope.out("O", {.dims = o, .layoutOf = &scope.in("Q")});
    scope.out("Stats", {.dims = {o[0], o[1], o[2], 1}, .type = DataType::Float});
}

void inferBackward(NodeScope& scope)
{
    // Five matrix products against the forward pass's two.
    const Shape o = checkOperands(scope, 2.5);
    scope.requireDims("O", o, "the forward result");
    scope.requireDims("dO", o, "the same as the forward result");
    scope.requireDims("Stats", {o[0], o[1], o[2], 1}, "one value for each query");
    for (const std::string port : {"Q", "K", "V"}) {
        scope.out("d" + port, {.dims = scope.in(port).dims, .layoutOf = &scope.in(port)});
    }
}

Operation withSharedParts(Operation operation)
{
    using Kind = AttributeKind;
    operation.category = "Attention";
    operation.inputLayout = Layout::RowMajor;
    operation.inputs.insert(operation.inputs.begin(), {{"Q", "the queries"}, {"K", "the keys"}, {"V", "the values"}});
    operation.inputs.insert(
        operation.inputs.end(),
        {{.name = "Attn_scale", .help = "the scale, as a tensor", .optional = true, .scalar = 0.125},
         {.name = "Bias", .help = "added to the scores", .optional = true},
         {.name = "Seed", .help = "dropout's random seed", .present = hasDropout, .type = DataType::Int64},
         {.name = "Offset", .help = "dropout's random offset", .present = hasDropout, .type = DataType::Int64}});
    operation.attributes.insert(
        operation.attributes.begin(),
        {{"causal", "Causal", "A query sees no later key.", Kind::Flag, false},
         {"alibi_mask", "ALiBi", "Adds a penalty that grows with distance. Needs a causal mask.", Kind::Flag, false},
         {"attn_scale_value", "Scale", "Multiplies the scores; usually 1/sqrt(head dimension).", Kind::Number},
         {"dropout_probability", "Dropout", "The share of weights that is dropped.", Kind::Number},
         {"left_bound", "Left bound", "The length of a sliding window.", Kind::Integer},
         {"right_bound", "Right bound", "How many later keys a query sees.", Kind::Integer},
         {"diagonal_alignment",
          "Diagonal",
          "The corner from which the mask's diagonal runs.",
          Kind::Choice,
          std::string("top_left"),
          {"top_left", "bottom_right"}}});
    return operation;
}

} // namespace

std::vector<Operation> attention()
{
    return {
        withSharedParts(
            {.id = "attention",
             .title = "Attention",
             .help = "Scaled dot-product attention. Dims are batch, heads, sequence, head dimension; K and V may "
                     "have fewer heads than Q.",
             .frontendTag = "SDPA",
             .outputs = {{"O", "the result"},
                         {.name = "Stats", .help = "the softmax statistics", .present = writesStats}},
             .attributes = {{"generate_stats", "Statistics", "Also write what the backward pass needs.",
                             AttributeKind::Flag, false},
                            {"implementation",
                             "Lowering",
                             "Whether cudnn-frontend expands attention into many operations or passes it as one.",
                             AttributeKind::Choice,
                             std::string("auto"),
                             {"auto", "composite", "unified"}}},
             .infer = inferForward}),
        withSharedParts(
            {.id = "attention_backward",
             .title = "Attention backward",
             .help = "The gradients of attention for Q, K and V.",
             .frontendTag = "SDPA_BWD",
             .inputs = {{"O", "the forward result"},
                        {"dO", "the gradient of the result"},
                        {.name = "Stats", .help = "the forward pass's statistics", .type = DataType::Float}},
             .outputs = {{"dQ", "the gradient of Q"}, {"dK", "the gradient of K"}, {"dV", "the gradient of V"}},
             .attributes = {{"is_deterministic_algorithm", "Deterministic", "Give the same bits on every run.",
                             AttributeKind::Flag, false}},
             .infer = inferBackward}),
    };
}

} // namespace opscope::ops
