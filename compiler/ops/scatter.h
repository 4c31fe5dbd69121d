// Puts slices where indices say.
#ifndef AOTC_COMPILER_OPS_SCATTER_H_
#define AOTC_COMPILER_OPS_SCATTER_H_

#include <cstdint>
#include <string_view>

#include "compiler/ir/op.h"

namespace aotc {

// (fill [], i32 or i64 indices [n], updates [n, size]) gives [extent, size]. It starts as `fill`,
// and then each update in turn replaces its row or is added to it. An index out of range does
// nothing. Sums are of f32, or of plain i32 or i64, which wrap.
struct Scatter {
  static constexpr std::string_view kName = "scatter";
  int64_t extent = 0;
  bool adds = false;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_SCATTER_H_
