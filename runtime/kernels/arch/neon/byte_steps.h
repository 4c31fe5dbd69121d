// What an AArch64 epilogue can do to its int8 results before it stores them.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_BYTE_STEPS_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_BYTE_STEPS_H_

#include "runtime/kernels/requantize.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct NoStep {
  static constexpr int kSideBytes = 0;
  static constexpr bool kShort = true;  // It can run while a tile is in registers.

  AOTC_INLINE Bytes Apply(Bytes own, const char* /*side*/, int /*count*/) const { return own; }
};

// The side operand is a table of 256 bytes.
struct TableStep {
  static constexpr int kSideBytes = 0;
  static constexpr bool kShort = true;

  // A quarter at a time, since all of it would take half the registers.
  AOTC_INLINE Bytes Apply(Bytes index, const char* table, int /*count*/) const {
    Bytes result = {};
    AOTC_UNROLL
    for (int quarter = 0; quarter < 4; ++quarter, table += 64) {
      Bytes part;
      __asm__("ld1 {v28.16b-v31.16b}, %2\n tbl %0.16b, {v28.16b-v31.16b}, %1.16b"
              : "=w"(part)
              : "w"(index ^ Splat(static_cast<int8_t>(64 * quarter))),
                "Q"(*reinterpret_cast<const char(*)[64]>(table))
              : "v28", "v29", "v30", "v31");
      result |= part;
    }
    return result;
  }
};

// The side operand is a residual. Each multiplier is in two parts, because narrow products are
// quicker and need less widening. The products of the low 7 bits add up within 16.
struct ResidualStep {
  static constexpr int kSideBytes = 1;
  static constexpr bool kShort = false;

  Int8Sum sum;

  AOTC_INLINE Bytes Apply(Bytes own, const char* residual, int count) const {
    const Bytes other =
        count == kVectorBytes ? Load<Bytes>(residual) : LoadFirst<Bytes>(residual, count);
    const Bytes a_low = Splat(static_cast<int8_t>(sum.a_multiplier & 127));
    const Bytes b_low = Splat(static_cast<int8_t>(sum.b_multiplier & 127));
    const int16x8_t lows[] = {vmlal_s8(vmull_s8(vget_low_s8(own), vget_low_s8(a_low)),
                                       vget_low_s8(other), vget_low_s8(b_low)),
                              vmlal_high_s8(vmull_high_s8(own, a_low), other, b_low)};
    return sum.limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
      const I32 start = v % 2 == 0 ? vaddw_s16(Splat(sum.bias), vget_low_s16(lows[v / 2]))
                                   : vaddw_high_s16(Splat(sum.bias), lows[v / 2]);
      const I32 total =
          AddHigh(AddHigh(start, own, sum.a_multiplier, v), other, sum.b_multiplier, v);
      return As<I32>(vshlq_s32(total, Splat(-sum.shift)));
    });
  }

 private:
  static AOTC_INLINE I32 AddHigh(I32 total, Bytes bytes, int32_t multiplier, int quarter) {
    const int16x8_t values =
        quarter < 2 ? vshll_n_s8(vget_low_s8(bytes), 7) : vshll_high_n_s8(bytes, 7);
    const int16x8_t factor = vdupq_n_s16(static_cast<int16_t>(multiplier >> 7));
    return quarter % 2 == 0 ? vmlal_s16(total, vget_low_s16(values), vget_low_s16(factor))
                            : vmlal_high_s16(total, values, factor);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_BYTE_STEPS_H_
