#include "core/graph/reference/step.h"

#include "core/graph/views.h"

#include <cmath>
#include <limits>

namespace opscope::reference {
namespace {

/// The forward pass and both gradients sum the same products, each into a different one of the three tensors.
void convolution(const Step& step, const std::string& xPort, const std::string& wPort, const std::string& yPort)
{
    const std::string result = step.node.outputs.begin()->first;
    const auto arrayOn = [&](const std::string& port) {
        return port == result ? Array(step.facts(port).dims) : step.in(port);
    };
    Array x = arrayOn(xPort);
    Array w = arrayOn(wPort);
    Array y = arrayOn(yPort);
    const auto axes = x.dims.size() - 2;
    const Shape padding = perAxis(step.node, "pre_padding", axes);
    const Shape stride = perAxis(step.node, "stride", axes);
    const Shape dilation = perAxis(step.node, "dilation", axes);
    const bool flipped = attribute<std::string>(step.node, "math_mode") == "convolution";
    const auto filtersPerGroup = w.dims[0] / (x.dims[1] / w.dims[1]);
    Shape oneFilter = w.dims;
    oneFilter[0] = 1;

    forEachIndex(y.dims, [&](const Shape& at) {
        forEachIndex(oneFilter, [&](Shape tap) {
            tap[0] = at[1];
            Shape source{at[0], at[1] / filtersPerGroup * w.dims[1] + tap[1]};
            for (std::size_t axis = 0; axis < axes; ++axis) {
                const auto reach = flipped ? w.dims[axis + 2] - 1 - tap[axis + 2] : tap[axis + 2];
                source.push_back(at[axis + 2] * stride[axis] + reach * dilation[axis] - padding[axis]);
                if (source.back() < 0 || source.back() >= x.dims[axis + 2]) {
                    return;
                }
            }
            if (result == yPort) {
                y[at] += x[source] * w[tap];
            } else if (result == xPort) {
                x[source] += y[at] * w[tap];
            } else {
                w[tap] += y[at] * x[source];
            }
        });
    });
    step.out(result, result == yPort ? y : result == xPort ? x : w);
}

void matmul(const Step& step)
{
    const Shape& dims = step.facts("C").dims;
    // A smaller batch is shared by neighbouring products, as grouped heads are.
    const auto within = [&](const Array& operand, Shape index) {
        const auto extra = dims.size() - operand.dims.size();
        for (std::size_t axis = extra; axis + 2 < dims.size(); ++axis) {
            index[axis] /= dims[axis] / operand.dims[axis - extra];
        }
        return index;
    };
    const Array& a = step.in("A");
    const Array& b = step.in("B");
    step.out("C", generate(dims, [&](const Shape& index) {
                 Shape left = within(a, index);
                 Shape right = within(b, index);
                 double sum = 0;
                 for (std::int64_t k = 0; k < a.dims.back(); ++k) {
                     left.back() = right[dims.size() - 2] = k;
                     sum += a[left] * b[right];
                 }
                 return sum;
             }));
}

Array reduced(const Array& x, const Shape& dims, const std::string& mode)
{
    constexpr double infinity = std::numeric_limits<double>::infinity();
    Array y(dims, mode.starts_with("mul") ? 1 : mode == "min" ? infinity : mode == "max" ? -infinity : 0);
    const double share = static_cast<double>(y.values.size()) / static_cast<double>(x.values.size());
    forEachIndex(x.dims, [&](const Shape& index) {
        const double value = mode == "amax" || mode == "norm1" ? std::fabs(x[index]) : x[index];
        double& total = y[index];
        if (mode.starts_with("mul")) {
            total *= value == 0 && mode == "mul_no_zeros" ? 1 : value;
        } else if (mode == "min") {
            total = std::min(total, value);
        } else if (mode.ends_with("max")) {
            total = std::max(total, value);
        } else {
            total = mode == "norm2" ? std::hypot(total, value) : total + value * (mode == "avg" ? share : 1);
        }
    });
    return y;
}

void norm(const Step& step)
{
    const std::string& kind = step.node.operation;
    const Array& x = step.in("X");
    const Array& scale = step.in("SCALE");
    Shape statistics = scale.dims;
    for (std::size_t axis = 0; axis < x.dims.size() && !kind.starts_with("batch"); ++axis) {
        statistics[axis] = scale.dims[axis] == 1 ? x.dims[axis] : 1;
    }
    const Array mean = step.has("MEAN")     ? step.in("MEAN")
                       : kind == "rms_norm" ? Array(statistics)
                                            : reduced(x, statistics, "avg");
    const Array variance =
        reduced(generate(x.dims, [&](const Shape& i) { return std::pow(x[i] - mean[i], 2); }), statistics, "avg");
    const Array inverse =
        step.has("INV_VARIANCE")
            ? step.in("INV_VARIANCE")
            : generate(statistics, [&](const Shape& i) { return 1 / std::sqrt(variance[i] + step.scalar("EPSILON")); });
    step.out("Y", generate(x.dims, [&](const Shape& i) {
                 return (x[i] - mean[i]) * inverse[i] * scale[i] + (step.has("BIAS") ? step.in("BIAS")[i] : 0);
             }));
    step.out("MEAN", mean);
    step.out("INV_VARIANCE", inverse);
    if (step.has("MOMENTUM")) {
        const double count = static_cast<double>(x.values.size()) / static_cast<double>(mean.values.size());
        const auto update = [&](const std::string& which, const Array& latest, double factor) {
            step.out("NEXT_RUNNING_" + which, generate(statistics, [&](const Shape& i) {
                         return std::lerp(step.in("PREV_RUNNING_" + which)[i], latest[i] * factor,
                                          step.scalar("MOMENTUM"));
                     }));
        };
        update("MEAN", mean, 1);
        update("VAR", variance, count / std::max(count - 1, 1.0)); // The running variance is the unbiased one.
    }
}

void view(const Step& step)
{
    const Array& x = step.in("X");
    const TensorFacts& y = step.facts("Y");
    const Shape own = packedStrides(x.dims, Layout::RowMajor);
    if (step.node.operation != "reshape") {
        const View seen = viewThrough(step.node, x.dims, own);
        step.out("Y", viewed(x, own, y.dims, seen.strides, seen.offset));
    } else if (attribute<std::string>(step.node, "reshape_mode") == "logical") {
        step.out("Y", viewed(x, own, y.dims, packedStrides(y.dims, Layout::RowMajor)));
    } else {
        step.out("Y", viewed(x, step.facts("X").strides, y.dims, y.strides));
    }
}

void compute(const Step& step)
{
    const std::string& operation = step.node.operation;
    if (isPointwise(step.node)) {
        pointwise(step);
    } else if (operation == "conv") {
        convolution(step, "X", "W", "Y");
    } else if (operation == "conv_dgrad") {
        convolution(step, "DX", "W", "DY");
    } else if (operation == "conv_wgrad") {
        convolution(step, "X", "DW", "DY");
    } else if (operation == "matmul") {
        matmul(step);
    } else if (operation == "reduction") {
        step.out("Y", reduced(step.in("X"), step.facts("Y").dims, attribute<std::string>(step.node, "mode").value()));
    } else if (isView(step.node)) {
        view(step);
    } else if (operationOf(step.node).category == "Normalisation") {
        norm(step);
    } else if (operation.starts_with("attention")) {
        attention(step);
    } else {
        throw Failure(Fault::Refused, operationOf(step.node).title + " has no reference computation.");
    }
}

} // namespace

Result<Values> interpret(const Graph& graph, const Analysis& analysis, Values inputs)
{
    return attempt([&] {
        for (const Id id : analysis.order) {
            const Node& node = graph.nodes.at(id);
            for (const auto& input : node.inputs) {
                const Id tensor = input.second;
                const Shape& dims = analysis.tensors.at(tensor).dims;
                if (const auto& constant = graph.tensors.at(tensor).value) {
                    inputs[tensor] = Array(dims, *constant);
                } else if (!inputs.contains(tensor) || inputs.at(tensor).dims != dims) {
                    throw Failure(Fault::Input,
                                  graph.label(tensor) + " needs values of the shape " + formatShape(dims) + ".");
                }
            }
            compute({node, analysis, inputs});
        }
        return std::move(inputs);
    });
}

} // namespace opscope::reference
