#include "codegen/lower/conv/array.h"

#include <algorithm>
#include <string>

#include "codegen/lower/core/copy.h"

namespace aotc::codegen {
namespace {

void Gather(const char* from, const View& view, int axis, char*& to) {
  const int64_t size = view.element_bytes();
  if (axis + 1 == view.rank() && view.strides[axis] == 1) {
    to = std::copy_n(from, view.shape[axis] * size, to);
    return;
  }
  for (int64_t i = 0; i < view.shape[axis]; ++i) {
    const char* part = from + i * view.strides[axis] * size;
    if (axis + 1 == view.rank()) {
      to = std::copy_n(part, size, to);
    } else {
      Gather(part, view, axis + 1, to);
    }
  }
}

}  // namespace

Array Array::Of(const Tensor& tensor) {
  return {View::Dense(-1, tensor.type().dtype(), tensor.shape()), tensor};
}

Array Array::Of(Value value, const Shape& shape, Lowering& lowering) {
  if (!value.constant()) return {lowering.Read(value, shape, Layout::kAny)};
  return {View::Dense(-1, value.type().dtype(), shape), *value.constant()};
}

Tensor Array::Values() const {
  const TensorType type = {{view.dtype}, view.shape};
  if (view.dense() && type.bytes() == constant->type().bytes()) return constant->WithType(type);
  Tensor values(type);
  char* to = values.mutable_bytes();
  Gather(constant->bytes().data() + view.offset, view, 0, to);
  return values;
}

View Array::InMemory(Lowering& lowering) const {
  return constant ? lowering.Weights(Values()) : view;
}

Array StackRows(const std::vector<Array>& rows, int64_t spare, Lowering& lowering) {
  const int64_t length = rows[0].view.elements();
  const int64_t size = std::ssize(rows) * length + spare;
  if (std::ranges::all_of(rows, [](const Array& row) { return row.constant.has_value(); })) {
    std::string bytes;
    for (const Array& row : rows) bytes.append(row.Values().bytes());
    bytes.resize(4 * size);
    return Array::Of(Tensor({{DType::kI32}, {size}}, bytes));
  }
  const View stack = lowering.Temporary(DType::kI32, {size});
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    View row = rows[i].InMemory(lowering);
    row.dtype = DType::kI32;
    Copy(row, stack.Sliced(0, i * length, length), lowering);
  }
  return {stack};
}

}  // namespace aotc::codegen
