// The loops that apply a kernel to each run of one or two strided operands.
//
// A kernel has `void Run(count, inputs..., output) const`.
#ifndef AOTC_RUNTIME_KERNELS_ELEMENTWISE_MAP_H_
#define AOTC_RUNTIME_KERNELS_ELEMENTWISE_MAP_H_

#include "runtime/core/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Each row holds `runs` runs of `width` elements. Strides::pixel leads to the next run.
template <int kOperands>
struct LoopNest {
  int32_t runs;
  int32_t width;
  Strides strides[kOperands];  // The output's come last.
  bool flat;                   // Rows follow one another in every operand.
  bool rows_are_runs;          // `begin` and `end` count runs, because rows are so large.
};

template <typename Kernel, int kOperands>
struct MapParams {
  LoopNest<kOperands> nest;
  Kernel kernel;
};

// Calls body(row, run, count) for the runs in rows [begin, end).
template <int kOperands, typename Body>
AOTC_INLINE void ForEachRun(const LoopNest<kOperands>& nest, int begin, int end, Body body) {
  const int runs = nest.runs;
  ptrdiff_t width = nest.width;
  int row = begin;
  int run = 0;
  int left = end - begin;
  if (nest.flat) {
    width *= left;
    left = 1;
  } else if (nest.rows_are_runs) {
    row = begin / runs;
    run = begin % runs;
  } else {
    left *= runs;
  }
  for (; left > 0; --left) {
    body(row, run, width);
    if (++run == runs) run = 0, ++row;
  }
}

template <typename Given, typename Input, typename Output>
AOTC_NOINLINE void Map(const Given& given, const Input* input, Output* output, int begin, int end) {
  const auto& params = UnaliasedParams(given);
  const Strides* strides = params.nest.strides;
  ForEachRun(params.nest, begin, end, [&](int row, int run, ptrdiff_t count) AOTC_INLINE_LAMBDA {
    params.kernel.Run(count, strides[0].At(input, row, run), strides[1].At(output, row, run));
  });
}

template <typename Given, typename First, typename Second, typename Output>
AOTC_NOINLINE void Map(const Given& given, const First* a, const Second* b, Output* output,
                       int begin, int end) {
  const auto& params = UnaliasedParams(given);
  const Strides* strides = params.nest.strides;
  ForEachRun(params.nest, begin, end, [&](int row, int run, ptrdiff_t count) AOTC_INLINE_LAMBDA {
    params.kernel.Run(count, strides[0].At(a, row, run), strides[1].At(b, row, run),
                      strides[2].At(output, row, run));
  });
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_ELEMENTWISE_MAP_H_
