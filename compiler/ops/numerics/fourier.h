// The discrete Fourier transform of any length, as the reference evaluator computes it.
#ifndef AOTC_COMPILER_OPS_NUMERICS_FOURIER_H_
#define AOTC_COMPILER_OPS_NUMERICS_FOURIER_H_

#include <complex>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"

namespace aotc {

using Spectrum = std::vector<std::complex<double>>;

// The factors of `size`: fours, then any two, then odd primes upwards. None for 1.
std::vector<int64_t> Radices(int64_t size);

// A large prime factor would take quadratic time.
absl::Status CheckFftLength(int64_t length);

// Element k is the sum over j of values[j] * exp(-2 pi i j k / size).
Spectrum Transform(const Spectrum& values);

// exp(i * angle). At a quarter turn, one part is exactly zero, and not whatever error the C library
// has there.
std::complex<double> Turn(double angle);

// In fixed point with `bits` after the point: exp(i * angle) as {real, imaginary}.
std::complex<double> FixedTurn(double angle, int bits);

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_NUMERICS_FOURIER_H_
