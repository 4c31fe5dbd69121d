// Ops that combine the elements along an axis.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/audio.h"
#include "compiler/import/common/quantized_rows.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/numerics/fourier.h"
#include "compiler/ops/numerics/int16_math.h"
#include "compiler/ops/sequence.h"

namespace aotc::tflite_import {
namespace {

using enum BinaryKind;

Value RealInput(OpContext& op) {
  const Value x = op.Input(0);
  if (!IsReal(x.type().element)) return op.b().Fail(UnsupportedType("it", x.type().element));
  return op.b().Convert(x, {});
}

template <ReduceKind kKind>
Results Reduction(OpContext& op) {
  const Value x = op.Input(0);
  const bool selects = kKind == ReduceKind::kMax || kKind == ReduceKind::kMin;
  return {ReduceAxes(op.b(), kKind, x, op.Integers(1, "the axis"),
                     op.Options<tflite::ReducerOptions>().keep_dims(),
                     selects ? std::nullopt : op.SpecFor(x).type)};
}

template <bool kSmallest>
Results Extreme(OpContext& op) {
  return {ArgMaxAlong(op.b(), op.Input(0), op.Integer(1, "the axis"), kSmallest,
                      op.Declared().dtype())};
}

Results Largest(OpContext& op) {
  Results results = op.b().AddAll(TopK{op.Integer(1, "k")}, {op.Input(0)});
  if (op.ok()) results[1] = op.b().Convert(results[1], {op.Declared(1).dtype()});
  return results;
}

Results RunningSum(OpContext& op) {
  GraphBuilder& b = op.b();
  const auto& options = op.Options<tflite::CumsumOptions>();
  const Value input = op.Input(0);
  const int axis = NormalizeAxis(b, op.Integer(1, "the axis"), input.type().rank());
  if (!op.ok()) return {};
  Value x = options.reverse() ? Reverse(b, input, {axis}) : input;
  if (options.exclusive()) {
    std::vector<Padding> shift(input.type().rank());
    shift[axis].before = 1;
    x = b.SliceAxis(b.Pad(x, shift), axis, 0, input.shape()[axis]);
  }
  x = b.Add(CumSum{axis, op.SpecFor(input).type}, {x});
  return {options.reverse() ? Reverse(b, x, {axis}) : x};
}

bool IsQuantizedReal(Value x) { return x.type().quantized() && IsReal(x.type().element); }

Results ImportSoftmax(OpContext& op) {
  const Value x = op.Input(0);
  const Softmax softmax = {op.Options<tflite::SoftmaxOptions>().beta(), op.SpecFor(x).type};
  const absl::StatusOr<TensorType> result = softmax.Infer({x.type()});
  if (result.ok() && x.type().dtype() == DType::kI16 &&
      !Softmax16Bit::Applies(x.type(), result->element)) {
    return {op.b().Convert(QuantizedSoftmax(op.b(), x, softmax.beta), result->element)};
  }
  return {op.b().Add(softmax, {x})};
}

Results ImportLogSoftmax(OpContext& op) {
  GraphBuilder& b = op.b();
  const Value x = op.Input(0);
  if (IsQuantizedReal(x)) return {QuantizedLogSoftmax(b, x, op.SpecFor(x))};
  return {b.Clamp(LogSoftmax(b, RealInput(op)), op.SpecFor(x))};
}

Value FloatL2Normalization(GraphBuilder& b, Value x, float smallest_norm) {
  const Value sum = ReduceAxes(b, ReduceKind::kSum, b.Unary(UnaryKind::kSquare, x), {-1}, true);
  return b.Binary(kMul, x,
                  b.Unary(UnaryKind::kRsqrt, b.Clamp(sum, {.min = smallest_norm * smallest_norm})));
}

Results L2Normalization(OpContext& op) {
  constexpr float kSmallestNorm = 1e-6f;
  GraphBuilder& b = op.b();
  const Value x = op.Input(0);
  const ResultSpec result =
      op.SpecFor(x, op.Options<tflite::L2NormOptions>().fused_activation_function());
  if (IsQuantizedReal(x)) return {QuantizedL2Normalization(b, x, kSmallestNorm, result)};
  return {b.Clamp(FloatL2Normalization(b, RealInput(op), kSmallestNorm), result)};
}

Results LocalResponseNormalization(OpContext& op) {
  GraphBuilder& b = op.b();
  const auto& options = op.Options<tflite::LocalResponseNormalizationOptions>();
  const Value x = op.Input(0, 4);
  if (!op.ok()) return {};
  // The neighbouring channels' squares are summed by a convolution that takes them for columns.
  const int64_t channels = x.shape()[kChannels],
                radius = std::min<int64_t>(options.radius(), channels);
  const Window2D window = {{}, {.size = 2 * radius + 1, .padding = {radius, radius}}};
  const Value squares = ReshapeInferring(b, b.Unary(UnaryKind::kSquare, x), {1, -1, channels, 1});
  const Value sums = b.Add(DepthwiseConv2D{window},
                           {squares, b.Splat({{}, {1, 1, window.cols.size, 1}}, options.alpha()),
                            b.Splat({{}, {1}}, options.bias())});
  return {b.Binary(kMul, x, b.Binary(kPow, b.Reshape(sums, x.shape()), b.Scalar(-options.beta())))};
}

// The complex Fourier transform of [..., rows, cols, 2] along the rows, as a matrix product.
Value TransformRows(GraphBuilder& b, Value x, int64_t rows, int64_t cols) {
  const TensorType type = {{}, {2 * rows, 2 * rows}};
  if (!b.Spend(type.bytes())) return x;
  Tensor matrix(type);
  for (int64_t out = 0; out < 2 * rows; ++out) {
    for (int64_t in = 0; in < 2 * rows; ++in) {
      const int64_t frequency = out / 2, row = in / 2;  // Even indices are real parts.
      const double turns = static_cast<double>(frequency * row) / static_cast<double>(rows) +
                           static_cast<double>(out % 2 - in % 2) / 4;
      matrix.SetStored(out * 2 * rows + in, Turn(2 * std::numbers::pi * turns).real());
    }
  }
  Value y = b.Transpose(ReshapeInferring(b, x, {-1, rows, cols, 2}), {0, 2, 1, 3});
  y = b.Add(Dense{},
            {ReshapeInferring(b, y, {-1, 2 * rows}), b.Constant(matrix), b.ZeroBias(y, 2 * rows)});
  return b.Reshape(b.Transpose(ReshapeInferring(b, y, {-1, cols, rows, 2}), {0, 2, 1, 3}),
                   x.shape());
}

Results RealFft2D(OpContext& op) {
  constexpr int64_t kMaxRows = 256;
  GraphBuilder& b = op.b();
  Value x = op.Input(0);
  const std::vector<int64_t> lengths = op.Integers(1, "the length");
  const int rank = x.type().rank();
  if (rank < 2 || lengths.size() != 2) return op.Fail(Invalid("it takes a matrix and two lengths"));
  if (lengths[0] > kMaxRows)
    return op.Fail(Unsupported("the first length may be at most ", kMaxRows));
  x = WithExtent(b, x, rank - 2, lengths[0]);
  x = b.Add(RealFft{}, {WithExtent(b, x, rank - 1, lengths[1])});
  if (op.ok() && lengths[0] > 1) x = TransformRows(b, x, lengths[0], lengths[1] / 2 + 1);
  return {b.Bitcast(x, {DType::kC64})};
}

}  // namespace

OpRules ReductionRules() {
  constexpr std::string_view kAxis = "constant axis";
  constexpr std::string_view kAxes = "constant axes";
  return {
      {"ARG_MAX", Extreme<false>, kAxis},
      {"ARG_MIN", Extreme<true>, kAxis},
      {"CUMSUM", RunningSum, kAxis},
      {"L2_NORMALIZATION", L2Normalization},
      {"LOCAL_RESPONSE_NORMALIZATION", LocalResponseNormalization, "float32"},
      {"LOG_SOFTMAX", ImportLogSoftmax},
      {"MEAN", Reduction<ReduceKind::kMean>, kAxes},
      {"REDUCE_ALL", Reduction<ReduceKind::kMin>, kAxes},
      {"REDUCE_ANY", Reduction<ReduceKind::kMax>, kAxes},
      {"REDUCE_MAX", Reduction<ReduceKind::kMax>, kAxes},
      {"REDUCE_MIN", Reduction<ReduceKind::kMin>, kAxes},
      {"REDUCE_PROD", Reduction<ReduceKind::kProduct>, kAxes},
      {"RFFT2D", RealFft2D, "constant lengths: the first at most 256"},
      {"SOFTMAX", ImportSoftmax},
      {"SUM", Reduction<ReduceKind::kSum>, kAxes},
      {"TOPK_V2", Largest, "constant k"},
  };
}

}  // namespace aotc::tflite_import
