#include "codegen/program/view.h"

#include <algorithm>
#include <utility>

#include "absl/log/check.h"

namespace aotc::codegen {
namespace {

View Normalized(View view) {
  int64_t dense = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] == 1) view.strides[axis] = dense;
    dense = view.strides[axis] * view.shape[axis];
  }
  return view;
}

}  // namespace

View View::Dense(int buffer, DType dtype, Shape shape) {
  Shape strides = DenseStrides(shape);
  return {buffer, 0, dtype, std::move(shape), std::move(strides)};
}

int64_t View::run() const {
  int64_t length = 1;
  for (int axis = rank() - 1; axis >= 0 && strides[axis] == length; --axis) length *= shape[axis];
  return length;
}

View View::Sliced(int axis, int64_t begin, int64_t extent, int64_t step) const {
  View view = *this;
  view.offset += begin * strides[axis] * element_bytes();
  view.shape[axis] = extent;
  if (extent > 1) view.strides[axis] *= step;
  return Normalized(std::move(view));
}

View View::Transposed(const std::vector<int64_t>& permutation) const {
  View view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = shape[permutation[axis]];
    view.strides[axis] = strides[permutation[axis]];
  }
  return Normalized(std::move(view));
}

View View::Untransposed(const std::vector<int64_t>& permutation) const {
  std::vector<int64_t> inverse(rank());
  for (int axis = 0; axis < rank(); ++axis) inverse[permutation[axis]] = axis;
  return Transposed(inverse);
}

View View::BroadcastTo(const Shape& target) const {
  CHECK_EQ(shape.size(), target.size());
  View view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != target[axis]) view.strides[axis] = 0;
  }
  view.shape = target;
  return Normalized(std::move(view));
}

std::optional<View> View::Reshaped(const Shape& target) const {
  std::vector<View> merged = {*this};
  MergeAxes(merged);
  const View& source = merged[0];

  View view = {buffer, offset, dtype, target, Shape(target.size(), 1)};
  int from = source.rank();
  int64_t left = 1;  // Of source axis `from`.
  int64_t stride = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    if (left == 1) {
      left = source.shape[--from];
      stride = source.strides[from];
    }
    if (left % target[axis] != 0) return std::nullopt;
    view.strides[axis] = stride;
    stride *= target[axis];
    left /= target[axis];
  }
  return Normalized(std::move(view));
}

void MergeAxes(std::vector<View>& views) {
  int kept = 0;
  for (int axis = 0; axis < views[0].rank(); ++axis) {
    const int64_t extent = views[0].shape[axis];
    if (extent == 1) continue;
    const bool joins = kept > 0 && std::all_of(views.begin(), views.end(), [&](const View& view) {
                         return view.strides[kept - 1] == view.strides[axis] * extent;
                       });
    if (!joins) ++kept;
    for (View& view : views) {
      view.shape[kept - 1] = joins ? view.shape[kept - 1] * extent : extent;
      view.strides[kept - 1] = view.strides[axis];
    }
  }
  for (View& view : views) {
    view.shape.resize(kept);
    view.strides.resize(kept);
    if (kept == 0) view.shape = view.strides = {1};
  }
}

}  // namespace aotc::codegen
