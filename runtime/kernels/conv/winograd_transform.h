// Winograd's minimal filtering along one axis.
#ifndef AOTC_RUNTIME_KERNELS_CONV_WINOGRAD_TRANSFORM_H_
#define AOTC_RUNTIME_KERNELS_CONV_WINOGRAD_TRANSFORM_H_

#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Gives kOutputs results of a filter with kTaps from kSize products. The polynomials are evaluated
// at 0, at pairs of opposite points and at infinity, in that order. The compiler transforms the
// weights for the same points.
template <int kOutputs, int kTaps>
class Winograd1D {
 public:
  static constexpr int kSize = kOutputs + kTaps - 1;
  static_assert(kSize == 1 || kSize == 4 || kSize == 6 || kSize == 8);

  template <typename V>
  static AOTC_INLINE void Forward(const V (&in)[kSize], V (&out)[kSize]) {
    if constexpr (kSize == 1) {
      out[0] = in[0];
    } else {
      constexpr Tables kTables = MakeTables();
      out[0] = Weighted<kPairs + 1>(kTables.all, in, 0);
      out[kSize - 1] = Weighted<kPairs + 1>(kTables.all, in, 1);
      AOTC_UNROLL
      for (int pair = 0; pair < kPairs; ++pair) {
        const V odd = Weighted<kPairs>(kTables.others[pair], in, 1);
        const V even = Weighted<kPairs>(kTables.others[pair], in, 2);
        out[1 + 2 * pair] = AddScaled(odd, Point(pair), even);
        out[2 + 2 * pair] = AddScaled(odd, -Point(pair), even);
      }
    }
  }

  template <typename V>
  static AOTC_INLINE void Backward(const V (&in)[kSize], V (&out)[kOutputs]) {
    out[0] = in[0];
    if constexpr (kSize > 1) out[kOutputs - 1] = in[kSize - 1];
    AOTC_UNROLL
    for (int pair = 0; pair < kPairs; ++pair) {
      const V parts[] = {in[1 + 2 * pair] + in[2 + 2 * pair], in[1 + 2 * pair] - in[2 + 2 * pair]};
      float power = 1;
      AOTC_UNROLL
      for (int i = 0; i < kOutputs; ++i, power *= Point(pair)) {
        if constexpr (kOutputs > 2) {
          if (pair == 0 && i > 0 && i < kOutputs - 1) {
            out[i] = parts[i % 2] * power;
            continue;
          }
        }
        out[i] = AddScaled(parts[i % 2], power, out[i]);
      }
    }
  }

 private:
  static constexpr int kPairs = (kSize - 1) / 2;

  // Products of (x^2 - point^2), by power of x^2: over all pairs, and over all but one.
  struct Tables {
    float all[4];
    float others[3][4];
  };

  // Points near 1 round least.
  static constexpr float Point(int pair) {
    if (kSize == 6) return pair == 0 ? 0.625F : 1.5F;
    return pair == 0 ? 1 : pair == 1 ? 0.5F : 2;
  }

  static constexpr Tables MakeTables() {
    Tables tables = {};
    for (int skipped = 0; skipped <= kPairs; ++skipped) {
      float* product = skipped < kPairs ? tables.others[skipped] : tables.all;
      product[0] = 1;
      for (int pair = 0; pair < kPairs; ++pair) {
        for (int i = 3; pair != skipped && i >= 0; --i) {
          product[i] = (i > 0 ? product[i - 1] : 0) - product[i] * Point(pair) * Point(pair);
        }
      }
    }
    return tables;
  }

  // With four products every factor is 1 or -1, so integers stay exact.
  template <typename V>
  static AOTC_INLINE V AddScaled(V value, float factor, V sum) {
    if constexpr (kSize > 4) {
      if (factor != 1 && factor != -1) return MulAdd(value, Splat(factor), sum);
    }
    return factor > 0 ? sum + value : sum - value;
  }

  // Over every other input from `first`. The last coefficient is 1.
  template <int kTerms, typename V>
  static AOTC_INLINE V Weighted(const float* coefficients, const V (&in)[kSize], int first) {
    V sum = in[first + 2 * (kTerms - 1)];
    AOTC_UNROLL
    for (int i = 0; i < kTerms - 1; ++i) sum = AddScaled(in[first + 2 * i], coefficients[i], sum);
    return sum;
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_WINOGRAD_TRANSFORM_H_
