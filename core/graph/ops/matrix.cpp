#include "core/graph/ops/families.h"

#include "core/graph/node_scope.h"

#include <fmt/format.h>

namespace opscope::ops {
namespace {

void inferMatmul(NodeScope& scope)
{
    // cuDNN also wants a batch dim, but a plain product of matrices is sound: that refusal is cuDNN's to make.
    scope.requireRank("A", 2, maxRank, "any batch dims, then rows and columns");
    const Shape& a = scope.in("A").dims;
    scope.requireRank("B", 2, maxRank, "any batch dims, then rows and columns");
    Shape b = scope.in("B").dims;
    Shape c = a;
    c.insert(c.begin(), b.size() > c.size() ? b.size() - c.size() : 0, 1);
    b.insert(b.begin(), c.size() - b.size(), 1);

    const auto rows = c.size() - 2;
    if (a.back() != b[rows]) {
        scope.contradict("shape-mismatch",
                         fmt::format("{} has {} columns and {} has {} rows; a matrix product needs them equal.",
                                     scope.name("A"), a.back(), scope.name("B"), b[rows]),
                         {"A", "B"});
    }
    for (std::size_t axis = 0; axis < rows; ++axis) {
        // cuDNN repeats the smaller batch, as grouped-query attention needs.
        if (std::max(c[axis], b[axis]) % std::min(c[axis], b[axis]) != 0) {
            scope.contradict("shape-mismatch",
                             fmt::format("{} has a batch of {} and {} one of {}.", scope.name("A"), c[axis],
                                         scope.name("B"), b[axis]),
                             {"A", "B"}, "Make them equal, or one of them 1.");
        }
        c[axis] = std::max(c[axis], b[axis]);
    }
    c.back() = b.back();
    scope.addFlops(2 * volume(c) * static_cast<double>(a.back()));
    scope.out("C", {.dims = c});
}

} // namespace

std::vector<Operation> matrices()
{
    return {{.id = "matmul",
             .title = "Matmul",
             .category = "Matrix",
             .help = "Multiplies batches of matrices: A is batch x M x K and B is batch x K x N. Transpose an "
                     "operand by giving it the column-major layout.",
             .frontendTag = "MATMUL",
             .inputs = {{"A", "the left matrices"}, {"B", "the right matrices"}},
             .outputs = {{"C", "the products"}},
             .attributes = {{"padding_value", "Padding value",
                             "Fills the result past the real sizes of a ragged batch.", AttributeKind::Number, 0.0}},
             .inputLayout = Layout::RowMajor,
             .infer = inferMatmul}};
}

} // namespace opscope::ops
