// Pools over any number of axes. A maximum or a mean can be taken over two of them at a time.
#include "compiler/ops/pooling.h"

#include <algorithm>
#include <utility>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/indices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ops/common/checks.h"

namespace aotc::onnx_import {
namespace {

// The padding that ceil_mode adds at the end. No window may start in the padding.
int64_t CeilPadding(const WindowAxis& axis, int64_t extent) {
  const int64_t outputs = axis.OutputExtent(extent);
  const bool fits_exactly =
      outputs > 0 && axis.InputRange({0, outputs}).end == extent + axis.padding.after;
  if (fits_exactly || axis.InputIndex(outputs, 0) >= extent) return 0;
  return axis.InputRange({0, outputs + 1}).end - extent - axis.padding.after;
}

// `border` gets the padding that the node itself asks for.
WindowAxes ReadPoolWindow(OnnxNode& node, Value x, std::vector<Padding>& border) {
  const Shape extents = SpatialExtents(x);
  WindowAxes axes = ReadWindow(node, node.Integers("kernel_shape"), extents);
  const bool ceils = node.Flag("ceil_mode");
  border.assign(x.shape().size(), {});
  for (size_t i = 0; node.ok() && i < axes.size(); ++i) {
    border[i + 1] = axes[i].padding;
    if (ceils) axes[i].padding.after += CeilPadding(axes[i], extents[i]);
  }
  return axes;
}

// x has its channels last.
template <typename Pool>
Value PoolAxes(GraphBuilder& b, Value x, const WindowAxes& axes) {
  for (int64_t end = std::ssize(axes); end > 0 && b.ok(); end -= 2) {
    const int64_t first = std::max<int64_t>(end - 2, 0);
    const bool pair = end - first == 2;
    Shape shape = x.shape();
    const Shape images = {ElementCount({shape.begin(), shape.begin() + first + 1}),
                          shape[first + 1], pair ? shape[end] : 1,
                          ElementCount({shape.begin() + end + 1, shape.end()})};
    x = b.Add(Pool{{axes[first], pair ? axes[first + 1] : WindowAxis{}}}, {b.Reshape(x, images)});
    if (!b.ok()) break;
    shape[first + 1] = x.shape()[kHeight];
    if (pair) shape[end] = x.shape()[kWidth];
    x = b.Reshape(x, shape);
  }
  return x;
}

// For each output and tap, the flat position that it reads. A tap in the padding repeats a real
// one.
Value TapPositions(GraphBuilder& b, const WindowAxes& axes, const Shape& extents,
                   const Shape& strides) {
  Term positions(b, b.Reshape(b.Integers({0}), {1, 1}));
  for (size_t i = 0; i < axes.size() && b.ok(); ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t outputs = axis.OutputExtent(extents[i]);
    if (!b.Spend(12 * outputs * axis.size)) break;
    Shape own;
    for (int64_t output = 0; output < outputs; ++output) {
      const Range inside = axis.TapsWithin(output, extents[i]);
      for (int64_t tap = 0; tap < axis.size; ++tap) {
        own.push_back(
            axis.InputIndex(output, std::max(std::min(tap, inside.end - 1), inside.begin)) *
            strides[i]);
      }
    }
    const Shape before = positions.shape();
    positions = positions.Like(b.Reshape(positions, {before[0], 1, before[1], 1})) +
                b.Reshape(b.Integers(own), {outputs, 1, axis.size});
    positions = positions.Like(b.Reshape(positions, {before[0] * outputs, before[1] * axis.size}));
  }
  return positions;
}

// The flat index in x, which has its channels second, of each window's first maximum.
Value IndicesOfLargest(OnnxNode& node, Value x, const WindowAxes& axes, const Shape& result) {
  GraphBuilder& b = node.b();
  const Shape extents(x.shape().begin() + 2, x.shape().end());
  const int64_t planes = x.shape()[0] * x.shape()[1], size = ElementCount(extents);
  const Value read = TapPositions(b, axes, extents, DenseStrides(extents));
  Value reported = read;
  if (node.Flag("storage_order")) {
    Shape strides = DenseStrides({extents.rbegin(), extents.rend()});
    std::ranges::reverse(strides);
    reported = TapPositions(b, axes, extents, strides);
  }
  const Value best = ArgMaxAlong(b, b.Add(Gather{1}, {b.Reshape(x, {planes, size}), read}), -1,
                                 false, DType::kI32);
  const Value positions =
      b.Transpose(b.Add(Gather{1, 1}, {reported, b.Transpose(best, {1, 0})}), {1, 0});
  const Term indices =
      Term(b, Iota(b, planes, DType::kI32, 0, 2)) * static_cast<double>(size) + positions;
  return b.Reshape(indices.As(DType::kI64), result);
}

Values ImportMaxPool(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"storage_order"});
  Value x = ToChannelsLast(b, node.Input());
  const ElementType element = x.type().element;
  // Pools take integers only as real values.
  if (IsPlainInteger(element)) x = AsQuantized(b, x, ElementType::Quantized(element.dtype, 1, 0));
  std::vector<Padding> border;
  const WindowAxes axes = ReadPoolWindow(node, x, border);
  const Value y = FromChannelsLast(b, b.Bitcast(PoolAxes<MaxPool>(b, x, axes), element));
  if (!node.ok() || !node.Wants(1)) return {y};
  return {y, IndicesOfLargest(node, node.Input(), axes, y.shape())};
}

Values ImportAveragePool(GraphBuilder& /*b*/, OnnxNode& node) {
  return {AveragePooling(node, node.Input())};
}

Values LpPool(GraphBuilder& b, OnnxNode& node) {
  const Term x(b, ToChannelsLast(b, node.Input()));
  const auto p = static_cast<double>(node.Integer("p", 2));
  std::vector<Padding> border;
  WindowAxes axes = ReadPoolWindow(node, x, border);
  if (!node.ok() || p < 1) return node.Fail(Invalid("p must be positive"));
  double taps = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    border[i + 1] = std::exchange(axes[i].padding, {});
    taps *= static_cast<double>(axes[i].size);
  }
  const Value powers = b.Pad(x.Apply(UnaryKind::kAbs).Apply(BinaryKind::kPow, p), border);
  const Term sums = x.Like(PoolAxes<AveragePool>(b, powers, axes)) * taps;
  return {FromChannelsLast(
      b, p == 2 ? sums.Apply(UnaryKind::kSqrt) : sums.Apply(BinaryKind::kPow, 1 / p))};
}

// Adds each tap of each window to its place in an image with a border, and crops that.
Values Col2Im(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input(0, 3);
  Shape extents = ConstantIntegers(b, node.Input(1), "image_shape");
  const Shape size = ConstantIntegers(b, node.Input(2), "block_shape");
  if (extents.empty()) return node.Fail(Invalid("image_shape is empty"));
  WindowAxes axes = ReadWindow(node, size, extents);
  std::vector<Padding> crops(2);
  for (size_t i = 0; node.ok() && i < axes.size(); ++i) {
    const Padding border = std::exchange(axes[i].padding, {});
    extents[i] += border.total();
    crops.push_back({-border.before, -border.after});
  }
  if (!b.Check(Validate({{}, extents}))) return {};
  const Value positions = TapPositions(b, axes, extents, DenseStrides(extents));
  if (!node.ok()) return {};
  const Value taps = ReshapeInferring(b, x, {-1, positions.shape()[1], x.shape()[2]});
  if (!node.ok()) return {};
  const Value sums = SumIntoRows(b, positions, b.Transpose(taps, {2, 1, 0}),
                                 {ElementCount(extents), taps.shape()[0]});
  extents.insert(extents.begin(), {x.shape()[0], -1});
  const Value images = ReshapeInferring(b, b.Transpose(sums, {1, 0}), extents);
  return {PadEdges(b, images, crops, Term(b, x).Like(0))};
}

}  // namespace

Value AveragePooling(OnnxNode& node, Value x) {
  GraphBuilder& b = node.b();
  x = ToChannelsLast(b, x);
  std::vector<Padding> border;
  WindowAxes axes = ReadPoolWindow(node, x, border);
  if (node.Flag("count_include_pad") && node.ok()) {
    for (size_t i = 0; i < axes.size(); ++i) {
      // What ceil_mode adds is not counted, as in PyTorch, which has no dilation. With dilation,
      // ONNX's own tests count it.
      if (axes[i].dilation > 1) border[i + 1] = axes[i].padding;
      axes[i].padding = {0, axes[i].padding.after - border[i + 1].after};
    }
    x = b.Pad(x, border);
  }
  return FromChannelsLast(b, PoolAxes<AveragePool>(b, x, axes));
}

OpRules PoolingRules() {
  return {
      {"AveragePool", ImportAveragePool},
      {"Col2Im", Col2Im, "constant shapes"},
      {"LpPool", LpPool},
      {"MaxPool", ImportMaxPool},
  };
}

}  // namespace aotc::onnx_import
