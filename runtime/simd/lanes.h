// kLanes elements of any type in registers. Floats are F32, int64 values are Longs, and all other
// integers and bools are I32. An `access` here counts lanes, as ForEachVector<float> makes it.
#ifndef AOTC_RUNTIME_SIMD_LANES_H_
#define AOTC_RUNTIME_SIMD_LANES_H_

#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename A, typename B>
inline constexpr bool kSame = false;
template <typename A>
inline constexpr bool kSame<A, A> = true;

struct Longs {
  int64_t lane[kLanes];
};

AOTC_INLINE int LaneCount(WholeVector /*access*/) { return kLanes; }
AOTC_INLINE int LaneCount(PartVector access) { return access.bytes / 4; }

template <typename To, typename From>
AOTC_INLINE To BitCast(From value) {
  static_assert(sizeof(To) == sizeof(From), "the sizes must match");
  return Load<To>(&value);
}

template <typename T>
AOTC_INLINE auto SplatLanes(T value) {
  if constexpr (kSame<T, float>) {
    return Splat(value);
  } else if constexpr (sizeof(T) == 8) {
    Longs longs;
    for (int64_t& lane : longs.lane) lane = value;
    return longs;
  } else {
    return Splat(static_cast<int32_t>(value));
  }
}

template <typename T>
using Lanes = decltype(SplatLanes(T{}));

template <typename V>
AOTC_INLINE auto Lane(const V& lanes, [[maybe_unused]] int index) {
  if constexpr (kSame<V, Longs>) {
    return lanes.lane[index];
  } else if constexpr (kLanes == 1) {
    return lanes;
  } else {
    // Through memory, since clang cannot vectorize a loop that indexes a vector.
    auto lane = lanes[0];
    __builtin_memcpy(&lane, reinterpret_cast<const char*>(&lanes) + sizeof lane * index,
                     sizeof lane);
    return lane;
  }
}

AOTC_INLINE I32 LaneIndices() {
  static constexpr int32_t kIndices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Load<I32>(kIndices);
}

// For what vector units cannot do. The function gives a float, an int32_t or an int64_t.
template <typename Function, typename... Vectors>
AOTC_INLINE auto EachLane(Function function, const Vectors&... vectors) {
  using Result = decltype(function(Lane(vectors, 0)...));
  Result results[kLanes];
  // Lanes that are already an array vectorize best unrolled.
  if constexpr ((kSame<Vectors, Longs> || ...)) {
    for (int i = 0; i < kLanes; ++i) results[i] = function(Lane(vectors, i)...);
    return Load<Lanes<Result>>(results);
  }
#if defined(__clang__)
#pragma nounroll  // It would unroll the loop first, and then not vectorize it.
#endif
  for (int i = 0; i < kLanes; ++i) results[i] = function(Lane(vectors, i)...);
  return Load<Lanes<Result>>(results);
}

// Integers wrap by way of these, on single values and on I32.
template <typename V>
AOTC_INLINE auto Unsigned(V value) {
  if constexpr (kSame<V, int64_t>) {
    return static_cast<uint64_t>(value);
  } else if constexpr (sizeof(V) == 4) {
    return static_cast<uint32_t>(value);
  } else {
    typedef uint32_t Vector __attribute__((vector_size(sizeof(V))));  // NOLINT(modernize-use-using)
    return BitCast<Vector>(value);
  }
}

template <typename V>
AOTC_INLINE V WrappingSum(V a, V b) {
  return BitCast<V>(Unsigned(a) + Unsigned(b));
}

template <typename V>
AOTC_INLINE V WrappingDifference(V a, V b) {
  return BitCast<V>(Unsigned(a) - Unsigned(b));
}

template <typename V>
AOTC_INLINE V WrappingProduct(V a, V b) {
  return BitCast<V>(Unsigned(a) * Unsigned(b));
}

// Lesser and Greater, but one instruction for F32. They may give NaN if either value is.
template <typename V>
AOTC_INLINE V Least(V a, V b) {
  if constexpr (kSame<V, F32>) return Min(a, b);
  return Lesser(a, b);
}

template <typename V>
AOTC_INLINE V Most(V a, V b) {
  if constexpr (kSame<V, F32>) return Max(a, b);
  return Greater(a, b);
}

AOTC_INLINE I32 ShiftLeft(I32 value, int bits) { return BitCast<I32>(Unsigned(value) << bits); }

AOTC_INLINE I32 Clamped(I32 value, int32_t low, int32_t high) {
  return Greater(Lesser(value, Splat(high)), Splat(low));
}

// Lanes past a partial access are zero.
template <typename T, typename Access>
AOTC_INLINE Lanes<T> LoadLanes(const T* from, Access access) {
  if constexpr (sizeof(T) == 4) {
    return access.template Read<Lanes<T>>(from);
  } else if constexpr (sizeof(T) == 8) {
    Longs longs = {};
    for (int i = 0; i < LaneCount(access); ++i) longs.lane[i] = Load<int64_t>(from + i);
    return longs;
  } else if constexpr (kLanes == 1) {
    return Load<T>(from);
  } else if constexpr (kHelium && kSame<Access, PartVector> && kSame<T, int8_t>) {
    return WidenFirst(from, LaneCount(access));
  } else if constexpr (kSame<Access, PartVector>) {
    const auto copy = LoadFirst<Bytes>(from, LaneCount(access) * sizeof(T));
    return LoadLanes(reinterpret_cast<const T*>(&copy), WholeVector{});
  } else if constexpr (kHelium && kSame<T, int16_t>) {
    return Widen(from);
  } else if constexpr (sizeof(T) == 2) {
    typedef T Vector __attribute__((vector_size(2 * kLanes)));  // NOLINT(modernize-use-using)
    return __builtin_convertvector(Load<Vector>(from), Lanes<T>);
  } else {
    const I32 wide = Widen(reinterpret_cast<const int8_t*>(from));
    return kSame<T, uint8_t> ? wide & 255 : wide;
  }
}

// The values must fit T.
template <typename T, typename Access>
AOTC_INLINE void StoreLanes(T* to, const Lanes<T>& lanes, Access access) {
  if constexpr (sizeof(T) == 4) {
    access.Write(to, lanes);
  } else if constexpr (sizeof(T) == 8 || kLanes == 1) {
    for (int i = 0; i < LaneCount(access); ++i) Store(to + i, static_cast<T>(Lane(lanes, i)));
  } else if constexpr (kHelium && kSame<Access, WholeVector> &&
                       (kSame<T, int8_t> || kSame<T, int16_t>)) {
    StoreNarrowed(to, lanes);
  } else if constexpr (kHelium && sizeof(T) == 1) {
    StoreFirstNarrowed(to, lanes, LaneCount(access));
  } else if constexpr (sizeof(T) == 2) {
    typedef T Vector __attribute__((vector_size(2 * kLanes)));  // NOLINT(modernize-use-using)
    const Vector narrow = __builtin_convertvector(lanes, Vector);
    if constexpr (kSame<Access, WholeVector>) {
      Store(to, narrow);
    } else {
      Bytes bytes = {};
      Store(&bytes, narrow);
      StoreFirst<2 * kLanes>(to, bytes, 2 * LaneCount(access));
    }
  } else {
    constexpr int8_t kFlip = kSame<T, uint8_t> ? -128 : 0;
    const I32 flipped = lanes + kFlip;
    const Bytes bytes = Narrow(flipped, flipped, flipped, flipped, 0) ^ Splat(kFlip);
    if constexpr (kSame<Access, WholeVector>) {
      __builtin_memcpy(to, &bytes, kLanes);
    } else {
      StoreFirst<kLanes>(to, bytes, LaneCount(access));
    }
  }
}

// Combines all lanes, by halves. The function takes vectors of any length, and single values.
template <typename T, int kCount = kLanes, typename V, typename Combine>
AOTC_INLINE T CombineLanes(V vector, Combine combine) {
  if constexpr (kCount <= 2) {
    const auto* values = reinterpret_cast<const char*>(&vector);
    return kCount == 1 ? Load<T>(values) : combine(Load<T>(values), Load<T>(values + sizeof(T)));
  } else {
    typedef T Half
        __attribute__((vector_size(kCount / 2 * sizeof(T))));  // NOLINT(modernize-use-using)
    const auto* halves = reinterpret_cast<const char*>(&vector);
    return CombineLanes<T, kCount / 2>(
        combine(Load<Half>(halves), Load<Half>(halves + sizeof(Half))), combine);
  }
}

template <typename V>
AOTC_INLINE auto LargestLane(V vector) {
  return CombineLanes<decltype(Lane(vector, 0))>(
      vector, [](auto a, auto b) AOTC_INLINE_LAMBDA { return Greater(a, b); });
}

// The largest of at least one value, of any type but int64_t. If one is NaN, it may be that.
template <typename T>
AOTC_INLINE T LargestOf(const T* values, int count) {
  if (count < kLanes) {
    T largest = values[0];
    for (int i = 1; i < count; ++i) largest = Greater(values[i], largest);
    return largest;
  }
  if constexpr (kSame<T, int8_t> && kLanes > 1 && !kHelium) {
    if (count >= kVectorBytes) {
      auto most = Load<Bytes>(values + count - kVectorBytes);
      for (int i = 0; i + kVectorBytes < count; i += kVectorBytes)
        most = Max(Load<Bytes>(values + i), most);
      return CombineLanes<int8_t, kVectorBytes>(
          most, [](auto a, auto b) AOTC_INLINE_LAMBDA { return Greater(a, b); });
    }
  }
  Lanes<T> even = SplatLanes(values[0]);
  Lanes<T> odd = Most(LoadLanes(values + count - kLanes, WholeVector{}), even);
  int i = 0;
  for (; i + 2 * kLanes < count; i += 2 * kLanes) {
    even = Most(LoadLanes(values + i, WholeVector{}), even);
    odd = Most(LoadLanes(values + i + kLanes, WholeVector{}), odd);
  }
  if (i + kLanes < count) even = Most(LoadLanes(values + i, WholeVector{}), even);
  return static_cast<T>(LargestLane(Most(even, odd)));
}

// Adding this to a float below 2^22 rounds it, ties to even, and leaves the integer in the low
// bits.
inline constexpr float kRoundingBias = 12582912.0F;
inline constexpr int32_t kRoundingBiasBits = 0x4B400000;

// From steps of a quantized type of up to 16 bits to its stored values.
struct StepRounding {
  int32_t zero_point;
  int32_t min;  // As stored.
  int32_t max;

  template <typename V>
  AOTC_INLINE auto operator()(V steps) const {
    const V low = static_cast<float>(min - zero_point) - V{};
    const V high = static_cast<float>(max - zero_point) - V{};
    const V biased = Plus(Most(Least(steps, high), low), kRoundingBias - V{});
    if constexpr (sizeof(V) == 4) {
      return BitCast<int32_t>(biased) - (kRoundingBiasBits - zero_point);
    } else {
      return BitCast<I32>(biased) - (kRoundingBiasBits - zero_point);
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_LANES_H_
