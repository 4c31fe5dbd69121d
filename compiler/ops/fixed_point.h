// The 16-bit sigmoid and tanh that LiteRT's integer LSTM uses. They are up to a few units from the
// true functions, so a kernel must take the same steps (see fixed_point.cc) or tabulate them. Every
// step is a 16-bit add, shift, select or rounding multiply that vector units have.
#ifndef AOTC_COMPILER_OPS_FIXED_POINT_H_
#define AOTC_COMPILER_OPS_FIXED_POINT_H_

#include <cstdint>

namespace aotc::fixed_point {

int16_t Saturate(int64_t x);

// x / 2^bits, with halves rounded away from zero.
int64_t RoundingShift(int64_t x, int bits);

// x has 3 integer bits and 12 fractional ones. The result has 15 fractional bits.
int16_t Sigmoid(int16_t x);

// x has 0 to 6 integer bits. The result has 15 fractional bits.
int16_t Tanh(int16_t x, int integer_bits);

}  // namespace aotc::fixed_point

#endif  // AOTC_COMPILER_OPS_FIXED_POINT_H_
