// Our int8 elementwise kernels for Map. Unlike XNNPACK's they clamp as they go, are inlined into
// the loop over runs, and never read past their inputs.
#ifndef AOTC_RUNTIME_KERNELS_ELEMENTWISE_ARITHMETIC_H_
#define AOTC_RUNTIME_KERNELS_ELEMENTWISE_ARITHMETIC_H_

#include "runtime/kernels/elementwise/map.h"
#include "runtime/kernels/requantize.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Both int8 operations commute once their constants are swapped, so only b is ever repeated.
template <bool kRepeated, typename Combine>
AOTC_INLINE void CombineInt8(ptrdiff_t count, const int8_t* a, const int8_t* b, int8_t* output,
                             const Int8Limits& limits, Combine combine) {
  const I32 repeated = Splat(int32_t{*b});
  if constexpr (kHelium) {  // Its loads widen and its stores narrow.
    const int32_t zero = limits.zero_point, low = limits.min - zero, high = limits.max - zero;
    return ForEachVector<float>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const I32 x = LoadLanes(a + i, access), y = kRepeated ? repeated : LoadLanes(b + i, access);
      StoreLanes(output + i, Clamped(combine(x, y), low, high) + zero, access);
    });
  }
  ForEachVector<int8_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
    const ByteSource x(a + i, access);
    const ByteSource y(kRepeated ? a + i : b + i, access);
    access.Write(output + i, limits.Apply(access, [&](int v) AOTC_INLINE_LAMBDA {
      return combine(x.Quarter(v), kRepeated ? repeated : y.Quarter(v));
    }));
  });
}

template <bool kRepeated>
struct Int8Add {
  Int8Sum sum;

  AOTC_INLINE void Run(ptrdiff_t count, const int8_t* a, const int8_t* b, int8_t* output) const {
    CombineInt8<kRepeated>(count, a, b, output, sum.limits,
                           [&](I32 x, I32 y) AOTC_INLINE_LAMBDA { return sum.Add(x, y); });
  }
};

template <bool kRepeated>
struct Int8Mul {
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
        result = limits.Apply(access, [&](int v) AOTC_INLINE_LAMBDA {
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

#endif  // AOTC_RUNTIME_KERNELS_ELEMENTWISE_ARITHMETIC_H_
