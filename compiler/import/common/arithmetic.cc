#include "compiler/import/common/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/import/common/operands.h"
#include "compiler/import/common/shapes.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/sequence.h"

namespace aotc {
namespace {

// A range, moved so that zero is on its grid.
struct Grid {
  Grid(float min, float max, float lowest_step, float highest_step)
      : scale((max - min) / (highest_step - lowest_step)),
        zero_point(std::round(std::clamp(lowest_step - min / scale, lowest_step, highest_step))),
        low((lowest_step - zero_point) * scale),
        high((highest_step - zero_point) * scale),
        reciprocal(1 / scale),
        steps_per_unit((highest_step - lowest_step) / (max - min)),
        steps_below_zero(std::floor(-low * steps_per_unit + 0.5F)) {}

  float scale;
  float zero_point;
  float low;
  float high;
  float reciprocal;
  float steps_per_unit;
  float steps_below_zero;
};

}  // namespace

Value ReduceAxes(GraphBuilder& b, ReduceKind kind, Value x, const std::vector<int64_t>& axes,
                 bool keep_dims, const std::optional<ElementType>& type) {
  const std::vector<bool> listed = AxisSet(b, axes, x.type().rank());
  Reduce reduce = {kind};
  Shape kept;
  for (int axis = 0; axis < x.type().rank(); ++axis) {
    if (listed[axis]) reduce.axes.push_back(axis);
    if (!listed[axis] || keep_dims) kept.push_back(listed[axis] ? 1 : x.shape()[axis]);
  }
  const bool selects = kind == ReduceKind::kMax || kind == ReduceKind::kMin;
  if (!selects && type != x.type().element) reduce.type = type;
  if (!reduce.axes.empty()) x = b.Add(reduce, {x});
  return b.Reshape(type ? b.Convert(x, *type) : x, kept);
}

Value ArgMaxAlong(GraphBuilder& b, Value x, int64_t axis, bool smallest, DType index_type) {
  const int index = NormalizeAxis(b, axis, x.type().rank());
  return b.Convert(Squeeze(b, b.Add(ArgMax{index, smallest}, {x}), {index}), {index_type});
}

std::vector<Value> Ranked(GraphBuilder& b, Value x, int64_t k, bool ascending) {
  // For integers, -1 - x reverses the order without overflow.
  const auto reversed = [&](Value values) {
    const Value negated = b.Unary(UnaryKind::kNeg, values);
    if (IsFloat(values.type().element)) return negated;
    return b.Binary(BinaryKind::kSub, negated, b.Splat(values.type().WithShape({}), 1));
  };
  if (ascending && x.type().quantized()) b.Fail(UnsupportedType("it", x.type().element));
  std::vector<Value> results = b.AddAll(TopK{k}, {ascending ? reversed(x) : x});
  if (ascending && b.ok()) results[0] = reversed(results[0]);
  return results;
}

Value SwapLastAxes(GraphBuilder& b, Value x) {
  std::vector<int64_t> permutation(x.shape().size());
  std::iota(permutation.begin(), permutation.end(), 0);
  std::reverse(permutation.end() - 2, permutation.end());
  return b.Transpose(x, permutation);
}

Value MatMul(GraphBuilder& b, Value left, Value right, bool transpose_left, bool transpose_right,
             const ResultSpec& output) {
  if (left.type().rank() < 2 || right.type().rank() < 2) {
    return b.Fail(Invalid("cannot multiply ", ToString(left.shape()), " by ",
                          ToString(right.shape()), ": both need a rank of at least 2"));
  }
  const int rank = std::max(left.type().rank(), right.type().rank());
  if (transpose_left) left = SwapLastAxes(b, left);
  if (!transpose_right) right = SwapLastAxes(b, right);
  left = b.WithRank(left, rank);
  if (!b.ok()) return left;
  const Shape matrix(right.shape().end() - 2, right.shape().end());
  if (right.constant() && IsFloat(right.type().element) &&
      std::all_of(right.shape().begin(), right.shape().end() - 2,
                  [](int64_t n) { return n == 1; })) {
    return b.Add(Dense{output}, {left, b.Reshape(right, matrix), b.ZeroBias(left, matrix[0])});
  }
  return b.Add(BatchMatMul{output}, {left, b.WithRank(right, rank)});
}

Value RoundedToHalf(GraphBuilder& b, Value x) {
  return b.Convert(b.Convert(b.Convert(x, {}), {DType::kF16}), {});
}

Value RightShift(GraphBuilder& b, Value x, Value bits) {
  if (bits.type().dtype() == DType::kU8) bits = b.Clamp(bits, {.max = 7});
  return b.Binary(BinaryKind::kShiftRight, x, bits);
}

Value LogSoftmax(GraphBuilder& b, Value x) {
  x = b.Binary(BinaryKind::kSub, x, ReduceAxes(b, ReduceKind::kMax, x, {-1}, true));
  const Value sum = ReduceAxes(b, ReduceKind::kSum, b.Unary(UnaryKind::kExp, x), {-1}, true);
  return b.Binary(BinaryKind::kSub, x, b.Unary(UnaryKind::kLog, sum));
}

Value FakeQuantize(GraphBuilder& b, Value x, absl::Span<const float> min,
                   absl::Span<const float> max, int64_t bits, bool narrow_range,
                   StepCounting counting) {
  if (!IsFloat(x.type().element))
    return b.Fail(UnsupportedType("fake quantization", x.type().element));
  if (bits < 2 || bits > 16) return b.Fail(Invalid("num_bits must be from 2 to 16, not ", bits));
  if (min.size() != max.size() ||
      (min.size() != 1 && (x.shape().empty() || x.shape().back() != std::ssize(min)))) {
    return b.Fail(Invalid("min and max must have one value, or one for each channel"));
  }
  if (min.size() == 1 && min[0] == 0 && max[0] == 0) return b.Splat(x.type(), 0);
  std::vector<Grid> grids;
  for (size_t i = 0; i < min.size(); ++i) {
    const bool empty = min[i] == 0 && max[i] == 0;
    grids.emplace_back(min[i], empty ? 1 : max[i], narrow_range ? 1 : 0, (1 << bits) - 1);
    if (empty) grids.back().high = 0;
    if (!std::isnormal(grids.back().scale) || grids.back().scale < 0) {
      return b.Fail(Invalid("cannot quantize the range from ", min[i], " to ", max[i]));
    }
  }

  const auto apply = [&](BinaryKind kind, float Grid::*member, const ResultSpec& output = {}) {
    std::vector<double> values;
    for (const Grid& grid : grids) values.push_back(grid.*member);
    const Shape shape = grids.size() == 1 ? Shape{} : Shape{std::ssize(grids)};
    x = b.Binary(kind, x, b.Constant(Tensor::Of({{}, shape}, values)), output);
  };
  apply(BinaryKind::kMin, &Grid::high);
  apply(BinaryKind::kMax, &Grid::low);
  apply(BinaryKind::kSub, &Grid::low);
  // This limit changes no value. It keeps rewrites from merging a product with the sum after it,
  // which would round differently.
  const ResultSpec rounded = {.min = 0};
  const bool litert = counting == StepCounting::kLiteRt;
  if (counting == StepCounting::kByDivision) {
    apply(BinaryKind::kDiv, &Grid::scale, rounded);
  } else {
    apply(BinaryKind::kMul, litert ? &Grid::reciprocal : &Grid::steps_per_unit, rounded);
  }
  if (!litert) apply(BinaryKind::kSub, &Grid::steps_below_zero);
  // Just under a half gives std::round of a number that is not negative. A half would not quite.
  const float half = litert ? std::nextafter(0.5F, 0.0F) : 0.5F;
  x = b.Unary(UnaryKind::kFloor, b.Binary(BinaryKind::kAdd, x, b.Scalar(half)));
  apply(BinaryKind::kMul, &Grid::scale, litert ? rounded : ResultSpec{});
  if (litert) apply(BinaryKind::kAdd, &Grid::low);
  return x;
}

}  // namespace aotc
