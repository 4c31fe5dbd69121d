#include "codegen/lower/elementwise/estimate.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/elementwise.h"

namespace aotc::codegen {
namespace {

using enum BinaryKind;
using enum DType;

constexpr int kBits = 29;              // Of an estimate's size. A sum of two still fits an int32.
constexpr double kRounding = 0x1p-23;  // Bounds the relative error of one float operation.
constexpr double kMostSteps = 256;     // Larger integers, and results, are checked or saturate.
constexpr double kMostOfFloats = 16;   // The same for floats that another layer computes.
constexpr int kFewestSureBits = 6;     // So at most one estimate in 32 fails to decide.
constexpr int64_t kMostNestedCycles = 60;  // An estimate repeats the integer terms under it.

// The float value is (raw + e) * (1 + r) * unit, for some |e| <= error and |r| <= relative.
struct Fixed {
  Expr raw;
  double unit;
  double most;  // Of |raw|.
  double error = 0;
  double relative = kRounding;

  double bound() const { return std::abs(unit) * most; }
  // With the relative part, for values up to `size`.
  double Error(double size) const { return error + relative * (std::min(most, size) + error); }
};
using MaybeFixed = std::optional<Fixed>;

Expr Number(double value) { return IntegerExpr(std::llround(value), kI32); }

Expr Calculate(std::string_view name, const std::vector<Expr>& terms) {
  return OperationExpr(name, {}, kI32, terms);
}

Expr ShiftedProduct(const Expr& a, const Expr& b, int bits) {
  return bits == 0 ? Calculate("Mul", {a, b})
                   : OperationExpr("ShiftedProduct", Braces({bits}), kI32, {a, b});
}

// `unit` must be at least 2^-kBits of the bound.
Fixed InUnit(const Fixed& x, double unit) {
  const double ratio = x.unit / unit;
  // A long product is slow on the smallest cores.
  if (const double whole = std::round(ratio); std::abs(whole) >= 0x1p18) {
    return {Calculate("Mul", {x.raw, Number(whole)}), unit, x.most * std::abs(whole),
            x.error * std::abs(whole), x.relative + std::abs(ratio / whole - 1)};
  }
  const int bits = ratio == 0 ? 0 : std::clamp(kBits - std::ilogb(ratio), 0, 62);
  return {ShiftedProduct(x.raw, Number(std::ldexp(ratio, bits)), bits), unit,
          x.most * std::abs(ratio) + 2, x.error * std::abs(ratio) + 1 + std::ldexp(x.most, -bits),
          x.relative};
}

Fixed Product(const Fixed& a, const Fixed& b) {
  const int bits = std::max(std::ilogb(a.most * b.most) + 1 - kBits, 0);
  const double error = a.error * b.most + b.error * a.most + a.error * b.error;
  return {ShiftedProduct(a.raw, b.raw, bits), std::ldexp(a.unit * b.unit, bits),
          std::ldexp(a.most * b.most, -bits) + 1, std::ldexp(error, -bits) + (bits > 0 ? 1 : 0),
          a.relative + b.relative + kRounding};
}

Fixed Scaled(Fixed x, double factor) {
  x.unit *= factor;
  x.relative += kRounding;
  return x;
}

Fixed Sum(const Fixed& first, const Fixed& second) {
  const double unit = std::ldexp(first.bound() + second.bound(), -kBits);
  const Fixed a = InUnit(first, unit), b = InUnit(second, unit);
  return {Calculate("Add", {a.raw, b.raw}), unit, a.most + b.most,
          a.Error(a.most) + b.Error(b.most)};
}

class Estimator {
 public:
  explicit Estimator(FormulaOperands& operands) : operands_(operands) {}

  std::optional<Expr> Quantized(Value real, const ElementType& type) {
    const MaybeFixed value = Of(real);
    if (!value) return std::nullopt;
    const Fixed unscaled = Scaled(*value, 1 / type.scale());
    const int bits = std::min(kBits - 1 - std::ilogb(unscaled.bound()), kBits);
    if (bits < kFewestSureBits) return std::nullopt;
    const Fixed steps = InUnit(unscaled, std::ldexp(1, -bits));
    const double margin = std::ceil(steps.Error(std::ldexp(kMostSteps, bits)));
    if (margin > std::ldexp(1, bits - kFewestSureBits)) return std::nullopt;
    return Checked(Decided(Calculate("Add", {steps.raw, Number(std::ldexp(0.5, bits))}), bits,
                           margin, type.zero_point(), LowestInteger(type.dtype),
                           HighestInteger(type.dtype)));
  }

  std::optional<Expr> Compared(BinaryKind kind, Value left, Value right) {
    const MaybeFixed a = Of(left), b = a ? Of(right) : std::nullopt;
    if (!b) return std::nullopt;
    // The one boundary in its range is zero.
    const Fixed rise = Sum(*b, Scaled(*a, -1));
    const Expr holds = Decided(rise.raw, kBits + 1, std::ceil(rise.Error(rise.most)), 1,
                               kind == kNotEqual ? 1 : 0, kind == kEqual ? 0 : 1);
    if (a->error > 0 || b->error > 0) return Checked(holds);
    // Two zeros are common after a ReLU.
    const Expr tie = Number(kind == kEqual || kind == kLessEqual ? 1 : 0);
    return Checked(Calculate("Select", {Calculate("LogicalOr", {a->raw, b->raw}), holds, tie}));
  }

 private:
  static Expr Decided(const Expr& estimate, int bits, double margin, int64_t zero_point,
                      int64_t min, int64_t max) {
    return OperationExpr("Decide",
                         Fields({{"bits", bits},
                                 {"margin", static_cast<int64_t>(margin)},
                                 {"zero_point", zero_point},
                                 {"min", min},
                                 {"max", max}}),
                         kI32, {estimate});
  }

  Expr Checked(Expr result) const {
    for (const Expr& holds : assumptions_) result = Calculate("OnlyIf", {holds, result});
    return result;
  }

  void AssumeBelow(const Expr& raw, double most) {
    assumptions_.push_back(OperationExpr("IsWithin", Braces({std::llround(most)}), kBool, {raw}));
  }

  // Floats of a moderate size neither overflow nor lose anything that matters to underflow.
  MaybeFixed Of(Value real) {
    MaybeFixed fixed = OfAnySize(real);
    return fixed && fixed->bound() > 0x1p-40 && fixed->bound() < 0x1p40 ? fixed : std::nullopt;
  }

  MaybeFixed OfAnySize(Value real) {
    if (const Tensor* constant = real.constant()) return OfConstant(*constant, false);
    if (!operands_.Computes(real)) {
      const double most = std::ldexp(1, kBits), unit = kMostOfFloats / most;
      const Expr raw = OperationExpr("FloatToFixed", Braces({-std::ilogb(unit)}), kI32,
                                     {operands_.ExprOf(real)});
      AssumeBelow(raw, most);
      return Fixed{raw, unit, most, 1};
    }
    const Node& node = *real.node;
    if (node.As<Convert>()) return OfInteger(node.input());
    if (const Binary* binary = node.As<Binary>(); binary && !binary->output.clamps())
      return OfBinary(binary->kind, node.input(0), node.input(1));
    const Unary* unary = node.As<Unary>();
    const MaybeFixed x =
        unary && unary->kind == UnaryKind::kSquare ? Of(node.input()) : MaybeFixed();
    return x ? Product(*x, *x) : MaybeFixed();
  }

  MaybeFixed OfConstant(const Tensor& constant, bool inverse) {
    std::vector<double> values(constant.IsSplat() ? 1 : constant.size());
    double largest = 0;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = inverse ? 1 / constant.Real(i) : constant.Real(i);
      if (!std::isfinite(values[i])) return std::nullopt;
      largest = std::max(largest, std::abs(values[i]));
    }
    if (largest == 0) return Fixed{Number(0), std::ldexp(1, -kBits), 1};
    if (values.size() == 1) return Fixed{Number(1), values[0], 1};
    const double most = std::ldexp(1, kBits);
    for (double& value : values) value = std::round(value / largest * most);
    return Fixed{operands_.ExprOf(Tensor::Of({{kI32}, constant.shape()}, values)), largest / most,
                 most, 1};
  }

  MaybeFixed OfInteger(Value stored) {
    const ElementType& element = stored.type().element;
    if (!IsInteger(element.dtype) || element.dtype == kI64 || element.quantization.per_channel() ||
        (element.quantized() && ByteSize(element.dtype) > 1))
      return std::nullopt;
    Expr raw = operands_.ExprOf(stored);
    if (raw.cycles > kMostNestedCycles) return std::nullopt;
    if (element.zero_point() != 0) raw = Calculate("Sub", {raw, Number(element.zero_point())});
    if (ByteSize(element.dtype) > 1) AssumeBelow(raw, kMostSteps);
    return Fixed{raw, element.quantized() ? element.scale() : 1,
                 ByteSize(element.dtype) > 1 ? kMostSteps : 255};
  }

  MaybeFixed OfBinary(BinaryKind kind, Value left, Value right) {
    const MaybeFixed a = Of(left);
    if (!a) return std::nullopt;
    const Tensor* divisor = kind == kDiv ? right.constant() : nullptr;
    const MaybeFixed b = divisor ? OfConstant(*divisor, true) : Of(right);
    if (!b || b->bound() == 0) return std::nullopt;
    if (kind == kMul || divisor) return Product(*a, *b);
    if (kind == kAdd) return Sum(*a, *b);
    if (kind == kSub || kind == kSquaredDifference) {
      const Fixed difference = Sum(*a, Scaled(*b, -1));
      return kind == kSub ? difference : Product(difference, difference);
    }
    if (kind != kDiv || b->error > 0) return std::nullopt;
    assumptions_.push_back(b->raw);
    const Fixed wide = InUnit(*a, std::ldexp(a->bound(), -kBits));
    return Fixed{OperationExpr("Quotient", {}, kI32, {wide.raw, b->raw}, /*by_lane=*/true),
                 wide.unit / b->unit, wide.most, wide.error + 1,
                 wide.relative + b->relative + kRounding};
  }

  FormulaOperands& operands_;
  std::vector<Expr> assumptions_;  // The estimate holds where none of these is zero.
};

}  // namespace

Expr WithEstimate(const Node& node, const Expr& exact, FormulaOperands& operands) {
  const auto computed = [&](Value input) { return operands.Computes(input); };
  if (node.input().type().dtype() != kF32 || std::ranges::none_of(node.inputs(), computed))
    return exact;
  const ElementType& result = node.type().element;
  std::optional<Expr> estimate;
  if (node.As<Convert>() && IsQuantized8(result)) {
    estimate = Estimator(operands).Quantized(node.input(), result);
  } else if (const Binary* binary = node.As<Binary>(); binary && result.dtype == kBool) {
    estimate = Estimator(operands).Compared(binary->kind, node.input(0), node.input(1));
  }
  if (!estimate) return exact;
  return {Runtime("Estimated", {estimate->type, exact.type}),
          Braces({estimate->value, exact.value}), exact.dtype, estimate->cycles + exact.cycles};
}

}  // namespace aotc::codegen
