#include "core/graph/ops/families.h"

#include "core/graph/node_scope.h"

namespace opscope::ops {
namespace {

bool isTraining(const Node& node)
{
    return attribute<std::string>(node, "forward_phase") == "training";
}

bool hasRunningStats(const Node& node)
{
    return node.inputs.contains("PREV_RUNNING_MEAN");
}

/// cuDNN takes statistics in f32 only.
void statistic(NodeScope& scope, const std::string& port, const Shape& dims)
{
    scope.out(port, {.dims = dims, .layoutOf = &scope.in("X"), .type = DataType::Float});
}

void normalised(NodeScope& scope, double flopsPerElement)
{
    const TensorFacts& x = scope.in("X");
    scope.requireScalar("EPSILON");
    scope.addFlops(flopsPerElement * volume(x.dims));
    scope.out("Y", {.dims = x.dims, .layoutOf = &x});
}

/// Layer and RMS norm run over the dims in which the scale is not 1.
void inferRowNorm(NodeScope& scope)
{
    const Shape& x = scope.in("X").dims;
    const Shape& scale = scope.in("SCALE").dims;
    scope.requireBroadcastsTo("SCALE", x);
    if (scope.has("BIAS")) {
        scope.requireDims("BIAS", scale, "the same as the scale");
    }
    Shape stats = x;
    for (std::size_t axis = 0; axis < x.size(); ++axis) {
        stats[axis] = scale[axis] == 1 ? x[axis] : 1;
    }
    normalised(scope, scope.node().operation == "rms_norm" ? 4 : 7);
    statistic(scope, "MEAN", stats);
    statistic(scope, "INV_VARIANCE", stats);
}

void inferBatchNorm(NodeScope& scope)
{
    scope.requireRank("X", 2, maxRank, "batch, channels, and any spatial dims");
    Shape perChannel(scope.in("X").dims.size(), 1);
    perChannel[1] = scope.in("X").dims[1];
    for (const char* port : {"SCALE", "BIAS", "MEAN", "INV_VARIANCE", "PREV_RUNNING_MEAN", "PREV_RUNNING_VAR"}) {
        if (scope.node().inputs.contains(port)) {
            scope.requireDims(port, perChannel, "one value for each channel");
        }
    }
    scope.requireScalar("MOMENTUM");
    normalised(scope, scope.has("EPSILON") ? 7 : 4);
    for (const char* port : {"MEAN", "INV_VARIANCE", "NEXT_RUNNING_MEAN", "NEXT_RUNNING_VAR"}) {
        statistic(scope, port, perChannel);
    }
}

} // namespace

std::vector<Operation> norms()
{
    const PortSpec x{"X", "the values"};
    const PortSpec y{"Y", "the result"};
    const PortSpec scale{"SCALE", "the learned factor"};
    const PortSpec bias{"BIAS", "the learned offset"};
    const PortSpec epsilon{.name = "EPSILON", .help = "added to the variance", .scalar = 1e-5};
    const PortSpec mean{"MEAN", "the mean"};
    const PortSpec inverse{"INV_VARIANCE", "1 over the standard deviation"};
    const auto when = [](bool (*condition)(const Node&), PortSpec port) {
        port.present = condition;
        return port;
    };
    const auto f32 = [](PortSpec port) {
        port.type = DataType::Float;
        return port;
    };
    const AttributeSpec phase{"forward_phase",
                              "Phase",
                              "Training also writes the statistics that the backward pass needs.",
                              AttributeKind::Choice,
                              std::string("inference"),
                              {"inference", "training"}};
    return {
        {.id = "layer_norm",
         .title = "Layer norm",
         .category = "Normalisation",
         .help = "Normalises over the dims in which SCALE is not 1.",
         .frontendTag = "LAYER_NORM",
         .inputs = {x, scale, bias, epsilon},
         .outputs = {y, when(isTraining, mean), when(isTraining, inverse)},
         .attributes = {phase},
         .inputLayout = Layout::RowMajor,
         .infer = inferRowNorm},
        {.id = "rms_norm",
         .title = "RMS norm",
         .category = "Normalisation",
         .help = "Divides by the root mean square over the dims in which SCALE is not 1.",
         .frontendTag = "RMS_NORM",
         .inputs = {x, scale, {.name = bias.name, .help = bias.help, .optional = true}, epsilon},
         .outputs = {y, when(isTraining, inverse)},
         .attributes = {phase},
         .inputLayout = Layout::RowMajor,
         .infer = inferRowNorm},
        {.id = "batch_norm",
         .title = "Batch norm",
         .category = "Normalisation",
         .help = "Training: normalises each channel with the batch's own statistics. Connect PREV_RUNNING_MEAN to "
                 "update running statistics too.",
         .frontendTag = "BATCHNORM",
         .inputs = {x, f32(scale), f32(bias), epsilon,
                    f32({.name = "PREV_RUNNING_MEAN", .help = "the running mean so far", .optional = true}),
                    when(hasRunningStats, f32({"PREV_RUNNING_VAR", "the running variance so far"})),
                    when(hasRunningStats, {.name = "MOMENTUM", .help = "the batch's weight", .scalar = 0.1})},
         .outputs = {y, mean, inverse, when(hasRunningStats, {"NEXT_RUNNING_MEAN", "the new running mean"}),
                     when(hasRunningStats, {"NEXT_RUNNING_VAR", "the new running variance"})},
         .inputLayout = Layout::ChannelsLast,
         .infer = inferBatchNorm},
        {.id = "batch_norm_inference",
         .title = "Batch norm inference",
         .category = "Normalisation",
         .help = "Normalises each channel with given statistics.",
         .frontendTag = "BATCHNORM_INFERENCE",
         .inputs = {x, f32(mean), f32(inverse), f32(scale), f32(bias)},
         .outputs = {y},
         .inputLayout = Layout::ChannelsLast,
         .infer = inferBatchNorm},
    };
}

} // namespace opscope::ops
