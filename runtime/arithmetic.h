// Our elementwise kernels for Map. Unlike XNNPACK's they clamp as they go, are inlined into the
// loop over runs, and never read past their inputs.
#ifndef AOTC_RUNTIME_ARITHMETIC_H_
#define AOTC_RUNTIME_ARITHMETIC_H_

#include "runtime/elementwise.h"
#include "runtime/output_stage.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Which operand, if any, has one value for the whole run.
enum class Repeated { kNeither, kFirst, kSecond };

enum class FloatOp { kAdd, kSub, kMul, kDiv, kMin, kMax, kSquaredDifference, kPrelu };

template <FloatOp kOp>
AOTC_INLINE F32 Compute(F32 a, F32 b) {
  switch (kOp) {
    case FloatOp::kAdd:
      return a + b;
    case FloatOp::kSub:
      return a - b;
    case FloatOp::kMul:
      return a * b;
    case FloatOp::kDiv:
      return a / b;
    case FloatOp::kMin:
      return Min(a, b);
    case FloatOp::kMax:
      return Max(a, b);
    case FloatOp::kSquaredDifference:
      return (a - b) * (a - b);
    case FloatOp::kPrelu:
      return a < 0.0F ? a * b : a;
  }
  return a;
}

template <FloatOp kOp, Repeated kRepeated>
struct FloatBinary {
  using Input = float;
  using Output = float;
  FloatLimits limits;

  AOTC_INLINE void Run(ptrdiff_t count, const float* a, const float* b, float* output) const {
    const F32 repeated = Splat(kRepeated == Repeated::kFirst ? *a : *b);
    ForEachVector<float>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const F32 x = kRepeated == Repeated::kFirst ? repeated : ReadFloats(a + i, access);
      const F32 y = kRepeated == Repeated::kSecond ? repeated : ReadFloats(b + i, access);
      access.Write(output + i, limits.Apply(Compute<kOp>(x, y)));
    });
  }
};

struct FloatClamp {
  using Input = float;
  using Output = float;
  FloatLimits limits;

  AOTC_INLINE void Run(ptrdiff_t count, const float* input, float* output) const {
    ForEachVector<float>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      access.Write(output + i, limits.Apply(ReadFloats(input + i, access)));
    });
  }
};

// Both int8 operations commute once their constants are swapped, so only b is ever repeated.
template <bool kRepeated, typename Combine>
AOTC_INLINE void CombineInt8(ptrdiff_t count, const int8_t* a, const int8_t* b, int8_t* output,
                             const Int8Limits& limits, Combine combine) {
  const I32 repeated = Splat(int32_t{*b});
  ForEachVector<int8_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
    const ByteSource x(a + i, access);
    const ByteSource y(kRepeated ? a + i : b + i, access);
    access.Write(output + i, limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
      return combine(x.Quarter(v), kRepeated ? repeated : y.Quarter(v));
    }));
  });
}

template <bool kRepeated>
struct Int8Add {
  using Input = int8_t;
  using Output = int8_t;
  Int8Sum sum;

  AOTC_INLINE void Run(ptrdiff_t count, const int8_t* a, const int8_t* b, int8_t* output) const {
    CombineInt8<kRepeated>(count, a, b, output, sum.limits,
                           [&](I32 x, I32 y) AOTC_INLINE_LAMBDA { return sum.Add(x, y); });
  }
};

template <bool kRepeated>
struct Int8Mul {
  using Input = int8_t;
  using Output = int8_t;
  int32_t a_zero_point;
  int32_t b_zero_point;
  float scale;
  Int8Limits limits;

  AOTC_INLINE void Run(ptrdiff_t count, const int8_t* a, const int8_t* b, int8_t* output) const {
    CombineInt8<kRepeated>(count, a, b, output, limits, [&](I32 x, I32 y) AOTC_INLINE_LAMBDA {
      return Requantize((x - a_zero_point) * (y - b_zero_point), Splat(scale));
    });
  }
};

// Between 8-bit types. A flip of -128 turns u8 into i8, or back.
template <bool kRescales>
struct Int8Convert {
  using Input = int8_t;
  using Output = int8_t;
  int8_t input_flip;
  int8_t output_flip;
  int32_t input_zero_point;
  float scale;
  Int8Limits limits;

  AOTC_INLINE void Run(ptrdiff_t count, const int8_t* input, int8_t* output) const {
    ForEachVector<int8_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const Bytes flipped = access.template Read<Bytes>(input + i) ^ Splat(input_flip);
      Bytes result;
      if constexpr (kRescales) {
        const ByteSource x(reinterpret_cast<const int8_t*>(&flipped), WholeVector{});
        result = limits.Apply([&](int v) AOTC_INLINE_LAMBDA {
          return Requantize(x.Quarter(v) - input_zero_point, Splat(scale));
        });
      } else {
        result = limits.Clamp(flipped);
      }
      access.Write(output + i, result ^ Splat(output_flip));
    });
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_ARITHMETIC_H_
