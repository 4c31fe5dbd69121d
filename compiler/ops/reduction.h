// Ops that combine the elements along some axes.
#ifndef AOTC_COMPILER_OPS_REDUCTION_H_
#define AOTC_COMPILER_OPS_REDUCTION_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"

namespace aotc {

enum class ReduceKind { kSum, kMean, kMax, kMin, kProduct };  // On bool, kMax is any and kMin all.
std::string_view Name(ReduceKind kind);

// Reduced axes stay, with extent 1. A quantized sum or mean adds up x - zero point in int32 and
// requantizes that by input scale / (output scale * count), where the count of a sum is 1. A
// quantized product multiplies real values in order, as f32 would if it could not overflow or
// underflow.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  ReduceKind kind = ReduceKind::kSum;
  std::vector<int64_t> axes;                       // Ascending.
  std::optional<ElementType> type = std::nullopt;  // For a quantized sum or mean.
  bool fixed_point = false;                        // Those then requantize by FixedPointTotalScale.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// The i32 index of the first largest (or smallest) element. The axis stays, with extent 1.
struct ArgMax {
  static constexpr std::string_view kName = "arg_max";
  int64_t axis = 0;
  bool smallest = false;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// Along the last axis. 8-bit softmax follows SoftmaxTable, and 16-bit softmax Softmax16Bit.
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  float beta = 1;
  std::optional<ElementType> type = std::nullopt;  // Unset: that of the input.
  bool fixed_point = false;                        // As tflite-micro: FixedPointSoftmax, for int8.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_REDUCTION_H_
