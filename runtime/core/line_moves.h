// Moves line buffers between the work items of a chain of layers. See InLineBuffer in schedule.h.
#ifndef AOTC_RUNTIME_CORE_LINE_MOVES_H_
#define AOTC_RUNTIME_CORE_LINE_MOVES_H_

#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Places are offsets from the scratch. They and the size are multiples of the arena's alignment.
// Where they fit, 16-bit fields halve a table, which may be a third of a small model's code.
template <typename Field>
struct LineMove {
  static constexpr int kUnit = sizeof(Field) == 2 ? 4 : 1;
  static constexpr Field InUnits(int32_t value) { return static_cast<Field>(value / kUnit); }

  // `origin_place` is where to keep the new origin. If it is negative, `new_origin` is added to the
  // one at -4 - origin_place.
  constexpr LineMove(int32_t source, int32_t target, int32_t size, int32_t origin_place,
                     int32_t new_origin)
      : from(InUnits(source)),
        to(InUnits(target)),
        bytes(InUnits(size)),
        origin_at(InUnits(origin_place)),
        origin(InUnits(new_origin)) {}

  Field from;
  Field to;
  Field bytes;
  Field origin_at;
  Field origin;
};

// The C library of a microcontroller may move one byte at a time.
AOTC_INLINE void MoveAligned(char* to, const char* from, ptrdiff_t bytes) {
#if defined(AOTC_SIMD_HELIUM)
  return to < from ? CopyVectors(to, from, bytes) : CopyVectorsBackwards(to, from, bytes);
#endif
  constexpr ptrdiff_t kChunk = kLanes > 1 ? 64 : 16;
  const ptrdiff_t step = to < from ? kChunk : -kChunk;
  for (ptrdiff_t at = to < from ? 0 : bytes - kChunk; bytes > 0; bytes -= kChunk, at += step) {
    I32 chunk[kChunk / kVectorBytes];
    AOTC_UNROLL
    for (ptrdiff_t i = 0; i < kChunk / kVectorBytes; ++i)
      chunk[i] = InVectorRegister(LoadAligned<I32>(from + at + i * kVectorBytes));
    AOTC_UNROLL
    for (ptrdiff_t i = 0; i < kChunk / kVectorBytes; ++i)
      StoreAligned(to + at + i * kVectorBytes, chunk[i]);
    __asm__("");
  }
}

template <typename Field>
AOTC_NOINLINE void RunLineMoves(char* scratch, const LineMove<Field>* moves, int first, int last) {
  constexpr ptrdiff_t kUnit = LineMove<Field>::kUnit;
  for (int i = first; i < last; ++i) {
    const LineMove<Field>& move = moves[i];
    if (move.from != move.to) {
      MoveAligned(scratch + kUnit * move.to, scratch + kUnit * move.from, kUnit * move.bytes);
    }
    ptrdiff_t place = kUnit * move.origin_at;
    auto origin = static_cast<uint32_t>(kUnit * move.origin);
    if (place < 0) {
      place = -4 - place;
      origin += LoadAligned<uint32_t>(scratch + place);
    }
    StoreAligned(scratch + place, origin);
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_CORE_LINE_MOVES_H_
