#include "compiler/passes/stream/time_map.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/sensor/pixels.h"
#include "compiler/ops/sensor/spectrum.h"
#include "compiler/ops/sequence.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/permutation.h"

namespace aotc {
namespace {

absl::Status NeedsAllFrames() { return Unsupported("it combines all the frames"); }

// Time stays the first axis that varies after the same leading elements.
absl::StatusOr<TimeMap> MapReshape(const Shape& from, const Shape& to, int axis) {
  const AxisSplit before(from, axis);
  for (int result_axis = 0; result_axis < std::ssize(to); ++result_axis) {
    const AxisSplit after(to, result_axis);
    if (after.outer != before.outer || after.extent == 1) continue;
    return TimeMap{axis,
                   result_axis,
                   {.scale = after.inner, .last = after.inner - 1, .divisor = before.inner}};
  }
  return Unsupported("it mixes time with another axis");
}

absl::StatusOr<TimeMap> MapMove(const Node& node, int input, int axis) {
  TimeMap map = {axis, axis, {}};
  if (const auto* reshape = node.As<Reshape>()) {
    return MapReshape(node.input().shape(), reshape->shape, axis);
  }
  if (const auto* transpose = node.As<Transpose>()) {
    map.axis = static_cast<int>(Inverse(transpose->permutation)[axis]);
  } else if (const auto* slice = node.As<Slice>()) {
    const int64_t step = slice->shape[axis] == 1 ? 1 : slice->Step(axis);
    if (step < 0) return Unsupported("it reverses time");
    map.frames = {.scale = step, .first = slice->begin[axis], .last = slice->begin[axis]};
  } else if (const auto* pad = node.As<Pad>()) {
    if (pad->mode != PadMode::kConstant && pad->amounts[axis].total() > 0) {
      return Unsupported("it mirrors the ends of the window");
    }
    map.frames = IndexMap::Window({.padding = pad->amounts[axis]});
  } else if (const auto* frames = node.As<Frames>()) {
    if (frames->axis == axis) map.frames = IndexMap::Window({frames->size, frames->step});
    if (frames->axis < axis) ++map.axis;
  } else if (const auto* gather = node.As<Gather>()) {
    if (input > 0 || gather->batch_dims > 0 || gather->axis == axis) {
      return Unsupported("it picks frames by their index");
    }
    if (gather->axis < axis) map.axis += node.input(1).type().rank() - 1;
  } else if (const auto* concat = node.As<Concat>(); concat && concat->axis == axis) {
    return Unsupported("it joins tensors along time");
  } else if (node.As<Bitcast>() && axis >= node.type().rank()) {
    return NeedsAllFrames();
  }
  return map;
}

// For ops with no InputRegion that keep their leading axes: whether they leave this one alone.
std::optional<bool> KeepsAxis(const Node& node, int axis) {
  if (const auto* reduce = node.As<Reduce>()) return std::ranges::count(reduce->axes, axis) == 0;
  if (const auto* extreme = node.As<ArgMax>()) return extreme->axis != axis;
  if (const auto* sum = node.As<CumSum>()) return sum->axis != axis;
  if (node.As<Magnitude>()) return axis < node.type().rank();
  if (IsAnyOf<RealFft, InverseRealFft, FixedFft, FilterBank, UnpackRgb565>(&node)) {
    return axis + 1 < std::min(node.type().rank(), node.input().type().rank());
  }
  return std::nullopt;
}

// A long dilated window reads few of the frames that it spans. Taken apart, they can stay in a
// ring.
Value GatherTaps(GraphBuilder& b, Value x, int axis, int64_t count, WindowAxis& window) {
  constexpr int64_t kLeastGap = 4;
  if (window.size == 1 || window.dilation < kLeastGap * count || window.padding != Padding{} ||
      (count > 1 && window.stride > 1)) {
    return x;
  }
  std::vector<Value> taps;
  for (int64_t tap = 0; tap < window.size; ++tap) {
    taps.push_back(b.SliceAxis(x, axis, tap * window.dilation, count));
  }
  window.dilation = count;
  return b.Concat(std::move(taps), axis);
}

}  // namespace

bool OnlyMoves(const Node& node) {
  return IsAnyOf<Reshape, Transpose, Slice, Pad, Frames, Gather, Concat, Broadcast, Bitcast>(&node);
}

bool JoinsFrames(const Node& node) { return IsElementwise(&node) || node.As<Concat>(); }

absl::StatusOr<TimeMap> MapTime(const Node& node, int input, int axis) {
  if (node.types().size() != 1 || !node.op().evaluable() || node.type().elements() == 0) {
    return Unsupported("it has no form that takes one frame at a time");
  }
  if (OnlyMoves(node)) return MapMove(node, input, axis);
  if (input > 0 && !JoinsFrames(node)) return NeedsAllFrames();
  if (const std::optional<bool> keeps = KeepsAxis(node, axis)) {
    if (!*keeps) return NeedsAllFrames();
    return TimeMap{axis, axis, {}};
  }
  const Region region = node.InputRegion(input, axis);
  if (!region && HasFilter(&node) && IsDynamicRange(&node) && !node.As<Dense>()) {
    return Unsupported("it quantizes its input by the range of the whole window");
  }
  if (!region) return NeedsAllFrames();
  const bool has_window = AnyWindowOf(node.op()) != nullptr;
  if (HasFilter(&node) && has_window && axis == kChannels) {
    return Unsupported("it has other weights for each frame");
  }
  if (!has_window && (*region != IndexMap{} || (node.As<TransposedConv2D>() && axis != kBatch))) {
    return Unsupported("it resamples time");
  }
  const int64_t extent = node.input(input).shape()[axis], count = node.type().shape[axis];
  if ((*region)({0, 1}).end <= 0 || (*region)({count - 1, count}).begin >= extent) {
    return Unsupported("some of its frames read only padding");
  }
  return TimeMap{axis, axis, *region};
}

Value AddFrames(GraphBuilder& b, const Node& node, const TimeMap& map, Range frames,
                std::vector<Value> inputs) {
  const int axis = map.input_axis;
  Shape shape = node.type().shape;
  shape[map.axis] = frames.size();
  if (!inputs[0]) return b.Splat(node.type().WithShape(shape), node.As<Pad>()->value);
  if (JoinsFrames(node)) return b.Add(node.op(), std::move(inputs));

  const Range read = map.frames(frames);
  const Padding padding = {
      std::clamp<int64_t>(-read.begin, 0, read.size()),
      std::clamp<int64_t>(read.end - node.input().shape()[axis], 0, read.size())};
  if (node.As<Reshape>()) {
    // The frames of the input may hold more than is wanted, at either end.
    const AxisSplit wanted(shape, map.axis);
    const Value rows =
        b.Reshape(inputs[0], {wanted.outer, inputs[0].type().elements() / wanted.outer});
    const int64_t skipped = frames.begin * map.frames.scale - read.begin * map.frames.divisor;
    return b.Reshape(b.SliceAxis(rows, 1, skipped, wanted.extent * wanted.inner), shape);
  }
  if (const auto* slice = node.As<Slice>()) {
    std::vector<int64_t> begin = slice->begin;
    begin[axis] = 0;
    return b.Slice(inputs[0], begin, shape, slice->step);
  }
  if (node.As<Broadcast>()) return b.Broadcast(inputs[0], shape);
  if (const auto* pad = node.As<Pad>()) {
    Pad cropped = *pad;
    cropped.amounts[axis] = padding;
    return b.Add(cropped, inputs);
  }
  const Window2D* given = AnyWindowOf(node.op());
  if (!given || (axis != kHeight && axis != kWidth)) return b.Add(node.op(), std::move(inputs));
  Window2D window = *given;
  WindowAxis& along = axis == kHeight ? window.rows : window.cols;
  along.padding = padding;
  inputs[0] = GatherTaps(b, inputs[0], axis, frames.size(), along);
  if (frames.size() == 1) along.stride = 1;
  return b.Add(WithWindow(node.op(), window), std::move(inputs));
}

}  // namespace aotc
