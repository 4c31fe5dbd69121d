// The thin SIMD layer that every kernel of ours is written over. A backend provides:
//
//   F32, I32           kLanes values, with the arithmetic operators
//   Bytes              4 * kLanes int8 values, with ^
//   Splat, Min, Max    Min and Max of F32 give their second argument if either is NaN, or NaN
//   AllLess            whether a < b in every lane of F32; false for NaN
//   LoadFirst          fewer bytes than a vector, and never touches the rest
//   StoreFirst<kMost>  likewise, for 1 to kMost bytes
//   MulAdd, ToFloat, Truncate
//   Round              ties to even; |x| < 2^31, and results past int16 may saturate
//   Widen              kLanes int8 values to I32
//   Narrow             four I32 plus a zero point, saturated to Bytes
//   Dot                adds kDotDepth products of staged activations and weights to each lane
//   LoadWeights        kDotDepth int8 weights for each lane
//   Staged             an int8 activation as Dot reads it: widened, or offset by 128
//   StoreStaged        Bytes, in order
//   StoreInterleaved   kDotDepth rows of Bytes, so that each lane gets one value from each row
//   LoadStaged         kDotDepth values for each lane
//   BroadcastStaged    the same kDotDepth values for all lanes
//   WideDot            adds kWideDotDepth products of BroadcastWide int16 activations and
//                      LoadWideWeights int8 weights to each lane
#ifndef AOTC_RUNTIME_SIMD_SIMD_H_
#define AOTC_RUNTIME_SIMD_SIMD_H_

#include "runtime/core/base.h"
#include "runtime/simd/words.h"

#if defined(AOTC_SIMD_SSE2) || defined(AOTC_SIMD_AVX2) || defined(AOTC_SIMD_AVX_VNNI) || \
    defined(AOTC_SIMD_AVX512) || defined(AOTC_SIMD_AVX512_VNNI)
#include "runtime/simd/x86.h"
#elif defined(AOTC_SIMD_NEON) || defined(AOTC_SIMD_NEON_DOT)
#include "runtime/simd/neon.h"
#elif defined(AOTC_SIMD_HELIUM)
#include "runtime/simd/helium.h"
#elif defined(AOTC_SIMD_ARM_DSP)
#include "runtime/simd/arm_dsp.h"
#else
#include "runtime/simd/scalar.h"
#endif

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr int kVectorBytes = 4 * kLanes;

// The operators, for float loops that matter on ARMv7: its backend has quicker ones for F32.
template <typename V>
AOTC_INLINE V Plus(V a, V b) {
  return a + b;
}
template <typename V>
AOTC_INLINE V Minus(V a, V b) {
  return a - b;
}
template <typename V>
AOTC_INLINE V Times(V a, V b) {
  return a * b;
}

// Compare F32 only with these, because gcc 12 miscompiles the operators for Helium. Each gives a
// condition for `?:`, which is false for NaN.
template <typename V>
AOTC_INLINE auto IsLess(V a, V b) {
  return a < b;
}
template <typename V>
AOTC_INLINE auto IsAtMost(V a, V b) {
  return a <= b;
}
template <typename V>
AOTC_INLINE auto IsEqual(V a, V b) {
  return a == b;
}

// A loop body takes one of these two, and so is written once for whole vectors and for the tail.
struct WholeVector {
  template <typename V, typename T>
  AOTC_INLINE V Read(const T* from) const {
    return Load<V>(from);
  }
  template <typename V, typename T>
  AOTC_INLINE void Write(T* to, V value) const {
    Store(to, value);
  }
};

struct PartVector {
  int bytes;

  template <typename V>
  AOTC_INLINE V Read(const void* from) const {
    return LoadFirst<V>(from, bytes);
  }
  template <typename V>
  AOTC_INLINE void Write(void* to, V value) const {
    StoreFirst<kVectorBytes>(to, value, bytes);
  }
};

// Calls body(index, access) for each vector in `count` elements of T.
template <typename T, typename Body>
AOTC_INLINE void ForEachVector(ptrdiff_t count, Body body) {
  constexpr int kStep = kVectorBytes / sizeof(T);
  ptrdiff_t index = 0;
  for (; index + kStep <= count; index += kStep) body(index, WholeVector{});
  if constexpr (kStep > 1) {
    if (index < count) body(index, PartVector{static_cast<int>((count - index) * sizeof(T))});
  }
}

// The same for a body that may meet an element twice. Without masks, a whole last vector that
// overlaps the one before it is quicker than a part.
template <typename T, typename Body>
AOTC_INLINE void ForEachOverlappingVector(ptrdiff_t count, Body body) {
  constexpr int kStep = kVectorBytes / sizeof(T);
  if constexpr (kLanes == 1 || kLanes == 16 || kHelium) {
    ForEachVector<T>(count, body);
  } else if (count < kStep) {
    body(0, PartVector{static_cast<int>(count * sizeof(T))});
  } else {
    const ptrdiff_t last = count - kStep;
    for (ptrdiff_t index = 0; index < count; index += kStep)
      body(count % kStep == 0 ? index : Lesser(index, last), WholeVector{});
  }
}

AOTC_INLINE F32 ReadFloats(const float* from, WholeVector /*access*/) { return Load<F32>(from); }
AOTC_INLINE F32 ReadFloats(const float* from, PartVector access) { return access.Read<F32>(from); }

// Adjacent vectors. AArch64 can load them in pairs, which gcc seldom does itself.
template <int kFirst = 0, int kCount>
AOTC_INLINE void LoadVectors(const float* from, F32 (&to)[kCount]) {
#if defined(__aarch64__) && defined(AOTC_SIMD_LANES)
  if constexpr (kFirst + 1 < kCount) {
    __asm__("ldp %q0, %q1, [%2, %3]"
            : "=w"(to[kFirst]), "=w"(to[kFirst + 1])
            : "r"(from), "n"(kFirst * sizeof(F32)),
              "m"(*reinterpret_cast<const char(*)[sizeof to]>(from)));
    return LoadVectors<kFirst + 2>(from, to);
  }
#endif
  AOTC_UNROLL
  for (ptrdiff_t v = kFirst; v < kCount; ++v) to[v] = Load<F32>(from + v * kLanes);
}

// Keeps a vector that is only copied out of the general registers, which take twice the
// instructions.
template <typename V>
AOTC_INLINE V InVectorRegister(V value) {
#if defined(__aarch64__) && defined(AOTC_SIMD_LANES)
  __asm__("" : "+w"(value));
#endif
  return value;
}

// Vector `index` of a row that many accumulators start from. Left alone, the compiler would load it
// once and copy it, and on AArch64 a copy takes the place of a multiplication.
template <typename V>
AOTC_INLINE V LoadAgain(const float* row, int index) {
#if defined(__aarch64__)
  if (index == 0) ForgetMemory();
#endif
  return Load<V>(row + index * kLanes);
}

// Calls put(index, bytes, access) for each vector in `count` elements.
template <typename T, typename Put>
AOTC_INLINE void CopyEachVector(const T* from, ptrdiff_t count, Put put) {
  ptrdiff_t done = 0;
#if defined(__aarch64__) && defined(AOTC_SIMD_LANES)  // It moves vectors in pairs.
  for (constexpr int kStep = kVectorBytes / sizeof(T); done + 4 * kStep <= count;
       done += 4 * kStep) {
    Bytes four[4];
    AOTC_UNROLL
    for (int i = 0; i < 4; ++i) four[i] = InVectorRegister(Load<Bytes>(from + done + i * kStep));
    AOTC_UNROLL
    for (int i = 0; i < 4; ++i) put(done + i * kStep, four[i], WholeVector{});
  }
#endif
  ForEachVector<T>(count - done, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
    put(done + i, access.template Read<Bytes>(from + done + i), access);
    __asm__("");  // Most runs are too short to pay for a call to memcpy.
  });
}

#if defined(AOTC_SIMD_NEON) || defined(AOTC_SIMD_NEON_DOT)

// The bytes of a vector's worth of input.
class ByteSource {
 public:
  template <typename Access>
  AOTC_INLINE ByteSource(const int8_t* from, Access access)
      : bytes_(access.template Read<Bytes>(from)) {}

  AOTC_INLINE I32 Quarter(int index) const { return WidenQuarter(bytes_, index); }

 private:
  Bytes bytes_;
};

#else

// The same, where Widen can read them.
class ByteSource {
 public:
  AOTC_INLINE ByteSource(const int8_t* from, WholeVector /*access*/) : from_(from) {}
  AOTC_INLINE ByteSource(const int8_t* from, PartVector access)
      : copy_(access.Read<Bytes>(from)), from_(reinterpret_cast<const int8_t*>(&copy_)) {}
  ByteSource(const ByteSource&) = delete;

  AOTC_INLINE I32 Quarter(int index) const { return Widen(from_ + index * kLanes); }

 private:
  Bytes copy_;
  const int8_t* from_;
};

#endif

#if defined(AOTC_SIMD_ADD_PAIRS)

// Adds up each kLanesPerChannel neighbouring lanes of kCount vectors, and packs the sums at the
// front.
template <int kLanesPerChannel, int kCount, typename Sum>
AOTC_INLINE void SumLanesInPlace(Sum* sums) {
  if constexpr (kLanesPerChannel > 1) {
    AOTC_UNROLL
    for (int i = 0; i < (kCount + 1) / 2; ++i) {
      sums[i] = AddPairs(sums[2 * i], sums[Lesser(2 * i + 1, kCount - 1)]);
    }
    SumLanesInPlace<kLanesPerChannel / 2, (kCount + 1) / 2>(sums);
  }
}

#endif

// By halves, which the compiler keeps in registers.
template <typename T, int kCount = kLanes, typename V>
AOTC_INLINE T SumLanes(V vector) {
  if constexpr (kCount <= 1) {
    return Load<T>(&vector);
  } else {
    typedef T Half
        __attribute__((vector_size(kCount / 2 * sizeof(T))));  // NOLINT(modernize-use-using)
    const auto* halves = reinterpret_cast<const char*>(&vector);
    return SumLanes<T, kCount / 2>(Load<Half>(halves) + Load<Half>(halves + sizeof(Half)));
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_SIMD_H_
