// What runtime/kernels/conv/winograd.h computes with on NEON. One load takes four transformed
// inputs, and each product picks its lane, so the weights are filled to a multiple of four inputs.
#ifndef AOTC_RUNTIME_KERNELS_ARCH_NEON_WINOGRAD_H_
#define AOTC_RUNTIME_KERNELS_ARCH_NEON_WINOGRAD_H_

#include "runtime/kernels/arch/neon/products.h"
#include "runtime/kernels/conv/winograd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// On ARMv7, gcc compiles F32's own operators one lane at a time.
struct Floats {
  F32 lanes;

  friend AOTC_INLINE Floats operator+(Floats a, Floats b) { return {Plus(a.lanes, b.lanes)}; }
  friend AOTC_INLINE Floats operator-(Floats a, Floats b) { return {Minus(a.lanes, b.lanes)}; }
  friend AOTC_INLINE Floats operator*(Floats a, float b) { return {Times(a.lanes, Splat(b))}; }
  friend AOTC_INLINE Floats MulAdd(Floats a, F32 b, Floats sum) {
    return {MulAdd(a.lanes, b, sum.lanes)};
  }
};

// On ARMv7, gcc would work out each address apart. This leaves it only to fold the step into the
// load before it.
template <typename T>
AOTC_INLINE void Step(const T*& pointer, int elements) {
  pointer += elements;
#if !defined(__aarch64__)
  __asm__ volatile("" : "+r"(pointer));
#endif
}

// Lanes has Take(inputs), which loads four, and Add<kLane>(four of each pixel, weights, sums).
template <typename Lanes, typename Value, typename Total>
struct LaneProducts {
  using Element = Value;
  using Weight = Value;
  using Sum = Total;
  static constexpr int kDepth = 4;
  static constexpr bool kHasOwnLoop = true;

  template <int kPixels, int kVectors>
  static AOTC_INLINE void Accumulate(const Value* input, const ptrdiff_t (&offsets)[kPixels],
                                     int steps, const Value* weights,
                                     Sum (&sums)[kPixels][kVectors]) {
    const Value* rows[kPixels];
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) rows[m] = input + offsets[m];
    do {
      decltype(Lanes::Take(input)) fours[kPixels];
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) fours[m] = Lanes::Take(rows[m]), Step(rows[m], kDepth);
      Lanes::template Add<0>(fours, weights, sums);
      Lanes::template Add<1>(fours, weights, sums);
      Lanes::template Add<2>(fours, weights, sums);
      Lanes::template Add<3>(fours, weights, sums);
    } while (--steps != 0);
  }
};

struct FloatLanes {
  static AOTC_INLINE float32x4_t Take(const float* from) { return vld1q_f32(from); }

  template <int kLane, int kPixels, int kVectors>
  static AOTC_INLINE void Add(const float32x4_t (&fours)[kPixels], const float*& weights,
                              Floats (&sums)[kPixels][kVectors]) {
#if defined(__aarch64__)
    float32x4_t columns[kVectors];
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v, weights += kLanes) columns[v] = vld1q_f32(weights);
    AOTC_UNROLL
    for (int i = 0; i < kPixels * kVectors; ++i) {
      // Given the intrinsic, gcc reorders these and then copies sums about.
      __asm__ volatile("fmla %0.4s, %1.4s, %2.s[%c3]"
                       : "+w"(sums[i % kPixels][i / kPixels].lanes)
                       : "w"(columns[i / kPixels]), "w"(fours[i % kPixels]), "i"(kLane));
    }
#else
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const float32x4_t column = vld1q_f32(weights);
      Step(weights, kLanes);
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        const float32x2_t half = kLane < 2 ? vget_low_f32(fours[m]) : vget_high_f32(fours[m]);
        sums[m][v].lanes = vmlaq_lane_f32(sums[m][v].lanes, column, half, kLane % 2);
      }
    }
#endif
  }
};

struct Int16Lanes {
  static AOTC_INLINE int16x4_t Take(const int16_t* from) { return vld1_s16(from); }

  template <int kLane, int kPixels, int kVectors>
  static AOTC_INLINE void Add(const int16x4_t (&fours)[kPixels], const int16_t*& weights,
                              I32 (&sums)[kPixels][kVectors]) {
    AOTC_UNROLL
    for (int v = 0; v < kVectors; v += 2) {
      const int16x8_t eight = vld1q_s16(weights);
      Step(weights, 2 * kLanes);
      AOTC_UNROLL
      for (int m = 0; m < kPixels; ++m) {
        AddLaneProducts<kLane>(sums[m][v], sums[m][v + 1], eight, fours[m]);
      }
    }
  }
};

template <bool kHasGuard>
struct NeonFloatWinograd {
  static constexpr bool kGuarded = kHasGuard;
  using Value = float;
  using Products = LaneProducts<FloatLanes, float, Floats>;

  template <typename Access>
  static AOTC_INLINE Floats Read(const float* from, int8_t /*zero_point*/, Access access) {
    return {ReadFloats(from, access)};
  }
  static AOTC_INLINE Floats Total(Floats sum, Floats bias) { return sum + bias; }
};

// Exact, as on x86: see Int8Winograd.
struct NeonInt8Winograd {
  static constexpr bool kGuarded = false;
  using Value = int8_t;
  using Products = LaneProducts<Int16Lanes, int16_t, I32>;

  static AOTC_INLINE int16x8_t Read(const int8_t* from, int8_t zero_point, WholeVector /*access*/) {
    return vsubl_s8(vld1_s8(from), vdup_n_s8(zero_point));
  }
  static AOTC_INLINE int16x8_t Read(const int8_t* from, int8_t zero_point, PartVector access) {
    return vsubl_s8(LoadFirst<int8x8_t>(from, access.bytes / 2), vdup_n_s8(zero_point));
  }
  static AOTC_INLINE I32 Total(I32 sum, I32 bias) { return (sum >> 2) + bias; }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ARCH_NEON_WINOGRAD_H_
