// For kernels that take any number of operands.
#ifndef AOTC_RUNTIME_POINTER_LIST_H_
#define AOTC_RUNTIME_POINTER_LIST_H_

#include "runtime/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// The arguments of a call, from its operands on. Brace elision sorts them: {arguments...}.
template <int kCount>
struct PointerList {
  const void* pointers[kCount];
  int begin;
  int end;
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_POINTER_LIST_H_
