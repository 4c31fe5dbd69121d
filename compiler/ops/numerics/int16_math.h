// The constants that define int16x8 results. XNNPACK has no such kernels, so these are LiteRT's,
// bit for bit: a step of an int16 is so fine that any other rounding soon ends many steps away.
#ifndef AOTC_COMPILER_OPS_NUMERICS_INT16_MATH_H_
#define AOTC_COMPILER_OPS_NUMERICS_INT16_MATH_H_

#include <array>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "compiler/ir/types.h"

namespace aotc {

// Requantizes a sum of products that has an i64 bias: (sum * multiplier + 2^(shift - 1)) >> shift,
// in int64, and then the zero point and the clamp.
struct WideSumScale {
  int32_t multiplier;  // Below 2^15.
  int shift;           // From 1 to 46.

  static WideSumScale Of(float input, float filter, float output);
};

// A function from int16 to int16 in 512 straight pieces. With i = 256 + (x >> 7), its value is
// table[i] + (((table[i + 1] - table[i]) * (x & 127) + 64) >> 7).
using PiecewiseTable = std::array<int16_t, 513>;

// Over [low, high]. Each entry is moved by half of the error at its piece's middle.
PiecewiseTable Tabulate(absl::FunctionRef<float(float)> function, float low, float high,
                        float steps_per_unit = 32768);

// Softmax from i16 to i16(2^-15, 0), on each row, where sat is to int16:
//   e[i]   = Exp(sat(InputScale(x[i] - max) + 32767)), InputScale being a FixedPointScale
//   zeros  = the leading zero bits of the sum of e, as a uint32
//   r      = Reciprocal(sat((((sum << (zeros - 1)) + 2^13) >> 14) - 98304))
//   out[i] = clamp((e[i] * r + 2^(30 - zeros)) >> (31 - zeros), 0, 32767)
struct Softmax16Bit {
  static constexpr int64_t kMaxDepth = 65536;  // So that the sum fits.

  // If not, the op means what it does for f32.
  static bool Applies(const TensorType& input, const ElementType& output);
  // tflite-micro multiplies the two in double, and LiteRT in float.
  static double InputScale(float input_scale, float beta, bool in_double);
  static PiecewiseTable Exp();         // Over [-10, 0].
  static PiecewiseTable Reciprocal();  // 1 / (1 + x) over [0, 1].
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_NUMERICS_INT16_MATH_H_
