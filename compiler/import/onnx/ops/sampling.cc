// Ops that read an image between its pixels, at positions that are known: Resize and Upsample.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/import/onnx/ops/windows.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/resize.h"

namespace aotc::onnx_import {
namespace {

struct ResizeOptions {
  std::string_view mode;
  std::string_view coordinates = "asymmetric";
  std::string_view rounding = "floor";
  bool antialias = false;
  bool excludes_outside = false;
  float cubic_a = -0.75F;
  float outside_value = 0;
};

struct ResizedAxis {
  int64_t input;
  int64_t output;
  float scale = 1;
  float roi_start = 0;
  float roi_end = 1;

  bool changes() const { return input != output || scale != 1 || roi_start != 0 || roi_end != 1; }
};

// Where an output lies in the input. In f32, as ONNX Runtime decides ties between two pixels.
float Position(const ResizeOptions& options, const ResizedAxis& axis, int64_t index) {
  const auto i = static_cast<float>(index), input = static_cast<float>(axis.input),
             output = static_cast<float>(axis.output);
  const std::string_view mode = options.coordinates;
  if (mode == "asymmetric") return i / axis.scale;
  if (mode == "tf_half_pixel_for_nn") return (i + 0.5F) / axis.scale;
  if (mode == "tf_crop_and_resize") {
    if (axis.output == 1) return (axis.roi_start + axis.roi_end) / 2 * (input - 1);
    return axis.roi_start * (input - 1) +
           i * (axis.roi_end - axis.roi_start) * (input - 1) / (output - 1);
  }
  if (axis.output == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel")) return 0;
  if (mode == "align_corners") return i * (input - 1) / (output - 1);
  const float offset =
      mode == "half_pixel_symmetric" ? input / 2 * (1 - output / (axis.scale * input)) : 0;
  return offset + (i + 0.5F) / axis.scale - 0.5F;
}

double CubicWeight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

// What each output along an axis is made of.
struct Taps {
  int64_t count = 1;  // For each output.
  Shape indices;      // [count, outputs]
  std::vector<double> weights;
  Shape outside;  // For each output: whether it takes the extrapolation value.
};

Taps MakeTaps(GraphBuilder& b, const ResizeOptions& options, const ResizedAxis& axis) {
  const bool nearest = options.mode == "nearest", cubic = options.mode == "cubic";
  const double shrink = options.antialias ? std::clamp<double>(axis.scale, 0x1p-20, 1) : 1;
  const auto reach = static_cast<int64_t>(std::ceil((cubic ? 2 : 1) / shrink));
  Taps taps = {nearest ? 1 : 2 * reach};
  if (!b.Spend(32 * taps.count * axis.output)) return taps;
  taps.indices.resize(taps.count * axis.output);
  taps.weights.resize(taps.indices.size());
  for (int64_t output = 0; output < axis.output; ++output) {
    const double position = Position(options, axis, output),
                 last = static_cast<double>(axis.input - 1);
    taps.outside.push_back(options.coordinates == "tf_crop_and_resize" &&
                           !(position >= 0 && position <= last));
    const double rounded = !nearest || options.rounding == "floor"   ? std::floor(position)
                           : options.rounding == "ceil"              ? std::ceil(position)
                           : options.rounding == "round_prefer_ceil" ? std::floor(position + 0.5)
                                                                     : std::ceil(position - 0.5);
    const int64_t first = Saturate(rounded, DType::kI32) - (nearest ? 0 : reach - 1);
    double total = 0;
    for (int64_t tap = 0; tap < taps.count; ++tap) {
      const int64_t index = std::clamp<int64_t>(first + tap, 0, axis.input - 1),
                    at = tap * axis.output + output;
      const double distance = std::abs(static_cast<double>(first + tap) - position) * shrink;
      const double weight = nearest ? 1
                            : cubic ? CubicWeight(distance, options.cubic_a)
                                    : std::max(1 - distance, 0.0);
      taps.indices[at] = index;
      total += taps.weights[at] =
          options.excludes_outside && index != first + tap && !nearest ? 0 : weight;
    }
    for (int64_t tap = 0; total != 0 && tap < taps.count; ++tap)
      taps.weights[tap * axis.output + output] /= total;
  }
  return taps;
}

// Whether the op reads the same pixels, with weights that differ by rounding.
bool SameTaps(const Resize& resize, const Taps& taps, const ResizedAxis& axis) {
  const double tolerance = 0x1p-21 * static_cast<double>(axis.input);
  const std::vector<ResizeTap> own = resize.Taps(axis.input, axis.output);
  for (int64_t i = 0; i < axis.output; ++i) {
    double position = 0;
    for (int64_t at = i; at < std::ssize(taps.indices); at += axis.output)
      position += static_cast<double>(taps.indices[at]) * taps.weights[at];
    const double other = own[i].low + (own[i].high - own[i].low) * double{own[i].weight};
    if (taps.outside[i] != 0 || !(std::abs(position - other) <= (taps.count == 1 ? 0 : tolerance)))
      return false;
  }
  return true;
}

// Our own op on images, if one of its conventions gives the same result. Exporters from TensorFlow
// may keep the channels last.
Value ResizeImages(GraphBuilder& b, Value x, const ResizeOptions& options,
                   const std::vector<ResizedAxis>& axes) {
  const bool nearest = options.mode == "nearest";
  const ElementType element = x.type().element;
  if (axes.size() != 4 || axes[0].changes() || (axes[1].changes() && axes[3].changes()) ||
      options.mode == "cubic" || (!nearest && !IsFloat(element) && ByteSize(element.dtype) != 1)) {
    return {};
  }
  const bool channels_last = axes[1].changes();
  const ResizedAxis &rows = axes[channels_last ? 1 : 2], &cols = axes[channels_last ? 2 : 3];
  const Taps row_taps = MakeTaps(b, options, rows), col_taps = MakeTaps(b, options, cols);
  if (!b.ok() || std::max(row_taps.count, col_taps.count) > 2) return {};
  for (const auto& [corners, centers] : {std::pair(false, false), {false, true}, {true, false}}) {
    const Resize resize = {nearest ? ResizeMethod::kNearest : ResizeMethod::kBilinear, rows.output,
                           cols.output, corners, centers};
    if (!SameTaps(resize, row_taps, rows) || !SameTaps(resize, col_taps, cols)) continue;
    if (!channels_last) x = ToChannelsLast(b, x);
    // It mixes integers only as real values.
    if (!nearest && IsPlainInteger(element))
      x = AsQuantized(b, x, ElementType::Quantized(element.dtype, 1, 0));
    x = b.Bitcast(b.Add(resize, {x}), element);
    return channels_last ? x : FromChannelsLast(b, x);
  }
  return {};
}

Value ResizeAlong(GraphBuilder& b, Value x, int axis, const ResizeOptions& options,
                  const ResizedAxis& resized) {
  constexpr int64_t kMaxTaps = 1024;
  const Taps taps = MakeTaps(b, options, resized);
  if (taps.count > kMaxTaps)
    b.Fail(Unsupported("it mixes over ", kMaxTaps, " pixels along an axis"));
  if (!b.ok()) return x;
  Shape along(x.shape().size(), 1);
  along[axis] = resized.output;
  Term total(b, x);
  for (int64_t tap = 0, first = 0; tap < taps.count; ++tap, first += resized.output) {
    const Value indices =
        b.Integers({taps.indices.begin() + first, taps.indices.begin() + first + resized.output});
    Term part(b, b.Add(Gather{axis}, {x, indices}));
    if (taps.count > 1)
      part = part * b.Constant(Tensor::Of(
                        {{}, along}, absl::MakeSpan(taps.weights).subspan(first, resized.output)));
    total = tap == 0 ? part : total + part;
  }
  if (std::ranges::count(taps.outside, 1) == 0) return total;
  return b.Select(b.Reshape(b.Integers(taps.outside, DType::kBool), along),
                  total.Like(options.outside_value), total);
}

Values ResizeAll(GraphBuilder& b, Value x, const ResizeOptions& options,
                 const std::vector<ResizedAxis>& axes) {
  for (const ResizedAxis& axis : axes) {
    if (axis.input < 1 || axis.output < 1 || !(axis.scale > 0))
      b.Fail(Invalid("it cannot resize an extent of ", axis.input, " to ", axis.output));
  }
  if (!b.ok()) return {};
  if (const Value y = ResizeImages(b, x, options, axes)) return {y};
  const bool changes = std::ranges::any_of(axes, &ResizedAxis::changes);
  if (changes && options.mode != "nearest" && !IsFloat(x.type().element)) {
    return {b.Fail(Unsupported("of integers, it can interpolate only 8-bit images, and linearly. ",
                               "Leave it out when you quantize the model"))};
  }
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    if (axes[axis].changes()) x = ResizeAlong(b, x, axis, options, axes[axis]);
  }
  return {x};
}

std::vector<float> ConstantReals(OnnxNode& node, int input, std::string_view what) {
  if (!node.Has(input) || node.Input(input).type().elements() == 0) return {};
  const Tensor* tensor = node.b().Convert(node.Input(input), {}).constant();
  if (tensor != nullptr) return {tensor->data<float>().begin(), tensor->data<float>().end()};
  node.Fail(Unsupported(what, " must be a constant, but it is computed when the model runs"));
  return {};
}

// `listed` has the axis for each of the scales or sizes.
std::vector<ResizedAxis> ResizedAxes(OnnxNode& node, const Shape& listed,
                                     const std::vector<float>& scales, const Shape& sizes,
                                     const std::vector<float>& roi) {
  std::vector<ResizedAxis> axes;
  for (const int64_t extent : node.Input().shape()) axes.push_back({extent, extent});
  const size_t count = listed.size();
  if ((sizes.empty() ? scales.size() : sizes.size()) != count ||
      (!roi.empty() && roi.size() != 2 * count)) {
    node.Fail(Invalid("it needs a scale or a size for each axis"));
  }
  std::vector<ResizedAxis*> changed;
  for (size_t i = 0; i < count; ++i) {
    const int index = NormalizeAxis(node.b(), listed[i], static_cast<int>(axes.size()));
    if (!node.ok()) return {};
    ResizedAxis& axis = *changed.emplace_back(&axes[index]);
    const auto input = static_cast<float>(axis.input);
    axis.scale = sizes.empty() ? scales[i] : static_cast<float>(sizes[i]) / input;
    axis.output = sizes.empty() ? Saturate(input * axis.scale, DType::kI32) : sizes[i];
    if (!roi.empty()) std::tie(axis.roi_start, axis.roi_end) = std::pair(roi[i], roi[count + i]);
  }
  const std::string_view policy =
      node.Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch" || sizes.empty() || changed.empty()) return axes;
  const auto [least, most] = std::ranges::minmax(changed, {}, &ResizedAxis::scale);
  const float scale = (policy == "not_larger" ? least : most)->scale;
  for (ResizedAxis* axis : changed) {
    axis->scale = scale;
    axis->output = Saturate(std::round(scale * static_cast<float>(axis->input)), DType::kI32);
  }
  return axes;
}

Shape AllAxes(Value x) {
  Shape axes(x.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Values Upsample(GraphBuilder& b, OnnxNode& node) {
  const auto scales =
      node.Has(1) ? ConstantReals(node, 1, "scales") : node.Get<std::vector<float>>("scales");
  ResizeOptions options = {node.Choice("mode", {"nearest", "linear", "bilinear"})};
  // These opsets do not say how to round, and ONNX Runtime rounds up where it shrinks.
  if (std::ranges::any_of(scales, [](float scale) { return scale < 1; })) options.rounding = "ceil";
  if (options.rounding == "ceil" && options.mode == "nearest" &&
      std::ranges::any_of(scales, [](float scale) { return scale > 1; })) {
    return node.Fail(
        Unsupported("it both shrinks and grows. Export the model with opset 11 or later"));
  }
  return ResizeAll(b, node.Input(), options,
                   ResizedAxes(node, AllAxes(node.Input()), scales, {}, {}));
}

Values ImportResize(GraphBuilder& b, OnnxNode& node) {
  if (node.opset() < 11) return Upsample(b, node);
  const ResizeOptions options = {
      .mode = node.Choice("mode", {"nearest", "linear", "cubic"}),
      .coordinates =
          node.Choice("coordinate_transformation_mode",
                      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                       "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      .rounding =
          node.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      .antialias = node.Flag("antialias"),
      .excludes_outside = node.Flag("exclude_outside"),
      .cubic_a = node.Real("cubic_coeff_a", -0.75F),
      .outside_value = node.Real("extrapolation_value", 0)};
  node.Optional(1);
  const auto roi = options.coordinates == "tf_crop_and_resize" ? ConstantReals(node, 1, "roi")
                                                               : std::vector<float>();
  const Shape sizes = node.IntegersFrom("sizes", 3).value_or(Shape{});
  const Shape listed = node.Integers("axes", AllAxes(node.Input()));
  return ResizeAll(b, node.Input(), options,
                   ResizedAxes(node, listed, ConstantReals(node, 2, "scales"), sizes, roi));
}

}  // namespace

OpRules SamplingRules() {
  return {
      {"Resize", ImportResize,
       "constant scales or sizes; integers with nearest, or linear on 8-bit images"},
      {"Upsample", Upsample, "constant scales"},
  };
}

}  // namespace aotc::onnx_import
