// Ops that read an image between its pixels, at positions that are computed at run time.
#include <algorithm>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/indices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/import/onnx/ops/windows.h"

namespace aotc::onnx_import {
namespace {

// Samples one axis of an image.
struct GridAxis {
  struct Tap {
    Term index;  // As a float, and inside the image.
    Term weight;
  };

  Term Reflected(Term x) const {
    const double low = aligned ? 0 : -0.5, span = aligned ? extent - 1 : extent;
    if (span == 0) return x * 0;
    return x.Like(low + span) -
           ((x - low).Apply(BinaryKind::kFloorMod, 2 * span) - span).Apply(UnaryKind::kAbs);
  }

  Tap At(Term index, Term weight) const {
    if (padding == "reflection") index = Reflected(index);
    const Term inside = index.Between(0, static_cast<float>(extent - 1));
    return {inside,
            padding == "zeros" ? inside.Equals(index).Choose(weight, weight.Like(0)) : weight};
  }

  // From the range -1 to 1.
  Term InPixels(Term grid) const {
    return aligned ? (grid + 1) * ((extent - 1) / 2) : ((grid + 1) * extent - 1) * 0.5;
  }

  std::vector<Tap> Taps(Term x) const {
    if (mode == "nearest") return {At(x.Apply(UnaryKind::kRound), x.Like(1))};
    const Term low = x.Apply(UnaryKind::kFloor), t = x - low, rest = t.Like(1) - t;
    if (!mode.ends_with("cubic")) return {At(low, rest), At(low + 1, t)};
    const auto near = [](Term d) { return (d * 1.25 - 2.25) * d * d + 1; };
    const auto far = [](Term d, Term other) { return d * other * other * -0.75; };
    return {At(low - 1, far(t, rest)), At(low, near(t)), At(low + 1, near(rest)),
            At(low + 2, far(rest, t))};
  }

  std::string_view mode;
  std::string_view padding;
  bool aligned;
  double extent = 0;
};

// The pixels round each point: their flat i32 positions, and their weights.
using Corners = std::vector<GridAxis::Tap>;

Corners WithAxis(const Corners& corners, const std::vector<GridAxis::Tap>& taps, int64_t stride) {
  Corners more;
  for (const auto& [index, weight] : taps) {
    const Term offset = index.As(DType::kI32) * static_cast<double>(stride);
    if (corners.empty()) more.push_back({offset, weight});
    for (const GridAxis::Tap& corner : corners)
      more.push_back({corner.index + offset, corner.weight * weight});
  }
  return more;
}

Values GridSample(GraphBuilder& b, OnnxNode& node) {
  const Value x = ToChannelsLast(b, node.Input()), grid = node.Input(1, x.type().rank());
  GridAxis axis = {node.Choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"}),
                   node.Choice("padding_mode", {"zeros", "border", "reflection"}),
                   node.Flag("align_corners")};
  const Shape extents = SpatialExtents(x), strides = DenseStrides(extents);
  const int64_t count = std::ssize(extents);
  if (!node.ok() || count > 3 || grid.shape().back() != count || x.type().elements() == 0) {
    return node.Fail(Invalid("the grid does not suit an image with 1 to 3 axes"));
  }
  Corners corners;
  for (int64_t i = 0; i < count; ++i) {
    axis.extent = static_cast<double>(extents[i]);
    const Term along(b, b.SliceAxis(grid, count + 1, count - 1 - i, 1));
    corners = WithAxis(corners, axis.Taps(axis.InPixels(along)), strides[i]);
  }
  const Value pixels = b.Reshape(x, {x.shape()[0], ElementCount(extents), x.shape().back()});
  Value total;
  for (const auto& [position, weight] : corners) {
    const Term part = Term(b, b.Add(Gather{1, 1}, {pixels, Squeeze(b, position, {-1})})) * weight;
    total = total ? part + total : part;
  }
  return {FromChannelsLast(b, total)};
}

Values AffineGrid(GraphBuilder& b, OnnxNode& node) {
  const Value theta = node.Input(0, 3);
  Shape shape = ConstantIntegers(b, node.Input(1), "size");
  const bool aligned = node.Flag("align_corners");
  if (shape.size() != 4 && shape.size() != 5) return node.Fail(Invalid("size needs 4 or 5 axes"));
  const int count = static_cast<int>(shape.size()) - 2;
  Shape column(shape.begin() + 2, shape.end());
  column.push_back(1);
  Values coordinates;
  for (int i = count; i-- > 0;) {
    const auto extent = static_cast<double>(column[i]);
    const Term twice = Term(b, Iota(b, column[i], DType::kF32, i, count + 1)) * 2;
    coordinates.push_back(b.Broadcast(
        (aligned ? twice / std::max(extent - 1, 1.0) : (twice + 1) / extent) - 1, column));
  }
  coordinates.push_back(b.Broadcast(b.Scalar(1), column));
  const Value points = ReshapeInferring(b, b.Concat(coordinates, count), {-1, count + 1});
  shape.erase(shape.begin() + 1);
  shape.push_back(count);
  return {b.Reshape(MatMul(b, points, theta, false, true), shape)};
}

// The points are [boxes, rows, samples, columns, samples, 1].
Values RoiAlign(GraphBuilder& b, OnnxNode& node) {
  constexpr int kRank = 6;
  const Value x = ToChannelsLast(b, node.Input(0, 4));
  const Term boxes = Term(b, node.Input(1, 2)) * node.Real("spatial_scale", 1);
  const int64_t samples = node.Integer("sampling_ratio", 0);
  const int64_t sizes[] = {node.Integer("output_height", 1), node.Integer("output_width", 1)};
  const bool averages = node.Choice("mode", {"avg", "max"}) == "avg";
  const bool centered = node.Choice("coordinate_transformation_mode",
                                    {"half_pixel", "output_half_pixel"}) == "half_pixel" &&
                        node.opset() >= 16;
  if (samples < 1) {
    return node.Fail(Unsupported("its number of samples depends on the size of each box. Export ",
                                 "it with a positive sampling_ratio"));
  }
  if (!node.ok() || x.type().elements() == 0) return node.Fail(Invalid("the image is empty"));
  const auto for_boxes = [&](Value list) {
    return Term(b, b.Reshape(list, {boxes.shape()[0], 1, 1, 1, 1, 1}));
  };
  const int64_t area = x.shape()[1] * x.shape()[2];
  Corners corners = {
      {for_boxes(node.Input(2)).As(DType::kI32) * static_cast<double>(area), boxes.Like(1)}};
  for (const int i : {0, 1}) {
    const GridAxis axis = {"linear", "border", false, static_cast<double>(x.shape()[1 + i])};
    const Term start = for_boxes(b.SliceAxis(boxes, 1, 1 - i, 1));
    const Term length = for_boxes(b.SliceAxis(boxes, 1, 3 - i, 1)) - start;
    const Term within = (Term(b, Iota(b, samples, DType::kF32, 2 + 2 * i, kRank)) + 0.5) /
                        static_cast<double>(samples);
    const Term share =
        (within + Iota(b, sizes[i], DType::kF32, 1 + 2 * i, kRank)) / static_cast<double>(sizes[i]);
    const Term offset = share * (centered ? length : length.Max(1));
    const Term position = offset + (centered ? start - 0.5 : start);
    const Term near = position.Between(-1, static_cast<float>(axis.extent)).Equals(position);
    std::vector<GridAxis::Tap> taps =
        axis.Taps(position.Between(0, static_cast<float>(axis.extent - 1)));
    for (GridAxis::Tap& tap : taps) tap.weight = near.Choose(tap.weight, tap.weight.Like(0));
    corners = WithAxis(corners, taps, i == 0 ? x.shape()[2] : 1);
  }
  const Value pixels = b.Reshape(x, {x.shape()[0] * area, x.shape()[3]});
  Value total;
  for (const auto& [position, weight] : corners) {
    const Term part = Term(b, b.Add(Gather{}, {pixels, Squeeze(b, position, {-1})})) * weight;
    total = !total ? part : averages ? part + total : part.Max(total);
  }
  return {FromChannelsLast(b, ReduceAxes(b, averages ? ReduceKind::kMean : ReduceKind::kMax, total,
                                         {2, 4}, /*keep_dims=*/false))};
}

}  // namespace

OpRules GridRules() {
  return {
      {"AffineGrid", AffineGrid, "constant size"},
      {"GridSample", GridSample, "float32; 1 to 3 spatial axes"},
      {"RoiAlign", RoiAlign, "a positive sampling_ratio"},
  };
}

}  // namespace aotc::onnx_import
