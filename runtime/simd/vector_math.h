// Elementary functions of F32, each within a few units in the last place.
//
// With kFused false they use no fused multiply-add, and so give the same bits on every target.
#ifndef AOTC_RUNTIME_SIMD_VECTOR_MATH_H_
#define AOTC_RUNTIME_SIMD_VECTOR_MATH_H_

#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int32_t kSignBit = INT32_MIN;

AOTC_INLINE F32 Magnitude(F32 x) { return BitCast<F32>(BitCast<I32>(x) & ~kSignBit); }

// Negated where `sign` is negative.
AOTC_INLINE F32 FlipSign(F32 x, F32 sign) {
  return BitCast<F32>(BitCast<I32>(x) ^ (BitCast<I32>(sign) & kSignBit));
}

AOTC_INLINE F32 SquareRoot(F32 x) {
#if defined(AOTC_X86)
  return AOTC_X86(sqrt_ps)(x);
#elif defined(AOTC_SIMD_LANES) && defined(__aarch64__)
  return vsqrtq_f32(x);
#else
  return EachLane([](float lane) { return __builtin_sqrtf(lane); }, x);
#endif
}

// Ties to even.
AOTC_INLINE F32 NearestInteger(F32 x) {
  constexpr float kWhole = 8388608.0F;  // From here on, every float is an integer.
  const F32 magnitude = Magnitude(x);
  return IsLess(magnitude, Splat(kWhole)) ? FlipSign(magnitude + kWhole - kWhole, x) : x;
}

AOTC_INLINE F32 RoundDown(F32 x) {
  const F32 nearest = NearestInteger(x);
  return IsLess(x, nearest) ? nearest - 1.0F : nearest;
}

template <bool kFused>
class VectorMath {
 public:
  static AOTC_INLINE F32 Exp(F32 x) {
    const Exponential e(Min(Splat(89.0F), Max(Splat(-104.0F), x)));
    // In two steps, so that the result can overflow or be subnormal.
    const I32 half = e.power >> 1;
    return (e.excess + 1.0F) * PowerOfTwo(half) * PowerOfTwo(e.power - half);
  }

  // For x <= 0. Results that would be subnormal, and so slow, may be zero.
  static AOTC_INLINE F32 ExpOfNegative(F32 x) {
#if defined(__aarch64__)  // It is not slowed. At this limit the power of two is zero.
    if constexpr (kQuick) return QuickExp(Max(Splat(-88.0F), x));
#endif
    if constexpr (kQuick)
      return IsLess(x, Splat(kLeastExponent)) ? F32{} : QuickExp(Max(Splat(kLeastExponent), x));
    const Exponential e(Max(Splat(kLeastExponent), x));
    const F32 scale = PowerOfTwo(e.power);
    return IsLess(x, Splat(kLeastExponent)) ? F32{} : Step(e.excess, scale, scale);
  }

  // For x <= 0.
  static AOTC_INLINE F32 ExpMinusOne(F32 x) {
    const Exponential e(Max(Splat(-20.0F), x));
    const F32 scale = PowerOfTwo(e.power);
    return Step(e.excess, scale, scale - 1.0F);
  }

  static AOTC_INLINE F32 Sigmoid(F32 x) {
    if constexpr (kQuick) return QuickSigmoid(x);
    const F32 e = ExpOfNegative(-Magnitude(x));
    return (IsLess(F32{}, x) ? Splat(1.0F) : e) / Plus(e, Splat(1.0F));
  }

  static AOTC_INLINE F32 Tanh(F32 x) {
    const F32 e = ExpMinusOne(Magnitude(x) * -2.0F);
    return FlipSign(Magnitude(e / (e + 2.0F)), x);
  }

  static AOTC_INLINE F32 Elu(F32 x) { return IsLess(x, F32{}) ? ExpMinusOne(-Magnitude(x)) : x; }

  static AOTC_INLINE F32 Swish(F32 x) {
    if constexpr (!kFused || kQuick) return Times(x, Sigmoid(x));
    // At the upper limit the power of two is infinite, which makes the result zero.
    const F32 exponent = Min(Splat(89.0F), Max(Splat(kLeastExponent), -x));
    const Exponential e(exponent);
    return x / Step(e.excess + 1.0F, PowerOfTwo(e.power), Splat(1.0F));
  }

  // x * 6 can overflow. A quantized result would saturate anyway, and its definition multiplies so.
  static AOTC_INLINE F32 HardSwish(F32 x) {
    const F32 gate = Min(Splat(6.0F), Max(F32{}, x + 3.0F));
    return kFused ? x * (gate * (1.0F / 6)) : x * gate * (1.0F / 6);
  }

  static AOTC_INLINE F32 GeluTanh(F32 x) {
    return x * Sigmoid(x * Polynomial(x * x, 1.5957691F, 0.071354816F));
  }

  // The normal distribution's tail is from Abramowitz and Stegun, formula 26.2.17.
  static AOTC_INLINE F32 Gelu(F32 x) {
    const F32 t = 1.0F / Polynomial(Magnitude(x), 1.0F, 0.2316419F);
    const F32 series =
        Polynomial(t, 0.31938153F, -0.35656378F, 1.7814779F, -1.821256F, 1.3302744F) * t;
    const F32 tail = ExpOfNegative(x * x * -0.5F) * 0.39894228F * series;
    return x * (IsLess(x, F32{}) ? tail : 1.0F - tail);
  }

  // The polynomial is a least-squares fit. The relative error grows with x * x, to 1e-5.
  static AOTC_INLINE F32 Erfc(F32 x) {
    const F32 t = 1.0F / Polynomial(Magnitude(x), 1.0F, 0.4F);
    const F32 series =
        Polynomial(t, 0.22564568F, 0.22621359F, 0.20378508F, 0.18491657F, 0.10221598F, 0.051682476F,
                   0.11902377F, -0.15888298F, 0.045400076F);
    const F32 tail = Times(ExpOfNegative(-Times(x, x)), Times(series, t));
    return IsLess(x, F32{}) ? Minus(Splat(2.0F), tail) : tail;
  }

  // Near zero, by its Taylor series.
  static AOTC_INLINE F32 Erf(F32 x) {
    const F32 series = Polynomial(Times(x, x), 1.1283792F, -0.37612639F, 0.11283792F, -0.026866171F,
                                  0.0052239776F, -0.0008548327F);
    const F32 far = FlipSign(Minus(Splat(1.0F), Erfc(Magnitude(x))), x);
    return IsLess(Magnitude(x), Splat(0.5F)) ? Times(x, series) : far;
  }

  // x = m * 2^e with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
  static AOTC_INLINE F32 Log(F32 x) {
    constexpr float kLeastNormal = 0x1p-126F;
    constexpr int32_t kRootOfHalf = 0x3F3504F3;
    const auto tiny = IsLess(x, Splat(kLeastNormal));
    const I32 bits = BitCast<I32>(Magnitude(tiny ? x * 0x1p24F : x)) - kRootOfHalf;
    const F32 e = ToFloat(bits >> 23) - (tiny ? Splat(24.0F) : F32{});
    const F32 m = BitCast<F32>((bits & 0x7FFFFF) + kRootOfHalf);
    const F32 s = (m - 1.0F) / (m + 1.0F);
    const F32 series = s * Polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
    const F32 result = Step(e, Splat(kLog2High), Step(e, Splat(kLog2Low), series));
    const F32 special = IsEqual(x, F32{}) ? Splat(-kInfinity) : Splat(__builtin_nanf(""));
    return IsLess(F32{}, x) ? (IsLess(x, Splat(kInfinity)) ? result : x) : special;
  }

  static AOTC_INLINE F32 Sin(F32 x) { return Wave<false>(x); }
  static AOTC_INLINE F32 Cos(F32 x) { return Wave<true>(x); }

 private:
#if defined(__aarch64__)
  static constexpr bool kQuick = kFused && kLanes > 1;
#else
  static constexpr bool kQuick = kFused && kLanes > 4;  // MulAdd rounds once.
#endif
  static constexpr float kLeastExponent = -87.0F;
  // Their sum is log(2), and the first has so few bits that its products are exact.
  static constexpr float kLog2High = 0.693359375F;
  static constexpr float kLog2Low = -2.1219444e-4F;

  static AOTC_INLINE F32 Step(F32 a, F32 b, F32 sum) {
    return kFused ? MulAdd(a, b, sum) : Plus(Times(a, b), sum);
  }

  // The constant term comes first.
  template <typename... Rest>
  static AOTC_INLINE F32 Polynomial([[maybe_unused]] F32 x, float first, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return Splat(first);
    } else {
      return Step(Polynomial(x, rest...), x, Splat(first));
    }
  }

  static AOTC_INLINE F32 PowerOfTwo(I32 power) {
    return BitCast<F32>(ShiftLeft(WrappingSum(power, Splat(int32_t{127})), 23));
  }

  // From -88 to 0. One part of log(2) is enough where its product is not rounded. The
  // polynomial is a minimax fit, to 1e-7, in the order that needs the fewest copies on AArch64.
  static AOTC_INLINE F32 QuickExp(F32 x) {
    const F32 biased = Polynomial(x, kRoundingBias + 127, 1.44269504F);
    const F32 r = Step(Minus(biased, Splat(kRoundingBias + 127)), Splat(-0.69314718F), x);
    const F32 square = r * r, scale = BitCast<F32>(ShiftLeft(BitCast<I32>(biased), 23));
    const F32 series = Step(Polynomial(r, 0.041890275F, 0.0083125075F), square,
                            Polynomial(r, 0.49999231F, 0.16667116F));
    return Step(Step(series, square, r), scale, scale);
  }

  // Near zero, exp(r) is (a + r) / (a - r) to 5e-7, where a is a minimax fit. That quotient costs
  // nothing beside the sigmoid's own. At the lower limit the power of two is infinite.
  static AOTC_INLINE F32 QuickSigmoid(F32 x) {
    x = Max(Splat(-89.0F), Min(Splat(-kLeastExponent), x));
    const F32 biased = Polynomial(x, kRoundingBias + 127, -1.44269504F);
    const F32 r = Step(Minus(biased, Splat(kRoundingBias + 127)), Splat(0.69314718F), x);
    const F32 a = Polynomial(r * r, 2.0000126F, 0.16624965F);
    return (a + r) / Step(a - r, BitCast<F32>(ShiftLeft(BitCast<I32>(biased), 23)), a + r);
  }

  // exp(x) = (1 + excess) * 2^power
  struct Exponential {
    I32 power;
    F32 excess;

    AOTC_INLINE explicit Exponential(F32 x) {
      const F32 biased = Polynomial(x, kRoundingBias, 1.44269504F);
      const F32 n = Minus(biased, Splat(kRoundingBias));
      const F32 r = Step(n, Splat(-kLog2Low), Step(n, Splat(-kLog2High), x));
      power = WrappingDifference(BitCast<I32>(biased), Splat(kRoundingBiasBits));
      excess = Step(Polynomial(r, 0.5F, 0.16666577F, 0.041666554F, 0.0083631730F, 0.0013926176F),
                    Times(r, r), r);
    }
  };

  template <bool kCosine>
  static AOTC_INLINE F32 Wave(F32 x) {
    constexpr float kFurthest = 8192;  // Beyond it, pi's four parts below are too few.
    constexpr float kShift = kCosine ? 0.5F : 0;
    const F32 biased = Polynomial(x, kShift, 0.31830989F) + kRoundingBias;
    const F32 turns = biased - kRoundingBias - kShift;
    F32 r = Step(turns, Splat(-3.140625F), x);
    r = Step(turns, Splat(-9.670257568359375e-4F), r);
    r = Step(turns, Splat(-6.2771141529083252e-7F), r);
    r = Step(turns, Splat(-1.2154201256553421e-10F), r);
    const F32 sine = r * Polynomial(r * r, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880,
                                    -1.0F / 39916800, 1.0F / 6227020800.0F);
    const F32 near = FlipSign(sine, BitCast<F32>(ShiftLeft(BitCast<I32>(biased), 31)));
    if (LargestLane(Greater(Magnitude(x), F32{})) <= kFurthest) return near;
    return EachLane(
        [](float lane, float known) {
          if (__builtin_fabsf(lane) <= kFurthest) return known;
          return kCosine ? __builtin_cosf(lane) : __builtin_sinf(lane);
        },
        x, near);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_VECTOR_MATH_H_
