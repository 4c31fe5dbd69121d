// One spelling for common arithmetic, and no ops that return their operand.
#include <algorithm>
#include <cmath>

#include "compiler/ops/movement.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/resize.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

bool CopiesEachRow(const Resize& resize, int64_t extent) {
  int32_t row = 0;
  for (const ResizeTap& tap : resize.Taps(extent, extent)) {
    if (tap.low != row++ || (tap.weight != 0 && tap.high != tap.low)) return false;
  }
  return true;
}

// For a node whose result has the type of its first operand.
bool ReturnsFirstOperand(const Node& node) {
  if (const Binary* binary = node.As<Binary>(); binary != nullptr) {
    const std::optional<float> other = SplatOf(node.input(1));
    const BinaryKind kind = binary->kind;
    if (!other || binary->output.clamps()) return false;
    if (kind == BinaryKind::kAdd || kind == BinaryKind::kSub) return *other == 0;
    return *other == 1 &&
           (kind == BinaryKind::kMul || kind == BinaryKind::kDiv || kind == BinaryKind::kPow);
  }
  if (const Resize* resize = node.As<Resize>(); resize != nullptr) {
    return CopiesEachRow(*resize, resize->height) && CopiesEachRow(*resize, resize->width);
  }
  if (const Clamp* clamp = node.As<Clamp>(); clamp != nullptr) return !clamp->output.clamps();
  if (const MaxPool* pool = node.As<MaxPool>(); pool != nullptr) return pool->window.pointwise();
  if (const auto* pool = node.As<AveragePool>(); pool != nullptr) return pool->window.pointwise();
  return IsAnyOf<Convert, Reduce>(&node);
}

Outcome RemoveIdentity(Node* node, Rewriter& rewriter) {
  if (node->inputs().empty() || node->types().size() != 1) return NoMatch();
  if (node->type() != node->input().type() || !ReturnsFirstOperand(*node)) return NoMatch();
  return rewriter.Replace(node->result(), node->input());
}

// Every rewrite here gives the same bits, but for x^2, where the product is the better rounded.
Outcome SimplifyArithmetic(Node* node, Rewriter& rewriter) {
  const Match<Binary> binary(node);
  if (!binary || !IsFloat(binary.result())) return NoMatch();
  const Value a = binary.input(0);
  const Value b = binary.input(1);
  const BinaryKind kind = binary->kind;
  const auto respell = [&](BinaryKind other, Value left, Value right) {
    return rewriter.Replace(node, Binary{other, binary->output}, {left, right});
  };

  const bool commutes = kind == BinaryKind::kAdd || kind == BinaryKind::kMul ||
                        kind == BinaryKind::kMin || kind == BinaryKind::kMax;
  if (commutes && a.constant() != nullptr && b.constant() == nullptr) return respell(kind, b, a);
  if (kind == BinaryKind::kSub && b.constant() != nullptr) {
    const Tensor negated = ResultOf(Unary{UnaryKind::kNeg}, {*b.constant()});
    return respell(BinaryKind::kAdd, a, rewriter.AddConstant(negated));
  }
  const std::optional<float> splat = SplatOf(b);
  if (kind == BinaryKind::kDiv && splat) {
    int exponent = 0;
    if (std::abs(std::frexp(*splat, &exponent)) != 0.5F || !std::isnormal(1 / *splat)) {
      return rewriter.Decline("the reciprocal is not exact");
    }
    return respell(BinaryKind::kMul, a, rewriter.AddConstant(Tensor::Of(b.type(), {1 / *splat})));
  }
  const bool squares =
      (kind == BinaryKind::kMul && a == b) || (kind == BinaryKind::kPow && splat == 2.0F);
  if (squares && !binary->output.clamps() && a.type() == node->type()) {
    return rewriter.Replace(node, Unary{UnaryKind::kSquare}, {a});
  }
  return NoMatch();
}

// max(x, c) and min(x, c) => clamp(x), and clamp(clamp(x)) => clamp(x). So min(relu(x), 6) is
// ReLU6.
Outcome MinMaxToClamp(Node* node, Rewriter& rewriter) {
  if (!IsAnyOf<Binary, Clamp>(node) || !IsFloat(node->result())) return NoMatch();
  Value x = node->input();
  if (x.type() != node->type()) return NoMatch();
  const ResultSpec& last = *ResultSpecOf(node->op());
  ResultSpec first;
  if (const Match<Binary> binary(node); binary) {
    const std::optional<float> limit = SplatOf(binary.input(1));
    if (binary->kind != BinaryKind::kMin && binary->kind != BinaryKind::kMax) return NoMatch();
    if (!limit || !std::isfinite(*limit)) return rewriter.Decline("the limit is not one number");
    (binary->kind == BinaryKind::kMax ? first.min : first.max) = *limit;
  } else {
    const Match<Clamp> inner(x);
    if (!inner || !IsFloat(inner.input())) return NoMatch();
    first = inner->output;
    x = inner.input();
  }
  return rewriter.Replace(node, Clamp{ClampedAgain(first, last)}, {x});
}

// mean(mean(x)) => mean(x), also across a reshape that only drops or adds axes of extent 1.
Outcome MergeReductions(Node* node, Rewriter& rewriter) {
  const Match<Reduce> outer(node);
  if (!outer) return NoMatch();
  const Value middle = outer.input();
  const Match<Reshape> reshape(middle);
  const Match<Reduce> inner(reshape ? reshape.input() : middle);
  if (!inner || inner->kind != outer->kind) return NoMatch();
  if (!middle.SoleUser() || !inner.result().SoleUser()) {
    return rewriter.Decline("something else reads the first reduction");
  }
  if (!IsFloat(middle) && outer->kind != ReduceKind::kMax && outer->kind != ReduceKind::kMin) {
    return rewriter.Decline("the first reduction rounds");
  }
  const auto axes = OperandAxes(inner.result().shape(), middle.shape());
  if (!axes) return rewriter.Decline("the reshape regroups the axes");

  Reduce merged = *inner;
  for (const int64_t axis : outer->axes) {
    if ((*axes)[axis] >= 0) merged.axes.push_back((*axes)[axis]);
  }
  std::sort(merged.axes.begin(), merged.axes.end());
  const Value reduced = rewriter.Add(merged, {inner.input()});
  return rewriter.Replace(outer.result(), rewriter.Reshaped(reduced, node->type().shape));
}

}  // namespace

const Pass kRemoveIdentities = {"remove-identities", PassKind::kDefault,
                                "Removes ops that return their operand, such as x + 0 and x * 1",
                                RemoveIdentity};
const Pass kSimplifyArithmetic = {"simplify-arithmetic", PassKind::kDefault,
                                  "Puts constants on the right, x - c as x + -c, x * x as a square",
                                  SimplifyArithmetic};
const Pass kMinMaxToClamp = {"min-max-to-clamp", PassKind::kDefault,
                             "Makes one clamp, such as ReLU6, of minima and maxima with constants",
                             MinMaxToClamp};
const Pass kMergeReductions = {"merge-reductions", PassKind::kDefault,
                               "Makes one reduction of two, such as a mean of means",
                               MergeReductions};

}  // namespace aotc
