// Ops that map elements one to one.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ops/common/checks.h"

namespace aotc::onnx_import {
namespace {

using enum BinaryKind;
using enum UnaryKind;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <UnaryKind kKind>
Values ImportUnary(GraphBuilder& b, OnnxNode& node) {
  return {b.Unary(kKind, node.Input())};
}

template <BinaryKind kKind, bool kSwapped = false>
Values ImportBinary(GraphBuilder& b, OnnxNode& node) {
  const Value first = node.Weights(0, node.Input(1)), second = node.Weights(1, node.Input(0));
  return {kSwapped ? b.Binary(kKind, second, first) : b.Binary(kKind, first, second)};
}

// Before opset 7, exporters meant one slope for each channel, which is not how it broadcasts.
Values ImportPrelu(GraphBuilder& b, OnnxNode& node) {
  if (node.opset() < 7 && node.Input(1).type().elements() > 1)
    return {b.Fail(Unsupported("its slopes need opset 7. Export the model with a newer one"))};
  return ImportBinary<BinaryKind::kPrelu>(b, node);
}

template <BinaryKind kKind>
Values ImportVariadic(GraphBuilder& b, OnnxNode& node) {
  Value total = node.Input();
  for (const Value next : node.Inputs(1)) total = b.Binary(kKind, total, next);
  return {total};
}

template <Term (*kFormula)(Term x, OnnxNode& node)>
Values ImportFormula(GraphBuilder& b, OnnxNode& node) {
  return {kFormula(Term(b, node.Input()), node)};
}

template <Term (*kFunction)(Term x)>
Values ImportFunction(GraphBuilder& b, OnnxNode& node) {
  return {kFunction(Term(b, node.Input()))};
}

Term Expm1(Term x) { return (x * 0.5).Apply(kTanh) * (x.Apply(kExp) + 1); }
Term Mish(Term x) { return x * Softplus(x).Apply(kTanh); }
Term Relu(Term x) { return x.Between(0, kInfinity); }
Term Reciprocal(Term x) { return x.Like(1) / x; }
Term IsNan(Term x) { return x.Apply(kNotEqual, x); }
Term BitwiseNot(Term x) { return -x - 1; }

Term Tan(Term x) { return x.Apply(kSin) / x.Apply(kCos); }
Term Atan(Term x) { return x.Apply(kAtan2, 1); }
Term OtherLeg(Term x) { return ((x.Like(1) - x) * (x + 1)).Apply(kSqrt); }
Term Asin(Term x) { return x.Apply(kAtan2, OtherLeg(x)); }
Term Acos(Term x) { return OtherLeg(x).Apply(kAtan2, x); }
// Half of exp(|x|), which overflows later than the whole.
Term HalfExp(Term x) {
  const Term root = (x.Apply(kAbs) * 0.5).Apply(kExp);
  return (root * 0.5).Between(0, kInfinity) * root;
}
Term Cosh(Term x) {
  const Term half = HalfExp(x);
  return half + x.Like(0.25) / half;
}
Term Sinh(Term x) { return x.Apply(kTanh) * Cosh(x); }
// Past this, a square could overflow, and the root of it plus or less 1 is the number itself.
constexpr float kHuge = 0x1p20F;
Term Asinh(Term x) {
  const Term size = x.Apply(kAbs), square = size * size;
  const Term usual = Log1p(size + square / ((square + 1).Apply(kSqrt) + 1));
  return (size > kHuge).Choose(size.Apply(kLog) + std::numbers::ln2, usual) * x.Apply(kSign);
}
Term Acosh(Term x) {
  const Term usual = Log1p(x - 1 + (x - 1).Apply(kSqrt) * (x + 1).Apply(kSqrt));
  return (x > kHuge).Choose(x.Apply(kLog) + std::numbers::ln2, usual);
}
Term Atanh(Term x) { return (Log1p(x) - Log1p(-x)) * 0.5; }

Term Elu(Term x, OnnxNode& node) { return ScaledElu(x, node.Real("alpha", 1)); }
Term Selu(Term x, OnnxNode& node) {
  return ScaledElu(x, node.Real("alpha", 1.6732632F)) * node.Real("gamma", 1.050701F);
}
Term Celu(Term x, OnnxNode& node) {
  const float alpha = node.Real("alpha", 1);
  return x.Max(0) + (Expm1(x / alpha) * alpha).Min(0);
}
Term HardSigmoid(Term x, OnnxNode& node) {
  return (x * node.Real("alpha", 0.2F) + node.Real("beta", 0.5F)).Between(0, 1);
}
Term LeakyRelu(Term x, OnnxNode& node) {
  return x.Like(node.b().Add(Unary{kLeakyRelu, node.Real("alpha", 0.01F)}, {x}));
}
Term ThresholdedRelu(Term x, OnnxNode& node) {
  return (x > node.Real("alpha", 1)).Choose(x, x.Like(0));
}
Term Gelu(Term x, OnnxNode& node) {
  return x.Apply(node.Choice("approximate", {"none", "tanh"}) == "tanh" ? kGeluTanh : kGelu);
}
template <UnaryKind kKind>
Term WithBias(Term x, OnnxNode& node) {
  return (node.Has(1) ? x + node.Input(1) : x).Apply(kKind);
}
Term ScaledSwish(Term x, float alpha) {
  return alpha == 1 ? x.Apply(kSwish) : x * (x * alpha).Apply(kSigmoid);
}
Term Swish(Term x, OnnxNode& node) { return ScaledSwish(x, node.Real("alpha", 1)); }
Term QuickGelu(Term x, OnnxNode& node) { return ScaledSwish(x, node.Real("alpha", 1.702F)); }
Term Shrink(Term x, OnnxNode& node) {
  const float bias = node.Real("bias", 0), limit = node.Real("lambd", 0.5F);
  const Term real = x.As(DType::kF32);
  return (real < -limit)
      .Choose(real + bias, (real > limit).Choose(real - bias, real.Like(0)))
      .As(x.type().dtype());
}
Term IsInf(Term x, OnnxNode& node) {
  constexpr double kEqualsNothing = std::numeric_limits<double>::quiet_NaN();
  const Term negative = x.Equals(node.Flag("detect_negative", true) ? -kInfinity : kEqualsNothing);
  return negative.Apply(kLogicalOr,
                        x.Equals(node.Flag("detect_positive", true) ? kInfinity : kEqualsNothing));
}

Term Clip(Term x, OnnxNode& node) {
  float limits[] = {node.Real("min", -kInfinity), node.Real("max", kInfinity)};
  bool known = IsFloat(x.type().element);
  for (const int i : {1, 2}) {
    const Tensor* limit = node.Has(i) ? node.Input(i).constant() : nullptr;
    if (limit != nullptr && limit->size() == 1) {
      limits[i - 1] = static_cast<float>(limit->Stored(0));
    } else {
      known &= !node.Has(i);
    }
  }
  if (known) return x.Between(std::min(limits[0], limits[1]), limits[1]);
  if (node.Has(1)) x = x.Max(node.b().Reshape(node.Input(1), {}));
  return node.Has(2) ? x.Min(node.b().Reshape(node.Input(2), {})) : x;
}

Term Pow(Term x, OnnxNode& node) {
  const Term exponent = x.Like(node.Input(1));
  const Tensor* known = node.Input(1).constant();
  if (known != nullptr && known->size() == 1 && exponent.type().rank() <= x.type().rank() &&
      IsFloat(x.type().element)) {
    if (known->Stored(0) == 0.5) return x.Apply(kSqrt);
    if (known->Stored(0) == -0.5) return x.Apply(kRsqrt);
    if (known->Stored(0) == -1) return Reciprocal(x);
  }
  const DType common = IsFloat(exponent.type().element) ? DType::kF32 : x.type().dtype();
  return x.As(common).Apply(kPow, exponent.As(common)).As(x.type().dtype());
}

Term Mod(Term x, OnnxNode& node) {
  const Term divisor = x.Like(node.Input(1));
  if (!node.Flag("fmod")) return x.Apply(kFloorMod, divisor);
  if (!IsFloat(x.type().element)) return x - x / divisor * divisor;
  const Term magnitude = x.Apply(kAbs).Apply(kFloorMod, divisor.Apply(kAbs));
  return (x < 0).Choose(-magnitude, magnitude);
}

// Twice the common bits of two numbers is their sum less their other bits. Taken of the halves,
// that loses no bit off the top.
Term BitwiseAnd(Term x, OnnxNode& node) {
  const Term y = x.Like(node.Input(1));
  const Term x_half = x.Apply(kShiftRight, 1), y_half = y.Apply(kShiftRight, 1);
  const Term lowest = (x - x_half * 2) * (y - y_half * 2);
  return x_half + y_half - x_half.Apply(kBitwiseXor, y_half) + lowest;
}
Term BitwiseOr(Term x, OnnxNode& node) {
  return BitwiseAnd(x, node) + x.Apply(kBitwiseXor, node.Input(1));
}

Term Mean(Term x, OnnxNode& node) {
  return x.Like(ImportVariadic<kAdd>(node.b(), node)[0]) / node.input_count();
}

Values CastTo(GraphBuilder& b, OnnxNode& node, DataType type) {
  node.Ignore({"saturate", "round_mode"});  // These are about 8-bit floats.
  const Value x = node.Input();
  const absl::StatusOr<Encoding> encoding = EncodingOf(type);
  if (!b.Check(encoding.status())) return {};
  node.set_result_type(type);
  const Value converted = b.Convert(x, {encoding->dtype});
  if (encoding->native() || type == node.InputType(0)) return {converted};
  if (type == DataType::kFloat16) return {RoundedToHalf(b, x)};
  if (type == DataType::kDouble && x.constant()) return {converted};
  return node.Fail(Unsupported("the model computes in ", TypeName(type),
                               ". Export it with float32 or int32 values"));
}

Values Cast(GraphBuilder& b, OnnxNode& node) {
  return CastTo(b, node, static_cast<DataType>(node.Integer("to")));
}
Values CastLike(GraphBuilder& b, OnnxNode& node) { return CastTo(b, node, node.InputType(1)); }

Values Where(GraphBuilder& b, OnnxNode& node) {
  return {b.Select(node.Input(0), node.Input(1), node.Input(2))};
}

Values Dropout(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"ratio", "seed"});
  node.Optional(1);
  if (node.Has(2) && ConstantScalar(b, node.Input(2), "training_mode") != 0) {
    return node.Fail(Unsupported("it is in training mode. Call model.eval() before you export"));
  }
  const Value x = node.Input();
  return {x, node.Wants(1) ? b.Splat({{DType::kBool}, x.shape()}, 1) : Value{}};
}

}  // namespace

OpRules ElementwiseRules() {
  return {
      {"Abs", ImportUnary<kAbs>},
      {"Acos", ImportFunction<Acos>},
      {"Acosh", ImportFunction<Acosh>},
      {"Add", ImportBinary<kAdd>},
      {"And", ImportBinary<kLogicalAnd>},
      {"Asin", ImportFunction<Asin>},
      {"Asinh", ImportFunction<Asinh>},
      {"Atan", ImportFunction<Atan>},
      {"Atanh", ImportFunction<Atanh>},
      {"BitwiseAnd", ImportFormula<BitwiseAnd>},
      {"BitwiseNot", ImportFunction<BitwiseNot>},
      {"BitwiseOr", ImportFormula<BitwiseOr>},
      {"BitwiseXor", ImportBinary<kBitwiseXor>},
      {"Cast", Cast},
      {"CastLike", CastLike},
      {"Ceil", ImportUnary<kCeil>},
      {"Celu", ImportFormula<Celu>},
      {"Clip", ImportFormula<Clip>},
      {"Cos", ImportUnary<kCos>},
      {"Cosh", ImportFunction<Cosh>},
      {"Div", ImportBinary<kDiv>},
      {"Dropout", Dropout, "not in training mode"},
      {"Elu", ImportFormula<Elu>},
      {"Equal", ImportBinary<kEqual>},
      {"Erf", ImportUnary<kErf>},
      {"Exp", ImportUnary<kExp>},
      {"Expm1", ImportFunction<Expm1>},
      {"Floor", ImportUnary<kFloor>},
      {"Gelu", ImportFormula<Gelu>},
      {"Greater", ImportBinary<kLess, true>},
      {"GreaterOrEqual", ImportBinary<kLessEqual, true>},
      {"HardSigmoid", ImportFormula<HardSigmoid>},
      {"HardSwish", ImportUnary<kHardSwish>},
      {"IsInf", ImportFormula<IsInf>},
      {"IsNaN", ImportFunction<IsNan>},
      {"LeakyRelu", ImportFormula<LeakyRelu>},
      {"Less", ImportBinary<kLess>},
      {"LessOrEqual", ImportBinary<kLessEqual>},
      {"Log", ImportUnary<kLog>},
      {"Log1p", ImportFunction<Log1p>},
      {"Max", ImportVariadic<kMax>},
      {"Mean", ImportFormula<Mean>},
      {"Min", ImportVariadic<kMin>},
      {"Mish", ImportFunction<Mish>},
      {"Mod", ImportFormula<Mod>},
      {"Mul", ImportBinary<kMul>},
      {"Neg", ImportUnary<kNeg>},
      {"Not", ImportUnary<kLogicalNot>},
      {"Or", ImportBinary<kLogicalOr>},
      {"PRelu", ImportPrelu},
      {"Pow", ImportFormula<Pow>},
      {"Reciprocal", ImportFunction<Reciprocal>},
      {"Relu", ImportFunction<Relu>},
      {"Round", ImportUnary<kRound>},
      {"Selu", ImportFormula<Selu>},
      {"Shrink", ImportFormula<Shrink>},
      {"Sigmoid", ImportUnary<kSigmoid>},
      {"Sign", ImportUnary<kSign>},
      {"Sin", ImportUnary<kSin>},
      {"Sinh", ImportFunction<Sinh>},
      {"Softplus", ImportFunction<Softplus>},
      {"Softsign", ImportFunction<Softsign>},
      {"Sqrt", ImportUnary<kSqrt>},
      {"Sub", ImportBinary<kSub>},
      {"Sum", ImportVariadic<kAdd>},
      {"Swish", ImportFormula<Swish>},
      {"Tan", ImportFunction<Tan>},
      {"Tanh", ImportUnary<kTanh>},
      {"ThresholdedRelu", ImportFormula<ThresholdedRelu>},
      {"Where", Where},
      {"Xor", ImportBinary<kNotEqual>},
      {"com.microsoft.BiasGelu", ImportFormula<WithBias<kGelu>>},
      {"com.microsoft.FastGelu", ImportFormula<WithBias<kGeluTanh>>},
      {"com.microsoft.Gelu", ImportUnary<kGelu>},
      {"com.microsoft.QuickGelu", ImportFormula<QuickGelu>},
  };
}

}  // namespace aotc::onnx_import
