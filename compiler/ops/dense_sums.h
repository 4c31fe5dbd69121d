// The sums of an 8-bit dense layer before any rounding, for ops that must round as LiteRT does.
#ifndef AOTC_COMPILER_OPS_DENSE_SUMS_H_
#define AOTC_COMPILER_OPS_DENSE_SUMS_H_

#include <cstdint>
#include <string_view>

#include "compiler/ir/op.h"

namespace aotc {

// x i8 [rows, depth] and a filter i8 [channels, depth] with zero point 0 give plain i32
// [rows, channels]: filter . (x - zero point), which wraps.
struct DenseSums {
  static constexpr std::string_view kName = "dense_sums";

  void Fields(FieldVisitor& /*visit*/) {}
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_DENSE_SUMS_H_
