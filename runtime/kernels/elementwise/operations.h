// The operations of runtime/kernels/elementwise/formula.h. Bools are 0 or 1, and integers wrap.
//
// Those that are templates also take single values, for use under ByLane.
#ifndef AOTC_RUNTIME_KERNELS_ELEMENTWISE_OPERATIONS_H_
#define AOTC_RUNTIME_KERNELS_ELEMENTWISE_OPERATIONS_H_

#include "runtime/kernels/fixed_point.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/lanes.h"
#include "runtime/simd/vector_math.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

namespace op {

template <typename V>
inline constexpr bool kIsFloat = kSame<V, F32> || kSame<V, float>;

// From the result of a comparison.
AOTC_INLINE int32_t Truth(bool holds) { return holds ? 1 : 0; }
// A comparison has lanes of int, and on Cortex-M those of I32 are long.
template <typename Mask>
AOTC_INLINE I32 Truth(Mask mask) {
  return BitCast<I32>(mask) & 1;
}

// Applies an operation to one lane at a time.
template <typename Operation>
struct ByLane {
  Operation operation;

  template <typename... Vectors>
  AOTC_INLINE auto operator()(const Vectors&... vectors) const {
    return EachLane(operation, vectors...);
  }
};

// fmodf. For a quotient below 2^23, double arithmetic is exact and much quicker.
AOTC_INLINE float FloatRemainder(float a, float b) {
  if constexpr (kLanes > 1) {
    const double quotient = static_cast<double>(a) / static_cast<double>(b);
    if (__builtin_fabs(quotient) < 0x1p23 && __builtin_fabsf(b) < kInfinity) {
      const double whole = static_cast<int32_t>(quotient);
      return static_cast<float>(static_cast<double>(a) - whole * static_cast<double>(b));
    }
  }
  return __builtin_fmodf(a, b);
}

#define AOTC_OPERATION(Name, parameters, result)   \
  struct Name {                                    \
    template <typename V>                          \
    AOTC_INLINE auto operator() parameters const { \
      return result;                               \
    }                                              \
  }

#define AOTC_ARITHMETIC(Name, Float, Wrapping) \
  struct Name {                                \
    template <typename V>                      \
    AOTC_INLINE V operator()(V a, V b) const { \
      if constexpr (kIsFloat<V>) {             \
        return Float(a, b);                    \
      } else {                                 \
        return Wrapping(a, b);                 \
      }                                        \
    }                                          \
  }

#define AOTC_FUNCTION(Name)                                                         \
  template <bool kFused>                                                            \
  struct Name {                                                                     \
    AOTC_INLINE F32 operator()(F32 x) const { return VectorMath<kFused>::Name(x); } \
  }

AOTC_ARITHMETIC(Add, Plus, WrappingSum);
AOTC_ARITHMETIC(Sub, Minus, WrappingDifference);
AOTC_ARITHMETIC(Mul, Times, WrappingProduct);

AOTC_OPERATION(Square, (V x), Mul()(x, x));
AOTC_OPERATION(SquaredDifference, (V a, V b), Square()(Sub()(a, b)));
AOTC_OPERATION(Minimum, (V a, V b), Least(b, a));
AOTC_OPERATION(Maximum, (V a, V b), Most(b, a));
AOTC_OPERATION(Sign, (V x), IsLess(V{}, x) ? V{} + 1 : IsLess(x, V{}) ? V{} - 1 : V{});

AOTC_OPERATION(Equal, (V a, V b), Truth(IsEqual(a, b)));
AOTC_OPERATION(NotEqual, (V a, V b), Equal()(a, b) ^ 1);
AOTC_OPERATION(Less, (V a, V b), Truth(IsLess(a, b)));
AOTC_OPERATION(LessEqual, (V a, V b), Truth(IsAtMost(a, b)));
AOTC_OPERATION(IsNonzero, (V x), NotEqual()(x, V{}));
AOTC_OPERATION(LogicalNot, (V x), Truth(x == 0));
AOTC_OPERATION(LogicalAnd, (V a, V b), Truth(a != 0) & Truth(b != 0));
AOTC_OPERATION(LogicalOr, (V a, V b), Truth((a | b) != 0));

// For floats.
AOTC_OPERATION(Abs, (V x), Magnitude(x));
AOTC_OPERATION(Neg, (V x), -x);
AOTC_OPERATION(Floor, (V x), RoundDown(x));
AOTC_OPERATION(Ceil, (V x), -RoundDown(-x));
AOTC_OPERATION(Nearest, (V x), NearestInteger(x));
AOTC_OPERATION(Sqrt, (V x), SquareRoot(x));
AOTC_OPERATION(Rsqrt, (V x), 1.0F / SquareRoot(x));
AOTC_OPERATION(Div, (V a, V b), a / b);
AOTC_OPERATION(FloorDiv, (V a, V b), RoundDown(a / b));
AOTC_OPERATION(ZeroForNan, (V x), IsEqual(x, x) ? x : V{});
AOTC_OPERATION(Prelu, (V a, V b), IsLess(a, V{}) ? a* b : a);
AOTC_OPERATION(Pow, (V a, V b), __builtin_powf(a, b));
AOTC_OPERATION(Atan2, (V a, V b), __builtin_atan2f(a, b));

AOTC_FUNCTION(Cos);
AOTC_FUNCTION(Elu);
AOTC_FUNCTION(Exp);
AOTC_FUNCTION(Erf);
AOTC_FUNCTION(Erfc);
AOTC_FUNCTION(Gelu);
AOTC_FUNCTION(GeluTanh);
AOTC_FUNCTION(HardSwish);
AOTC_FUNCTION(Log);
AOTC_FUNCTION(Sigmoid);
AOTC_FUNCTION(Sin);
AOTC_FUNCTION(Swish);
AOTC_FUNCTION(Tanh);

// Gives a C remainder the sign of the divisor.
template <typename T>
T WithSignOf(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

template <typename T>
T Remainder(T a, T b) {
  return b == 0 || b == -1 ? 0 : a % b;
}

// For integers. Dividing by zero gives zero.
AOTC_OPERATION(IntegerNeg, (V x), WrappingDifference(V{}, x));
AOTC_OPERATION(IntegerAbs, (V x), x < 0 ? IntegerNeg()(x) : x);
AOTC_OPERATION(Xor, (V a, V b), a ^ b);
AOTC_OPERATION(Quotient, (V a, V b), b == 0 || b == -1 ? WrappingProduct(a, b) : a / b);
AOTC_OPERATION(IntegerFloorMod, (V a, V b), WithSignOf(Remainder(a, b), b));
AOTC_OPERATION(IntegerFloorDiv, (V a, V b),
               Quotient()(a, b) - Truth(IntegerFloorMod()(a, b) != Remainder(a, b)));
AOTC_OPERATION(ShiftRight, (V a, V b),
               a >> Greater<V>(Lesser<V>(b, V{} + (kSame<V, int64_t> ? 63 : 31)), V{}));

AOTC_OPERATION(FloorMod, (V a, V b), WithSignOf(FloatRemainder(a, b), b));
AOTC_OPERATION(IntegerToFloat, (V x), ToFloat(x));

#undef AOTC_OPERATION
#undef AOTC_ARITHMETIC
#undef AOTC_FUNCTION

struct IntegerPow {
  template <typename T>
  T operator()(T base, T exponent) const {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    T power = 1;
    for (auto bits = Unsigned(exponent); bits != 0; bits /= 2) {
      if (bits % 2 != 0) power = WrappingProduct(power, base);
      base = WrappingProduct(base, base);
    }
    return power;
  }
};

// Brings x into [1, 2^30), and then shifts it left by whole `step`s as far as it stays there.
AOTC_INLINE I32 Normalize(I32& x, int step) {
  x = Clamped(x, 1, (1 << 30) - 1);
  I32 shift = {};
  for (int bits = 16; bits >= step; bits /= 2) {
    const auto fits = x < (int32_t{1} << (30 - bits));
    shift = fits ? shift + bits : shift;
    x = fits ? ShiftLeft(x, bits) : x;
  }
  return shift;
}

// With 21 fractional bits, by a polynomial with 30.
struct FixedLog2 {
  AOTC_INLINE I32 operator()(I32 x) const {
    static constexpr int32_t kCoefficients[] = {16243476,  -83921737,  206571880, -348554188,
                                                508001586, -773647642, 1549048725};
    const I32 whole = 29 - Normalize(x, 1);
    const I32 fraction = (x - (1 << 29)) * 4;
    I32 rest = {};
    for (const int32_t coefficient : kCoefficients)
      rest = HighProduct(rest + coefficient, fraction);
    return ShiftLeft(whole, 21) + (rest >> 9);
  }
};

// With 30 fractional bits, by Newton's method.
struct FixedRsqrt {
  AOTC_INLINE I32 operator()(I32 x) const {
    const I32 shift = Normalize(x, 2);
    x += x;
    I32 root = (17 << 26) - HighProduct(x, Splat(int32_t{5 << 27}));
    AOTC_NO_UNROLL
    for (int step = 0; step < 4; ++step)
      root += HighProduct(((1 << 27) - HighProduct(HighProduct(x, root), root)) * 8, root);
    return root >> (14 - (shift >> 1));
  }
};

struct Select {
  template <typename Condition, typename V>
  AOTC_INLINE V operator()(Condition condition, V if_true, V if_false) const {
    return condition != 0 ? if_true : if_false;
  }
};

// NaN stays.
template <typename T>
struct Clamp {
  T min;
  T max;

  template <typename V>
  AOTC_INLINE V operator()(V x) const {
    return Least<V>(max - V{}, Most<V>(min - V{}, x));
  }
};

// Keeps the bits of an I32 that an 8- or 16-bit T has.
template <typename T>
struct Wrap {
  AOTC_INLINE I32 operator()(I32 x) const {
    constexpr int kSpare = 32 - 8 * sizeof(T);
    return kSame<T, uint8_t> ? x & 255 : ShiftLeft(x, kSpare) >> kSpare;
  }
};

template <typename To>
struct Cast {
  template <typename From>
  To operator()(From x) const {
    return static_cast<To>(x);
  }
};

// Rounds toward zero and saturates. NaN gives zero.
struct FloatToInteger {
  AOTC_INLINE I32 operator()(F32 x) const {
    const F32 inside = FloatLimits{-0x1p31F, 0x1p31F - 128}.Apply(ZeroForNan()(x));
    return IsAtMost(Splat(0x1p31F), x) ? Splat(int32_t{INT32_MAX}) : Truncate(inside);
  }
};

struct FloatToLong {
  int64_t operator()(float x) const {
    if (x >= 0x1p63F) return INT64_MAX;
    return x == x ? static_cast<int64_t>(Greater(x, -0x1p63F)) : 0;
  }
};

// In fixed point, and without saturation. kDoubles is for a multiplier of a half and a positive
// shift, and kShrinks for a negative shift. A side that is not quantized has no zero point.
template <bool kDoubles, bool kShrinks, bool kFromQuantized, bool kToQuantized>
struct Rescale {
  int32_t input_zero_point;
  FixedPointScale scale;
  int32_t zero_point;

  AOTC_INLINE I32 operator()(I32 x) const {
    if (kFromQuantized) x = WrappingDifference(x, Splat(input_zero_point));
    if (kShrinks != (scale.shift < 0)) __builtin_unreachable();
    x = kDoubles ? BitCast<I32>(Unsigned(x) << scale.shift) >> 1 : scale.ApplyToLanes(x);
    return kToQuantized ? WrappingSum(x, Splat(zero_point)) : x;
  }
};

struct IntegerPrelu {
  int32_t input_zero_point;
  int32_t multiplier;
  int32_t bits;
  int32_t zero_point;

  AOTC_INLINE I32 operator()(I32 x, I32 slope) const {
    x -= input_zero_point;
    const I32 product = WrappingProduct(x, x < 0 ? slope : Splat(multiplier));
    const I32 steps = WrappingSum(product, Splat(int32_t{1} << (bits - 1))) >> bits;
    return Clamped(steps + zero_point, -128, 127);
  }
};

// To a quantized int32, which has more bits than a float.
struct WideRequantize {
  int32_t input_zero_point;
  double scale;
  int32_t zero_point;

  template <typename T>
  int32_t operator()(T x) const {
    constexpr double kBias = 0x1.8p52;
    const double steps = (static_cast<double>(x) - input_zero_point) * scale;
    if (steps != steps) return zero_point;
    const double rounded = Clamp<double>{-0x1p40, 0x1p40}(steps) + kBias - kBias;
    return static_cast<int32_t>(Clamp<double>{INT32_MIN, INT32_MAX}(rounded + zero_point));
  }
};

}  // namespace op

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ELEMENTWISE_OPERATIONS_H_
