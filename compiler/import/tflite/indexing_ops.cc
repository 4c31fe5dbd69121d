// Ops that choose elements by indices, which may be known only at run time. No index, however
// wrong, leads outside a tensor.
#include <algorithm>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/tflite/blockwise.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/ops/checks.h"

namespace aotc::tflite_import {
namespace {

using enum BinaryKind;

Value Indices(OpContext& op, int i) {
  const Value x = op.Input(i);
  if (!IsPlainInteger(x.type().element))
    return op.b().Fail(Invalid("indices cannot be ", ToString(x.type())));
  return x.type().dtype() == DType::kI64 ? x : op.b().Convert(x, {DType::kI32});
}

// 0, 1, ... along `axis`, in a tensor of this rank.
Value Iota(GraphBuilder& b, int64_t count, DType dtype, int axis = 0, int rank = 1) {
  const auto number = [&](int64_t n) { return b.Splat({{dtype}, {}}, static_cast<double>(n)); };
  Shape shape(rank, 1);
  shape[axis] = count;
  return b.Reshape(Sequence(b, number(0), number(count), number(1)), shape);
}

Results ImportGather(OpContext& op) {
  const auto& options = op.Options<tflite::GatherOptions>();
  const Value x = op.Input(0), indices = Indices(op, 1);
  const int axis = NormalizeAxis(op.b(), options.axis(), x.type().rank());
  if (options.batch_dims() == 0) {
    if (const Value y = op.session().binary_codes.Gather(op.b(), x, indices, axis)) return {y};
  }
  return {GatherAlong(op.b(), x, indices, axis, options.batch_dims())};
}

Results EmbeddingLookup(OpContext& op) {
  GraphBuilder& b = op.b();
  const Value ids = Indices(op, 0);
  if (const Value y = MatchBlockwiseLookup(op, ids)) return {y};
  const Value table = op.Input(1);
  if (const Value y = op.session().binary_codes.Gather(b, table, ids, 0)) return {y};
  const ElementType& element = table.type().element;
  if (!element.quantized() || !IsFloat(op.Declared().element))
    return {GatherAlong(b, table, ids, 0, 0)};
  if (element.quantization.axis != 0)
    return op.Fail(Unsupported("the table's scales must run along its rows"));
  // Rows are looked up first and scaled afterwards, so that the table stays small.
  const auto rows = [&](float scale) {
    const ElementType type = ElementType::Quantized(element.dtype, scale, element.zero_point());
    return b.Convert(GatherAlong(b, b.Bitcast(table, type), ids, 0, 0), {});
  };
  if (!element.quantization.per_channel()) return {rows(element.scale())};
  Shape column(table.type().rank(), 1);
  column[0] = table.shape()[0];
  const std::vector<double> scales(element.quantization.scales.begin(),
                                   element.quantization.scales.end());
  return {b.Binary(kMul, rows(1),
                   GatherAlong(b, b.Constant(Tensor::Of({{}, column}, scales)), ids, 0, 0))};
}

// A tensor seen as a list of the slices that index tuples address.
struct Addressed {
  Value rows;  // The tuples as positions in the list.
  Shape list;
};

Addressed Address(GraphBuilder& b, Value tuples, const Shape& shape) {
  if (!b.Check(Validate({{}, shape}))) return {};
  const int64_t depth = tuples.shape().empty() ? 0 : tuples.shape().back();
  if (depth < 1 || depth > std::ssize(shape)) {
    b.Fail(Invalid("indices of shape ", ToString(tuples.shape()), " do not fit ", ToString(shape)));
    return {};
  }
  const Shape leading(shape.begin(), shape.begin() + depth);
  Shape list(shape.begin() + depth - 1, shape.end());
  list[0] = ElementCount(leading);
  const Value offsets =
      b.Binary(kMul, tuples, b.Integers(DenseStrides(leading), tuples.type().dtype()));
  return {ReduceAxes(b, ReduceKind::kSum, offsets, {-1}, /*keep_dims=*/false), list};
}

Results GatherNd(OpContext& op) {
  GraphBuilder& b = op.b();
  const Value x = op.Input(0);
  const Addressed at = Address(b, Indices(op, 1), x.shape());
  if (!op.ok()) return {};
  return {GatherAlong(b, b.Reshape(x, at.list), at.rows, 0, 0)};
}

// [tuples, list length, 1]: whether a tuple addresses a slice.
Value Hits(GraphBuilder& b, const Addressed& at) {
  const Value rows = b.Reshape(at.rows, {at.rows.type().elements(), 1, 1});
  return b.Binary(kEqual, rows, Iota(b, at.list[0], rows.type().dtype(), 1, 3));
}

// Adds up the updates, [tuples, 1, slice size], that hit each slice.
Value SumOfHits(GraphBuilder& b, Value hits, Value updates) {
  const ElementType& element = updates.type().element;
  const Value spread = b.Select(hits, updates, b.Splat({element, {}}, element.zero_point()));
  return ReduceAxes(b, element.dtype == DType::kBool ? ReduceKind::kMax : ReduceKind::kSum, spread,
                    {0}, false);
}

Results ScatterNd(OpContext& op) {
  GraphBuilder& b = op.b();
  const Shape shape = op.ShapeOperand(2);
  const Addressed at = Address(b, Indices(op, 0), shape);
  if (!op.ok()) return {};
  const Value updates =
      b.Reshape(op.Input(1),
                {at.rows.type().elements(), 1, ElementCount({at.list.begin() + 1, at.list.end()})});
  return {b.Reshape(SumOfHits(b, Hits(b, at), updates), shape)};
}

// validate_indices asks only for errors on bad data, which generated code does not raise.
Results SparseToDense(OpContext& op) {
  GraphBuilder& b = op.b();
  const Shape shape = op.ShapeOperand(1);
  const Addressed at =
      Address(b, ReshapeInferring(b, Indices(op, 0), {-1, std::ssize(shape)}), shape);
  if (!op.ok()) return {};
  const Value hits = Hits(b, at);
  const Value values = SumOfHits(b, hits, ReshapeInferring(b, op.Input(2), {-1, 1, 1}));
  const Value present = ReduceAxes(b, ReduceKind::kMax, hits, {0}, false);
  return {b.Reshape(b.Select(present, values, b.Reshape(op.Input(3), {})), shape)};
}

Results ImportSlice(OpContext& op) {
  GraphBuilder& b = op.b();
  Value x = op.Input(0);
  const Value begin = Indices(op, 1), size = Indices(op, 2);
  if (begin.constant() != nullptr && size.constant() != nullptr) {
    return {SliceBySize(b, x, op.Integers(1, "the beginning"), op.Integers(2, "the size"))};
  }
  const Shape extents = x.shape();
  if (extents.empty() || begin.shape() != Shape{x.type().rank()} || size.shape() != begin.shape()) {
    return op.Fail(Invalid("the beginning and the size must have an entry for each axis"));
  }
  const Shape sizes = size.constant() == nullptr ? Shape{-1} : op.Integers(2, "the size");
  if (std::count(sizes.begin(), sizes.end(), -1) > 0) {
    if (op.output_count() == 1)
      op.scope().Bind(op.source().outputs()->Get(0), OpenSlice{x, begin, size});
    return {Value{}};
  }
  for (int axis = 0; op.ok() && axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] < 0 || sizes[axis] > extents[axis]) {
      return op.Fail(Invalid("a slice of ", ToString(sizes), " does not fit ", ToString(extents)));
    }
    if (sizes[axis] == extents[axis]) continue;
    const Value steps = Iota(b, sizes[axis], begin.type().dtype());
    x = GatherAlong(b, x, b.Binary(kAdd, b.SliceAxis(begin, 0, axis, 1), steps), axis, 0);
  }
  return {x};
}

Results UpdateSlice(OpContext& op) {
  GraphBuilder& b = op.b();
  const Value x = op.Input(0);
  return {b.Add(DynamicUpdateSlice{}, {x, b.Convert(op.Input(1), x.type().element),
                                       b.Convert(Indices(op, 2), {DType::kI32})})};
}

Results ImportOneHot(OpContext& op) {
  return {OneHot(op.b(), Indices(op, 0), op.Integer(1, "the depth"), op.Input(2), op.Input(3),
                 op.Options<tflite::OneHotOptions>().axis())};
}

Results ReverseSequence(OpContext& op) {
  GraphBuilder& b = op.b();
  const auto& options = op.Options<tflite::ReverseSequenceOptions>();
  const Value x = op.Input(0);
  const int rank = x.type().rank();
  const int batch = NormalizeAxis(b, options.batch_dim(), rank),
            time = NormalizeAxis(b, options.seq_dim(), rank);
  if (batch == time) return op.Fail(Invalid("the batch and the sequence must be different axes"));
  if (!op.ok()) return {};
  std::vector<int64_t> order = {batch, time}, back(rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != batch && axis != time) order.push_back(axis);
  }
  for (int axis = 0; axis < rank; ++axis) back[order[axis]] = axis;
  const Value lengths = b.Reshape(Indices(op, 1), {x.shape()[batch], 1});
  const DType dtype = lengths.type().dtype();
  const Value steps = Iota(b, x.shape()[time], dtype);
  const Value mirrored = b.Binary(kSub, lengths, b.Binary(kAdd, steps, b.Integers({1}, dtype)));
  const Value sources = b.Select(b.Binary(kLess, steps, lengths), mirrored, steps);
  return {b.Transpose(GatherAlong(b, b.Transpose(x, order), sources, 1, 1), back)};
}

Value WithDiagonal(GraphBuilder& b, Value diagonal, Value rest, int64_t rows, int64_t cols) {
  const Value on = b.Binary(kEqual, Iota(b, rows, DType::kI32, 0, 2), Iota(b, cols, DType::kI32));
  return b.Select(on, ExpandDims(b, diagonal, rows <= cols ? -1 : -2), rest);
}

Results MatrixDiag(OpContext& op) {
  const Value x = op.Input(0);
  if (x.shape().empty()) return op.Fail(Invalid("a diagonal cannot be a scalar"));
  const Value zero = op.b().Splat(x.type().WithShape({}), x.type().element.zero_point());
  return {WithDiagonal(op.b(), x, zero, x.shape().back(), x.shape().back())};
}

Results MatrixSetDiag(OpContext& op) {
  const Value x = op.Input(0);
  if (x.type().rank() < 2) return op.Fail(Invalid("its input must be a matrix"));
  return {WithDiagonal(op.b(), op.Input(1), x, x.shape().end()[-2], x.shape().back())};
}

}  // namespace

OpRules IndexingRules() {
  constexpr std::string_view kClamped = "an index out of range is clamped";
  constexpr std::string_view kQuadratic =
      "costs the number of indices times the size of the result";
  return {
      {"DYNAMIC_UPDATE_SLICE", UpdateSlice},
      {"EMBEDDING_LOOKUP", EmbeddingLookup, kClamped},
      {"GATHER", ImportGather, kClamped},
      {"GATHER_ND", GatherNd, kClamped},
      {"MATRIX_DIAG", MatrixDiag},
      {"MATRIX_SET_DIAG", MatrixSetDiag},
      {"ONE_HOT", ImportOneHot, "constant depth"},
      {"REVERSE_SEQUENCE", ReverseSequence},
      {"SCATTER_ND", ScatterNd, kQuadratic},
      {"SLICE", ImportSlice, "constant size, except where a loop writes a tensor list"},
      {"SPARSE_TO_DENSE", SparseToDense, kQuadratic},
  };
}

}  // namespace aotc::tflite_import
