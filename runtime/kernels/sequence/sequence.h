// Running sums and the Fourier transform, over dense rows.
#ifndef AOTC_RUNTIME_KERNELS_SEQUENCE_SEQUENCE_H_
#define AOTC_RUNTIME_KERNELS_SEQUENCE_SEQUENCE_H_

#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Each row is [extent, inner].
struct CumSumParams {
  int32_t extent;
  int32_t inner;
};

// T is float, or unsigned so that it wraps.
template <typename T>
AOTC_NOINLINE void CumSum(const CumSumParams& params, const T* input, T* output, int begin,
                          int end) {
  constexpr int kBlock = 8;  // A fixed length, which lets the compiler vectorize.
  const ptrdiff_t inner = params.inner;
  const ptrdiff_t size = params.extent * inner;
  for (ptrdiff_t row = begin; row < end; ++row) {
    const T* from = Advance(input, row * size);
    T* to = Advance(output, row * size);
    if (inner < kBlock) {  // Sums stay in a register, since a load would wait for the last store.
      for (ptrdiff_t first = 0; first < inner; ++first) {
        T sum = to[first] = from[first];
        for (ptrdiff_t i = first + inner; i < size; i += inner) to[i] = sum += from[i];
      }
      continue;
    }
    ptrdiff_t i = 0;
    for (; i < inner; ++i) to[i] = from[i];
    for (; i + kBlock <= size; i += kBlock) {
      T sums[kBlock];
      for (int j = 0; j < kBlock; ++j) sums[j] = to[i - inner + j] + from[i + j];
      __builtin_memcpy(to + i, sums, sizeof sums);
    }
    for (; i < size; ++i) to[i] = to[i - inner] + from[i];
  }
}

template <typename V>
struct Complex {
  V re;
  V im;

  AOTC_INLINE Complex Turned(Complex<float> by) const {
    return {re * by.re - im * by.im, re * by.im + im * by.re};
  }
};

// In place, from bit-reversed order. `turns` holds exp(-i pi k / size) for each k below size.
template <typename V>
AOTC_INLINE void Butterflies(Complex<V>* values, int size, const Complex<float>* turns) {
  for (int half = 1; half < size; half *= 2) {
    for (int k = 0; k < half; ++k) {
      const Complex<float> turn = turns[k * (size / half)];
      for (int i = k; i < size; i += 2 * half) {
        const Complex<V> a = values[i];
        const Complex<V> b = values[i + half].Turned(turn);
        values[i] = {a.re + b.re, a.im + b.im};
        values[i + half] = {a.re - b.re, a.im - b.im};
      }
    }
  }
}

// Rows of 2 * size samples, transformed as `size` complex ones. V is float or F32, with a row in
// each lane. Scratch holds size + 1 complex values of V.
template <typename V>
AOTC_NOINLINE void RealFft(int size, const float* input, const void* table, float* output,
                           void* scratch, int begin, int end) {
  constexpr int kRows = sizeof(V) / sizeof(float);
  const auto* turns = static_cast<const Complex<float>*>(table);
  auto* values = static_cast<Complex<V>*>(scratch);
  const auto lane = [scratch](ptrdiff_t index, int part, int row) {
    return static_cast<char*>(scratch) + ((2 * index + part) * kRows + row) * sizeof(float);
  };
  for (ptrdiff_t top = begin; top < end; top += kRows) {
    const int rows = Lesser<int>(kRows, end - top);
    for (int i = 0, reversed = 0; i < size; ++i) {
      if (rows < kRows) values[reversed] = {V{}, V{}};
      for (int row = 0; row < rows; ++row) {
        const float* pair = Advance(input, 2 * ((top + row) * size + i));
        Store(lane(reversed, 0, row), pair[0]);
        Store(lane(reversed, 1, row), pair[1]);
      }
      int bit = size / 2;
      for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
      reversed |= bit;
    }
    Butterflies(values, size, turns);

    // Separates the transforms of the even and the odd samples, and joins them.
    values[size] = values[0];
    for (int k = 0; k <= size / 2; ++k) {
      const Complex<V> a = values[k];
      const Complex<V> b = values[size - k];
      const Complex<V> even = {(a.re + b.re) * 0.5F, (a.im - b.im) * 0.5F};
      const auto odd = Complex<V>{(a.im + b.im) * 0.5F, (b.re - a.re) * 0.5F}.Turned(turns[k]);
      values[size - k] = {even.re - odd.re, odd.im - even.im};
      values[k] = {even.re + odd.re, even.im + odd.im};
    }
    for (int row = 0; row < rows; ++row) {
      float* to = Advance(output, 2 * (top + row) * (size + 1));
      for (ptrdiff_t k = 0; k <= size; ++k) {
        to[2 * k] = Load<float>(lane(k, 0, row));
        to[2 * k + 1] = Load<float>(lane(k, 1, row));
      }
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_SEQUENCE_SEQUENCE_H_
