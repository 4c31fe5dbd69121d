#include "compiler/ops/int16_math.h"

#include <algorithm>
#include <cmath>

#include "compiler/ops/fixed_point.h"

namespace aotc {
namespace {

constexpr float kExpRange = 10;

// Results have 15 fractional bits. Each entry is moved by half of the error at its piece's middle.
PiecewiseTable Tabulate(float (*function)(float), float low, float high) {
  constexpr int kPieces = 512;
  const auto at = [&](float piece) {
    return function(low + piece * (high - low) / kPieces) * 32768;
  };
  PiecewiseTable table;
  for (int i = 0; i < kPieces; ++i) {
    const auto piece = static_cast<float>(i);
    const float start = std::round(at(piece));
    const float error = std::round((start + at(piece + 1)) / 2) - std::round(at(piece + 0.5f));
    table[i] = fixed_point::Saturate(std::lround(start - std::round(error / 2)));
  }
  table[kPieces] = fixed_point::Saturate(std::lround(at(kPieces)));
  return table;
}

}  // namespace

WideSumScale WideSumScale::Of(float input, float filter, float output) {
  const auto scale = FixedPointScale::Of(std::min(double{input} * filter / output, 0x1p13));
  const int64_t rounded = fixed_point::RoundingShift(scale.multiplier, 16);
  return {fixed_point::Saturate(rounded), 15 - scale.shift};
}

bool Softmax16Bit::Applies(const TensorType& input, const ElementType& output) {
  return input.dtype() == DType::kI16 && input.shape.back() <= kMaxDepth &&
         output == ElementType::Quantized(DType::kI16, 0x1p-15f, 0);
}

double Softmax16Bit::InputScale(float input_scale, float beta) {
  return std::min(input_scale * beta / (kExpRange / 65535.0), 0x1p14);
}

PiecewiseTable Softmax16Bit::Exp() {
  return Tabulate([](float x) { return static_cast<float>(std::exp(double{x})); }, -kExpRange, 0);
}

PiecewiseTable Softmax16Bit::Reciprocal() {
  return Tabulate([](float x) { return 1 / (1 + x); }, 0, 1);
}

}  // namespace aotc
