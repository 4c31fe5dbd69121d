#include "compiler/ops/numerics/fourier.h"

#include <cmath>
#include <numbers>

#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr int64_t kLargestRadix = 1024;

// Of every `stride`th value from `first` on. `turns` has the whole circle.
Spectrum TransformEvery(const Spectrum& values, const Spectrum& turns, int64_t first,
                        int64_t stride, const int64_t* radices) {
  const int64_t size = std::ssize(values) / stride;
  if (size == 1) return {values[first]};
  Spectrum spectrum(size);
  for (int64_t phase = 0; phase < *radices; ++phase) {
    const Spectrum part =
        TransformEvery(values, turns, first + phase * stride, stride * *radices, radices + 1);
    for (int64_t k = 0; k < size; ++k) {
      spectrum[k] += turns[phase * k % size * stride] * part[k % part.size()];
    }
  }
  return spectrum;
}

}  // namespace

std::vector<int64_t> Radices(int64_t size) {
  std::vector<int64_t> radices;
  for (; size % 4 == 0; size /= 4) radices.push_back(4);
  for (int64_t prime = 2; prime * prime <= size; ++prime) {
    for (; size % prime == 0; size /= prime) radices.push_back(prime);
  }
  if (size > 1) radices.push_back(size);
  return radices;
}

absl::Status CheckFftLength(int64_t length) {
  if (length < 2 || length > int64_t{1} << 29) {
    return Invalid("an FFT cannot have a length of ", length);
  }
  if (Radices(length).back() <= kLargestRadix) return absl::OkStatus();
  return Unsupported("the FFT's length ", length, " has a prime factor above ", kLargestRadix,
                     ". Export the model with another fft_length");
}

Spectrum Transform(const Spectrum& values) {
  const int64_t size = std::ssize(values);
  Spectrum turns(size);
  for (int64_t k = 0; k < size; ++k) {
    turns[k] = Turn(-2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size));
  }
  return TransformEvery(values, turns, 0, 1, Radices(size).data());
}

std::complex<double> Turn(double angle) {
  // No other angle of a transform that fits in memory comes this close.
  const auto flushed = [](double part) { return std::abs(part) < 0x1p-32 ? 0 : part; };
  return {flushed(std::cos(angle)), flushed(std::sin(angle))};
}

std::complex<double> FixedTurn(double angle, int bits) {
  const double one = std::ldexp(1.0, bits) - 1;
  return {std::floor(0.5 + one * std::cos(angle)), std::floor(0.5 + one * std::sin(angle))};
}

}  // namespace aotc
