// Kernels for Map whose second operand is a table of 256 bytes, for Helium, AVX2 and AVX-512.
#ifndef AOTC_RUNTIME_KERNELS_ELEMENTWISE_LOOKUP_H_
#define AOTC_RUNTIME_KERNELS_ELEMENTWISE_LOOKUP_H_

#include "runtime/kernels/elementwise/map.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

#if defined(AOTC_SIMD_HELIUM)

struct GatherLookup {
  AOTC_INLINE void Run(ptrdiff_t count, const uint8_t* input, const uint8_t* table,
                       uint8_t* output) const {
    ForEachVector<uint8_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const auto bytes = As<uint8x16_t>(access.template Read<Bytes>(input + i));
      access.Write(output + i, As<Bytes>(vldrbq_gather_offset_u8(table, bytes)));
    });
  }
};

#elif AOTC_SIMD_LANES == 8

// XNNPACK's kernel prepares its table on each call, which takes most of a short run. In each half,
// every 16 entries but the first are XORed with the 16 before them.
struct ShuffleLookup {
  AOTC_INLINE void Run(ptrdiff_t count, const uint8_t* input, const uint8_t* table,
                       uint8_t* output) const {
    ForEachVector<uint8_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const auto bytes = access.template Read<Bytes>(input + i);
      Bytes index = bytes & 127;
      Raw halves[2] = {};
      // A negative index gives zero, so the changes add up as far as the entry.
      AOTC_UNROLL
      for (ptrdiff_t row = 0; row < 128; row += 16, index -= 16) {
        AOTC_UNROLL
        for (ptrdiff_t half = 0; half < 2; ++half) {
          const Raw changes = As<Raw>(BroadcastWords<4>(table + 128 * half + row));
          halves[half] ^= _mm256_shuffle_epi8(changes, As<Raw>(index));
        }
      }
      access.Write(output + i, _mm256_blendv_epi8(halves[0], halves[1], As<Raw>(bytes)));
    });
  }
};

#else

// Permutes of words take a third of the instructions of XNNPACK's shuffles of bytes. The table is
// 128 words: entry i, then entry i + 128.
struct PermuteLookup {
  AOTC_INLINE void Run(ptrdiff_t count, const uint8_t* input, const uint8_t* table,
                       uint8_t* output) const {
    constexpr __mmask64 kOddBytes = 0xAAAAAAAAAAAAAAAA;
    const Raw parts[] = {Load<Raw>(table), Load<Raw>(table + 64), Load<Raw>(table + 128),
                         Load<Raw>(table + 192)};
    // The word that the low seven bits of each index name.
    const auto words = [&](Raw index) AOTC_INLINE_LAMBDA {
      return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(index, _mm512_set1_epi16(64)),
                                     _mm512_permutex2var_epi16(parts[0], index, parts[1]),
                                     _mm512_permutex2var_epi16(parts[2], index, parts[3]));
    };
    ForEachVector<uint8_t>(count, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const Raw bytes = access.template Read<Raw>(input + i);
      const Raw even = words(bytes);
      const Raw odd = words(_mm512_srli_epi16(bytes, 8));
      const Raw lower = _mm512_mask_blend_epi8(kOddBytes, even, _mm512_slli_epi16(odd, 8));
      const Raw upper = _mm512_mask_blend_epi8(kOddBytes, _mm512_srli_epi16(even, 8), odd);
      access.Write(output + i, _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), lower, upper));
    });
  }
};

#endif

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ELEMENTWISE_LOOKUP_H_
