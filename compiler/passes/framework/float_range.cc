#include "compiler/passes/framework/float_range.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/passes/framework/match.h"

namespace aotc {
namespace {

using FloatLimits = std::numeric_limits<float>;

// Of the elements that are not zero.
struct Magnitudes {
  double least = FloatLimits::denorm_min();
  double greatest = FloatLimits::max();
};

Magnitudes MagnitudesOf(Value x) {
  const Magnitudes any;
  if (OperandOf(UnaryKind::kRsqrt, x)) {
    return {1 / std::sqrt(any.greatest), 1 / std::sqrt(any.least)};
  }
  if (x.constant() == nullptr) return any;
  Magnitudes known = {any.greatest, any.least};
  for (const float value : x.constant()->data<float>()) {
    if (value == 0) continue;
    known.least = std::min<double>(known.least, std::abs(value));
    known.greatest = std::max<double>(known.greatest, std::abs(value));
  }
  return known;
}

bool IsRoundedWithin(Value x, int nodes) {
  if (nodes == 0) return false;
  const auto is_rounded = [&](Value operand) { return IsRoundedWithin(operand, nodes - 1); };
  const std::vector<Value>& operands = x.node->inputs();
  const Match<Unary> unary(x);
  const bool whole =
      unary && (unary->kind == UnaryKind::kFloor || unary->kind == UnaryKind::kCeil ||
                unary->kind == UnaryKind::kRound || unary->kind == UnaryKind::kSign);
  if (PicksElements(x.node) || IsAnyOf<Clamp>(x.node) || (unary && !whole)) {
    return std::all_of(operands.begin(), operands.end(), is_rounded);
  }
  if (const Match<Binary> binary(x); binary) {
    using enum BinaryKind;
    const BinaryKind kind = binary->kind;
    return kind == kMul || kind == kDiv ||
           ((kind == kAdd || kind == kSub || kind == kPrelu) &&
            std::any_of(operands.begin(), operands.end(), is_rounded));
  }
  if (const Match<Reduce> reduce(x); reduce) return reduce->kind == ReduceKind::kMean;
  return HasFilter(x.node) || IsAnyOf<BatchMatMul, AveragePool>(x.node);
}

}  // namespace

bool IsZeroOrNormal(double number) {
  return number == 0 ||
         (std::abs(number) >= FloatLimits::min() && std::abs(number) <= FloatLimits::max());
}

bool IsRounded(Value x) { return IsRoundedWithin(x, /*nodes=*/6); }

bool ProductStaysNormal(Value a, Value b) {
  const Magnitudes left = MagnitudesOf(a);
  const Magnitudes right = MagnitudesOf(b);
  return IsZeroOrNormal(left.least * right.least) && IsZeroOrNormal(left.greatest * right.greatest);
}

}  // namespace aotc
