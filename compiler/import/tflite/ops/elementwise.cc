// Ops that map elements one to one.
#include <algorithm>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/audio.h"
#include "compiler/import/tflite/integers/int16_curves.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/import/tflite/tensors.h"
#include "compiler/ops/common/checks.h"

namespace aotc::tflite_import {
namespace {

using enum BinaryKind;
using enum UnaryKind;

Results AddUnary(OpContext& op, UnaryKind kind, float alpha = 0) {
  const Value x = op.Input(0);
  const std::optional<ElementType> type = op.SpecFor(x).type;
  const Value curve = type ? Int16Curve(op.b(), kind, x, *type) : Value{};
  return {curve ? curve : op.b().Add(Unary{kind, alpha, type}, {x})};
}

template <UnaryKind kKind>
Results Function(OpContext& op) {
  return AddUnary(op, kKind);
}

Results Gelu(OpContext& op) {
  return AddUnary(op, op.Options<tflite::GeluOptions>().approximate() ? kGeluTanh : kGelu);
}

Results LeakyRelu(OpContext& op) {
  return AddUnary(op, kLeakyRelu, op.Options<tflite::LeakyReluOptions>().alpha());
}

template <tflite::ActivationFunctionType kActivation>
Results Relu(OpContext& op) {
  const Value x = op.Input(0);
  return {op.b().Clamp(x, op.SpecFor(x, kActivation))};
}

Results Relu0To1(OpContext& op) {
  const Value x = op.Input(0);
  return {op.b().Clamp(x, {op.SpecFor(x).type, 0, 1})};
}

Results AddBinary(OpContext& op, BinaryKind kind, tflite::ActivationFunctionType activation) {
  GraphBuilder& b = op.b();
  const Value x = op.Input(0), y = op.Input(1);
  const ResultSpec spec = op.SpecFor(x, activation);
  if (kind == kMul && IsComplex(x.type()) && !spec.clamps()) return {ComplexProduct(b, x, y)};
  const ElementType &left = x.type().element, &right = y.type().element;
  if ((kind == kAdd || kind == kSub) && IsQuantized8(left) && IsQuantized8(right) &&
      IsQuantized8(*spec.type) && !MakeAddMultipliers(left, right, *spec.type, kind == kSub).ok()) {
    // The scales are too far apart for fixed point.
    return {b.Clamp(b.Binary(kind, b.Convert(x, {}), b.Convert(y, {})), spec)};
  }
  return {b.Binary(kind, x, y, spec)};
}

template <BinaryKind kKind>
Results Operation(OpContext& op) {
  return AddBinary(op, kKind, tflite::ActivationFunctionType::NONE);
}

Results Shift(OpContext& op) { return {RightShift(op.b(), op.Input(0), op.Input(1))}; }

// pot_scale_int16 only chooses between two of LiteRT's kernels for the same sum.
template <BinaryKind kKind, typename Options>
Results Arithmetic(OpContext& op) {
  return AddBinary(op, kKind, op.Options<Options>().fused_activation_function());
}

template <BinaryKind kKind, bool kSwapped = false>
Results Comparison(OpContext& op) {
  const Value x = op.Input(0), y = op.Input(1);
  return {kSwapped ? op.b().Binary(kKind, y, x) : op.b().Binary(kKind, x, y)};
}

Results AddN(OpContext& op) {
  GraphBuilder& b = op.b();
  const auto term = [&](int i) {
    const Value x = op.Input(i);
    return x.type().quantized() ? b.Convert(x, {}) : x;
  };
  Value sum = term(0);
  for (int i = 1; i < op.input_count(); ++i) sum = b.Binary(kAdd, sum, term(i));
  return {b.Clamp(sum, op.SpecFor(op.Input(0)))};
}

Results Choose(OpContext& op, Value condition) {
  GraphBuilder& b = op.b();
  const Value if_true = op.Input(1), if_false = op.Input(2);
  return {b.Select(condition, b.Clamp(if_true, op.SpecFor(if_true)),
                   b.Clamp(if_false, op.SpecFor(if_false)))};
}

Results SelectV2(OpContext& op) { return Choose(op, op.Input(0)); }

// Here a vector of conditions runs along the first axis.
Results SelectV1(OpContext& op) {
  const Value condition = op.Input(0);
  Shape shape = condition.shape();
  if (shape.size() == 1) shape.resize(std::max(op.Input(1).type().rank(), 1), 1);
  return Choose(op, op.b().Reshape(condition, shape));
}

Results Requantize(OpContext& op) {
  const Value x = op.StoredInput(0);
  const ElementType type = op.Declared().element;
  for (const ElementType& side : {x.type().element, type}) {
    if (!IsFloat(side) && !side.quantized())
      return op.Fail(Invalid(ToString(side), " has no scale"));
  }
  return {op.b().Convert(x, type)};
}

Results Cast(OpContext& op) {
  const bool to_half =
      op.output_count() > 0 &&
      op.scope().tensor(op.source().outputs()->Get(0)).type() == tflite::TensorType::FLOAT16;
  const Value x = op.Input(0);
  if (to_half) return {RoundedToHalf(op.b(), CastTo(op.b(), x, DType::kF32))};
  return {CastTo(op.b(), x, op.Declared().dtype())};
}

Results Reinterpret(OpContext& op) {
  const Value x = op.Input(0);
  const ElementType result = op.Declared().element;
  if (!op.ok()) return {};
  for (const int index : {op.source().inputs()->Get(0), op.source().outputs()->Get(0)}) {
    const tflite::Tensor& side = op.scope().tensor(index);
    if (IsWidened(side))
      return op.Fail(
          Unsupported("the bits of ", DeclaredTypeText(side), " cannot be reinterpreted"));
  }
  return {op.b().Bitcast(x, result)};
}

Results Identity(OpContext& op) { return {op.Input(0)}; }

Results FakeQuant(OpContext& op) {
  const auto& options = op.Options<tflite::FakeQuantOptions>();
  return {FakeQuantize(op.b(), op.Input(0), {options.min()}, {options.max()}, options.num_bits(),
                       options.narrow_range(), StepCounting::kLiteRt)};
}

template <int kPart>
Results Part(OpContext& op) {
  return {ComplexPart(op.b(), op.Input(0), kPart)};
}

Results ComplexAbs(OpContext& op) { return {ComplexMagnitude(op.b(), op.Input(0))}; }

}  // namespace

OpRules ElementwiseRules() {
  using Activation = tflite::ActivationFunctionType;
  return {
      {"ABS", Function<kAbs>},
      {"ADD", Arithmetic<kAdd, tflite::AddOptions>},
      {"ADD_N", AddN},
      {"ATAN2", Operation<kAtan2>},
      {"BITCAST", Reinterpret},
      {"BITWISE_XOR", Operation<kBitwiseXor>},
      {"CAST", Cast},
      {"CEIL", Function<kCeil>},
      {"COMPLEX_ABS", ComplexAbs},
      {"COS", Function<kCos>},
      {"DENSIFY", Identity, "done at compile time"},
      {"DEQUANTIZE", Requantize},
      {"DIV", Arithmetic<kDiv, tflite::DivOptions>},
      {"ELU", Function<kElu>},
      {"EQUAL", Comparison<kEqual>},
      {"EXP", Function<kExp>},
      {"FAKE_QUANT", FakeQuant},
      {"FLOOR", Function<kFloor>},
      {"FLOOR_DIV", Operation<kFloorDiv>},
      {"FLOOR_MOD", Operation<kFloorMod>},
      {"GELU", Gelu},
      {"GREATER", Comparison<kLess, true>},
      {"GREATER_EQUAL", Comparison<kLessEqual, true>},
      {"HARD_SWISH", Function<kHardSwish>},
      {"IMAG", Part<1>},
      {"LEAKY_RELU", LeakyRelu},
      {"LESS", Comparison<kLess>},
      {"LESS_EQUAL", Comparison<kLessEqual>},
      {"LOG", Function<kLog>},
      {"LOGICAL_AND", Comparison<kLogicalAnd>},
      {"LOGICAL_NOT", Function<kLogicalNot>},
      {"LOGICAL_OR", Comparison<kLogicalOr>},
      {"LOGISTIC", Function<kSigmoid>},
      {"MAXIMUM", Operation<kMax>},
      {"MINIMUM", Operation<kMin>},
      {"MUL", Arithmetic<kMul, tflite::MulOptions>},
      {"NEG", Function<kNeg>},
      {"NOT_EQUAL", Comparison<kNotEqual>},
      {"POW", Operation<kPow>},
      {"PRELU", Operation<kPrelu>},
      {"QUANTIZE", Requantize},
      {"REAL", Part<0>},
      {"RELU", Relu<Activation::RELU>},
      {"RELU6", Relu<Activation::RELU6>},
      {"RELU_0_TO_1", Relu0To1},
      {"RELU_N1_TO_1", Relu<Activation::RELU_N1_TO_1>},
      {"RIGHT_SHIFT", Shift},
      {"ROUND", Function<kRound>},
      {"RSQRT", Function<kRsqrt>},
      {"SELECT", SelectV1},
      {"SELECT_V2", SelectV2},
      {"SIGN", Function<kSign>},
      {"SIN", Function<kSin>},
      {"SQRT", Function<kSqrt>},
      {"SQUARE", Function<kSquare>},
      {"SQUARED_DIFFERENCE", Operation<kSquaredDifference>},
      {"SUB", Arithmetic<kSub, tflite::SubOptions>},
      {"TANH", Function<kTanh>},
  };
}

}  // namespace aotc::tflite_import
