// A filter, a bias or a row of scales, whether or not its values are known yet.
#ifndef AOTC_CODEGEN_LOWER_CONV_ARRAY_H_
#define AOTC_CODEGEN_LOWER_CONV_ARRAY_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/lower/core/lowering.h"

namespace aotc::codegen {

struct Array {
  View view;  // A constant's is in no buffer, and has offsets into its tensor.
  std::optional<Tensor> constant = std::nullopt;

  static Array Of(const Tensor& tensor);
  static Array Of(Value value, const Shape& shape, Lowering& lowering);
  static Array Zeros(DType dtype, int64_t size) { return Of(Tensor({{dtype}, {size}})); }
  template <typename T>
  static Array Of(DType dtype, const Shape& shape, const std::vector<T>& values) {
    return Of(Tensor({{dtype}, shape},
                     {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}));
  }

  Array Viewed(View other) const { return {std::move(other), constant}; }
  Array Sliced(int axis, Range range) const {
    return Viewed(view.Sliced(axis, range.begin, range.size()));
  }

  Tensor Values() const;  // Of a constant, dense and in the view's order.
  View InMemory(Lowering& lowering) const;
};

// Rows of 32-bit values, one after another, and then `spare` more words. It adds layers to copy
// them unless all are constant.
Array StackRows(const std::vector<Array>& rows, int64_t spare, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ARRAY_H_
