// Puts each sum of products into the form of a PatchProduct.
#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/lower/arguments.h"
#include "codegen/lower/copy.h"
#include "codegen/lower/ops.h"
#include "codegen/lower/patch_product.h"
#include "codegen/lower/xnnpack_conv.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"
#include "compiler/ops/convolution.h"

namespace aotc::codegen {
namespace {

absl::StatusOr<Numerics> NumericsOf(const Node& node, const OutputStage& stage, int64_t terms,
                                    const Lowering& lowering) {
  if (node.input().type().elements() == 0) return Unsupported("its input is empty");
  return Numerics::Of(node, stage, terms, lowering.target().simd);
}

// The same, for a layer that XNNPACK's dynamic range kernels may take.
absl::StatusOr<Numerics> GemmNumericsOf(const Node& node, const OutputStage& stage, int64_t terms,
                                        int64_t pixels, const Lowering& lowering) {
  AOTC_ASSIGN_OR_RETURN(Numerics numerics, NumericsOf(node, stage, terms, lowering));
  const Tensor* filter = node.input(1).constant();
  // On x86 without VNNI we widen each input once, and XNNPACK again for every few channels.
  const bool ours_is_faster = lowering.target().simd.dot_depth == 2;
  if (IsFloat(node.input().type()) && filter && filter->type().dtype() == DType::kI8 &&
      numerics.filter_zero_point == 0 && node.input(2).constant() &&
      (lowering.options().prefer_xnnpack || !ours_is_faster)) {
    numerics.xnnpack = &ChooseDynamicRangeKernel(*filter, pixels, lowering.target());
  }
  return numerics;
}

int64_t ImagePixels(const Shape& shape) { return shape[kHeight] * shape[kWidth]; }

// Sets the bias and the scales, as [groups, 1, channels], or without the first axis if `groups` is
// 0.
void SetChannelData(const Node& node, const Numerics& numerics, int64_t groups,
                    PatchProduct& product, Lowering& lowering) {
  if (numerics.xnnpack) return;  // They are packed with its weights.
  const int64_t channels = node.type().shape.back();
  const Shape shape = groups > 0 ? Shape{groups, 1, channels / groups} : Shape{1, channels};
  product.bias = node.inputs().size() > 2 ? lowering.Read(node.input(2), shape, Layout::kDense)
                                          : lowering.Weights(Tensor({{DType::kI32}, shape}));
  if (numerics.scales.empty()) return;
  product.scales = lowering.Weights(Tensor({{DType::kI32}, shape}, numerics.scales));
}

// Sets the input, in a shape whose first axis counts the batch items. For dynamic range it is
// quantized first, and the ranges are [items, 2].
void SetInput(const Node& node, const Shape& shape, bool symmetric, PatchProduct& product,
              Lowering& lowering) {
  if (!IsFloat(node.input(0).type()) || IsFloat(node.input(1).type())) {
    product.input = lowering.Read(node.input(), shape, Layout::kChannels);
    return;
  }
  const View floats = lowering.Read(node.input(), shape, Layout::kDense);
  product.input = lowering.Temporary(DType::kI8, shape);
  product.ranges = lowering.Temporary(DType::kI32, {shape[0], 2});
  lowering
      .AddLayer("quantize_items", "runtime/patch_stages.h",
                {.function = Runtime("QuantizeItems"),
                 .params_type = Runtime("QuantizeItemsParams"),
                 .params = Fixed(
                     Fields({{"size", floats.elements() / shape[0]}, {"symmetric", symmetric}})),
                 .operands = {Operand::Read(floats, 0), Operand::Write(product.input, 0),
                              Operand::Write(*product.ranges, 0)},
                 .rows = shape[0]})
      .cycles *= 3;
}

// [batch, height, width, channels] as [batch, groups, height, width, channels / groups].
View ByGroup(const View& image, int64_t groups) {
  const Shape& shape = image.shape;
  return image
      .Reshaped({shape[kBatch], shape[kHeight], shape[kWidth], groups, shape[kChannels] / groups})
      ->Transposed({0, 3, 1, 2, 4});
}

// All but the filter, repeated over the batch and the groups.
PatchProduct StartConvolution(const Node& node, const Numerics& numerics, const Window2D& window,
                              int64_t groups, bool symmetric, Lowering& lowering) {
  PatchProduct product = {.window = window};
  SetInput(node, node.input().shape(), symmetric, product, lowering);
  SetChannelData(node, numerics, groups, product, lowering);
  if (product.ranges) product.ranges = product.ranges->Reshaped({product.input.shape[0], 1, 1, 2});
  product.input = ByGroup(product.input, groups);
  product.output = ByGroup(lowering.Write(node.result(), Layout::kChannels), groups);
  return product;
}

// [groups, channels, rows, cols, depth]
View ConvolutionFilter(const Node& node, int64_t groups, Lowering& lowering) {
  Shape shape = node.input(1).shape();
  shape[0] /= groups;
  shape.insert(shape.begin(), groups);
  return FilterView(node.input(1), shape, lowering);
}

// Takes and returns views as PackedFilter does.
View PackForXnnpack(const Node& node, const View& filter, const Numerics& numerics,
                    Lowering& lowering) {
  const char* values = node.input(1).constant()->bytes().data() + filter.offset;
  const int64_t groups = filter.shape[0];
  const int64_t group_bytes = 4 * filter.shape[1];  // Of scales, and of biases.
  std::string packed;
  for (int64_t group = 0; group < groups; ++group) {
    std::string matrix;
    matrix.reserve(filter.elements() / groups);
    for (int64_t channel = 0; channel < filter.shape[1]; ++channel) {
      for (int64_t tap = 0; tap < filter.shape[2] * filter.shape[3]; ++tap) {
        matrix.append(values + group * filter.strides[0] + channel * filter.strides[1] +
                          tap / filter.shape[3] * filter.strides[2] +
                          tap % filter.shape[3] * filter.strides[3],
                      filter.shape[4]);
      }
    }
    const auto own = [&](std::string_view all) {
      return all.substr(group * group_bytes, group_bytes);
    };
    packed = std::move(packed) + PackDynamicRange(*numerics.xnnpack, matrix, own(numerics.scales),
                                                  own(node.input(2).constant()->bytes()));
  }
  return *lowering.Weights(packed).Reshaped({groups, 1, std::ssize(packed) / groups});
}

// Packs the filter, and returns the tile that it is packed for.
PatchTile SetFilter(const Node& node, const View& filter, const Numerics& numerics, int64_t pixels,
                    PatchProduct& product, Lowering& lowering) {
  const PatchTile tile = PatchTile::Choose(numerics, pixels, filter.shape[1], lowering);
  if (numerics.xnnpack) {
    product.filter = PackForXnnpack(node, filter, numerics, lowering);
    return tile;
  }
  const PackedFilter packed = PackedFilter::Of(node.input(1), filter, numerics, tile, lowering);
  product.filter = packed.bytes;
  product.panel_bytes = packed.panel_bytes;
  return tile;
}

// Narrows one axis of a transposed convolution to the outputs that are `phase` modulo the stride.
// They take every few taps of the filter, and read the input backwards.
void KeepPhase(int64_t phase, int axis, WindowAxis& window, PatchProduct& product, View& filter) {
  const int64_t stride = window.stride;
  const int64_t shifted = phase + window.padding.before;
  const int64_t common = std::gcd(stride, window.dilation), tap_step = stride / common;
  int64_t first_tap = 0;
  while (first_tap < window.size && (first_tap * window.dilation - shifted) % stride != 0)
    ++first_tap;
  const int64_t taps = CeilDiv(window.size - first_tap, tap_step);
  product.output = product.output.Sliced(
      axis, phase, CeilDiv(product.output.shape[axis] - phase, stride), stride);
  filter = filter.Sliced(axis, taps > 0 ? first_tap : 0, std::max<int64_t>(taps, 1), tap_step);
  // With no tap of its own, a phase gets one that sees nothing but padding.
  const int64_t before =
      taps > 0 ? (first_tap * window.dilation - shifted) / stride : product.output.shape[axis];
  window = {
      .size = filter.shape[axis], .dilation = -window.dilation / common, .padding = {before, 1}};
}

// The leading axes of a view alone, broadcast to a shape.
View LeadingAxes(View view, const Shape& batch) {
  view.shape.resize(batch.size());
  view.strides.resize(batch.size());
  return view.BroadcastTo(batch);
}

// Gives merged leading axes the trailing ones of `whole`. The outermost moves next to those, to
// count the rows.
View WithTrailingAxes(View leading, const View& whole, int count) {
  for (auto [list, source] :
       {std::pair(&leading.shape, &whole.shape), std::pair(&leading.strides, &whole.strides)}) {
    std::rotate(list->begin(), list->begin() + 1, list->end());
    list->insert(list->end(), source->end() - count, source->end());
  }
  return leading;
}

}  // namespace

absl::Status LowerAnyConv2D(const Node& node, Lowering& lowering) {
  const Conv2D& conv = *node.As<Conv2D>();
  const int64_t terms = conv.window.taps() * node.input(1).shape().back();
  const int64_t pixels = ImagePixels(node.type().shape);
  AOTC_ASSIGN_OR_RETURN(const Numerics numerics,
                        GemmNumericsOf(node, conv.output, terms, pixels, lowering));
  PatchProduct product =
      StartConvolution(node, numerics, conv.window, conv.groups, conv.symmetric, lowering);
  const PatchTile tile = SetFilter(node, ConvolutionFilter(node, conv.groups, lowering), numerics,
                                   pixels, product, lowering);
  AddPatchGemm(product, numerics, tile, lowering);
  return absl::OkStatus();
}

absl::Status LowerAnyTransposedConv2D(const Node& node, Lowering& lowering) {
  const TransposedConv2D& conv = *node.As<TransposedConv2D>();
  const Window2D& window = conv.window;
  const int64_t terms = window.taps() * node.input(1).shape().back();
  const int64_t pixels = ImagePixels(node.input().shape());
  AOTC_ASSIGN_OR_RETURN(const Numerics numerics,
                        GemmNumericsOf(node, conv.output, terms, pixels, lowering));
  const PatchProduct whole = StartConvolution(node, numerics, window, 1, false, lowering);
  std::vector<std::pair<PatchProduct, PatchTile>> phases;
  for (int64_t y = 0; y < std::min(window.rows.stride, node.type().shape[kHeight]); ++y) {
    for (int64_t x = 0; x < std::min(window.cols.stride, node.type().shape[kWidth]); ++x) {
      PatchProduct phase = whole;
      View filter = ConvolutionFilter(node, 1, lowering);
      KeepPhase(y, 2, phase.window.rows, phase, filter);
      KeepPhase(x, 3, phase.window.cols, phase, filter);
      const PatchTile tile = SetFilter(node, filter, numerics, pixels, phase, lowering);
      phases.emplace_back(std::move(phase), tile);
    }
  }
  for (size_t i = 0; i < phases.size(); ++i) {
    AddPatchGemm(phases[i].first, numerics, phases[i].second, lowering);
    if (i > 0) lowering.JoinLastLayers();
  }
  return absl::OkStatus();
}

absl::Status LowerAnyDepthwiseConv2D(const Node& node, Lowering& lowering) {
  const DepthwiseConv2D& conv = *node.As<DepthwiseConv2D>();
  AOTC_ASSIGN_OR_RETURN(const Numerics numerics,
                        NumericsOf(node, conv.output, conv.window.taps(), lowering));
  PatchProduct product = StartConvolution(node, numerics, conv.window, 1, false, lowering);
  product.filter =
      lowering.Read(node.input(1), {1, node.input(1).type().elements()}, Layout::kDense);
  if (const int64_t channels = node.type().shape.back(); channels > product.input.shape.back()) {
    Shape shape = product.input.shape;
    shape.push_back(1);
    const View once = *product.input.Reshaped(shape);
    shape.back() = channels / product.input.shape.back();
    const View repeated = lowering.Temporary(once.dtype, shape);
    Copy(once.BroadcastTo(shape), repeated, lowering);
    product.input = *repeated.Reshaped({shape[0], 1, shape[2], shape[3], channels});
  }
  AddPatchDepthwise(product, numerics, lowering);
  return absl::OkStatus();
}

absl::Status LowerAnyDense(const Node& node, Lowering& lowering) {
  const Dense& dense = *node.As<Dense>();
  const int64_t channels = node.input(1).shape()[0];
  const int64_t depth = node.input(1).shape()[1];
  const int64_t rows = node.type().elements() / channels;
  AOTC_ASSIGN_OR_RETURN(const Numerics numerics,
                        GemmNumericsOf(node, dense.output, depth, rows, lowering));
  PatchProduct product;
  SetInput(node, {rows, 1, depth}, dense.symmetric, product, lowering);
  SetChannelData(node, numerics, 0, product, lowering);
  const PatchTile tile =
      SetFilter(node, FilterView(node.input(1), {1, channels, 1, 1, depth}, lowering), numerics,
                rows, product, lowering);
  product.filter = *product.filter.Reshaped({1, product.filter.elements()});
  product.output = lowering.Write(node.result(), {rows, 1, channels}, Layout::kChannels);
  AddPatchGemm(product, numerics, tile, lowering);
  return absl::OkStatus();
}

// Each matrix is a row of the image, and has its own filter. A lone matrix is a column.
absl::Status LowerBatchMatMul(const Node& node, Lowering& lowering) {
  const Shape& shape = node.type().shape;
  const Shape batch(shape.begin(), shape.end() - 2);
  const int64_t rows = shape[batch.size()];
  const int64_t channels = shape.back();
  const int64_t depth = node.input().shape().back();
  AOTC_ASSIGN_OR_RETURN(const Numerics numerics,
                        NumericsOf(node, node.As<BatchMatMul>()->output, depth, lowering));
  const int64_t matrices = node.input(1).type().elements() / (channels * depth);
  const View a = lowering.Read(node.input(0), Layout::kChannels);
  PatchProduct product;
  SetChannelData(node, numerics, 0, product, lowering);
  const PatchTile tile =
      SetFilter(node, FilterView(node.input(1), {matrices, channels, 1, 1, depth}, lowering),
                numerics, rows, product, lowering);
  const View result = lowering.Write(node.result(), Layout::kChannels);

  Shape packed_shape(node.input(1).shape().begin(), node.input(1).shape().end() - 2);
  packed_shape.push_back(product.filter.shape.back());
  const View packed = *product.filter.Reshaped(packed_shape);
  std::vector<View> leading = {LeadingAxes(a, batch), LeadingAxes(packed, batch),
                               LeadingAxes(result, batch)};
  MergeAxes(leading);
  product.input = WithTrailingAxes(leading[0], a, 2);
  product.filter = WithTrailingAxes(leading[1], packed, 1);
  product.output = WithTrailingAxes(leading[2], result, 2);
  if (ElementCount(batch) == 1) {
    product.input = product.input.Transposed({1, 0, 2});
    product.output = product.output.Transposed({1, 0, 2});
  }
  AddPatchGemm(product, numerics, tile, lowering);
  return absl::OkStatus();
}

}  // namespace aotc::codegen
