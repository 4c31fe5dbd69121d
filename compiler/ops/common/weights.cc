#include "compiler/ops/common/weights.h"

#include <string>
#include <utility>

namespace aotc {

Tensor SliceOf(const Tensor& tensor, int axis, Range range) {
  TensorType type = tensor.type();
  if (Quantization& own = type.element.quantization; own.per_channel() && own.axis == axis) {
    own.scales = {own.scales.begin() + range.begin, own.scales.begin() + range.end};
    if (!own.per_channel()) own.axis = 0;
  }
  const int64_t extent = std::exchange(type.shape[axis], range.size());
  const int64_t step =
      ElementCount({type.shape.begin() + axis + 1, type.shape.end()}) * ByteSize(type.dtype());
  std::string bytes;
  for (size_t start = 0; start < tensor.bytes().size(); start += extent * step) {
    bytes += tensor.bytes().substr(start + range.begin * step, range.size() * step);
  }
  return {type, bytes};
}

}  // namespace aotc
