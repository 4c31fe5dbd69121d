// Pools keep the element type. Every window holds at least one real element.
#ifndef AOTC_COMPILER_OPS_POOLING_H_
#define AOTC_COMPILER_OPS_POOLING_H_

#include <cstdint>
#include <string_view>

#include "compiler/ir/op.h"
#include "compiler/ir/window.h"

namespace aotc {

// Padding never wins.
struct MaxPool {
  static constexpr std::string_view kName = "max_pool";
  Window2D window;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// Padding is left out of the divisor. Integers are averaged as stored, as in LiteRT.
struct AveragePool {
  static constexpr std::string_view kName = "average_pool";
  Window2D window;
  int64_t ties_away_from = 0;  // A stored value: -128 for i8 that stands in for u8.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_POOLING_H_
