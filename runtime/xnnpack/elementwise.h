// XNNPACK's elementwise microkernels as kernels for Map.
#ifndef AOTC_RUNTIME_XNNPACK_ELEMENTWISE_H_
#define AOTC_RUNTIME_XNNPACK_ELEMENTWISE_H_

#include "runtime/kernels/elementwise/map.h"
#include "runtime/xnnpack/abi.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Calls function(count, input, output) without letting it read past the input, which may be the
// caller's and end at an unmapped page: the last elements go through a copy.
template <typename In, typename Out, typename Function>
AOTC_INLINE void WithoutOverread(ptrdiff_t count, const In* input, Out* output, Function function) {
  constexpr ptrdiff_t kTail = kOverreadBytes / sizeof(In);
  const ptrdiff_t tail = Lesser(count, kTail);
  In copy[2 * kTail] = {};
  __builtin_memcpy(copy, input + count - tail, tail * sizeof(In));
  if (count > tail) function(count - tail, input, output);
  function(tail, copy, output + count - tail);
}

template <UnaryKernel* kKernel, bool kGuarded, typename In, typename Out>
AOTC_INLINE void CallUnary(ptrdiff_t count, const In* input, Out* output, const void* params) {
  const auto call = [params](ptrdiff_t n, const In* from, Out* to) {
    kKernel(n * sizeof(In), from, to, params);
  };
  if constexpr (kGuarded) {
    WithoutOverread(count, input, output, call);
  } else {
    call(count, input, output);
  }
}

template <UnaryKernel* kKernel, bool kGuarded, typename In, typename Out, typename Params>
struct XnnUnary {
  Params params;

  void Run(ptrdiff_t count, const In* input, Out* output) const {
    CallUnary<kKernel, kGuarded>(count, input, output, &params);
  }
};

// The second operand is the table.
template <UnaryKernel* kKernel, bool kGuarded>
struct XnnLookup {
  void Run(ptrdiff_t count, const uint8_t* input, const uint8_t* table, uint8_t* output) const {
    CallUnary<kKernel, kGuarded>(count, input, output, table);
  }
};

template <BinaryKernel* kKernel, typename T, typename Params>
struct XnnBinary {
  Params params;

  void Run(ptrdiff_t count, const T* a, const T* b, T* output) const {
    kKernel(count * sizeof(T), a, b, output, &params);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_XNNPACK_ELEMENTWISE_H_
