// Ops that take indices or find them. No index, however wrong, leads outside a tensor.
#include <algorithm>
#include <limits>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/indices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/detection.h"

namespace aotc::onnx_import {
namespace {

using enum BinaryKind;

// As i32, with negative ones counted from the end. One that was out of range still is. There is an
// extent for each index of the last axis, or one for all.
Value FromEnd(GraphBuilder& b, Value indices, const Shape& extents) {
  Term index(b, AsIndices(b, indices));
  const Value limits =
      extents.size() == 1 ? b.Reshape(b.Integers(extents), {}) : b.Integers(extents);
  if (index.type().dtype() == DType::kI64)
    index = index.Min(kMaxTensorBytes).Max(-kMaxTensorBytes).As(DType::kI32);
  return (index < 0).Choose(index + limits, index);
}

Values ImportGather(GraphBuilder& b, OnnxNode& node) {
  const Value indices = node.Input(1), x = node.Weights(0, indices);
  return {GatherFromEitherEnd(b, x, indices, node.Integer("axis", 0))};
}

Values ArrayFeatureExtractor(GraphBuilder& b, OnnxNode& node) {
  return {GatherAlong(b, b.WithRank(node.Input(), 2),
                      ReshapeInferring(b, AsIndices(b, node.Input(1)), {-1}), -1, 0)};
}

// The flat index in x of each element that `indices` names along an axis.
Value ElementPositions(OnnxNode& node, Value x, Value indices, Outside outside) {
  GraphBuilder& b = node.b();
  const int axis = node.Axis(0, x), rank = x.type().rank();
  bool fits = indices.type().rank() == rank;
  for (int i = 0; fits && i < rank; ++i) fits = i == axis || indices.shape()[i] <= x.shape()[i];
  if (!node.ok() || !fits) {
    return b.Fail(Invalid("indices of shape ", ToString(indices.shape()), " do not fit ",
                          ToString(x.shape())));
  }
  const Shape strides = DenseStrides(x.shape());
  const Term index(b, FromEnd(b, indices, {x.shape()[axis]}));
  const Term inside = index.Min(static_cast<double>(x.shape()[axis] - 1)).Max(0);
  Term position = inside * static_cast<double>(strides[axis]);
  for (int i = 0; i < rank; ++i) {
    if (i == axis || indices.shape()[i] == 1) continue;
    position = position + Term(b, Iota(b, indices.shape()[i], DType::kI32, i, rank)) *
                              static_cast<double>(strides[i]);
  }
  return outside == Outside::kClamped ? position
                                      : inside.Equals(index).Choose(position, index.Like(-1));
}

Values GatherElements(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input(), indices = node.Input(1);
  // Exporters repeat one index across the last axis. Whole rows can then be copied.
  const Value once = indices.node->As<Broadcast>() ? indices.node->input() : indices;
  const int axis = node.Axis(0, x);
  if (node.ok() && axis + 2 == x.type().rank() && once.type().rank() == axis + 2 &&
      once.shape().back() == 1 && indices.shape().back() == x.shape().back() &&
      once.shape()[axis] == indices.shape()[axis] &&
      std::equal(x.shape().begin(), x.shape().begin() + axis, once.shape().begin())) {
    return {GatherAlong(b, x, FromEnd(b, Squeeze(b, once, {-1}), {x.shape()[axis]}), axis, axis)};
  }
  const Value positions = ElementPositions(node, x, indices, Outside::kClamped);
  return {GatherAlong(b, b.Reshape(x, {x.type().elements()}), positions, 0, 0)};
}

// Index tuples into this shape, with none negative.
Value Tuples(GraphBuilder& b, Value tuples, const Shape& shape) {
  const int64_t depth = tuples.shape().empty() ? 0 : tuples.shape().back();
  if (depth < 1 || depth > std::ssize(shape)) return tuples;  // Address says what is wrong.
  return FromEnd(b, tuples, {shape.begin(), shape.begin() + depth});
}

Values GatherNd(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input();
  const int64_t batch_dims = node.Integer("batch_dims", 0);
  if (batch_dims < 0 || batch_dims >= x.type().rank())
    return node.Fail(Invalid("batch_dims cannot be ", batch_dims));
  Shape batch(x.shape().begin(), x.shape().begin() + batch_dims);
  const Shape item(x.shape().begin() + batch_dims, x.shape().end());
  const Addressed at = Address(b, Tuples(b, node.Input(1), item), item, Outside::kClamped);
  if (!node.ok()) return {};
  batch.insert(batch.end(), at.list.begin(), at.list.end());
  return {GatherAlong(b, b.Reshape(x, batch), at.rows, batch_dims, batch_dims)};
}

std::string_view Reduction(OnnxNode& node) {
  return node.Choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

// x as a list of rows, each combined with the updates that name it.
Value ScatterRows(GraphBuilder& b, std::string_view reduction, Value x, const Addressed& at,
                  Value updates) {
  if (!b.ok()) return x;
  const int64_t count = at.rows.type().elements();
  const Shape list = {at.list[0], ElementCount({at.list.begin() + 1, at.list.end()})};
  const Term before(b, b.Reshape(x, list));
  const Value rows = b.Reshape(at.rows, {count});
  updates = b.Reshape(updates, {count, list[1]});
  if (!b.ok() || count == 0 || x.type().elements() == 0) return x;
  if (reduction == "none")
    return b.Reshape(UpdateRows(b, before, rows, updates, std::nullopt), x.shape());
  if (reduction == "add") return b.Reshape(UpdateRows(b, before, rows, updates, kAdd), x.shape());

  const Term hits(b, SumIntoRows(b, rows, b.Splat({{DType::kI32}, {count, 1}}, 1), {list[0], 1}));
  if (reduction == "mean") {
    const DType dtype = x.type().dtype(), wide = dtype == DType::kF32 ? dtype : DType::kI64;
    const Term total = before.As(wide) + SumIntoRows(b, rows, b.Convert(updates, {wide}), list);
    const Term mean = total.Apply(dtype == DType::kF32 ? kDiv : kFloorDiv, (hits + 1).As(wide));
    return b.Reshape(mean.As(dtype), x.shape());
  }
  const auto [reduce, combine] = reduction == "mul"   ? std::pair(ReduceKind::kProduct, kMul)
                                 : reduction == "max" ? std::pair(ReduceKind::kMax, kMax)
                                                      : std::pair(ReduceKind::kMin, kMin);
  const Term after = before.Apply(combine, ReduceIntoRows(b, reduce, rows, updates, list));
  return b.Reshape((hits > 0).Choose(after, before), x.shape());
}

Values ScatterElements(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input();
  const Addressed at = {ElementPositions(node, x, node.Input(1), Outside::kDropped),
                        {x.type().elements()}};
  return {ScatterRows(b, Reduction(node), x, at, node.Input(2))};
}

struct Box {
  Shape corner;
  Shape size;
};

// The box of x whose slices constant tuples list in order, as an assignment to x[a:b, c:d] does.
std::optional<Box> ListedBox(const Tensor& tuples, const Shape& shape) {
  const int64_t depth = tuples.shape().empty() ? 0 : tuples.shape().back();
  if (tuples.size() == 0 || depth < 1 || depth > std::ssize(shape)) return std::nullopt;
  Box box = {Shape(shape.size()), shape};
  for (int64_t axis = 0; axis < depth; ++axis) {
    const int64_t first = tuples.Integer(axis), last = tuples.Integer(tuples.size() - depth + axis);
    if (first < 0 || last < first || last >= shape[axis]) return std::nullopt;
    box.corner[axis] = first;
    box.size[axis] = last - first + 1;
  }
  const Shape leading(box.size.begin(), box.size.begin() + depth), strides = DenseStrides(leading);
  if (ElementCount(leading) * depth != tuples.size()) return std::nullopt;
  for (int64_t i = 0; i < tuples.size(); ++i) {
    const int64_t axis = i % depth;
    if (tuples.Integer(i) != box.corner[axis] + i / depth / strides[axis] % leading[axis])
      return std::nullopt;
  }
  return box;
}

// Concatenations, which later slices can see through.
Value Splice(GraphBuilder& b, Value x, Value update, const Box& box, int axis) {
  if (!b.ok() || axis == x.type().rank()) return update;
  const int64_t begin = box.corner[axis], end = begin + box.size[axis], extent = x.shape()[axis];
  Values parts = {Splice(b, b.SliceAxis(x, axis, begin, end - begin), update, box, axis + 1)};
  if (begin > 0) parts.insert(parts.begin(), b.SliceAxis(x, axis, 0, begin));
  if (end < extent) parts.push_back(b.SliceAxis(x, axis, end, extent - end));
  return b.Concat(parts, axis);
}

Values ScatterNd(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input(), tuples = Tuples(b, node.Input(1), x.shape()),
              updates = node.Input(2);
  const std::string_view reduction = Reduction(node);
  if (node.ok() && tuples.constant() && reduction == "none") {
    if (const std::optional<Box> box = ListedBox(*tuples.constant(), x.shape())) {
      return {Splice(b, x, b.Reshape(updates, box->size), *box, 0)};
    }
  }
  return {ScatterRows(b, reduction, x, Address(b, tuples, x.shape(), Outside::kDropped), updates)};
}

Values ImportOneHot(GraphBuilder& b, OnnxNode& node) {
  const int64_t depth = ConstantInteger(b, b.Convert(node.Input(1), {DType::kI64}), "the depth");
  const Value values = b.Reshape(node.Input(2), {2});
  Value indices = node.Input();
  if (IsFloat(indices.type().element)) indices = b.Convert(indices, {DType::kI32});
  return {OneHot(b, FromEnd(b, indices, {depth}), depth, b.SliceAxis(values, 0, 1, 1),
                 b.SliceAxis(values, 0, 0, 1), node.Integer("axis", -1))};
}

Values ReverseSequence(GraphBuilder& b, OnnxNode& node) {
  return {ReverseEach(b, node.Input(), AsIndices(b, node.Input(1)), node.Integer("batch_axis", 1),
                      node.Integer("time_axis", 0))};
}

template <bool kSmallest>
Values ImportArgMax(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input();
  const int axis = node.Axis(0, x);
  const bool last = node.Flag("select_last_index");
  if (!node.ok()) return {};
  Term index(b, ArgMaxAlong(b, last ? Reverse(b, x, {axis}) : x, axis, kSmallest, DType::kI32));
  if (last) index = index.Like(static_cast<double>(x.shape()[axis] - 1)) - index;
  index = index.As(DType::kI64);
  return {node.Flag("keepdims", true) ? ExpandDims(b, index, axis) : index};
}

Values ImportTopK(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"sorted"});
  const int64_t axis = node.Integer("axis", -1);
  const int64_t k = node.Has(1) ? ConstantInteger(b, node.Input(1), "k") : node.Integer("k");
  const std::vector<Value> ranked =
      Ranked(b, MoveAxis(b, node.Input(), axis, -1), k, /*ascending=*/!node.Flag("largest", true));
  if (!node.ok()) return {};
  return {MoveAxis(b, ranked[0], -1, axis),
          MoveAxis(b, b.Convert(ranked[1], {DType::kI64}), -1, axis)};
}

Values NonZero(GraphBuilder& b, OnnxNode& node) {
  const Value x = b.WithRank(node.Input(), 1);
  const TruePositions found = FindTrue(b, x);
  const Value tuples = b.Transpose(Coordinates(b, found.positions, x.shape()), {1, 0});
  return {node.session().padded.Prefix(b, tuples, 1, found.count)};
}

Values Compress(GraphBuilder& b, OnnxNode& node) {
  const Value x =
      node.Find("axis") ? node.Input() : b.Reshape(node.Input(), {node.Input().type().elements()});
  const int axis = node.Axis(0, x);
  const TruePositions found = FindTrue(b, node.Input(1, 1));
  return {node.session().padded.Prefix(b, b.Add(Gather{axis}, {x, found.positions}), axis,
                                       found.count)};
}

Value CornersOfCenters(GraphBuilder& b, Value boxes) {
  const Term centers(b, b.SliceAxis(boxes, 2, 0, 2));
  const Term halves = Term(b, b.SliceAxis(boxes, 2, 2, 2)) * 0.5;
  return b.Concat({centers - halves, centers + halves}, 2);
}

Values ImportNonMaxSuppression(GraphBuilder& b, OnnxNode& node) {
  Value boxes = node.Input(0, 3);
  const Value scores = node.Input(1, 3);
  if (node.Flag("center_point_box")) boxes = CornersOfCenters(b, boxes);
  const auto number = [&](int i, Value fallback) {
    return b.Reshape(node.Has(i) && node.Input(i).type().elements() > 0 ? node.Input(i) : fallback,
                     {1});
  };
  const Value limit = AsIndices(b, number(2, b.Integers({0})));
  const Value limits = b.Concat(
      {number(3, b.Scalar(0)), number(4, b.Scalar(-std::numeric_limits<float>::infinity())),
       b.Splat({{}, {1}}, 0)},
      0);
  if (!node.ok()) return {};
  const Shape& shape = scores.shape();
  const int64_t rows = shape[0] * shape[1];
  const int64_t most =
      limit.constant() ? std::min(limit.constant()->Integer(0), shape[2]) : shape[2];
  if (most <= 0 || rows == 0) return {b.Splat({{DType::kI64}, {0, 3}}, 0)};
  const Values kept =
      b.AddAll(NonMaxSuppression{most}, {boxes, b.Reshape(scores, {rows, shape[2]}), limits});
  if (!node.ok()) return {};

  Term counts(b, b.Reshape(kept[2], {rows, 1}));
  if (!limit.constant())
    counts = counts.Min(Term(b, limit).Min(static_cast<double>(most)).Max(0).As(DType::kI32));
  const TruePositions found = FindTrue(b, counts > Iota(b, most, DType::kI32));
  const Term row = Term(b, found.positions) / static_cast<double>(most);
  const Term batch = row / static_cast<double>(shape[1]);
  const Value box = b.Add(Gather{}, {b.Reshape(kept[0], {rows * most}), found.positions});
  const Value tuples = Pack(b, {batch, row - batch * static_cast<double>(shape[1]), box}, 1);
  return {node.session().padded.Prefix(b, b.Convert(tuples, {DType::kI64}), 0, found.count)};
}

}  // namespace

Value GatherFromEitherEnd(GraphBuilder& b, Value x, Value indices, int64_t axis) {
  const int index = NormalizeAxis(b, axis, x.type().rank());
  return b.ok() ? GatherAlong(b, x, FromEnd(b, indices, {x.shape()[index]}), index, 0) : x;
}

OpRules IndexingRules() {
  constexpr std::string_view kClamped = "an index out of range is clamped";
  constexpr std::string_view kDropped = "an index out of range is ignored";
  constexpr std::string_view kPadded = "padded to the largest size";
  return {
      {"ArgMax", ImportArgMax<false>},
      {"ArgMin", ImportArgMax<true>},
      {"Compress", Compress, kPadded},
      {"Gather", ImportGather, kClamped},
      {"GatherElements", GatherElements, kClamped},
      {"GatherND", GatherNd, kClamped},
      {"NonMaxSuppression", ImportNonMaxSuppression, kPadded},
      {"NonZero", NonZero, kPadded},
      {"OneHot", ImportOneHot, "constant depth"},
      {"ReverseSequence", ReverseSequence},
      {"Scatter", ScatterElements, kDropped},
      {"ScatterElements", ScatterElements, kDropped},
      {"ScatterND", ScatterNd, kDropped},
      {"TopK", ImportTopK, "constant k"},
      {"ai.onnx.ml.ArrayFeatureExtractor", ArrayFeatureExtractor, kClamped},
  };
}

}  // namespace aotc::onnx_import
