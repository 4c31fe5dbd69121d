#include "compiler/import/common/audio.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "compiler/import/common/shapes.h"
#include "compiler/ir/status.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/numerics/fourier.h"
#include "compiler/ops/sensor/spectrum.h"
#include "compiler/ops/sequence.h"

namespace aotc {
namespace {

Value Parts(GraphBuilder& b, Value z) {
  return IsComplex(z.type()) ? b.Bitcast(z, {}) : b.Fail(Invalid("its input must be complex"));
}

double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

// Triangles, evenly spaced in mels, each from its lower neighbour's peak to the upper one's.
Tensor MelMatrix(int64_t bins, const MfccOptions& options) {
  Tensor matrix({{}, {options.channels, bins}});
  const double hertz_in_bin = options.sample_rate / 2 / static_cast<double>(bins - 1);
  const double lowest = Mel(options.lowest_hertz);
  const double spacing =
      (Mel(options.highest_hertz) - lowest) / static_cast<double>(options.channels + 1);
  for (int64_t bin = 0; bin < bins; ++bin) {
    const auto index = static_cast<double>(bin);
    // TensorFlow rounds the lower limit to a bin, and leaves that bin out.
    if (index < std::floor(1.5 + options.lowest_hertz / hertz_in_bin) ||
        index > options.highest_hertz / hertz_in_bin) {
      continue;
    }
    const double place = (Mel(index * hertz_in_bin) - lowest) / spacing - 1;
    for (int64_t channel = 0; channel < options.channels; ++channel) {
      matrix.SetStored(channel * bins + bin,
                       std::max(0.0, 1 - std::abs(place - static_cast<double>(channel))));
    }
  }
  return matrix;
}

Tensor CosineMatrix(int64_t coefficients, int64_t channels) {
  Tensor matrix({{}, {coefficients, channels}});
  const auto size = static_cast<double>(channels);
  for (int64_t i = 0; i < matrix.size(); ++i) {
    const int64_t half_turns = i / channels * (2 * (i % channels) + 1);
    matrix.SetStored(
        i, std::sqrt(2 / size) *
               Turn(std::numbers::pi * static_cast<double>(half_turns) / (2 * size)).real());
  }
  return matrix;
}

Value Multiply(GraphBuilder& b, Value x, const Tensor& matrix) {
  return b.Add(Dense{}, {x, b.Constant(matrix), b.ZeroBias(x, matrix.shape()[0])});
}

}  // namespace

Value ComplexPart(GraphBuilder& b, Value z, int part) {
  return b.Reshape(b.SliceAxis(Parts(b, z), z.type().rank(), part, 1), z.shape());
}

Value Complex(GraphBuilder& b, Value real, Value imaginary) {
  return b.Bitcast(Pack(b, {real, imaginary}, -1), {DType::kC64});
}

Value ComplexProduct(GraphBuilder& b, Value x, Value y) {
  using enum BinaryKind;
  const auto term = [&](int i, int j) {
    return b.Binary(kMul, ComplexPart(b, x, i), ComplexPart(b, y, j));
  };
  const Value straight = term(0, 0), crossed = term(0, 1);  // In an order that is fixed.
  const Value real = b.Binary(kSub, straight, term(1, 1));
  return Complex(b, real, b.Binary(kAdd, crossed, term(1, 0)));
}

Value ComplexMagnitude(GraphBuilder& b, Value z) { return b.Add(Magnitude{}, {Parts(b, z)}); }

Value CastTo(GraphBuilder& b, Value x, DType dtype) {
  if (IsComplex(x.type()) && dtype != DType::kC64) x = ComplexPart(b, x, 0);
  x = b.Bitcast(x, {x.type().dtype()});
  if (IsComplex(x.type()) || dtype != DType::kC64) return b.Convert(x, {dtype});
  return Complex(b, b.Convert(x, {}), b.Splat({{}, x.shape()}, 0));
}

Value WithExtent(GraphBuilder& b, Value x, int axis, int64_t extent) {
  if (axis < 0 || axis >= x.type().rank()) return b.Fail(Invalid("its input has too few axes"));
  const int64_t kept = std::min(extent, x.shape()[axis]);
  std::vector<Padding> zeros(x.type().rank());
  zeros[axis].after = extent - kept;
  return b.Pad(b.SliceAxis(x, axis, 0, kept), zeros);
}

Value ForwardTransform(GraphBuilder& b, Value x, int64_t length) {
  b.Check(CheckFftLength(length));
  return b.Bitcast(b.Add(RealFft{}, {WithExtent(b, x, x.type().rank() - 1, length)}),
                   {DType::kC64});
}

Value InverseTransform(GraphBuilder& b, Value z, int64_t length) {
  b.Check(CheckFftLength(length));
  return b.Add(InverseRealFft{length},
               {WithExtent(b, Parts(b, z), z.type().rank() - 1, length / 2 + 1)});
}

Value Spectrogram(GraphBuilder& b, Value x, int64_t window, int64_t stride, bool squared) {
  const Value frames = b.Add(Frames{1, window, stride}, {b.Transpose(x, {1, 0})});
  if (!b.ok() || !b.Spend(4 * window)) return frames;
  Tensor hann({{}, {window}});
  for (int64_t i = 0; i < window; ++i) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(window);
    hann.SetStored(i, 0.5 - 0.5 * std::cos(angle));
  }
  const Value tapered = b.Binary(BinaryKind::kMul, frames, b.Constant(hann));
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(window));
  return b.Add(Magnitude{squared}, {b.Add(RealFft{}, {WithExtent(b, tapered, 2, length)})});
}

Value Mfcc(GraphBuilder& b, Value powers, const MfccOptions& options) {
  constexpr int64_t kMostChannels = 4096;
  constexpr float kFloor = 1e-12F;
  if (powers.type().rank() != 3 || powers.shape()[2] < 2) {
    return b.Fail(Invalid(ToString(powers.shape()), " is not a spectrogram"));
  }
  if (!(options.sample_rate > 0 && options.lowest_hertz >= 0 &&
        options.highest_hertz > options.lowest_hertz) ||
      options.coefficients < 1 || options.coefficients > options.channels ||
      options.channels > kMostChannels) {
    return b.Fail(Invalid("it needs a sample rate, rising limits, and from 1 to ", kMostChannels,
                          " channels with no more coefficients than those"));
  }
  const int64_t bins = powers.shape()[2];
  if (!b.Spend(4 * options.channels * (bins + options.coefficients))) return powers;
  const auto* source = powers.node->As<Magnitude>();
  const Value magnitudes = source && source->squared ? b.Add(Magnitude{}, {powers.node->input()})
                                                     : b.Unary(UnaryKind::kSqrt, powers);
  const Value mels = b.Clamp(Multiply(b, magnitudes, MelMatrix(bins, options)), {.min = kFloor});
  return Multiply(b, b.Unary(UnaryKind::kLog, mels),
                  CosineMatrix(options.coefficients, options.channels));
}

}  // namespace aotc
