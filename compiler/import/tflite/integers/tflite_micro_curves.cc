// tflite-micro's int8 curves, bit for bit. Those of one value become tables.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/import/tflite/integers/exact_integers.h"
#include "compiler/import/tflite/integers/tflite_micro.h"
#include "compiler/ops/numerics/fixed_point_reductions.h"

namespace aotc::tflite_import {
namespace {

using enum BinaryKind;
using fixed_point::RoundingShift;

// For the stored values from -128 up. The function takes them less their zero point.
std::vector<int64_t> ForEachByte(Value x, absl::FunctionRef<int64_t(int64_t)> function) {
  std::vector<int64_t> table;
  for (int stored = INT8_MIN; stored <= INT8_MAX; ++stored)
    table.push_back(function(stored - x.type().element.zero_point()));
  return table;
}

// `stored` has a result for each byte, as ForEachByte gives them.
Results LookUp(OpContext& op, std::vector<int64_t> stored) {
  std::rotate(stored.begin(), stored.begin() + 128, stored.end());
  for (int64_t& value : stored) value = std::clamp<int64_t>(value, INT8_MIN, INT8_MAX);
  Tensor table({op.Declared().element, {256}});
  table.SetIntegers(stored);
  return {op.b().Add(Lookup{table}, {op.Input(0)})};
}

// The curve takes 4 integer bits. Its result has 31 fractional bits, of which `bits` are kept.
Results Sigmoidal(OpContext& op, decltype(fixed_point::Tanh32) curve, int bits, int zero_point) {
  if (!TakesInt8(op, 1)) return {};
  // FixedPointScale::Of stops short of the largest factor here.
  FixedPointScale scale = FixedPointScale::Of(0x1p23 * ScaleOf(op.Input(0)));
  scale.shift += 4;
  const double radius = std::floor(std::ldexp(15.0, 27 - scale.shift));
  return LookUp(op, ForEachByte(op.Input(0), [&](int64_t x) -> int64_t {
                  if (static_cast<double>(std::abs(x)) >= radius)
                    return x <= 0 ? INT8_MIN : INT8_MAX;
                  return RoundingShift(curve(scale.Apply(x), 4), 31 - bits) + zero_point;
                }));
}

Exact Centered(GraphBuilder& b, Value x) {
  return Exact(b, x) - int64_t{x.type().element.zero_point()};
}

// With 31 fractional bits.
Exact Fraction(Exact like, double value) {
  return like.Number(std::llround(std::ldexp(value, 31)));
}

// 1 / (1 + x) for x in [0, 1), as fixed_point::OneOverOnePlus32.
Exact OneOverOnePlus(Exact x) {
  const Exact half = (x + (int64_t{1} << 31)) >> 1;
  Exact estimate = Fraction(x, 12.0 / 17) + half.HighProduct(Fraction(x, -8.0 / 17));
  for (int step = 0; step < 3; ++step)
    estimate = estimate + estimate.HighProduct(x.Number(1 << 29) - half.HighProduct(estimate)) * 4;
  return (estimate * 2).Saturated(DType::kI32);
}

// The logarithm of x >= 1, from 19 fractional bits to 26. x is r * 2^power for r near 2^-1/4, and a
// ratio of polynomials gives the rest.
Exact Logarithm(Exact x) {
  const double root = std::pow(2, 0.25);
  const Exact half_root = Fraction(x, std::sqrt(0.5)), centre = Fraction(x, 1 / root);
  const Exact zeros = x.LeadingZeros(), spare = x.HighProduct(half_root).LeadingZeros() - 1;
  const Exact r = (x.ShiftedLeft(zeros - 1).HighProduct(half_root) * 2)
                      .With(kMin, x.ShiftedLeft(spare))
                      .Saturated(DType::kI32);
  // With 25 fractional bits.
  const Exact power = (x.Number(49) - zeros * 4).With(kMax, x.Number(47) - spare * 4) * (1 << 23);
  const Exact q = (r - centre) * 2, square = q.HighProduct(q);
  const Exact numerator =
      q.HighProduct(r) + q.HighProduct(square).HighProduct(Fraction(x, 11.0 / 240 * root));
  const Exact denominator = ((r + centre + 1) >> 1)
                                .HighProduct(Fraction(x, 2 / root - root) + q +
                                             square.HighProduct(Fraction(x, root / 20))) +
                            q.HighProduct(Fraction(x, root / 4));
  return (power.HighProduct(Fraction(x, std::numbers::ln2)) +
          numerator.RoundingShift(6).HighProduct(OneOverOnePlus(denominator))) *
         2;
}

}  // namespace

Results ExactSigmoid(OpContext& op) { return Sigmoidal(op, fixed_point::Sigmoid32, 8, INT8_MIN); }
Results ExactTanh(OpContext& op) { return Sigmoidal(op, fixed_point::Tanh32, 7, 0); }

Results ExactElu(OpContext& op) {
  if (!TakesInt8(op, 1)) return {};
  const ElementType result = op.Declared().element;
  return LookUp(
      op, ForEachByte(op.Input(0), [&](int64_t steps) {
        const auto x = static_cast<float>(ScaleOf(op.Input(0)) * static_cast<double>(steps));
        const float y = x < 0 ? static_cast<float>(std::exp(double{x})) - 1 : x;
        return Saturate(std::round(y * (1 / result.scale())), DType::kI16) + result.zero_point();
      }));
}

// In int16, on the input with 7 more bits.
Results ExactHardSwish(OpContext& op) {
  using fixed_point::Saturate;
  if (!TakesInt8(op, 1)) return {};
  const ElementType result = op.Declared().element;
  const auto fine = static_cast<float>(ScaleOf(op.Input(0)) / 128);
  const FixedPointScale output = FixedPointScale::Of(fine / result.scale());
  const FixedPointScale gate = FixedPointScale::Of(fine / (3.0F / 32768));
  if (output.shift > 0) return {};
  const auto times = [](int64_t x, FixedPointScale scale) {
    return (x * Saturate(RoundingShift(scale.multiplier, 16)) + (1 << 14)) >> 15;
  };
  return LookUp(
      op, ForEachByte(op.Input(0), [&](int64_t steps) {
        const int64_t x = steps * 128;
        const int64_t ramp =
            gate.shift > 0
                ? Saturate(2 * times(Saturate(x * (int64_t{1} << (gate.shift - 1))), gate))
                : RoundingShift(times(x, gate), -gate.shift);
        const int64_t product = ((ramp + (1 << 15)) >> 1) * times(x, output) / (1 << 15);
        return RoundingShift(product, -output.shift) + result.zero_point();
      }));
}

// These nodes are all on constants, so they fold.
Results ExactRsqrt(OpContext& op) {
  constexpr int kBits = 20;
  if (!TakesQuantized(op, 1)) return {};
  GraphBuilder& b = op.b();
  const Value input = op.Input(0);
  const ElementType result = op.Declared().element;
  const double root = std::sqrt(ScaleOf(input));
  const auto results = [&](Value steps) {
    const Exact x(b, b.Reshape(steps, {steps.type().elements(), 1}));
    const Exact scaled = x.Number(1)
                             .OverSquareRootOf(x.With(kMax, 1), kBits)
                             .Scaled(std::ldexp(1 / (root * result.scale()), -kBits));
    return x.IfBelow(1, x.Number(INT16_MAX), scaled + int64_t{result.zero_point()}).As(result);
  };
  if (result.dtype == DType::kI16) return {b.Reshape(results(input), input.shape())};
  const Tensor* table = results(b.Integers(ForEachByte(input, std::identity()))).constant();
  if (table == nullptr) return op.Fail(Unsupported("its table is too costly to work out"));
  return LookUp(op, table->Integers());
}

// The divisor's reciprocal times the dividend, each with all its spare bits shifted out.
Results ExactQuotient(OpContext& op) {
  if (!TakesInt8(op, 2)) return {};
  GraphBuilder& b = op.b();
  const Value x = op.Input(0), y = op.Input(1);
  const ElementType result = op.Declared().element;
  const FixedPointScale scale = FixedPointScale::Of(ScaleOf(x) / (ScaleOf(y) * result.scale()));
  const auto zeros = [](int64_t value) { return std::countl_zero(static_cast<uint32_t>(value)); };
  const auto magnitude = [](int64_t value) { return std::max<int64_t>(std::abs(value), 1); };
  const auto of_divisor = [&](absl::FunctionRef<int64_t(int64_t)> function) {
    return (Exact(b, y) + 128).Indexing(ForEachByte(y, function));
  };
  const Exact dividend =
      Centered(b, x) * of_divisor([](int64_t value) { return value < 0 ? -1 : 1; });
  std::vector<int64_t> spare_bits;
  for (int64_t value = -255; value <= 255; ++value)
    spare_bits.push_back(zeros(value < 0 ? ~value : value) - 1);
  const Exact spare = (dividend + 255).Indexing(spare_bits);
  const Exact reciprocal = of_divisor([&](int64_t value) {
    return fixed_point::OneOverOnePlus32((magnitude(value) << zeros(magnitude(value))) -
                                         (int64_t{1} << 31));
  });
  const Exact shift =
      spare + of_divisor([&](int64_t value) { return 31 - zeros(magnitude(value)) - scale.shift; });
  const Exact steps = dividend.ShiftedLeft(spare)
                          .HighProduct(reciprocal)
                          .HighProduct(spare.Number(scale.multiplier))
                          .RoundingShift(shift.Clamped(0, 40));
  // A shift of 32 bits or more overflows tflite-micro's mask, and a zero then rounds up.
  const Exact error =
      shift.IfBelow(32, shift.Number(0), shift.Number(1) - (dividend * dividend).With(kMin, 1));
  const Value quotient = (steps + error + int64_t{result.zero_point()}).As(result);
  return {b.Clamp(quotient,
                  op.SpecFor(x, op.Options<tflite::DivOptions>().fused_activation_function()))};
}

Results ExactL2Normalization(OpContext& op) {
  if (!TakesInt8(op, 1) || op.Input(0).shape().empty()) return {};
  const Exact x = Centered(op.b(), op.Input(0));
  return {x.OverSquareRootOf((x * x).Sum(), 7).As(op.Declared().element)};
}

Results ExactLogSoftmax(OpContext& op) {
  if (!TakesInt8(op, 1) || op.Input(0).shape().empty()) return {};
  const FixedPointSoftmax softmax(op.Input(0).type().element.scale(), 1);
  const Exact x(op.b(), op.Input(0)), distance = x.Largest() - x;
  std::vector<int64_t> exps, exponents;
  for (const int32_t exp : softmax.Exps()) {
    const int64_t index = std::ssize(exps);
    exps.push_back(RoundingShift(exp, 12));
    // Those too far below the largest end as the lowest result.
    exponents.push_back(index <= softmax.farthest() ? softmax.Exponent(index) : INT32_MIN);
  }
  const Exact steps =
      (distance.Indexing(exponents) - Logarithm(distance.Indexing(exps).Sum())).RoundingShift(22);
  return {(steps + INT8_MAX).As(op.Declared().element)};
}

}  // namespace aotc::tflite_import
