#include "compiler/import/tflite/integers/int16_curves.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/ops/int16_lstm.h"
#include "compiler/ops/numerics/int16_math.h"

namespace aotc::tflite_import {
namespace {

using enum BinaryKind;
using enum UnaryKind;

Value Apply(GraphBuilder& b, BinaryKind kind, Value x, int64_t number) {
  return b.Binary(kind, x, b.Splat({{DType::kI32}, {}}, static_cast<double>(number)));
}

// (starts[i] + position * slopes[i]) >> shift for i = position >> piece_bits: the line that joins
// knots i and i + 1, rounded. Halves go down in the pieces before `first_rounded_up`. The products
// may wrap; only the sum has to fit.
Value Interpolate(GraphBuilder& b, Value position, const std::vector<int64_t>& knots,
                  int piece_bits, int shift, const ElementType& result, int first_rounded_up = 0) {
  std::vector<int64_t> starts, slopes;
  for (int64_t i = 0; i + 1 < std::ssize(knots); ++i) {
    slopes.push_back(knots[i + 1] - knots[i]);
    starts.push_back((knots[i] - i * slopes[i]) * (1 << piece_bits) + (1 << (shift - 1)) -
                     (i < first_rounded_up ? 1 : 0));
  }
  const Value piece = Apply(b, kShiftRight, position, piece_bits);
  const Value rise = b.Binary(kMul, position, b.Add(Gather{}, {b.Integers(slopes), piece}));
  const Value sum = b.Binary(kAdd, rise, b.Add(Gather{}, {b.Integers(starts), piece}));
  return b.Bitcast(b.Convert(Apply(b, kShiftRight, sum, shift), {DType::kI16}), result);
}

Value Stored(GraphBuilder& b, Value x) {
  return b.Convert(b.Bitcast(x, {DType::kI16}), {DType::kI32});
}

// The table spans the input's range.
Value Tabulated(GraphBuilder& b, UnaryKind kind, Value x, const ElementType& result) {
  const auto range = [](float scale) { return std::pair(-32768 * scale, 32767 * scale); };
  const auto [low, high] = range(x.type().element.scale());
  const auto [lowest, highest] = range(result.scale());
  const auto function = [&, lowest = lowest, highest = highest](float real) {
    if (real <= 0 && (kind == kLog || kind == kRsqrt)) return kind == kLog ? lowest : highest;
    Tensor value;
    Unary{kind}.Evaluate({Tensor::Of({}, {real})}, value);
    return value.data<float>()[0];
  };
  const PiecewiseTable table = Tabulate(function, low, high, 65536 / (highest - lowest));
  return Interpolate(b, Apply(b, kAdd, Stored(b, x), 32768), {table.begin(), table.end()}, 7, 7,
                     result);
}

// Both functions come from the sigmoid at every 1/24, out to 255/24 on either side.
Value Sigmoidal(GraphBuilder& b, UnaryKind kind, Value x, const ElementType& result) {
  constexpr int kLastKnot = 255;
  const int piece_bits = kind == kTanh ? 8 : 9;
  // LiteRT takes a scale that is close to these powers of two for that power.
  const double log = std::log2(x.type().element.scale()), power = std::round(log);
  const bool close =
      std::abs(log - power) < 1e-3 && (power == -12 || (power == -11 && kind == kTanh));
  double multiplier = (close ? std::exp2(power) : x.type().element.scale()) * 3 * 4096;
  int shift = 0;
  for (; multiplier <= 32767.0 / 2 && shift <= 30; ++shift) multiplier *= 2;
  Value position = Apply(b, kMul, Stored(b, x), static_cast<int64_t>(multiplier));
  position = Apply(b, kShiftRight, Apply(b, kAdd, position, (int64_t{1} << shift) / 2), shift);
  const int64_t reach = kLastKnot << piece_bits;
  position = Apply(b, kAdd, Apply(b, kMax, Apply(b, kMin, position, reach), -reach), reach);

  // The knots have one more bit than a sigmoid's result, which stays below 1.
  const SigmoidKnots& upper = Int16SigmoidKnots();
  std::vector<int64_t> knots;
  for (int i = -kLastKnot; i <= kLastKnot + 1; ++i) {
    const int knot = upper[std::min(std::abs(i), kLastKnot)];
    const int rise = std::min(knot, kind == kTanh ? 65535 : 65534) - 32768;
    knots.push_back((i < 0 ? -rise : rise) + (kind == kTanh ? 0 : 32768));
  }
  return Interpolate(b, position, knots, piece_bits, kind == kTanh ? 8 : 10, result, kLastKnot);
}

}  // namespace

Value Int16Curve(GraphBuilder& b, UnaryKind kind, Value x, const ElementType& result) {
  for (const ElementType& side : {x.type().element, result}) {
    if (side.dtype != DType::kI16 || side.quantization.scales.size() != 1 || side.zero_point() != 0)
      return {};
  }
  if (kind == kExp || kind == kLog || kind == kRsqrt || kind == kGelu || kind == kGeluTanh) {
    return Tabulated(b, kind, x, result);
  }
  const bool standard = std::abs(std::log2(result.scale()) + 15) < 1e-3 &&
                        x.type().element.scale() * 3 * 4096 < 32768;
  return standard && (kind == kTanh || kind == kSigmoid) ? Sigmoidal(b, kind, x, result) : Value{};
}

}  // namespace aotc::tflite_import
