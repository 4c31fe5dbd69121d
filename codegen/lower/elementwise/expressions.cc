#include "codegen/lower/elementwise/expressions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/program/literals.h"
#include "compiler/ops/elementwise.h"

namespace aotc::codegen {
namespace {

using enum DType;

enum class Form { kVector, kFunction, kByLane };  // A function is a template on kFused.

struct Operation {
  std::string_view name;
  Form form = Form::kVector;
  bool partial = false;  // Some finite operands give NaN.
};

constexpr Operation Partial(std::string_view name, Form form = Form::kVector) {
  return {name, form, true};
}

template <typename Kind>
struct Row {
  Kind kind;
  Operation on_floats;
  Operation on_integers = {};
};

constexpr Row<UnaryKind> kUnary[] = {
    {UnaryKind::kAbs, {"Abs"}, {"IntegerAbs"}},
    {UnaryKind::kCeil, {"Ceil"}},
    {UnaryKind::kCos, {"Cos", Form::kFunction}},
    {UnaryKind::kElu, {"Elu", Form::kFunction}},
    {UnaryKind::kErf, {"Erf", Form::kFunction}},
    {UnaryKind::kErfc, {"Erfc", Form::kFunction}},
    {UnaryKind::kExp, {"Exp", Form::kFunction}},
    {UnaryKind::kFixedLog2, {}, {"FixedLog2"}},
    {UnaryKind::kFixedRsqrt, {}, {"FixedRsqrt"}},
    {UnaryKind::kFloor, {"Floor"}},
    {UnaryKind::kGelu, {"Gelu", Form::kFunction}},
    {UnaryKind::kGeluTanh, {"GeluTanh", Form::kFunction}},
    {UnaryKind::kHardSwish, {"HardSwish", Form::kFunction}},
    {UnaryKind::kLeakyRelu, {"Prelu"}},
    {UnaryKind::kLog, Partial("Log", Form::kFunction)},
    {UnaryKind::kLogicalNot, {}, {"LogicalNot"}},
    {UnaryKind::kNeg, {"Neg"}, {"IntegerNeg"}},
    {UnaryKind::kRound, {"Nearest"}},
    {UnaryKind::kRsqrt, Partial("Rsqrt")},
    {UnaryKind::kSigmoid, {"Sigmoid", Form::kFunction}},
    {UnaryKind::kSign, {"Sign"}, {"Sign"}},
    {UnaryKind::kSin, {"Sin", Form::kFunction}},
    {UnaryKind::kSqrt, Partial("Sqrt")},
    {UnaryKind::kSquare, {"Square"}, {"Square"}},
    {UnaryKind::kSwish, {"Swish", Form::kFunction}},
    {UnaryKind::kTanh, {"Tanh", Form::kFunction}},
};

constexpr Row<BinaryKind> kBinary[] = {
    {BinaryKind::kAdd, {"Add"}, {"Add"}},
    {BinaryKind::kSub, {"Sub"}, {"Sub"}},
    {BinaryKind::kMul, {"Mul"}, {"Mul"}},
    {BinaryKind::kDiv, Partial("Div"), {"Quotient", Form::kByLane}},
    {BinaryKind::kMin, {"Minimum"}, {"Minimum"}},
    {BinaryKind::kMax, {"Maximum"}, {"Maximum"}},
    {BinaryKind::kSquaredDifference, {"SquaredDifference"}, {"SquaredDifference"}},
    {BinaryKind::kPrelu, {"Prelu"}},
    {BinaryKind::kPow, Partial("Pow", Form::kByLane), {"IntegerPow", Form::kByLane}},
    {BinaryKind::kAtan2, {"Atan2", Form::kByLane}},
    {BinaryKind::kFloorDiv, Partial("FloorDiv"), {"IntegerFloorDiv", Form::kByLane}},
    {BinaryKind::kFloorMod, Partial("FloorMod", Form::kByLane), {"IntegerFloorMod", Form::kByLane}},
    {BinaryKind::kBitwiseXor, {}, {"Xor"}},
    {BinaryKind::kShiftRight, {}, {"ShiftRight"}},
    {BinaryKind::kEqual, {"Equal"}, {"Equal"}},
    {BinaryKind::kNotEqual, {"NotEqual"}, {"NotEqual"}},
    {BinaryKind::kLess, {"Less"}, {"Less"}},
    {BinaryKind::kLessEqual, {"LessEqual"}, {"LessEqual"}},
    {BinaryKind::kLogicalAnd, {}, {"LogicalAnd"}},
    {BinaryKind::kLogicalOr, {}, {"LogicalOr"}},
};

// `fields` initializes the operation. No vector holds eight-byte values.
Expr Apply(Literal type, Literal fields, Form form, DType result, const std::vector<Expr>& terms) {
  const auto is_long = [](const Expr& expr) { return ByteSize(expr.dtype) == 8; };
  int64_t cycles = form == Form::kFunction ? 8 : 1;
  if (form == Form::kByLane || std::any_of(terms.begin(), terms.end(), is_long)) {
    type = Runtime("op::ByLane", {type});
    fields = Braces({fields});
    cycles = 50;
  }
  std::vector<Field> types = {type};
  std::vector<Literal> values = {fields};
  for (const Expr& expr : terms) {
    types.emplace_back(expr.type);
    values.emplace_back(expr.value);
    cycles += expr.cycles;
  }
  const bool makes_nan = result == kF32 && std::ranges::any_of(terms, &Expr::makes_nan);
  return {Runtime("Of", types), Braces(values), result, cycles, makes_nan};
}

Expr Apply(std::string_view name, DType result, const std::vector<Expr>& terms) {
  return OperationExpr(name, {}, result, terms);
}

Expr Number(float value) { return {Runtime("Number", {"float"}), Braces({value}), kF32}; }

Expr Cast(const Expr& x, DType to) {
  return Apply(Runtime("op::Cast", {CType(to)}), {}, Form::kByLane, to, {x});
}

// Drops the bits of an int32 that the expression's own type lacks.
Expr Wrapped(const Expr& x) {
  if (x.dtype == kBool || ByteSize(x.dtype) >= 4) return x;
  return Apply(Runtime("op::Wrap", {CType(x.dtype)}), {}, Form::kVector, x.dtype, {x});
}

Expr Between(const Expr& x, int64_t min, int64_t max) {
  return Apply(Runtime("op::Clamp", {x.dtype == kI64 ? "int64_t" : "int32_t"}),
               Fields({{"min", min}, {"max", max}}), Form::kVector, x.dtype, {x});
}

Expr Limited(const Expr& x, const ResultSpec& spec, const ElementType& element) {
  if (!spec.clamps()) return x;
  if (x.dtype == kF32) {
    return Apply(Runtime("op::Clamp", {"float"}), FloatLimitsLiteral(spec), Form::kVector, kF32,
                 {x});
  }
  const StoredRange range = spec.Limits(element);
  return Between(x, spec.min == ResultSpec{}.min ? LowestInteger(x.dtype) : range.min,
                 spec.max == ResultSpec{}.max ? HighestInteger(x.dtype) : range.max);
}

Expr PlainConversion(Expr x, DType to) {
  const DType from = x.dtype;
  if (to == kBool) return Apply("IsNonzero", to, {x});
  if (to == kF32) return from == kI64 ? Cast(x, to) : Apply("IntegerToFloat", to, {x});
  if (from == kF32) {
    if (to == kI64) return Apply(Runtime("op::FloatToLong"), {}, Form::kByLane, to, {x});
    x = Apply("FloatToInteger", to, {x});
    return to == kI32 ? x : Between(x, LowestInteger(to), HighestInteger(to));
  }
  if (to == kI64) return Cast(x, to);
  if (from == kI64) x = Cast(x, kI32);
  x.dtype = to;
  return ByteSize(from) < ByteSize(to) ? x : Wrapped(x);
}

// Stored values less the zero point, as floats.
Expr Centered(Expr x, int32_t zero_point) {
  if (zero_point != 0) {
    if (x.dtype == kI32) x = Cast(x, kI64);
    x = Apply("Sub", x.dtype, {x, IntegerExpr(zero_point, x.dtype)});
  }
  return PlainConversion(x, kF32);
}

Expr Times(const Expr& x, float factor) {
  return factor == 1 ? x : Apply("Mul", kF32, {x, Number(factor)});
}

Expr WideRequantization(const Expr& x, int32_t zero_point, double scale, const ElementType& to) {
  return Apply(Runtime("op::WideRequantize"), Braces({zero_point, scale, to.zero_point()}),
               Form::kByLane, kI32, {x});
}

Expr Conversion(const std::vector<Expr>& inputs, const ElementType& from, const ElementType& to,
                const ResultSpec& spec) {
  const Expr& x = inputs[0];
  if (from == to) return Limited(x, spec, to);
  if (!to.quantized()) {
    if (!from.quantized()) return Limited(PlainConversion(x, to.dtype), spec, to);
    const Expr scale = inputs.size() > 1 ? inputs[1] : Number(from.scale());
    return Limited(Apply("Mul", kF32, {Centered(x, from.zero_point()), scale}), spec, to);
  }
  if (from.quantized() && to.dtype == kI32) {
    return WideRequantization(x, from.zero_point(), double{from.scale()} / to.scale(), to);
  }
  const Expr steps = from.quantized()
                         ? Times(Centered(x, from.zero_point()), from.scale() / to.scale())
                         : Times(x, 1 / to.scale());
  if (to.dtype == kI32) return WideRequantization(steps, 0, 1, to);
  return Apply(Runtime("StepRounding"), RoundingLiteral(spec, to), Form::kVector, to.dtype,
               {steps.makes_nan ? Apply("ZeroForNan", kF32, {steps}) : steps});
}

template <typename Kind, size_t kCount>
Expr FromTable(const Row<Kind> (&table)[kCount], Kind kind, DType result,
               const std::vector<Expr>& inputs, bool may_fuse) {
  const Row<Kind>& row = *std::find_if(table, table + kCount,
                                       [kind](const Row<Kind>& each) { return each.kind == kind; });
  const Operation& operation = inputs[0].dtype == kF32 ? row.on_floats : row.on_integers;
  std::vector<Field> arguments;
  if (operation.form == Form::kFunction) arguments.emplace_back("fused", may_fuse);
  Expr expr = Apply(Runtime(absl::StrCat("op::", operation.name), arguments), {}, operation.form,
                    result, inputs);
  expr.makes_nan |= operation.partial;
  return Wrapped(expr);
}

}  // namespace

std::string_view LaneType(DType dtype) { return CType(dtype == kC64 ? kI64 : dtype); }

Expr IntegerExpr(int64_t value, DType dtype) {
  return {Runtime("Number", {dtype == kI64 ? "int64_t" : "int32_t"}), Braces({value}), dtype};
}

Expr OperationExpr(std::string_view name, Literal fields, DType result,
                   const std::vector<Expr>& terms, bool by_lane) {
  return Apply(Runtime(absl::StrCat("op::", name)), std::move(fields),
               by_lane ? Form::kByLane : Form::kVector, result, terms);
}

Expr NumberExpr(const Tensor& tensor) {
  const DType dtype = tensor.type().dtype();
  return dtype == kF32 ? Number(tensor.data<float>()[0]) : IntegerExpr(tensor.Integer(0), dtype);
}

Expr NodeExpr(const Node& node, const std::vector<Expr>& inputs, bool may_fuse) {
  const ElementType& element = node.type().element;
  if (const Unary* unary = node.As<Unary>()) {
    if (unary->kind != UnaryKind::kLeakyRelu) {
      Expr expr = FromTable(kUnary, unary->kind, element.dtype, inputs, may_fuse);
      if (unary->kind == UnaryKind::kHardSwish) expr.cycles -= 5;  // It has no polynomial.
      return expr;
    }
    return FromTable(kUnary, unary->kind, kF32, {inputs[0], Number(unary->alpha)}, may_fuse);
  }
  if (const Binary* binary = node.As<Binary>()) {
    return Limited(FromTable(kBinary, binary->kind, element.dtype, inputs, may_fuse),
                   binary->output, element);
  }
  if (const Rescale* rescale = node.As<Rescale>()) {
    const Expr steps = Apply(
        Runtime("op::Rescale", {{"doubles", rescale->multiplier == 1 << 30 && rescale->shift > 0},
                                {"shrinks", rescale->shift < 0},
                                {"from_quantized", node.input().type().quantized()},
                                {"to_quantized", element.quantized()}}),
        Fields({{"input_zero_point", node.input().type().element.zero_point()},
                {"scale", ScaleLiteral(rescale->scale())},
                {"zero_point", element.zero_point()}}),
        Form::kVector, element.dtype, inputs);
    return element.dtype == kI32
               ? steps
               : Between(steps, LowestInteger(element.dtype), HighestInteger(element.dtype));
  }
  if (const IntegerPrelu* prelu = node.As<IntegerPrelu>()) {
    return Apply(Runtime("op::IntegerPrelu"),
                 Fields({{"input_zero_point", node.input().type().element.zero_point()},
                         {"multiplier", prelu->multiplier},
                         {"bits", prelu->bits},
                         {"zero_point", element.zero_point()}}),
                 Form::kVector, kI8, inputs);
  }
  if (node.As<Select>()) return Apply("Select", element.dtype, inputs);
  if (node.As<Convert>()) return Conversion(inputs, node.input().type().element, element, {});
  if (const Clamp* clamp = node.As<Clamp>()) {
    return Conversion(inputs, node.input().type().element, element, clamp->output);
  }
  return inputs[0];  // A bitcast that keeps the dtype.
}

}  // namespace aotc::codegen
