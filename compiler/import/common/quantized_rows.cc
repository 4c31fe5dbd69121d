#include "compiler/import/common/quantized_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "compiler/import/common/arithmetic.h"
#include "compiler/ops/common/checks.h"

namespace aotc {
namespace {

using enum BinaryKind;

constexpr int kByteValues = 256;
constexpr double kFixedLimit = 0x1p30;  // Of the operands of the fixed-point functions.

Value Integer(GraphBuilder& b, int32_t number) { return b.Splat({{DType::kI32}, {}}, number); }

Value Stored(GraphBuilder& b, Value x) {
  return b.Convert(b.Bitcast(x, {x.type().dtype()}), {DType::kI32});
}

Value AlongRows(GraphBuilder& b, ReduceKind kind, Value x) {
  return ReduceAxes(b, kind, x, {-1}, /*keep_dims=*/true);
}

double Depth(Value x) {
  return x.shape().empty() ? 1 : static_cast<double>(std::max<int64_t>(x.shape().back(), 1));
}

double Span(const ElementType& element) {
  return static_cast<double>(HighestInteger(element.dtype) - LowestInteger(element.dtype));
}

// The narrower type that holds the sum of a row of x, with terms up to `largest`.
ElementType SumType(Value x, double largest) {
  return {largest * Depth(x) <= std::numeric_limits<int32_t>::max() ? DType::kI32 : DType::kI64};
}

// exp(beta * (x - the row's largest)), in units that let whole numbers add up closely.
struct Exponentials {
  Exponentials(GraphBuilder& b, Value x, double beta) {
    constexpr double kCoarseUnit = 0x1p22, kFineUnit = 0x1p32;
    unit = SumType(x, kCoarseUnit).dtype == DType::kI32 ? kCoarseUnit : kFineUnit;
    const double step = beta * x.type().element.scale();
    const auto table = [&](double first, double stride) {
      std::vector<double> entries(kByteValues);
      for (int i = 0; i < kByteValues; ++i) entries[i] = first * std::exp(-step * stride * i);
      return b.Constant(Tensor::Of({{}, {kByteValues}}, entries));
    };
    const auto look_up = [&](Value entries, Value index) {
      return b.Add(Gather{}, {entries, index});
    };
    const auto rounded = [&](Value real) {
      return b.Convert(b.Binary(kAdd, real, b.Scalar(0.5F)), SumType(x, unit));
    };
    const Value stored = Stored(b, x);
    steps_below = b.Binary(kSub, AlongRows(b, ReduceKind::kMax, stored), stored);
    Value whole;
    if (ByteSize(x.type().dtype()) == 1) {
      const Value entries = table(unit, 1);
      shares = look_up(entries, steps_below);
      whole = look_up(rounded(entries), steps_below);
    } else {
      const Value high = b.Binary(kShiftRight, steps_below, Integer(b, 8));
      const Value low = b.Binary(kSub, steps_below, b.Binary(kMul, high, Integer(b, kByteValues)));
      const Value coarse = look_up(table(unit, kByteValues), high);
      shares = b.Binary(kMul, coarse, look_up(table(1, 1), low));
      whole = rounded(shares);
    }
    sum = AlongRows(b, ReduceKind::kSum, whole);
  }

  double unit;
  Value steps_below;
  Value shares;
  Value sum;
};

Value Scaled(GraphBuilder& b, Value x, double factor) {
  const FixedPointScale scale = FixedPointScale::Of(factor);
  return b.Add(Rescale{scale.multiplier, scale.shift, {DType::kI32}}, {x});
}

// An i32 that holds a result of up to `reach`. For bytes, a shift leads to the stored value.
class FixedResult {
 public:
  FixedResult(const ResultSpec& spec, double reach) : spec_(spec), unit_(reach / kFixedLimit) {
    constexpr int kFewestBits = 18, kMostBits = 22;
    if (!IsQuantized8(*spec.type) || std::ilogb(spec.type->scale() / unit_) < kFewestBits) return;
    bits_ = std::min(std::ilogb(spec.type->scale() / unit_), kMostBits);
    unit_ = std::ldexp(double{spec.type->scale()}, -bits_);
  }

  double unit() const { return unit_; }

  Value Of(GraphBuilder& b, Value x) const {
    if (bits_ == 0)
      return b.Clamp(b.Binary(kMul, b.Convert(x, {}), b.Scalar(static_cast<float>(unit_))), spec_);
    const StoredRange limits = spec_.Limits(*spec_.type);
    const Value offset = Integer(b, (2 * spec_.type->zero_point() + 1) * (1 << (bits_ - 1)));
    const Value stored =
        b.Binary(kShiftRight, b.Binary(kAdd, x, offset), Integer(b, bits_),
                 {.min = static_cast<float>(limits.min), .max = static_cast<float>(limits.max)});
    return b.Bitcast(b.Convert(stored, {spec_.type->dtype}), *spec_.type);
  }

 private:
  ResultSpec spec_;
  double unit_;
  int bits_ = 0;
};

}  // namespace

Value QuantizedL2Normalization(GraphBuilder& b, Value x, float smallest_norm,
                               const ResultSpec& result) {
  const ElementType& element = x.type().element;
  const Value steps = b.Binary(kSub, Stored(b, x), Integer(b, element.zero_point()));
  const double span = Span(element);
  const Value squares = b.Unary(UnaryKind::kSquare, b.Convert(steps, SumType(x, span * span)));
  const Value sum = AlongRows(b, ReduceKind::kSum, squares);
  // No norm lies between zero and one step.
  const auto least =
      static_cast<float>(std::clamp(double{smallest_norm} / element.scale(), 1.0, 1e30));
  if (least == 1 && Depth(x) * span * span < kFixedLimit) {
    const FixedResult fixed(result, 1.001);
    const Value inverse = Scaled(b, b.Unary(UnaryKind::kFixedRsqrt, sum),
                                 std::ldexp(1, -fixed_point::kRsqrtBits) / fixed.unit());
    return fixed.Of(b, b.Binary(kMul, steps, inverse));
  }
  const Value norm = b.Clamp(b.Unary(UnaryKind::kSqrt, b.Convert(sum, {})), {.min = least});
  const Value inverse = b.Binary(kDiv, b.Scalar(1), norm);
  return b.Clamp(b.Binary(kMul, b.Convert(steps, {}), inverse), result);
}

Value QuantizedSoftmax(GraphBuilder& b, Value x, float beta) {
  const Exponentials exponentials(b, x, beta);
  return b.Binary(kDiv, exponentials.shares, b.Convert(exponentials.sum, {}));
}

Value QuantizedLogSoftmax(GraphBuilder& b, Value x, const ResultSpec& result) {
  const Exponentials exponentials(b, x, 1);
  if (!b.ok()) return x;
  const int spare = std::max(std::ilogb(exponentials.unit * Depth(x) / kFixedLimit) + 1, 0);
  const Value sum = b.Binary(kShiftRight, exponentials.sum,
                             b.Splat({exponentials.sum.type().element, {}}, spare));
  const Value log2 =
      b.Binary(kSub, Integer(b, (std::ilogb(exponentials.unit) - spare) << fixed_point::kLog2Bits),
               b.Unary(UnaryKind::kFixedLog2, b.Convert(sum, {DType::kI32})));

  // Distances past the result's range saturate, so they need not cost precision.
  const double range = result.type->quantized() ? Span(*result.type) * result.type->scale() : 1e30;
  const double step = std::min<double>(x.type().element.scale(), range);
  const double farthest = std::min(Span(x.type().element), std::ceil(range / step));
  const FixedResult fixed(result, farthest * step + std::log(Depth(x)) + 1);
  const Value below =
      b.Binary(kMin, exponentials.steps_below, Integer(b, static_cast<int>(farthest)));
  const double units = step / fixed.unit();
  const Value distance =
      farthest < kByteValues
          ? b.Binary(kMul, below, Integer(b, static_cast<int32_t>(std::lround(units))))
          : Scaled(b, below, units);
  const Value log =
      Scaled(b, log2, std::ldexp(std::numbers::ln2, -fixed_point::kLog2Bits) / fixed.unit());
  return fixed.Of(b, b.Binary(kSub, log, distance));
}

}  // namespace aotc
