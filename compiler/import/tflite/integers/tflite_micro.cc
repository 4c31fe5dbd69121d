// The integer ops of tflite-micro, where they round in another way than the usual rules. Sums of
// products need only a Rounding, which their own rules set.
//
// Each scale is worked out in the types that tflite-micro uses: a float quotient where it has one.
#include "compiler/import/tflite/integers/tflite_micro.h"

#include <algorithm>
#include <cmath>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/numerics/int16_math.h"
#include "compiler/ops/resize.h"
#include "compiler/ops/sequence.h"

namespace aotc::tflite_import {
namespace {

using enum BinaryKind;

const ElementType kInt32 = {DType::kI32};

bool HasOneScale(const ElementType& element) { return element.quantization.scales.size() == 1; }

Value Rescaled(GraphBuilder& b, Value x, FixedPointScale scale, const ElementType& type = kInt32) {
  return b.Add(Rescale{scale.multiplier, scale.shift, type}, {x});
}
Value Rescaled(GraphBuilder& b, Value x, double factor, const ElementType& type = kInt32) {
  return Rescaled(b, x, FixedPointScale::Of(factor), type);
}

// Shifts x left by `bits`, and then scales it by a factor below 1.
Value Widened(GraphBuilder& b, Value x, int bits, double factor) {
  const FixedPointScale scale = FixedPointScale::Of(factor);
  if (scale.shift >= 0)
    return Rescaled(b, x, FixedPointScale{scale.multiplier, bits + scale.shift});
  return Rescaled(b, Rescaled(b, x, std::ldexp(1, bits)), scale);
}

Value Number(GraphBuilder& b, int32_t value) { return b.Splat({kInt32, {}}, value); }

Results Activated(OpContext& op, Value y, tflite::ActivationFunctionType activation) {
  return {op.b().Clamp(y, op.SpecFor(y, activation))};
}

template <BinaryKind kKind, typename Options>
Results AddOrSubtract(OpContext& op) {
  if (!TakesQuantized(op, 2)) return {};
  GraphBuilder& b = op.b();
  const Value x = op.Input(0), y = op.Input(1);
  const ElementType result = op.Declared().element;
  const int bits = result.dtype == DType::kI16 ? 15 : 20;
  const double twice = 2 * std::max(ScaleOf(x), ScaleOf(y));
  const Value left = Widened(b, x, bits, ScaleOf(x) / twice);
  const Value sum = b.Binary(kKind, left, Widened(b, y, bits, ScaleOf(y) / twice));
  return Activated(op, Rescaled(b, sum, twice / std::ldexp(result.scale(), bits), result),
                   op.Options<Options>().fused_activation_function());
}

// Sums and running sums halve each term first, in 20 more bits.
Value Term(OpContext& op, int input) { return Widened(op.b(), op.Input(input), 20, 0.5); }
Results Total(OpContext& op, Value sum) {
  const ElementType result = op.Declared().element;
  return {Rescaled(op.b(), sum, 0x1p-19 * ScaleOf(op.Input(0)) / result.scale(), result)};
}

// The input's offset stays in the sum once more than it should.
Value WithSpareOffset(OpContext& op, Value sum) {
  return op.b().Binary(kAdd, sum,
                       Number(op.b(), -op.Input(0).type().element.zero_point() * (1 << 19)));
}

Results AddAll(OpContext& op) {
  if (!TakesInt8(op, op.input_count())) return {};
  Value sum = Term(op, 0);
  for (int i = 1; i < op.input_count(); ++i) sum = op.b().Binary(kAdd, sum, Term(op, i));
  return Total(op, WithSpareOffset(op, sum));
}

Results RunningSum(OpContext& op) {
  if (!TakesInt8(op, 1)) return {};
  const auto& options = op.Options<tflite::CumsumOptions>();
  const int axis = NormalizeAxis(op.b(), op.Integer(1, "the axis"), op.Input(0).type().rank());
  if (!op.ok()) return {};
  GraphBuilder& b = op.b();
  const Value terms = options.reverse() ? Reverse(b, Term(op, 0), {axis}) : Term(op, 0);
  Value sums = b.Add(CumSum{axis}, {terms});
  if (options.exclusive()) sums = b.Binary(kSub, sums, terms);
  return Total(op, WithSpareOffset(op, options.reverse() ? Reverse(b, sums, {axis}) : sums));
}

Results Multiply(OpContext& op) {
  if (!TakesQuantized(op, 2)) return {};
  GraphBuilder& b = op.b();
  const Value x = op.Input(0), y = op.Input(1), left = Rescaled(b, x, 1.0);
  const ElementType result = op.Declared().element;
  const Value product = b.Binary(kMul, left, Rescaled(b, y, 1.0));
  return Activated(op, Rescaled(b, product, ScaleOf(x) * ScaleOf(y) / result.scale(), result),
                   op.Options<tflite::MulOptions>().fused_activation_function());
}

Results SquaredDifference(OpContext& op) {
  if (!TakesQuantized(op, 2)) return {};
  GraphBuilder& b = op.b();
  const Value x = op.Input(0), y = op.Input(1);
  const ElementType result = op.Declared().element;
  const int bits = result.dtype == DType::kI16 ? 0 : 7;
  const double twice = 2.0 * std::max(ScaleOf(x), ScaleOf(y));
  const Value left = Widened(b, x, bits, ScaleOf(x) / twice);
  const Value square = b.Binary(kSquaredDifference, left, Widened(b, y, bits, ScaleOf(y) / twice));
  return {Rescaled(b, square, twice * twice / std::ldexp(result.scale(), 2 * bits), result)};
}

template <BinaryKind kKind, bool kSwapped = false>
Results Comparison(OpContext& op) {
  const Value x = op.Input(kSwapped ? 1 : 0), y = op.Input(kSwapped ? 0 : 1);
  for (const Value side : {x, y}) {
    if (side.type().dtype() != DType::kI8 || !HasOneScale(side.type().element) ||
        ScaleOf(side) >= 1)
      return {};
  }
  const Value left = Widened(op.b(), x, 8, ScaleOf(x));
  return {op.b().Binary(kKind, left, Widened(op.b(), y, 8, ScaleOf(y)))};
}

// It takes the stored values, whatever their scales.
template <BinaryKind kKind>
Results Extreme(OpContext& op) {
  if (!TakesQuantized(op, 2)) return {};
  GraphBuilder& b = op.b();
  const ElementType result = op.Declared().element;
  const Value left = b.Bitcast(op.Input(0), {result.dtype});
  return {b.Bitcast(b.Binary(kKind, left, b.Bitcast(op.Input(1), {result.dtype})), result)};
}

// `negative` is what the result would be if x were negative, in steps.
Results Rectified(OpContext& op, double factor, Value negative) {
  GraphBuilder& b = op.b();
  const Value x = op.Input(0);
  const Value below = b.Binary(kLess, Rescaled(b, x, 1.0), Number(b, 0));
  return {
      Rescaled(b, b.Select(below, negative, Rescaled(b, x, factor)), 1.0, op.Declared().element)};
}

Results LeakyRelu(OpContext& op) {
  if (!TakesQuantized(op, 1)) return {};
  const float alpha = op.Options<tflite::LeakyReluOptions>().alpha();
  if (!std::isfinite(alpha)) return {};
  const Value x = op.Input(0);
  const double result = op.Declared().element.scale();
  const Value scaled = Rescaled(op.b(), x, std::abs(ScaleOf(x) * alpha / result));
  return Rectified(op, ScaleOf(x) / result,
                   alpha < 0 ? op.b().Unary(UnaryKind::kNeg, scaled) : scaled);
}

Results Prelu(OpContext& op) {
  if (!TakesQuantized(op, 1) || !HasOneScale(op.Input(1).type().element)) return {};
  GraphBuilder& b = op.b();
  const Value x = op.Input(0), alpha = op.Input(1), steps = Rescaled(b, x, 1.0);
  const double result = op.Declared().element.scale();
  const Value product = b.Binary(kMul, steps, Rescaled(b, alpha, 1.0));
  return Rectified(op, ScaleOf(x) / result,
                   Rescaled(b, product, ScaleOf(x) * ScaleOf(alpha) / result));
}

Results Relu(OpContext& op) {
  if (!TakesQuantized(op, 1)) return {};
  const Value x = op.Input(0);
  const ElementType result = op.Declared().element;
  const Value y =
      x.type().element == result ? x : Rescaled(op.b(), x, ScaleOf(x) / result.scale(), result);
  return Activated(op, y, tflite::ActivationFunctionType::RELU);
}

// It clamps in the input's scale, and never rescales.
Results Relu6(OpContext& op) {
  if (!TakesQuantized(op, 1)) return {};
  return {op.b().Bitcast(op.b().Clamp(op.Input(0), {.min = 0, .max = 6}), op.Declared().element)};
}

Results Magnitude(OpContext& op) {
  if (!TakesQuantized(op, 1)) return {};
  GraphBuilder& b = op.b();
  const Value x = op.Input(0);
  const ElementType result = op.Declared().element;
  return {Rescaled(b, b.Unary(UnaryKind::kAbs, Rescaled(b, x, 1.0)), ScaleOf(x) / result.scale(),
                   result)};
}

Results Quantize(OpContext& op) {
  GraphBuilder& b = op.b();
  const Value x = op.StoredInput(0);
  const ElementType &from = x.type().element, result = op.Declared().element;
  if (!HasOneScale(result) || result.dtype == DType::kI64) return {};
  if (HasOneScale(from) && from.dtype != DType::kI64) {
    // Both ways are then exact, and the passes know the usual one better.
    if (from.scale() == result.scale()) return {};
    return {Rescaled(b, x, double{from.scale()} / result.scale(), result)};
  }
  if (!IsFloat(from) || result.dtype == DType::kI32) return {};
  // It divides, and rounds halves away from zero. That is to truncate to half steps, and halve.
  constexpr float kLimit = 0x1p18F;
  const Value halves =
      b.Binary(kDiv, x, b.Scalar(result.scale() / 2), {.min = -kLimit, .max = kLimit});
  return {Rescaled(b, b.Convert(halves, kInt32), FixedPointScale{INT32_MAX, -1}, result)};
}

template <ReduceKind kKind>
Results Reduction(OpContext& op) {
  if (!TakesQuantized(op, 1)) return {};
  GraphBuilder& b = op.b();
  const Value x = op.Input(0);
  std::vector<int64_t> axes = op.Integers(1, "the axis");
  for (int64_t& axis : axes) axis = NormalizeAxis(b, axis, x.type().rank());
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  const Value y = b.Add(Reduce{kKind, axes, op.Declared().element, /*fixed_point=*/true}, {x});
  if (!op.ok() || op.Options<tflite::ReducerOptions>().keep_dims()) return {y};
  Shape shape = y.shape();
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) shape.erase(shape.begin() + *axis);
  return {b.Reshape(y, shape)};
}

Results Shares(OpContext& op) {
  const Value x = op.Input(0);
  const ElementType result = op.Declared().element;
  if (!HasOneScale(x.type().element) || !HasOneScale(result) || x.shape().empty()) return {};
  const bool of_bytes =
      x.type().dtype() == DType::kI8 &&
      (result.dtype == DType::kI8 || result.dtype == DType::kI16) &&
      result.zero_point() == LowestInteger(result.dtype) &&
      std::abs(std::ldexp(result.scale(), 8 * static_cast<int>(ByteSize(result.dtype))) - 1) <=
          1e-3;
  if (!of_bytes && !Softmax16Bit::Applies(x.type(), result)) return {};
  return {op.b().Add(
      Softmax{op.Options<tflite::SoftmaxOptions>().beta(), result, /*fixed_point=*/true}, {x})};
}

// int8 takes the steps that int16 always does.
Results Bilinear(OpContext& op) {
  GraphBuilder& b = op.b();
  const Value x = op.Input(0, 4);
  const std::vector<int64_t> size = op.Integers(1, "the size");
  if (x.type().dtype() != DType::kI8 || size.size() != 2) return {};
  const auto& options = op.Options<tflite::ResizeBilinearOptions>();
  const Resize resize = {ResizeMethod::kBilinear,      size[0], size[1], options.align_corners(),
                         options.half_pixel_centers(),
                         /*coarse_steps=*/true};
  const Value wide = b.Bitcast(b.Convert(b.Bitcast(x, {DType::kI8}), {DType::kI16}),
                               ElementType::Quantized(DType::kI16, 1, 0));
  const Value resized = b.Bitcast(b.Add(resize, {wide}), {DType::kI16});
  return {b.Bitcast(b.Convert(resized, {DType::kI8}), x.type().element)};
}

}  // namespace

bool TakesQuantized(OpContext& op, int inputs) {
  const ElementType result = op.Declared().element;
  if (!HasOneScale(result) || (result.dtype != DType::kI8 && result.dtype != DType::kI16))
    return false;
  for (int i = 0; i < inputs; ++i) {
    const ElementType& element = op.Input(i).type().element;
    if (!HasOneScale(element) || element.dtype != result.dtype) return false;
  }
  return inputs > 0 && op.ok();
}

OpRules TfliteMicroRules() {
  return {
      {"ABS", Magnitude},
      {"ADD", AddOrSubtract<kAdd, tflite::AddOptions>},
      {"ADD_N", AddAll},
      {"CUMSUM", RunningSum},
      {"DIV", ExactQuotient},
      {"ELU", ExactElu},
      {"EQUAL", Comparison<kEqual>},
      {"GREATER", Comparison<kLess, true>},
      {"GREATER_EQUAL", Comparison<kLessEqual, true>},
      {"HARD_SWISH", ExactHardSwish},
      {"L2_NORMALIZATION", ExactL2Normalization},
      {"LEAKY_RELU", LeakyRelu},
      {"LESS", Comparison<kLess>},
      {"LESS_EQUAL", Comparison<kLessEqual>},
      {"LOGISTIC", ExactSigmoid},
      {"LOG_SOFTMAX", ExactLogSoftmax},
      {"MAXIMUM", Extreme<kMax>},
      {"MEAN", Reduction<ReduceKind::kMean>},
      {"MINIMUM", Extreme<kMin>},
      {"MUL", Multiply},
      {"NOT_EQUAL", Comparison<kNotEqual>},
      {"PRELU", Prelu},
      {"QUANTIZE", Quantize},
      {"RELU", Relu},
      {"RELU6", Relu6},
      {"RESIZE_BILINEAR", Bilinear},
      {"RSQRT", ExactRsqrt},
      {"SOFTMAX", Shares},
      {"SQUARED_DIFFERENCE", SquaredDifference},
      {"SUB", AddOrSubtract<kSub, tflite::SubOptions>},
      {"SUM", Reduction<ReduceKind::kSum>},
      {"TANH", ExactTanh},
  };
}

}  // namespace aotc::tflite_import
