// Ops that work along one axis and keep it.
#ifndef AOTC_COMPILER_OPS_SEQUENCE_H_
#define AOTC_COMPILER_OPS_SEQUENCE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"

namespace aotc {

// The k largest along the last axis, largest first, and their i32 indices. Of equal elements, the
// earlier comes first. Where NaN goes is unspecified.
struct TopK {
  static constexpr std::string_view kName = "top_k";
  int64_t k = 1;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, absl::Span<Tensor> out) const;
};

// out[i] = out[i - 1] + x[i] along the axis, on f32 or on plain i32 or i64, which wrap. Quantized
// values add up as f32.
struct CumSum {
  static constexpr std::string_view kName = "cum_sum";
  int64_t axis = 0;
  std::optional<ElementType> type = std::nullopt;  // Unset: that of the input.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// f32 [..., n] gives f32 [..., n / 2 + 1, 2]: the real and imaginary parts of
// sum over j of x[j] * exp(-2 pi i j k / n), unscaled. CheckFftLength limits n.
struct RealFft {
  static constexpr std::string_view kName = "real_fft";

  void Fields(FieldVisitor& /*visit*/) {}
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_SEQUENCE_H_
