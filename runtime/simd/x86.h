// The SIMD layer for SSE2, AVX2 and AVX-512, with or without VNNI. runtime/simd/simd.h says what
// each primitive means.
#ifndef AOTC_RUNTIME_SIMD_X86_H_
#define AOTC_RUNTIME_SIMD_X86_H_

// gcc 12 takes the intrinsics' deliberately undefined operands for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#if defined(AOTC_SIMD_SSE2)
#include <emmintrin.h>
#else
#include <immintrin.h>
#endif
#pragma GCC diagnostic pop

#if defined(AOTC_SIMD_AVX512) || defined(AOTC_SIMD_AVX512_VNNI)
#define AOTC_SIMD_LANES 16
#define AOTC_X86(operation) _mm512_##operation
#elif defined(AOTC_SIMD_AVX2) || defined(AOTC_SIMD_AVX_VNNI)
#define AOTC_SIMD_LANES 8
#define AOTC_X86(operation) _mm256_##operation
#else
#define AOTC_SIMD_LANES 4
#define AOTC_X86(operation) _mm_##operation
#endif

#include "runtime/core/base.h"
#include "runtime/simd/vector_types.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// What the integer intrinsics take.
using Raw = long long __attribute__((vector_size(4 * kLanes)));  // NOLINT(google-runtime-int)

#if AOTC_SIMD_LANES == 16

AOTC_INLINE __mmask64 FirstBytes(int bytes) { return ~uint64_t{0} >> (64 - bytes); }

// A masked load waits for any store within its whole width, such as that of the pixel before.
template <typename V>
AOTC_INLINE V LoadFirst(const void* from, int bytes) {
  if (__builtin_constant_p(bytes) && (bytes == 8 || bytes == 16)) {
    return As<V>(_mm512_zextsi128_si512(bytes == 8 ? _mm_loadu_si64(from) : Load<__m128i>(from)));
  }
  if (__builtin_constant_p(bytes) && bytes == 32)
    return As<V>(_mm512_zextsi256_si512(Load<__m256i>(from)));
  return As<V>(_mm512_maskz_loadu_epi8(FirstBytes(bytes), from));
}

// The narrowest store that will do crosses the fewest cache lines.
template <int kMostBytes, typename V>
AOTC_INLINE void StoreFirst(void* to, V value, int bytes) {
  const __mmask64 mask = FirstBytes(bytes);
  if (__builtin_constant_p(bytes) && (bytes == 8 || bytes == 16 || bytes == 32)) {
    __builtin_memcpy(to, &value, bytes);
  } else if constexpr (kMostBytes <= 16) {
    _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask), _mm512_castsi512_si128(As<Raw>(value)));
  } else if constexpr (kMostBytes <= 32) {
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask),
                            _mm512_castsi512_si256(As<Raw>(value)));
  } else {
    _mm512_mask_storeu_epi8(to, mask, As<Raw>(value));
  }
}

AOTC_INLINE I32 Widen(const int8_t* from) {
  return As<I32>(_mm512_cvtepi8_epi32(Load<__m128i>(from)));
}
AOTC_INLINE Raw WidenToPairs(const int8_t* from) {
  return _mm512_cvtepi8_epi16(Load<__m256i>(from));
}

// Packs and unpacks work within 128-bit blocks. These put 32-bit words in order after two packs,
// and out of order before two unpacks.
AOTC_INLINE Raw GatherBlocks(Raw words) {
  return _mm512_permutexvar_epi32(
      As<Raw>(I32{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}), words);
}
AOTC_INLINE Raw ScatterBlocks(Raw words) { return GatherBlocks(words); }

#else

template <typename V>
AOTC_INLINE V LoadFirst(const void* from, int bytes) {
#if AOTC_SIMD_LANES == 8
  if (bytes % 4 == 0) {
    const I32 mask = I32{0, 4, 8, 12, 16, 20, 24, 28} < bytes;
    return As<V>(_mm256_maskload_epi32(static_cast<const int*>(from), As<Raw>(mask)));
  }
  const int skipped = bytes > 16 ? 16 : 0;
  const auto last =
      As<__m128i>(LoadUpToSixteen(static_cast<const char*>(from) + skipped, bytes - skipped));
  return As<V>(skipped > 0 ? _mm256_set_m128i(last, Load<__m128i>(from))
                           : _mm256_set_m128i(__m128i{}, last));
#else
  return As<V>(LoadUpToSixteen(from, bytes));
#endif
}

#endif
#if AOTC_SIMD_LANES == 8

AOTC_INLINE I32 Widen(const int8_t* from) {
  return As<I32>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}
AOTC_INLINE Raw WidenToPairs(const int8_t* from) {
  return _mm256_cvtepi8_epi16(Load<__m128i>(from));
}
AOTC_INLINE Raw GatherBlocks(Raw words) {
  return _mm256_permutevar8x32_epi32(words, As<Raw>(I32{0, 4, 1, 5, 2, 6, 3, 7}));
}
AOTC_INLINE Raw ScatterBlocks(Raw words) {
  return _mm256_permutevar8x32_epi32(words, As<Raw>(I32{0, 2, 4, 6, 1, 3, 5, 7}));
}

#elif AOTC_SIMD_LANES == 4

AOTC_INLINE I32 Widen(const int8_t* from) {
  const Raw bytes = _mm_cvtsi32_si128(Load<int32_t>(from));
  const Raw pairs = _mm_unpacklo_epi8(bytes, bytes);
  return As<I32>(_mm_unpacklo_epi16(pairs, pairs)) >> 24;
}
AOTC_INLINE Raw WidenToPairs(const int8_t* from) {
  const Raw bytes = _mm_loadu_si64(from);
  return _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
}
AOTC_INLINE Raw GatherBlocks(Raw words) { return words; }
AOTC_INLINE Raw ScatterBlocks(Raw words) { return words; }

#endif

AOTC_INLINE F32 Min(F32 a, F32 b) { return AOTC_X86(min_ps)(a, b); }
AOTC_INLINE F32 Max(F32 a, F32 b) { return AOTC_X86(max_ps)(a, b); }
AOTC_INLINE I32 Round(F32 value) { return As<I32>(AOTC_X86(cvtps_epi32)(value)); }

AOTC_INLINE bool AllLess(F32 a, F32 b) {
#if AOTC_SIMD_LANES == 16
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ) == 0xFFFF;
#else
  return AOTC_X86(movemask_ps)(As<F32>(a < b)) == (1 << kLanes) - 1;
#endif
}

AOTC_INLINE F32 MulAdd(F32 a, F32 b, F32 sum) {
#if AOTC_SIMD_LANES == 4
  return a * b + sum;
#else
  return AOTC_X86(fmadd_ps)(a, b, sum);
#endif
}

#if AOTC_SIMD_LANES > 4
// As in runtime/kernels/fixed_point.h. A long product takes every other lane.
AOTC_INLINE I32 HighProduct(I32 a, I32 b) {
  const auto odd_lanes = [](I32 x)
                             AOTC_INLINE_LAMBDA { return AOTC_X86(srli_epi64)(As<Raw>(x), 32); };
  const Raw even = AOTC_X86(mul_epi32)(As<Raw>(a), As<Raw>(b)) + (1 << 30);
  const Raw odd = AOTC_X86(mul_epi32)(odd_lanes(a), odd_lanes(b)) + (1 << 30);
  return As<I32>((AOTC_X86(srli_epi64)(even, 31) & 0xFFFFFFFF) | ((odd + odd) & ~0xFFFFFFFFLL));
}
#endif

AOTC_INLINE Bytes Narrow(I32 a, I32 b, I32 c, I32 d, int8_t zero_point) {
  const Raw offset = AOTC_X86(set1_epi16)(zero_point);
  const Raw low = AOTC_X86(adds_epi16)(AOTC_X86(packs_epi32)(As<Raw>(a), As<Raw>(b)), offset);
  const Raw high = AOTC_X86(adds_epi16)(AOTC_X86(packs_epi32)(As<Raw>(c), As<Raw>(d)), offset);
  return As<Bytes>(GatherBlocks(AOTC_X86(packs_epi16)(low, high)));
}

// Makes the compiler finish a sum here. It would otherwise batch the products, and spill.
AOTC_INLINE I32 Settled(I32 sum) {
  __asm__ volatile("" ::"v"(sum));
  return sum;
}

inline constexpr int kWideDotDepth = 2;
AOTC_INLINE I32 LoadWideWeights(const int8_t* from) { return As<I32>(WidenToPairs(from)); }
AOTC_INLINE I32 BroadcastWide(const int16_t* from) { return Splat(Load<int32_t>(from)); }
AOTC_INLINE I32 WideDot(I32 sum, I32 activations, I32 weights) {
  return Settled(sum + As<I32>(AOTC_X86(madd_epi16)(As<Raw>(activations), As<Raw>(weights))));
}

#if defined(AOTC_SIMD_AVX512_VNNI) || defined(AOTC_SIMD_AVX_VNNI)

inline constexpr int kDotDepth = 4;
inline constexpr bool kDotUnsigned = true;
using Staged = uint8_t;

// With the intrinsic's casts, gcc copies every accumulator on every step.
AOTC_INLINE I32 Dot(I32 sum, I32 activations, I32 weights) {
#if defined(__clang__) && AOTC_SIMD_LANES == 16
  return As<I32>(_mm512_dpbusd_epi32(As<Raw>(sum), As<Raw>(activations), As<Raw>(weights)));
#elif defined(__clang__)
  return As<I32>(_mm256_dpbusd_avx_epi32(As<Raw>(sum), As<Raw>(activations), As<Raw>(weights)));
#elif AOTC_SIMD_LANES == 16
  return Settled(__builtin_ia32_vpdpbusd_v16si(sum, activations, weights));
#else
  return Settled(__builtin_ia32_vpdpbusd_v8si(sum, activations, weights));
#endif
}

AOTC_INLINE I32 LoadWeights(const int8_t* from) { return Load<I32>(from); }
AOTC_INLINE void StoreStaged(Staged* to, Bytes value) { Store(to, value ^ Splat(int8_t{-128})); }

AOTC_INLINE void StoreInterleaved(Staged* to, const Bytes* rows) {
  const auto row = [rows](int index) AOTC_INLINE_LAMBDA {
    return ScatterBlocks(As<Raw>(rows[index] ^ Splat(int8_t{-128})));
  };
  const Raw a = row(0), b = row(1), c = row(2), d = row(3);
  const Raw ab_low = AOTC_X86(unpacklo_epi8)(a, b), ab_high = AOTC_X86(unpackhi_epi8)(a, b);
  const Raw cd_low = AOTC_X86(unpacklo_epi8)(c, d), cd_high = AOTC_X86(unpackhi_epi8)(c, d);
  Store(to, AOTC_X86(unpacklo_epi16)(ab_low, cd_low));
  Store(to + sizeof(Raw), AOTC_X86(unpackhi_epi16)(ab_low, cd_low));
  Store(to + 2 * sizeof(Raw), AOTC_X86(unpacklo_epi16)(ab_high, cd_high));
  Store(to + 3 * sizeof(Raw), AOTC_X86(unpackhi_epi16)(ab_high, cd_high));
}

#else

inline constexpr int kDotDepth = 2;
inline constexpr bool kDotUnsigned = false;
using Staged = int16_t;

AOTC_INLINE I32 Dot(I32 sum, I32 activations, I32 weights) {
  return WideDot(sum, activations, weights);
}
AOTC_INLINE I32 LoadWeights(const int8_t* from) { return LoadWideWeights(from); }

AOTC_INLINE void StoreStaged(Staged* to, Bytes value) {
  const auto* bytes = reinterpret_cast<const int8_t*>(&value);
  Store(to, WidenToPairs(bytes));
  Store(to + 2 * kLanes, WidenToPairs(bytes + 2 * kLanes));
}

AOTC_INLINE void StoreInterleaved(Staged* to, const Bytes* rows) {
  const Raw a = ScatterBlocks(As<Raw>(rows[0])), b = ScatterBlocks(As<Raw>(rows[1]));
  const Raw pairs[] = {AOTC_X86(unpacklo_epi8)(a, b), AOTC_X86(unpackhi_epi8)(a, b)};
  AOTC_UNROLL
  for (int i = 0; i < 2; ++i) {
    const Raw signs = As<Raw>(As<Bytes>(pairs[i]) < 0);
    Store(to + 4 * kLanes * i, AOTC_X86(unpacklo_epi8)(pairs[i], signs));
    Store(to + 4 * kLanes * i + 2 * kLanes, AOTC_X86(unpackhi_epi8)(pairs[i], signs));
  }
}

#endif

#if AOTC_SIMD_LANES > 4

// For runtime/kernels/fixed_point.h. A multiplication takes every other lane.
AOTC_INLINE I32 ShiftedProduct(I32 a, I32 b, int32_t offset) {
  const auto odd = [](I32 x) AOTC_INLINE_LAMBDA { return AOTC_X86(srli_epi64)(As<Raw>(x), 32); };
  const Raw low = AOTC_X86(srli_epi64)(AOTC_X86(mul_epi32)(As<Raw>(a), As<Raw>(b)) + offset, 31);
  const Raw high = AOTC_X86(slli_epi64)(AOTC_X86(mul_epi32)(odd(a), odd(b)) + offset, 1);
#if AOTC_SIMD_LANES == 8
  return As<I32>(_mm256_blend_epi32(low, high, 0xAA));
#else
  return As<I32>(_mm512_mask_blend_epi32(0xAAAA, low, high));
#endif
}

// For runtime/kernels/conv/narrow_gemm.h: the same kWords 32-bit words, again and again.
template <int kWords>
AOTC_INLINE F32 BroadcastWords(const void* from) {
  if constexpr (kWords == kLanes) return Load<F32>(from);
  if constexpr (kWords == 1) return Splat(Load<float>(from));
  if constexpr (kWords == 2) return As<F32>(AOTC_X86(set1_pd)(Load<double>(from)));
#if AOTC_SIMD_LANES == 8
  return _mm256_broadcast_ps(static_cast<const __m128*>(from));
#else
  if constexpr (kWords == 4) return _mm512_broadcast_f32x4(Load<__m128>(from));
  return _mm512_broadcast_f32x8(Load<__m256>(from));
#endif
}

// For runtime/kernels/low_bit/binary_coded.h: the lanes of `table` that the low bits of the indices
// name.
AOTC_INLINE F32 Permute(F32 table, I32 indices) {
#if AOTC_SIMD_LANES == 8
  return _mm256_permutevar8x32_ps(table, As<Raw>(indices));
#else
  return _mm512_permutexvar_ps(As<Raw>(indices), table);
#endif
}

// For runtime/kernels/conv/sparse.h: lane j of vector i becomes lane i of vector j.
AOTC_INLINE void TransposeSquare(F32 (&rows)[kLanes]) {
  AOTC_UNROLL
  for (int i = 0; i < kLanes; i += 4) {
    const F32 ab_low = AOTC_X86(unpacklo_ps)(rows[i], rows[i + 1]);
    const F32 ab_high = AOTC_X86(unpackhi_ps)(rows[i], rows[i + 1]);
    const F32 cd_low = AOTC_X86(unpacklo_ps)(rows[i + 2], rows[i + 3]);
    const F32 cd_high = AOTC_X86(unpackhi_ps)(rows[i + 2], rows[i + 3]);
    rows[i] = AOTC_X86(shuffle_ps)(ab_low, cd_low, 0x44);
    rows[i + 1] = AOTC_X86(shuffle_ps)(ab_low, cd_low, 0xEE);
    rows[i + 2] = AOTC_X86(shuffle_ps)(ab_high, cd_high, 0x44);
    rows[i + 3] = AOTC_X86(shuffle_ps)(ab_high, cd_high, 0xEE);
  }
  // What remains is to transpose the 128-bit blocks.
  AOTC_UNROLL
  for (int i = 0; i < 4; ++i) {
    const F32 a = rows[i], b = rows[i + 4];
#if AOTC_SIMD_LANES == 8
    rows[i] = _mm256_permute2f128_ps(a, b, 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(a, b, 0x31);
#else
    const F32 c = rows[i + 8], d = rows[i + 12];
    const F32 ab_low = _mm512_shuffle_f32x4(a, b, 0x44), ab_high = _mm512_shuffle_f32x4(a, b, 0xEE);
    const F32 cd_low = _mm512_shuffle_f32x4(c, d, 0x44), cd_high = _mm512_shuffle_f32x4(c, d, 0xEE);
    rows[i] = _mm512_shuffle_f32x4(ab_low, cd_low, 0x88);
    rows[i + 4] = _mm512_shuffle_f32x4(ab_low, cd_low, 0xDD);
    rows[i + 8] = _mm512_shuffle_f32x4(ab_high, cd_high, 0x88);
    rows[i + 12] = _mm512_shuffle_f32x4(ab_high, cd_high, 0xDD);
#endif
  }
}

#define AOTC_SIMD_ADD_PAIRS

// The sums of neighbouring lanes: those of a, then those of b.
template <typename V>
AOTC_INLINE V AddPairs(V a, V b) {
#if AOTC_SIMD_LANES == 8
  const V sums = As<V>(_mm256_shuffle_ps(As<F32>(a), As<F32>(b), 0x88)) +
                 As<V>(_mm256_shuffle_ps(As<F32>(a), As<F32>(b), 0xDD));
  return As<V>(_mm256_permute4x64_epi64(As<Raw>(sums), 0xD8));
#else
  const I32 even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
  return As<V>(_mm512_permutex2var_epi32(As<Raw>(a), As<Raw>(even), As<Raw>(b))) +
         As<V>(_mm512_permutex2var_epi32(As<Raw>(a), As<Raw>(even + 1), As<Raw>(b)));
#endif
}

#endif

AOTC_INLINE I32 LoadStaged(const Staged* from) { return Load<I32>(from); }
AOTC_INLINE I32 BroadcastStaged(const Staged* from) { return Splat(Load<int32_t>(from)); }

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SIMD_X86_H_
