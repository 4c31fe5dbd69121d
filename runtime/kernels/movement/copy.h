// Moves elements between strided views. T is an unsigned type of the element's size.
#ifndef AOTC_RUNTIME_KERNELS_MOVEMENT_COPY_H_
#define AOTC_RUNTIME_KERNELS_MOVEMENT_COPY_H_

#include "runtime/kernels/elementwise/map.h"
#include "runtime/simd/simd.h"
#include "runtime/xnnpack/abi.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// `to` may overlap `from`, if it is the lower.
AOTC_INLINE void CopyBytes(void* to, const void* from, ptrdiff_t bytes) {
  if constexpr (kLanes == 8 || (kLanes == 4 && !kHelium)) {  // A part of a vector takes longer.
    if (bytes > 0 && bytes < kVectorBytes) return CopyFew<kVectorBytes>(to, from, bytes);
  }
  CopyEachVector(static_cast<const char*>(from), bytes,
                 [to](ptrdiff_t i, Bytes value, auto access)
                     AOTC_INLINE_LAMBDA { access.Write(static_cast<char*>(to) + i, value); });
}

// With kCount, every run has that many elements.
template <typename T, int kCount>
struct CopyRun {
  AOTC_INLINE void Run(ptrdiff_t count, const T* input, T* output) const {
    if constexpr (kCount > 0) {
      __builtin_memmove(output, input, kCount * sizeof(T));
    } else {
      CopyBytes(output, input, count * sizeof(T));
    }
  }
};

template <typename T>
struct FillRun {
  AOTC_INLINE void Run(ptrdiff_t count, const T* input, T* output) const {
    const T value = Load<T>(input);
    if constexpr (sizeof(T) <= 4) {
      constexpr uint32_t kRepeat = ~uint32_t{0} / static_cast<T>(~T{0});
      const I32 values = Splat(static_cast<int32_t>(value * kRepeat));
      ForEachVector<T>(count, [&](ptrdiff_t i, auto access) { access.Write(output + i, values); });
    } else {
      for (ptrdiff_t i = 0; i < count; ++i) Store(output + i, value);
    }
  }
};

template <typename T>
struct StridedRun {
  int32_t input_step;
  int32_t output_step;

  AOTC_INLINE void Run(ptrdiff_t count, const T* input, T* output) const {
    ptrdiff_t i = 0;
    if constexpr (kLanes > 1 && sizeof(T) == 4) {
      typedef T Four __attribute__((vector_size(16)));  // NOLINT(modernize-use-using)
      const ptrdiff_t reversed = input_step == -1 && output_step == 1 ? count : 0;
      for (; i + 4 <= reversed; i += 4) {
        const Four values = Load<Four>(input - i - 3);
        Store(output + i, Four{values[3], values[2], values[1], values[0]});
      }
      // The second load ends at the last element wanted, which may be the last that exists.
      const ptrdiff_t alternate = input_step == 2 && output_step == 1 ? count : 0;
      for (; i + 4 <= alternate; i += 4) {
        const Four low = Load<Four>(input + 2 * i), high = Load<Four>(input + 2 * i + 3);
        Store(output + i, Four{low[0], low[2], high[1], high[3]});
      }
    }
    for (; i < count; ++i) {
      Store(output + i * output_step, Load<T>(input + i * input_step));
    }
  }
};

// Transposes between kPlanes planes and interleaved pixels, as from NCHW to RGB. A square tile
// would be mostly empty here; blocks of fixed size let the compiler choose shuffles.
template <typename T, int kPlanes, bool kToPlanes>
struct PlanarRun {
  int32_t plane_stride;

  AOTC_INLINE void Run(ptrdiff_t count, const T* input, T* output) const {
    constexpr int kBlock = 32;
    const ptrdiff_t stride = plane_stride;
    const auto move = [&](ptrdiff_t pixel) AOTC_INLINE_LAMBDA {
      AOTC_UNROLL
      for (ptrdiff_t p = 0; p < kPlanes; ++p) {
        const ptrdiff_t planar = p * stride + pixel, interleaved = pixel * kPlanes + p;
        Store(output + (kToPlanes ? planar : interleaved),
              Load<T>(input + (kToPlanes ? interleaved : planar)));
      }
    };
    ptrdiff_t done = 0;
    for (; kLanes > 1 && !kHelium && done + kBlock <= count; done += kBlock) {
      AOTC_INDEPENDENT_TURNS
      for (ptrdiff_t i = 0; i < kBlock; ++i) move(done + i);
    }
    for (; done < count; ++done) move(done);
  }
};

// Element i of a run is input column i and output row i, or the other way round with kByInputRow.
// Each has `length` values.
template <TransposeKernel* kKernel, typename T, bool kByInputRow>
struct TransposeRun {
  int32_t length;
  int32_t input_stride;
  int32_t output_stride;

  void Run(ptrdiff_t count, const T* input, T* output) const {
    // Both sides of a square tile stay in the first-level cache. A stripe of input rows is in
    // cache already, so it is better to write a few long output rows at a time.
    constexpr ptrdiff_t kTileCols = kByInputRow ? 32 / sizeof(T) : 64;
    constexpr ptrdiff_t kTileRows = kByInputRow ? 4096 : 64;
    const ptrdiff_t rows = kByInputRow ? count : length;
    const ptrdiff_t cols = kByInputRow ? length : count;
    for (ptrdiff_t col = 0; col < cols; col += kTileCols) {
      for (ptrdiff_t row = 0; row < rows; row += kTileRows) {
        kKernel(input + row * input_stride + col, output + col * output_stride + row,
                input_stride * sizeof(T), output_stride * sizeof(T),
                Lesser<ptrdiff_t>(kTileCols, cols - col), Lesser<ptrdiff_t>(kTileRows, rows - row));
      }
    }
  }
};

// Applies a kernel to bytes on their way from pixels to planes. A run counts pixels.
template <TransposeKernel* kTranspose, typename Kernel>
struct TransposeThen {
  struct {
    int32_t length;
    int32_t input_stride;
    int32_t output_stride;
  } planes;
  Kernel kernel;

  template <typename Input, typename Output>
  void Run(ptrdiff_t count, const Input* input, Output* output) const {
    constexpr ptrdiff_t kPlanes = 16;
    constexpr ptrdiff_t kPixels = 256;
    alignas(kVectorBytes) Input tile[kPlanes * kPixels + kOverreadBytes];
    for (ptrdiff_t first = 0; first < planes.length; first += kPlanes) {
      const ptrdiff_t rows = Lesser<ptrdiff_t>(kPlanes, planes.length - first);
      for (ptrdiff_t pixel = 0; pixel < count; pixel += kPixels) {
        const ptrdiff_t pixels = Lesser(kPixels, count - pixel);
        kTranspose(input + pixel * planes.input_stride + first, tile, planes.input_stride, kPixels,
                   rows, pixels);
        for (ptrdiff_t row = 0; row < rows; ++row) {
          kernel.Run(pixels, tile + row * kPixels,
                     output + (first + row) * planes.output_stride + pixel);
        }
      }
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_MOVEMENT_COPY_H_
