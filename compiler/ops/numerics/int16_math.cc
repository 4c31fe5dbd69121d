#include "compiler/ops/numerics/int16_math.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/tensor.h"
#include "compiler/ops/numerics/fixed_point.h"

namespace aotc {
namespace {

constexpr float kExpRange = 10;

}  // namespace

PiecewiseTable Tabulate(absl::FunctionRef<float(float)> function, float low, float high,
                        float steps_per_unit) {
  constexpr int kPieces = 512;
  const float width = (high - low) / kPieces;
  const auto at = [&](float x) { return function(x) * steps_per_unit; };
  const auto knot = [&](int i) { return low + static_cast<float>(i) * width; };
  const auto entry = [](float steps) { return static_cast<int16_t>(Saturate(steps, DType::kI16)); };
  PiecewiseTable table;
  for (int i = 0; i < kPieces; ++i) {
    const float start = std::round(at(knot(i)));
    const float error =
        std::round((start + at(knot(i + 1))) / 2) - std::round(at(knot(i) + width / 2));
    table[i] = entry(std::isfinite(error) ? start - std::round(error / 2) : start);
  }
  table[kPieces] = entry(std::round(at(high)));
  return table;
}

WideSumScale WideSumScale::Of(float input, float filter, float output) {
  const auto scale = FixedPointScale::Of(std::min(double{input} * filter / output, 0x1p13));
  const int64_t rounded = fixed_point::RoundingShift(scale.multiplier, 16);
  return {fixed_point::Saturate(rounded), 15 - scale.shift};
}

bool Softmax16Bit::Applies(const TensorType& input, const ElementType& output) {
  return input.dtype() == DType::kI16 && input.shape.back() <= kMaxDepth &&
         output == ElementType::Quantized(DType::kI16, 0x1p-15f, 0);
}

double Softmax16Bit::InputScale(float input_scale, float beta, bool in_double) {
  const double step = in_double ? double{input_scale} * beta : input_scale * beta;
  return std::min(step / (kExpRange / 65535.0), 0x1p14);
}

PiecewiseTable Softmax16Bit::Exp() {
  return Tabulate([](float x) { return static_cast<float>(std::exp(double{x})); }, -kExpRange, 0);
}

PiecewiseTable Softmax16Bit::Reciprocal() {
  return Tabulate([](float x) { return 1 / (1 + x); }, 0, 1);
}

}  // namespace aotc
