// IEEE half precision, which exists only in files.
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

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_HALF_H_
