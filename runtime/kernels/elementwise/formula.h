// A tree of elementwise operations, evaluated in one pass with nothing stored on the way.
//
// An expression has `At(pointers, index, access)`, which gives its lanes.
// runtime/kernels/elementwise/operations.h has the operations.
#ifndef AOTC_RUNTIME_KERNELS_ELEMENTWISE_FORMULA_H_
#define AOTC_RUNTIME_KERNELS_ELEMENTWISE_FORMULA_H_

#include "runtime/core/pointer_list.h"
#include "runtime/kernels/elementwise/estimate.h"
#include "runtime/kernels/elementwise/map.h"
#include "runtime/kernels/elementwise/operations.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// One of the call's inputs. If kRepeated, it has one value for the whole run.
template <typename T, int kIndex, bool kRepeated>
struct Operand {
  template <typename Access>
  AOTC_INLINE Lanes<T> At(const void* const* pointers, ptrdiff_t index, Access access) const {
    const auto* run = static_cast<const T*>(pointers[kIndex]);
    return kRepeated ? SplatLanes(Load<T>(run)) : LoadLanes(run + index, access);
  }
};

template <typename T>
struct Number {
  T value;

  template <typename... Where>
  AOTC_INLINE Lanes<T> At(Where... /*where*/) const {
    return SplatLanes(value);
  }
};

template <typename Operation, typename... Terms>
struct Of;

template <typename Operation, typename A>
struct Of<Operation, A> {
  Operation operation;
  A a;

  template <typename... Where>
  AOTC_INLINE auto At(Where... where) const {
    return operation(a.At(where...));
  }
};

template <typename Operation, typename A, typename B>
struct Of<Operation, A, B> {
  Operation operation;
  A a;
  B b;

  template <typename... Where>
  AOTC_INLINE auto At(Where... where) const {
    return operation(a.At(where...), b.At(where...));
  }
};

template <typename Operation, typename A, typename B, typename C>
struct Of<Operation, A, B, C> {
  Operation operation;
  A a;
  B b;
  C c;

  template <typename... Where>
  AOTC_INLINE auto At(Where... where) const {
    return operation(a.At(where...), b.At(where...), c.At(where...));
  }
};

// The loop nest's strides are in bytes, since the operands differ in type. kAtOnce vectors
// share the work of the loop.
template <typename Output, int kAtOnce, typename Given, int kOperands>
AOTC_NOINLINE void RunFormula(const Given& given, const PointerList<kOperands>& list) {
  const auto& params = UnaliasedParams(given);
  ForEachRun(
      params.nest, list.begin, list.end, [&](int row, int run, ptrdiff_t count) AOTC_INLINE_LAMBDA {
        const void* pointers[kOperands];
        AOTC_UNROLL
        for (int i = 0; i < kOperands; ++i) {
          pointers[i] =
              params.nest.strides[i].At(static_cast<const char*>(list.pointers[i]), row, run);
        }
        auto* output = static_cast<Output*>(const_cast<void*>(pointers[kOperands - 1]));
        ptrdiff_t done = 0;
        for (; kAtOnce > 1 && done + ptrdiff_t{kAtOnce} * kLanes <= count;
             done += ptrdiff_t{kAtOnce} * kLanes) {
          Lanes<Output> results[kAtOnce];
          AOTC_UNROLL
          for (ptrdiff_t v = 0; v < kAtOnce; ++v)
            results[v] = params.kernel.At(+pointers, done + v * kLanes, WholeVector{});
          AOTC_UNROLL
          for (ptrdiff_t v = 0; v < kAtOnce; ++v)
            StoreLanes(output + done + v * kLanes, results[v], WholeVector{});
        }
        ForEachVector<float>(count - done, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
          StoreLanes(output + done + i, params.kernel.At(+pointers, done + i, access), access);
        });
      });
}

// (params, inputs..., output, begin, end)
template <typename Output, int kAtOnce = 1, typename Given, typename... Arguments>
AOTC_INLINE void Formula(const Given& given, Arguments... arguments) {
  RunFormula<Output, kAtOnce>(given, PointerList<sizeof...(arguments) - 2>(arguments...));
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ELEMENTWISE_FORMULA_H_
