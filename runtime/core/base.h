// Compiler hints and byte-level helpers for every kernel.
#ifndef AOTC_RUNTIME_CORE_BASE_H_
#define AOTC_RUNTIME_CORE_BASE_H_

#include <stddef.h>
#include <stdint.h>

// Generated code names this after aotc's version and the target, so that only models which agree
// in both share code in an image.
#if !defined(AOTC_SIMD_NAMESPACE)
#define AOTC_SIMD_NAMESPACE unversioned
#endif

#define AOTC_ALWAYS_INLINE inline __attribute__((always_inline))

// Unoptimized, inlined functions share no stack, so a model's frame would grow with its layers.
// On Windows they stay inline, because gcc there misaligns the wide vectors that it passes.
#if defined(__OPTIMIZE__) || defined(_WIN32)
#define AOTC_INLINE AOTC_ALWAYS_INLINE
#define AOTC_INLINE_LAMBDA __attribute__((always_inline))
#else
#define AOTC_INLINE inline
#define AOTC_INLINE_LAMBDA
#endif
#define AOTC_NOINLINE __attribute__((noinline))

// For loops over registers, whose arrays must never reach memory.
#if defined(__clang__)
#define AOTC_UNROLL _Pragma("unroll")
#define AOTC_NO_UNROLL _Pragma("nounroll")
#else
#define AOTC_UNROLL _Pragma("GCC unroll 32")
#define AOTC_NO_UNROLL _Pragma("GCC unroll 1")
#endif

// For a loop that the compiler should vectorize: no turn touches what another writes.
#if defined(__clang__)
#define AOTC_INDEPENDENT_TURNS _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#else
#define AOTC_INDEPENDENT_TURNS _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

inline constexpr float kInfinity = __builtin_inff();

template <typename T>
constexpr T Lesser(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
constexpr T Greater(T a, T b) {
  return a > b ? a : b;
}

// On Cortex-M, int32_t is long although int has the same size.
// NOLINTBEGIN(google-runtime-int)
constexpr long Lesser(int a, long b) { return Lesser<long>(a, b); }
constexpr long Lesser(long a, int b) { return Lesser<long>(a, b); }
constexpr long Greater(int a, long b) { return Greater<long>(a, b); }
constexpr long Greater(long a, int b) { return Greater<long>(a, b); }
// NOLINTEND(google-runtime-int)

constexpr int RoundUp(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// Stands for a layer's parameters. A kernel that takes one is compiled for just that layer, so its
// loops have constant bounds and its addresses constant offsets.
template <const auto& kParams>
struct Known {};

template <typename Given>
inline constexpr bool kIsKnown = false;
template <const auto& kParams>
inline constexpr bool kIsKnown<Known<kParams>> = true;

template <typename Params>
AOTC_INLINE const Params& ParamsOf(const Params& given) {
  return given;
}
template <const auto& kParams>
AOTC_INLINE const auto& ParamsOf(const Known<kParams>& /*given*/) {
  return kParams;
}

// The same as a local copy, which no store can alias. gcc would lose track of known values in one.
template <typename Given>
AOTC_INLINE decltype(auto) UnaliasedParams(const Given& given) {
  if constexpr (kIsKnown<Given>) {
    return ParamsOf(given);
  } else {
    return Given(given);
  }
}

// Steps in integers, because a line buffer's row 0 lies outside the arena.
template <typename T>
AOTC_INLINE T* Advance(T* pointer, ptrdiff_t elements) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) +
                              static_cast<uintptr_t>(elements) * sizeof(T));
}

// Makes the compiler load what it needs again, rather than keep it. gcc parks spare scalars in
// vector registers, and then has too few left for a tile.
AOTC_INLINE void ForgetMemory() { __asm__ volatile("" ::: "memory"); }

// Any alignment.
template <typename V>
AOTC_INLINE V Load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename V>
AOTC_INLINE void Store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// A single element is aligned. Not knowing that, compilers would take a float through an integer
// register, and call memcpy where unaligned access faults.
template <typename V>
struct __attribute__((may_alias)) Aliasing {
  V value;
};
template <typename V, typename T>
inline constexpr bool kIsElement = sizeof(V) <= 4 && sizeof(V) == alignof(T);

template <typename V, typename T>
AOTC_INLINE V Load(const T* from) {
  if constexpr (kIsElement<V, T>) return reinterpret_cast<const Aliasing<V>*>(from)->value;
  return Load<V>(static_cast<const void*>(from));
}

template <typename V, typename T>
AOTC_INLINE void Store(T* to, V value) {
  if constexpr (kIsElement<V, T>) {
    reinterpret_cast<Aliasing<V>*>(to)->value = value;
  } else {
    Store(static_cast<void*>(to), value);
  }
}

// gcc 12 warns about sizes that CopyFew never passes.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
template <int kBytes>
AOTC_INLINE void CopyEnds(char* to, const char* from, int bytes) {
  char head[kBytes], tail[kBytes];
  __builtin_memcpy(head, from, kBytes);
  __builtin_memcpy(tail, from + bytes - kBytes, kBytes);
  __builtin_memcpy(to, head, kBytes);
  __builtin_memcpy(to + bytes - kBytes, tail, kBytes);
}
#pragma GCC diagnostic pop

// From 1 to kLimit bytes, at most 32, with no call. The two places may overlap.
template <int kLimit>
AOTC_INLINE void CopyFew(void* to, const void* from, int bytes) {
  if constexpr (kLimit > 2) {
    if (bytes < kLimit / 2) return CopyFew<kLimit / 2>(to, from, bytes);
  }
  CopyEnds<kLimit / 2>(static_cast<char*>(to), static_cast<const char*>(from), bytes);
}

// StoreFirst for CPUs without masks.
template <typename V>
AOTC_INLINE void StoreByCopy(void* to, V value, int bytes) {
  CopyFew<sizeof value>(to, &value, bytes);
}

// Distances between neighbours in an image, in elements. Channels are always adjacent.
struct Strides {
  int32_t row;
  int32_t pixel;

  template <typename T>
  AOTC_INLINE T* At(T* origin, ptrdiff_t y, ptrdiff_t x = 0) const {
    return Advance(origin, y * row + x * pixel);
  }
};

// One axis of a sliding window.
struct Axis {
  int32_t input;   // Extent.
  int32_t output;  // Extent.
  int32_t size;
  int32_t stride;
  int32_t dilation;
  int32_t padding;  // Before; negative skips inputs.

  int Start(int index) const { return index * stride - padding; }
  int Reach(int outputs) const { return (outputs - 1) * stride + (size - 1) * dilation + 1; }
  bool Holds(int index) const {
    return static_cast<uint32_t>(index) < static_cast<uint32_t>(input);
  }
};

// The outputs that a kernel's `begin` and `end` stand for. They count rows, unless the image has
// only one: a sequence is cut along its columns.
struct Area {
  bool is_sequence;
  int top;
  int bottom;
  int left;
  int right;

  AOTC_INLINE Area(const Axis& rows, const Axis& cols, int begin, int end)
      : is_sequence(rows.input == 1 && rows.output == 1),
        top(is_sequence ? 0 : begin),
        bottom(is_sequence ? 1 : end),
        left(is_sequence ? begin : 0),
        right(is_sequence ? end : static_cast<int>(cols.output)) {}
};

// How `count` positions from `start` divide into padding, input and padding.
struct Span {
  int before;
  int inside;
  int after;

  AOTC_INLINE Span(int leading, int within, int trailing)
      : before(leading), inside(within), after(trailing) {}
  AOTC_INLINE Span(const Axis& axis, int start, int count)
      : before(Lesser(Greater(-start, 0), count)),
        inside(Greater(Lesser(start + count, static_cast<int>(axis.input)) - start - before, 0)),
        after(count - before - inside) {}
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_CORE_BASE_H_
