#include "compiler/import/common/indices.h"

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/shapes.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/scatter.h"

namespace aotc {

using enum BinaryKind;

Value AsIndices(GraphBuilder& b, Value x) {
  if (!IsPlainInteger(x.type().element))
    return b.Fail(Invalid("indices cannot be ", ToString(x.type())));
  return x.type().dtype() == DType::kI64 ? x : b.Convert(x, {DType::kI32});
}

Value Iota(GraphBuilder& b, int64_t count, DType dtype, int axis, int rank) {
  const auto number = [&](int64_t n) { return b.Splat({{dtype}, {}}, static_cast<double>(n)); };
  Shape shape(rank, 1);
  shape[axis] = count;
  return b.Reshape(Sequence(b, number(0), number(count), number(1)), shape);
}

Value ClampIndices(GraphBuilder& b, Value indices, const Shape& low, const Shape& high) {
  const DType dtype = indices.type().dtype();
  return b.Binary(kMax, b.Binary(kMin, indices, b.Integers(high, dtype)), b.Integers(low, dtype));
}

Addressed Address(GraphBuilder& b, Value tuples, const Shape& shape, Outside outside) {
  if (!b.Check(Validate({{}, shape}))) return {};
  const int64_t depth = tuples.shape().empty() ? 0 : tuples.shape().back();
  if (depth < 1 || depth > std::ssize(shape)) {
    b.Fail(Invalid("indices of shape ", ToString(tuples.shape()), " do not fit ", ToString(shape)));
    return {};
  }
  const Shape leading(shape.begin(), shape.begin() + depth);
  Shape list(shape.begin() + depth - 1, shape.end());
  list[0] = ElementCount(leading);
  // The ops that take the positions check them, which is enough for one axis.
  if (depth == 1) return {Squeeze(b, tuples, {-1}), list};

  const DType dtype = tuples.type().dtype();
  Shape last = leading;
  for (int64_t& extent : last) --extent;
  const Value inside = ClampIndices(b, tuples, Shape(depth, 0), last);
  const Value offsets = b.Binary(kMul, inside, b.Integers(DenseStrides(leading), dtype));
  const Value rows = ReduceAxes(b, ReduceKind::kSum, offsets, {-1}, /*keep_dims=*/false);
  if (outside == Outside::kClamped) {
    if (b.ok() && tuples.constant() && inside.constant() &&
        *tuples.constant() != *inside.constant()) {
      b.Fail(Invalid("an index is outside ", ToString(shape)));
    }
    return {rows, list};
  }
  const Value fits =
      ReduceAxes(b, ReduceKind::kMin, b.Binary(kEqual, inside, tuples), {-1}, /*keep_dims=*/false);
  return {b.Select(fits, rows, b.Splat({{dtype}, {}}, -1)), list};
}

Value SumIntoRows(GraphBuilder& b, Value rows, Value slices, const Shape& list) {
  const ElementType element = slices.type().element;
  const ElementType wide = element.quantized() || IsFloat(element) ? ElementType{}
                           : element.dtype == DType::kI64          ? element
                                                                   : ElementType{DType::kI32};
  if (!b.Check(Validate({wide, list}))) return slices;
  const int64_t count = rows.type().elements();
  const Value updates =
      b.Reshape(b.Convert(slices, wide), {count, ElementCount({list.begin() + 1, list.end()})});
  const Value sums = b.Add(Scatter{list[0], /*adds=*/true},
                           {b.Splat({wide, {}}, 0), b.Reshape(rows, {count}), updates});
  return b.Reshape(b.Convert(sums, element), list);
}

}  // namespace aotc
