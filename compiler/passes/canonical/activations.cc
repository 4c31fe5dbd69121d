// Recognizes f32 activations that a framework spelled out. Results change by rounding only.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "compiler/ops/reduction.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/probe.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

constexpr int kMaxDepth = 5;  // Of an expression that is looked into.

// Constants in models are rounded to f32, and often to seven digits first.
bool Near(double value, double exact) { return std::abs(value - exact) <= 1e-6 * std::abs(exact); }

using Cubic = std::array<double, 4>;  // Coefficients, from the constant term up.

bool Near(const std::optional<Cubic>& p, const Cubic& exact) {
  return p && std::equal(p->begin(), p->end(), exact.begin(),
                         [](double a, double b) { return Near(a, b); });
}

std::optional<Cubic> Times(const Cubic& a, const Cubic& b) {
  Cubic product = {};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] * b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

std::optional<Cubic> PolynomialOf(Value value, Value x, int depth = 0);

// What a Binary computes before its limits, as a polynomial in x.
std::optional<Cubic> PolynomialBeforeLimits(const Match<Binary>& binary, Value x, int depth) {
  std::optional<Cubic> a = PolynomialOf(binary.input(0), x, depth + 1);
  const std::optional<Cubic> b = a ? PolynomialOf(binary.input(1), x, depth + 1) : std::nullopt;
  if (!b) return std::nullopt;
  const BinaryKind kind = binary->kind;
  const std::optional<float> splat = SplatOf(binary.input(1));
  if (kind == BinaryKind::kMul) return Times(*a, *b);
  if (kind == BinaryKind::kDiv && splat) return Times(*a, {1.0 / *splat});
  if (kind == BinaryKind::kPow && splat == 3.0F) {
    const std::optional<Cubic> square = Times(*a, *a);
    return square ? Times(*square, *a) : std::nullopt;
  }
  if (kind != BinaryKind::kAdd && kind != BinaryKind::kSub) return std::nullopt;
  for (size_t i = 0; i < a->size(); ++i) (*a)[i] += kind == BinaryKind::kAdd ? (*b)[i] : -(*b)[i];
  return a;
}

std::optional<Cubic> PolynomialOf(Value value, Value x, int depth) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional<float> splat = SplatOf(value)) return Cubic{*splat};
  if (depth == kMaxDepth) return std::nullopt;
  if (const Value operand = OperandOf(UnaryKind::kSquare, value)) {
    const std::optional<Cubic> base = PolynomialOf(operand, x, depth + 1);
    return base ? Times(*base, *base) : std::nullopt;
  }
  if (const Value operand = OperandOf(UnaryKind::kNeg, value)) {
    const std::optional<Cubic> negated = PolynomialOf(operand, x, depth + 1);
    return negated ? Times(*negated, {-1}) : std::nullopt;
  }
  const Match<Binary> binary(value);
  if (!binary || binary->output.clamps()) return std::nullopt;
  return PolynomialBeforeLimits(binary, x, depth);
}

// A value as coefficient * factors, however the multiplications are nested.
struct Product {
  double coefficient = 1;
  std::vector<Value> factors;

  void Include(Value value, int depth) {
    if (const std::optional<float> splat = SplatOf(value)) {
      coefficient *= *splat;
      return;
    }
    const bool open = depth == 0 || (depth < kMaxDepth && value.SoleUser());
    const Match<Binary> multiply = MatchArithmetic(BinaryKind::kMul, value);
    const Match<Binary> divide = MatchArithmetic(BinaryKind::kDiv, value);
    if (open && multiply) {
      Include(multiply.input(0), depth + 1);
      Include(multiply.input(1), depth + 1);
    } else if (open && divide && SplatOf(divide.input(1))) {
      coefficient /= *SplatOf(divide.input(1));
      Include(divide.input(0), depth + 1);
    } else {
      factors.push_back(value);
    }
  }
};

// Whether coefficient * gate is relu6(x + 3) / 6, wherever the division sits.
bool IsHardSigmoid(Value gate, double coefficient, Value x) {
  const Match<Clamp> clamp(gate);
  const Match<Binary> binary(gate);
  if (!clamp && !binary) return false;
  const ResultSpec& limits = *ResultSpecOf(gate.node->op());
  const double top = limits.max;
  return limits.min == 0 && Near(coefficient * top, 1) &&
         Near(clamp ? PolynomialOf(clamp.input(), x) : PolynomialBeforeLimits(binary, x, 0),
              {top / 2, top / 6});
}

// The form of GELU whose gate this is: 1 + erf(x / sqrt(2)), erfc(-x / sqrt(2)), or
// 1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)).
std::optional<UnaryKind> GeluOfGate(Value gate, Value x) {
  const auto is = [x](Value value, UnaryKind function, const Cubic& of_x) {
    const Value argument = OperandOf(function, value);
    return argument && Near(PolynomialOf(argument, x), of_x);
  };
  constexpr double kRootOfHalf = 1 / std::numbers::sqrt2;
  if (is(gate, UnaryKind::kErfc, {0, -kRootOfHalf})) return UnaryKind::kGelu;
  const Match<Binary> add = MatchArithmetic(BinaryKind::kAdd, gate);
  if (!add || SplatOf(add.input(1)) != 1.0F) return std::nullopt;
  if (is(add.input(0), UnaryKind::kErf, {0, kRootOfHalf})) return UnaryKind::kGelu;
  const double slope = std::sqrt(2 / std::numbers::pi);
  if (is(add.input(0), UnaryKind::kTanh, {0, slope, 0, slope * 0.044715}))
    return UnaryKind::kGeluTanh;
  return std::nullopt;
}

// x * gate(x) => swish, hard swish or GELU.
Outcome RecognizeGate(Node* node, Rewriter& rewriter) {
  if (node->As<Binary>() == nullptr || !IsFloat(node->result())) return NoMatch();
  Product product;
  product.Include(node->result(), 0);
  if (product.factors.size() != 2) return NoMatch();
  for (int side = 0; side < 2; ++side) {
    const Value x = product.factors[side];
    const Value gate = product.factors[1 - side];
    if (x.type() != node->type()) continue;
    if (OperandOf(UnaryKind::kSigmoid, gate) == x && product.coefficient == 1) {
      if (!gate.SoleUser()) return rewriter.Decline("something else reads the sigmoid");
      return rewriter.Replace(node, Unary{UnaryKind::kSwish}, {x});
    }
    if (IsHardSigmoid(gate, product.coefficient, x)) {
      return rewriter.Replace(node, Unary{UnaryKind::kHardSwish}, {x});
    }
    const std::optional<UnaryKind> gelu = GeluOfGate(gate, x);
    if (gelu && product.coefficient == 0.5) return rewriter.Replace(node, Unary{*gelu}, {x});
  }
  return NoMatch();
}

// f(k * x) = k * f(x) for k > 0, where x is all the operands that are not constant.
bool IsHomogeneous(const Node* node) {
  if (!IsElementwise(node) || !IsFloat(node->result()) || !IsFloat(node->input())) return false;
  if (const Unary* unary = node->As<Unary>()) {
    return unary->kind == UnaryKind::kAbs || unary->kind == UnaryKind::kNeg;
  }
  const ResultSpec* output = ResultSpecOf(node->op());
  if (output == nullptr || !LimitsIgnoreScale(*output)) return false;
  const Binary* binary = node->As<Binary>();
  if (binary == nullptr) return true;
  const bool left = node->input(0).constant() != nullptr;
  const bool right = node->input(1).constant() != nullptr;
  if (binary->kind == BinaryKind::kMul) return left != right;
  return !left && !right &&
         (binary->kind == BinaryKind::kAdd || binary->kind == BinaryKind::kSub ||
          binary->kind == BinaryKind::kMin || binary->kind == BinaryKind::kMax);
}

// Whether the slopes, which are the function at -1, also hold far from there. They do not if the
// function's constants together overflow or underflow.
bool SlopesHoldFarOut(const Tensor& slopes, Value result, Value x, const TensorType& scalar) {
  constexpr float kFar = 0x1p64F;
  const Tensor far = *Probe(result, x, Tensor::Of(scalar, {-kFar}), IsHomogeneous);
  const absl::Span<const float> near = slopes.data<float>();
  return std::equal(near.begin(), near.end(), far.data<float>().begin(), [](float slope, float y) {
    return std::isfinite(slope) && slope * -kFar == y;
  });
}

// A homogeneous function is known from its values at 1 and -1. If the first is 1, it is a PRelu:
// max(x, a * x), relu(x) - a * relu(-x), relu(x) + a * (x - |x|) / 2 and so on.
Outcome RecognizePrelu(Node* node, Rewriter& rewriter) {
  if (node->As<Binary>() == nullptr || !IsHomogeneous(node) || node->type().rank() == 0 ||
      node->input(0).constant() != nullptr || node->input(1).constant() != nullptr) {
    return NoMatch();
  }
  const TensorType scalar = node->type().WithShape(Shape(node->type().rank(), 1));
  Value x = node->input();
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    const std::optional<Tensor> above =
        Probe(node->result(), x, Tensor::Of(scalar, {1}), IsHomogeneous);
    if (above && x.type() == node->type()) {
      if (!above->IsSplat() || above->Stored(0) != 1) {
        return rewriter.Decline("positive values do not pass unchanged");
      }
      const Tensor below = *Probe(node->result(), x, Tensor::Of(scalar, {-1}), IsHomogeneous);
      const Tensor slopes = ResultOf(Unary{UnaryKind::kNeg}, {below});
      if (!SlopesHoldFarOut(slopes, node->result(), x, scalar)) {
        return rewriter.Decline("a slope would overflow or underflow");
      }
      if (slopes.IsSplat()) {
        return rewriter.Replace(node, Unary{UnaryKind::kLeakyRelu, slopes.data<float>()[0]}, {x});
      }
      return rewriter.Replace(node, Binary{BinaryKind::kPrelu}, {x, rewriter.AddConstant(slopes)});
    }
    if (!IsHomogeneous(x.node)) break;
    x = x.node->input(x.node->input().constant() != nullptr && x.node->As<Binary>() ? 1 : 0);
  }
  return NoMatch();
}

// Whether `value` reduces x along its last axis alone.
bool ReducesRows(Value value, ReduceKind kind, Value x) {
  const Match<Reduce> reduce(value);
  if (!reduce || reduce->kind != kind || reduce.input() != x || x.shape().empty()) return false;
  Shape rows = x.shape();
  rows.back() = 1;
  return value.shape() == rows;
}

// e / sum(e) => softmax(x), where e is exp(x) or exp(x - max(x)).
Outcome RecognizeSoftmax(Node* node, Rewriter& rewriter) {
  if (node->As<Binary>() == nullptr) return NoMatch();
  const Match<Binary> divide = MatchArithmetic(BinaryKind::kDiv, node->result());
  if (!divide) return NoMatch();
  Value x = OperandOf(UnaryKind::kExp, divide.input(0));
  if (!x) return NoMatch();
  if (!ReducesRows(divide.input(1), ReduceKind::kSum, divide.input(0))) {
    return rewriter.Decline("the divisor is not the sum along the last axis");
  }
  const Match<Binary> centered = MatchArithmetic(BinaryKind::kSub, x);
  if (centered && ReducesRows(centered.input(1), ReduceKind::kMax, centered.input(0))) {
    x = centered.input(0);
  }
  return rewriter.Replace(node, Softmax{}, {x});
}

}  // namespace

const Pass kRecognizeGates = {"recognize-gates", PassKind::kDefault,
                              "Finds swish, hard swish and GELU", RecognizeGate};
const Pass kRecognizePrelu = {"recognize-prelu", PassKind::kDefault,
                              "Finds PRelu and leaky ReLU in any spelling", RecognizePrelu};
const Pass kRecognizeSoftmax = {"recognize-softmax", PassKind::kDefault,
                                "Finds softmax in exp, sum and divide", RecognizeSoftmax};

}  // namespace aotc
