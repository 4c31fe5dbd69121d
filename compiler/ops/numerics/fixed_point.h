// Fixed-point arithmetic. Most is that of LiteRT's integer kernels, for the ops that match them.
#ifndef AOTC_COMPILER_OPS_NUMERICS_FIXED_POINT_H_
#define AOTC_COMPILER_OPS_NUMERICS_FIXED_POINT_H_

#include <cstdint>

namespace aotc {

// A positive factor as multiplier * 2^(shift - 31), with the multiplier in [2^30, 2^31), or 0.
// Applying it to an int32 x rounds twice:
//   high = (int64(x << max(shift, 0)) * multiplier + 2^30) >> 31
//   result = high / 2^max(-shift, 0), rounded with halves away from zero
struct FixedPointScale {
  int32_t multiplier = 0;
  int shift = 0;

  static FixedPointScale Of(double factor);
  int64_t Apply(int64_t x) const;
};

namespace fixed_point {

int16_t Saturate(int64_t x);

// x / 2^bits, with halves rounded away from zero.
int64_t RoundingShift(int64_t x, int bits);

// These two are up to a few units from the true functions, so a kernel must take the same steps as
// fixed_point.cc. Each is a 16-bit add, shift, select or rounding multiply that vector units have.

// x has 3 integer bits and 12 fractional ones. The result has 15 fractional bits.
int16_t Sigmoid(int16_t x);

// x has 0 to 6 integer bits. The result has 15 fractional bits.
int16_t Tanh(int16_t x, int integer_bits);

// The same steps on int32 values, whose results have 31 fractional bits.
int64_t Sigmoid32(int64_t x, int integer_bits);
int64_t Tanh32(int64_t x, int integer_bits);
int64_t ExpOfNegative32(int64_t x, int integer_bits);
int64_t OneOverOnePlus32(int64_t x);  // For x in [0, 1), with 31 fractional bits.

// These two are our own. They take x into [1, 2^30).
inline constexpr int kLog2Bits = 21, kRsqrtBits = 30;  // The fractional bits of their results.
int64_t Log2(int64_t x);
int64_t Rsqrt(int64_t x);

}  // namespace fixed_point
}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_NUMERICS_FIXED_POINT_H_
