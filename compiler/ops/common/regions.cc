#include "compiler/ops/common/regions.h"

namespace aotc {

Region WindowRegion(const Window2D& window, int axis, bool mixes_channels) {
  if (axis == kChannels && mixes_channels) return std::nullopt;
  return IndexMap::Window(axis == kHeight  ? window.rows
                          : axis == kWidth ? window.cols
                                           : WindowAxis{});
}

Region SameIndexRegion(const TensorType& input, int axis) {
  return IndexMap{.scale = input.shape[axis] == 1 ? 0 : 1};
}

}  // namespace aotc
