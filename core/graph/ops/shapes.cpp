#include "core/graph/ops/families.h"

#include "core/graph/node_scope.h"
#include "core/graph/views.h"

#include <fmt/format.h>

#include <algorithm>

namespace opscope::ops {
namespace {

Shape requiredResultDims(const NodeScope& scope, const std::string& remedy)
{
    Shape dims = scope.declaredDims("Y");
    if (dims.empty()) {
        scope.contradict("missing-dims", fmt::format("The result {} has no dims.", scope.name("Y")), {"Y"}, remedy);
    }
    return dims;
}

void inferReshape(NodeScope& scope)
{
    const TensorFacts& x = scope.in("X");
    const Shape y = requiredResultDims(scope, "Give it the shape that you want.");
    if (elementCount(x.dims) != elementCount(y)) {
        scope.contradict("shape-mismatch",
                         fmt::format("{} has {} elements and {} has {}; a reshape keeps the count.", scope.name("X"),
                                     *elementCount(x.dims), scope.name("Y"), *elementCount(y)),
                         {"X", "Y"});
    }
    scope.out("Y", {.dims = y, .type = x.type});
}

void inferView(NodeScope& scope)
{
    const TensorFacts& x = scope.in("X");
    const auto view = attempt([&] { return viewThrough(scope.node(), x.dims, x.strides); });
    if (!view) {
        scope.contradict("bad-attribute", view.error().message, {"X"});
    }
    scope.out("Y", {.dims = view->dims, .strides = view->strides, .type = x.type});
}

void inferReduction(NodeScope& scope)
{
    const TensorFacts& x = scope.in("X");
    const std::string rule = "Give it the input's dims, with 1 for each dim to reduce.";
    const Shape y = requiredResultDims(scope, rule);
    if (!std::ranges::equal(y, x.dims, [](auto kept, auto full) { return kept == 1 || kept == full; })) {
        scope.contradict("shape-mismatch",
                         fmt::format("{} is {}, which is not a reduction of {}.", scope.name("Y"), formatShape(y),
                                     formatShape(x.dims)),
                         {"Y"}, rule);
    }
    scope.addFlops(volume(x.dims));
    scope.out("Y", {.dims = y, .layoutOf = &x});
}

} // namespace

std::vector<Operation> shapes()
{
    return {
        {.id = "reduction",
         .title = "Reduction",
         .category = "Shape",
         .help = "Combines values along every dim that is 1 in the result.",
         .frontendTag = "REDUCTION",
         .inputs = {{"X", "the values"}},
         .outputs = {{"Y", "the result"}},
         .attributes = {{"mode",
                         "Mode",
                         "How values are combined.",
                         AttributeKind::Choice,
                         std::string("add"),
                         {"add", "mul", "min", "max", "amax", "avg", "norm1", "norm2", "mul_no_zeros"}},
                        {"is_deterministic", "Deterministic", "Give the same bits on every run.", AttributeKind::Flag,
                         false}},
         .infer = inferReduction},
        {.id = "reshape",
         .title = "Reshape",
         .category = "Shape",
         .help = "Gives the same elements the dims and strides of the result.",
         .frontendTag = "RESHAPE",
         .inputs = {{"X", "the values"}},
         .outputs = {{"Y", "the result"}},
         .attributes = {{"reshape_mode",
                         "Mode",
                         "A view reads the same memory anew; a logical reshape keeps the row-major order of elements.",
                         AttributeKind::Choice,
                         std::string("view_only"),
                         {"view_only", "logical"}}},
         .inputLayout = Layout::RowMajor,
         .infer = inferReshape},
        {.id = "slice",
         .title = "Slice",
         .category = "Shape",
         .help = "Takes a range of each dim.",
         .frontendTag = "SLICE",
         .inputs = {{"X", "the values"}},
         .outputs = {{"Y", "the result"}},
         .attributes = {{"start", "Start", "The first index in each dim.", AttributeKind::List, Shape{0}},
                        {"end", "End", "One past the last index in each dim. The whole dim unless set.",
                         AttributeKind::List},
                        {"step", "Step", "One value stands for all dims.", AttributeKind::List, Shape{1}}},
         .inputLayout = Layout::RowMajor,
         .infer = inferView},
        {.id = "transpose",
         .title = "Transpose",
         .category = "Shape",
         .help = "Reorders the dims. cuDNN has it from 9.22; strides can say the same to any version.",
         .frontendTag = "TRANSPOSE",
         .inputs = {{"X", "the values"}},
         .outputs = {{"Y", "the result"}},
         .attributes = {{"permutation", "Permutation",
                         "The input's dims in their new order. Unless set, the last two swap.", AttributeKind::List}},
         .inputLayout = Layout::RowMajor,
         .infer = inferView},
    };
}

} // namespace opscope::ops
