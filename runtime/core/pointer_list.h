// For kernels that take any number of operands.
#ifndef AOTC_RUNTIME_CORE_POINTER_LIST_H_
#define AOTC_RUNTIME_CORE_POINTER_LIST_H_

#include "runtime/core/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The arguments of a call, from its operands on.
template <int kCount>
struct PointerList {
  const void* pointers[kCount];
  int begin;
  int end;

  template <typename... Arguments>
  AOTC_INLINE explicit PointerList(Arguments... arguments) {
    static_assert(sizeof...(arguments) == kCount + 2, "the pointers, and then begin and end");
    int index = 0;
    (Take(index++, arguments), ...);
  }

 private:
  AOTC_INLINE void Take(int index, const void* pointer) { pointers[index] = pointer; }
  AOTC_INLINE void Take(int index, int row) { (index == kCount ? begin : end) = row; }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_CORE_POINTER_LIST_H_
