// Instance and layer norm in the fewest passes over the large tensor: arithmetic that can be done
// on the statistics is done there. Results change by rounding only.
#include <algorithm>

#include "compiler/ops/reduction.h"
#include "compiler/passes/framework/float_range.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

bool IsMuchSmaller(const Shape& small, const Shape& large) {
  return ElementCount(small) * 4 <= ElementCount(large);
}

bool IsMeanOf(Value value, Value x) {
  const Match<Reduce> mean(value);
  return mean && mean->kind == ReduceKind::kMean && mean.input() == x;
}

// A product that only one node reads, with the larger operand first.
struct Scaled {
  Value x;
  Value factor;

  explicit operator bool() const { return static_cast<bool>(x); }
};

Scaled OperandsBySize(const Node* node) {
  const int large = node->input(0).type().elements() >= node->input(1).type().elements() ? 0 : 1;
  return {node->input(large), node->input(1 - large)};
}

Scaled ScaledOf(Value value) {
  if (!MatchArithmetic(BinaryKind::kMul, value) || !value.SoleUser()) return {};
  return OperandsBySize(value.node);
}

bool IsFloatBinary(const Node* node, BinaryKind kind) {
  return node->As<Binary>() != nullptr && node->As<Binary>()->kind == kind &&
         IsFloat(node->result());
}

// square(a - b) => squared_difference(a, b). To subtract a mean twice is quicker than to store the
// difference.
Outcome FuseSquare(Node* node, Rewriter& rewriter) {
  if (node->As<Unary>() == nullptr) return NoMatch();
  const Value difference = OperandOf(UnaryKind::kSquare, node->result());
  const Match<Binary> sub = MatchArithmetic(BinaryKind::kSub, difference);
  if (!sub || (!difference.SoleUser() && !IsMeanOf(sub.input(1), sub.input(0)))) return NoMatch();
  return rewriter.Replace(node, Binary{BinaryKind::kSquaredDifference}, difference.node->inputs());
}

// x / sqrt(v) => x * rsqrt(v), for a small v.
Outcome MultiplyByRsqrt(Node* node, Rewriter& rewriter) {
  if (!IsFloatBinary(node, BinaryKind::kDiv)) return NoMatch();
  const Value variance = OperandOf(UnaryKind::kSqrt, node->input(1));
  if (!variance || !IsMuchSmaller(variance.shape(), node->type().shape)) return NoMatch();
  return rewriter.Replace(node, Binary{BinaryKind::kMul, *ResultSpecOf(node->op())},
                          {node->input(), rewriter.Add(Unary{UnaryKind::kRsqrt}, {variance})});
}

// (x * a) * b => x * (a * b), for a small a * b.
Outcome MergeFactors(Node* node, Rewriter& rewriter) {
  if (!IsFloatBinary(node, BinaryKind::kMul)) return NoMatch();
  const Scaled outer = OperandsBySize(node);
  const Scaled inner = ScaledOf(outer.x);
  if (!inner) return NoMatch();
  if (!IsMuchSmaller(*BroadcastShapes(inner.factor.shape(), outer.factor.shape()),
                     inner.x.shape())) {
    return rewriter.Decline("the factors together are as large as the tensor");
  }
  if (!rewriter.options().fast_math && !ProductStaysNormal(inner.factor, outer.factor)) {
    return rewriter.Decline("the factors together could overflow or underflow");
  }
  const Value factor = rewriter.Add(Binary{BinaryKind::kMul}, {inner.factor, outer.factor});
  return rewriter.Replace(node, node->op(), {inner.x, factor});
}

// (x - mean) * s + t => x * s + (t - mean * s), for a small shift. That is instance norm.
Outcome MergeShifts(Node* node, Rewriter& rewriter) {
  if (!IsFloatBinary(node, BinaryKind::kAdd)) return NoMatch();
  const auto [product, shift] = OperandsBySize(node);
  const Scaled scaled = ScaledOf(product);
  const Match<Binary> centered = MatchArithmetic(BinaryKind::kSub, scaled.x);
  if (!centered || !IsMeanOf(centered.input(1), centered.input(0))) return NoMatch();
  const Value x = centered.input(0);
  const Value mean = centered.input(1);
  if (!IsMuchSmaller(
          *BroadcastShapes(*BroadcastShapes(mean.shape(), scaled.factor.shape()), shift.shape()),
          x.shape())) {
    return rewriter.Decline("the shift would be as large as the tensor");
  }
  if (!rewriter.options().fast_math) return rewriter.Decline("the mean could cancel the shift");
  const Value offset = rewriter.Add(Binary{BinaryKind::kMul}, {mean, scaled.factor});
  const Value merged = rewriter.Add(Binary{BinaryKind::kSub}, {shift, offset});
  return rewriter.Replace(node, node->op(),
                          {rewriter.Add(Binary{BinaryKind::kMul}, {x, scaled.factor}), merged});
}

// x * s + (t - mean * s), with s = r * gamma => (x - mean) * r * gamma + t, for a large s. That is
// layer norm, which Keras spells with five passes. Gamma and t may then fold into a dense layer.
Outcome SplitLargeFactor(Node* node, Rewriter& rewriter) {
  if (!IsFloatBinary(node, BinaryKind::kAdd)) return NoMatch();
  const auto other_factor = [](Value product, Value factor) {
    if (!ScaledOf(product)) return Value{};
    const std::vector<Value>& operands = product.node->inputs();
    return operands[0] == factor ? operands[1] : operands[1] == factor ? operands[0] : Value{};
  };
  for (int side = 0; side < 2; ++side) {
    const Match<Binary> shift = MatchArithmetic(BinaryKind::kSub, node->input(side));
    if (!shift || !shift.result().SoleUser() || !ScaledOf(shift.input(1))) continue;
    const Value factor = ScaledOf(shift.input(1)).x;
    const Value mean = other_factor(shift.input(1), factor);
    const Value x = other_factor(node->input(1 - side), factor);
    const Match<Binary> parts = MatchArithmetic(BinaryKind::kMul, factor);
    if (!x || !parts || !IsMeanOf(mean, x) || factor.shape() != x.shape()) continue;

    // The product with r has about unit size, so it comes first.
    std::vector<Value> ordered = parts.node()->inputs();
    if (OperandOf(UnaryKind::kRsqrt, ordered[1])) std::swap(ordered[0], ordered[1]);
    if (!OperandOf(UnaryKind::kRsqrt, ordered[0])) continue;

    Value result = rewriter.Add(Binary{BinaryKind::kSub}, {x, mean});
    for (const Value part : ordered) {
      result = rewriter.Add(Binary{BinaryKind::kMul}, {result, part});
    }
    return rewriter.Replace(node, node->op(), {result, shift.input(0)});
  }
  return NoMatch();
}

}  // namespace

const Pass kSimplifyNormalization = {
    "simplify-normalization", PassKind::kDefault,
    "Spells instance and layer norm with the fewest passes over the tensor",
    FirstOf<FuseSquare, MultiplyByRsqrt, MergeFactors, MergeShifts, SplitLargeFactor>};

}  // namespace aotc
