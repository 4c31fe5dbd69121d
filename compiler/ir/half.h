// IEEE half precision.
#ifndef AOTC_COMPILER_IR_HALF_H_
#define AOTC_COMPILER_IR_HALF_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace aotc {

inline float HalfToFloat(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  const auto significand = static_cast<float>(exponent == 0 ? fraction : fraction + 1024);
  float magnitude = std::ldexp(significand, std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

// Rounds to nearest, ties to even.
inline uint16_t FloatToHalf(float value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (!(magnitude < 65520))
    return static_cast<uint16_t>(sign | (std::isnan(value) ? 0x7E00 : 0x7C00));
  const int exponent = std::max(std::ilogb(magnitude), -14);
  // The leading bit of the significand adds one to the exponent's field.
  return static_cast<uint16_t>(
      sign | (((exponent + 14) << 10) + std::lrint(std::ldexp(magnitude, 10 - exponent))));
}

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_HALF_H_
