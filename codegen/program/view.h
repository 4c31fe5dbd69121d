// A strided window onto a buffer. Reshape, slice, transpose and broadcast only make new views.
#ifndef AOTC_CODEGEN_PROGRAM_VIEW_H_
#define AOTC_CODEGEN_PROGRAM_VIEW_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/types.h"

namespace aotc::codegen {

struct View {
  int buffer = -1;
  int64_t offset = 0;  // In bytes, of the first element.
  DType dtype = DType::kF32;
  Shape shape;
  Shape strides;  // In elements. An axis of extent 1 has the stride that would make it dense.

  static View Dense(int buffer, DType dtype, Shape shape);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const { return ElementCount(shape); }
  int64_t element_bytes() const { return ByteSize(dtype); }
  // The number of elements that are adjacent in memory, from the innermost axis out.
  int64_t run() const;
  bool dense() const { return run() == elements(); }

  View Sliced(int axis, int64_t begin, int64_t extent, int64_t step = 1) const;
  View Transposed(const std::vector<int64_t>& permutation) const;
  View Untransposed(const std::vector<int64_t>& permutation) const;  // Undoes Transposed.
  View BroadcastTo(const Shape& target) const;
  // Empty where the new shape would need a copy.
  std::optional<View> Reshaped(const Shape& target) const;

  bool operator==(const View&) const = default;
};

// Drops axes of extent 1 from views of one shape, and joins neighbours that are one in all of them.
// At least one axis remains.
void MergeAxes(std::vector<View>& views);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_PROGRAM_VIEW_H_
