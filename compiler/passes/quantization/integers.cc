// Takes the floats out of int8 ops that are defined through f32, where integers give the same bits.
#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/probe.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

constexpr int64_t kMostSlopes = 4096;  // Each is tried on every byte.

bool IsInt8(const TensorType& type) {
  return type.dtype() == DType::kI8 && type.element.quantization.scales.size() == 1;
}

// The int8 value that `real` dequantizes, if any.
Value StoredForm(Value real) {
  const Match<Convert> dequantize(real);
  return dequantize && IsFloat(real) && IsInt8(dequantize.input().type()) ? dequantize.input()
                                                                          : Value();
}

// A multiplier near `ratio` with which the op gives `table`, on one side of the zero point.
std::optional<int64_t> FitMultiplier(IntegerPrelu op, double ratio, const Tensor& table,
                                     int zero_point, bool negative) {
  for (const int nudge : {0, 1, -1, 2, -2, 3, -3}) {
    op.multiplier = std::llround(std::ldexp(ratio, static_cast<int>(op.bits))) + nudge;
    bool fits = true;
    for (int x = negative ? -128 : zero_point; x < (negative ? zero_point : 128); ++x)
      fits &= op.Apply(x - zero_point, op.multiplier) == table.Integer(static_cast<uint8_t>(x));
    if (fits) return op.multiplier;
  }
  return std::nullopt;
}

// quantize(prelu(dequantize(x), slopes)) => integer_prelu(x, multipliers)
Outcome PreluInIntegers(Node* node, Rewriter& rewriter) {
  const Match<Convert> quantize(node);
  if (!quantize || !IsInt8(node->type())) return NoMatch();
  const Match<Binary> prelu(quantize.input());
  if (!prelu || prelu->kind != BinaryKind::kPrelu || !prelu.result().SoleUser()) return NoMatch();
  const Value x = StoredForm(prelu.input(0));
  const Tensor* slopes = prelu.input(1).constant();
  if (!x || !slopes || slopes->size() > kMostSlopes) return NoMatch();

  const ElementType& from = x.type().element;
  const double ratio = double{from.scale()} / quantize->type.scale();
  double steepest = ratio;
  for (const float slope : slopes->data<float>())
    steepest = std::max(steepest, std::isfinite(slope) ? std::abs(slope) * ratio : INFINITY);
  if (!(steepest < 256)) return rewriter.Decline("a slope is too steep");
  // 255 steps times the steepest must stay below 2^31.
  IntegerPrelu op = {.bits = 22 - std::max(std::ilogb(steepest) + 1, 0), .type = quantize->type};

  const Tensor reals = ResultOf(Convert{{}}, {EveryByte(from)});
  const auto fit = [&](float slope, bool negative) {
    const Tensor table =
        ResultOf(*quantize, {ResultOf(*prelu, {reals, Tensor::Of({{}, {1}}, {slope})})});
    return FitMultiplier(op, ratio * slope, table, from.zero_point(), negative);
  };
  constexpr std::string_view kNoFit = "no multiplier rounds as the floats do";
  const std::optional<int64_t> positive = fit(1, /*negative=*/false);
  if (!positive) return rewriter.Decline(kNoFit);
  op.multiplier = *positive;
  Tensor multipliers({{DType::kI32}, slopes->shape()});
  for (int64_t i = 0; i < slopes->size(); ++i) {
    const std::optional<int64_t> found = fit(slopes->data<float>()[i], /*negative=*/true);
    if (!found) return rewriter.Decline(kNoFit);
    multipliers.SetInteger(i, *found);
  }
  return rewriter.Replace(node, op, {x, rewriter.AddConstant(multipliers)});
}

Value Plain(Value x, Rewriter& rewriter) { return rewriter.Add(Bitcast{{DType::kI8}}, {x}); }

// quantize(max(a, b)) => max(quantize(a), quantize(b)), since quantizing keeps the order.
Outcome ExtremeInIntegers(Node* node, Rewriter& rewriter) {
  const Match<Convert> quantize(node);
  if (!quantize || !IsInt8(node->type())) return NoMatch();
  const Match<Binary> extreme(quantize.input());
  if (!extreme || (extreme->kind != BinaryKind::kMin && extreme->kind != BinaryKind::kMax) ||
      extreme->output.clamps() || !extreme.result().SoleUser())
    return NoMatch();
  std::vector<Value> sides = {extreme.input(0), extreme.input(1)};
  const auto is_nan = [](float value) { return std::isnan(value); };
  for (const Value side : sides) {
    const Tensor* constant = side.constant();
    if (constant ? !IsFloat(side) || std::ranges::any_of(constant->data<float>(), is_nan)
                 : !StoredForm(side))
      return NoMatch();
  }
  for (Value& side : sides) {
    if (const Tensor* constant = side.constant()) {
      side = rewriter.AddConstant(
          ResultOf(*quantize, {*constant}).WithType({{DType::kI8}, side.shape()}));
      continue;
    }
    side = StoredForm(side);
    const Tensor bytes = EveryByte(side.type().element);
    const Tensor table = ResultOf(*quantize, {ResultOf(Convert{{}}, {bytes})});
    if (table.bytes() != bytes.bytes()) side = rewriter.Add(Lookup{table}, {side});
    side = Plain(side, rewriter);
  }
  return rewriter.Replace(node, Bitcast{quantize->type}, {rewriter.Add(*extreme, sides)});
}

}  // namespace

const Pass kComputeInIntegers = {
    "compute-in-integers", PassKind::kDefault,
    "Runs an int8 PReLU, minimum or maximum without floats, where that gives the same bits",
    FirstOf<PreluInIntegers, ExtremeInIntegers>};

}  // namespace aotc
