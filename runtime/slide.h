// Moves line buffers between the pieces of a chain of layers. See InLineBuffer in schedule.h.
#ifndef AOTC_RUNTIME_SLIDE_H_
#define AOTC_RUNTIME_SLIDE_H_

#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Places are offsets from the scratch. They and the size are multiples of the arena's alignment.
struct Slide {
  int32_t from;
  int32_t to;
  int32_t bytes;
  int32_t origin_at;  // Where to keep the new origin, or -1.
  int32_t origin;
};

// The C library of a microcontroller may move one byte at a time.
AOTC_INLINE void MoveAligned(char* to, const char* from, ptrdiff_t bytes) {
  constexpr ptrdiff_t kChunk = kLanes > 1 ? 64 : 16;
  const ptrdiff_t step = to < from ? kChunk : -kChunk;
  for (ptrdiff_t at = to < from ? 0 : bytes - kChunk; bytes > 0; bytes -= kChunk, at += step) {
    I32 chunk[kChunk / kVectorBytes];
    AOTC_UNROLL
    for (ptrdiff_t i = 0; i < kChunk / kVectorBytes; ++i)
      chunk[i] = Load<I32>(from + at + i * kVectorBytes);
    AOTC_UNROLL
    for (ptrdiff_t i = 0; i < kChunk / kVectorBytes; ++i)
      Store(to + at + i * kVectorBytes, chunk[i]);
    __asm__("");
  }
}

inline AOTC_NOINLINE void RunSlides(char* scratch, const Slide* slides, int first, int last) {
  for (int i = first; i < last; ++i) {
    const Slide slide = slides[i];
    if (slide.from != slide.to) MoveAligned(scratch + slide.to, scratch + slide.from, slide.bytes);
    if (slide.origin_at >= 0) Store(scratch + slide.origin_at, slide.origin);
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SLIDE_H_
