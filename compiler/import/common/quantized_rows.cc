#include "compiler/import/common/quantized_rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "compiler/import/common/arithmetic.h"

namespace aotc {
namespace {

using enum BinaryKind;

constexpr int kByteValues = 256;

Value Integer(GraphBuilder& b, int32_t number) { return b.Splat({{DType::kI32}, {}}, number); }

Value Stored(GraphBuilder& b, Value x) {
  return b.Convert(b.Bitcast(x, {x.type().dtype()}), {DType::kI32});
}

Value AlongRows(GraphBuilder& b, ReduceKind kind, Value x) {
  return ReduceAxes(b, kind, x, {-1}, /*keep_dims=*/true);
}

// The narrower type that holds the sum of a row of x, with terms up to `largest`.
ElementType SumType(Value x, double largest) {
  const double depth = x.shape().empty() ? 1 : static_cast<double>(x.shape().back());
  return {largest * depth <= std::numeric_limits<int32_t>::max() ? DType::kI32 : DType::kI64};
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
    sum = b.Convert(AlongRows(b, ReduceKind::kSum, whole), {});
  }

  double unit;
  Value steps_below;
  Value shares;
  Value sum;
};

// For x from 1 to 2^31, within 1e-5 up to 2^16. With r the 32nd root of x, it is
// 64 * atanh((r - 1) / (r + 1)).
Value Logarithm(GraphBuilder& b, Value x) {
  for (int i = 0; i < 5; ++i) x = b.Unary(UnaryKind::kSqrt, x);
  const Value above = b.Binary(kSub, x, b.Scalar(1));
  const Value s = b.Binary(kDiv, above, b.Binary(kAdd, x, b.Scalar(1)));
  Value series = b.Scalar(64.0F / 7);
  for (const float coefficient : {64.0F / 5, 64.0F / 3, 64.0F}) {
    series = b.Binary(kMul, series, b.Unary(UnaryKind::kSquare, s));
    series = b.Binary(kAdd, series, b.Scalar(coefficient));
  }
  return b.Binary(kMul, series, s);
}

}  // namespace

Value QuantizedL2Normalization(GraphBuilder& b, Value x, float smallest_norm) {
  const ElementType& element = x.type().element;
  const Value steps = b.Binary(kSub, Stored(b, x), Integer(b, element.zero_point()));
  const auto span =
      static_cast<double>(HighestInteger(element.dtype) - LowestInteger(element.dtype));
  const Value squares = b.Unary(UnaryKind::kSquare, b.Convert(steps, SumType(x, span * span)));
  const Value sum = b.Convert(AlongRows(b, ReduceKind::kSum, squares), {});
  // No norm lies between zero and one step.
  const auto least =
      static_cast<float>(std::clamp(double{smallest_norm} / element.scale(), 1.0, 1e30));
  const Value norm = b.Clamp(b.Unary(UnaryKind::kSqrt, sum), {.min = least});
  const Value inverse = b.Binary(kDiv, b.Scalar(1), norm);
  return b.Binary(kMul, b.Convert(steps, {}), inverse);
}

Value QuantizedSoftmax(GraphBuilder& b, Value x, float beta) {
  const Exponentials exponentials(b, x, beta);
  return b.Binary(kDiv, exponentials.shares, exponentials.sum);
}

Value QuantizedLogSoftmax(GraphBuilder& b, Value x) {
  const Exponentials exponentials(b, x, 1);
  const Value log = Logarithm(
      b, b.Binary(kMul, exponentials.sum, b.Scalar(static_cast<float>(1 / exponentials.unit))));
  const Value steps = b.Convert(exponentials.steps_below, {});
  return b.Binary(kSub, b.Binary(kMul, steps, b.Scalar(-x.type().element.scale())), log);
}

}  // namespace aotc
