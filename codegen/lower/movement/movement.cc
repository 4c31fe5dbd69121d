// Ops that only move elements. Most become views; the rest fill a destination part by part.
#include "compiler/ops/movement.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "codegen/lower/core/copy.h"
#include "codegen/lower/ops.h"
#include "compiler/ir/status.h"
#include "compiler/ops/convolution.h"

namespace aotc::codegen {
namespace {

constexpr int kMostMirroredAxes = 4;  // Each triples the number of copies.

void FillBorders(View whole, const Node& node, Lowering& lowering) {
  const Pad& pad = *node.As<Pad>();
  const View value =
      lowering.Weights(Tensor::Of(node.type().WithShape(Shape(whole.rank(), 1)), {pad.value}));
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const Padding amount = pad.amounts[axis];
    const int64_t inside = whole.shape[axis] - amount.total();
    for (const View& border : {whole.Sliced(axis, 0, amount.before),
                               whole.Sliced(axis, amount.before + inside, amount.after)}) {
      Copy(value.BroadcastTo(border.shape), border, lowering);
    }
    whole = whole.Sliced(axis, amount.before, inside);
  }
}

// Along each axis from `axis` on, the result is a reversed piece, the whole, and a reversed piece.
void Mirror(const View& from, const View& to, const Pad& pad, int axis, Lowering& lowering) {
  if (axis == to.rank()) return Copy(from, to, lowering);
  const auto [before, after] = pad.amounts[axis];
  const int64_t extent = from.shape[axis];
  const int64_t skip = pad.mode == PadMode::kReflect ? 1 : 0;
  Mirror(from, to.Sliced(axis, before, extent), pad, axis + 1, lowering);
  if (before > 0) {
    Mirror(from.Sliced(axis, before - 1 + skip, before, -1), to.Sliced(axis, 0, before), pad,
           axis + 1, lowering);
  }
  if (after > 0) {
    Mirror(from.Sliced(axis, extent - 1 - skip, after, -1), to.Sliced(axis, before + extent, after),
           pad, axis + 1, lowering);
  }
}

// A matrix product packs its right side from any strides, so that needs no transposing copy: one
// that only closes the gaps may do.
std::optional<View> ReshapeForPacking(const Node& node, const View& input, Lowering& lowering) {
  const Node* user = node.result().SoleUser();
  if (!user || !user->As<BatchMatMul>() || user->input(0) == node.result()) return std::nullopt;
  std::vector<int64_t> order(input.rank());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return input.strides[a] > input.strides[b]; });
  const View from = input.Transposed(order);
  std::optional<View> result =
      View::Dense(-1, from.dtype, from.shape).Untransposed(order).Reshaped(node.type().shape);
  if (!result) return std::nullopt;
  const View compact = lowering.Temporary(from.dtype, from.shape);
  Copy(from, compact, lowering);
  result->buffer = compact.buffer;
  return result;
}

}  // namespace

absl::Status LowerReshape(const Node& node, Lowering& lowering) {
  const View input = lowering.Held(node.input());
  if (const auto view = input.Reshaped(node.type().shape)) {
    lowering.Define(node.result(), *view);
  } else if (const auto compact = ReshapeForPacking(node, input, lowering)) {
    lowering.Define(node.result(), *compact);
  } else {
    Copy(input, lowering.Write(node.result(), input.shape, Layout::kAny), lowering);
  }
  return absl::OkStatus();
}

absl::Status LowerTranspose(const Node& node, Lowering& lowering) {
  lowering.Define(node.result(),
                  lowering.Read(node.input()).Transposed(node.As<Transpose>()->permutation));
  return absl::OkStatus();
}

absl::Status LowerSlice(const Node& node, Lowering& lowering) {
  const Slice& slice = *node.As<Slice>();
  View view = lowering.Read(node.input());
  for (int axis = 0; axis < view.rank(); ++axis) {
    view = view.Sliced(axis, slice.begin[axis], slice.shape[axis], slice.Step(axis));
  }
  lowering.Define(node.result(), view);
  return absl::OkStatus();
}

absl::Status LowerBroadcast(const Node& node, Lowering& lowering) {
  lowering.Define(node.result(), lowering.Read(node.input()).BroadcastTo(node.type().shape));
  return absl::OkStatus();
}

absl::Status LowerBitcast(const Node& node, Lowering& lowering) {
  const DType dtype = node.type().dtype();
  const bool same_size = ByteSize(dtype) == ByteSize(node.input().type().dtype());
  View view = lowering.Read(node.input(), same_size ? Layout::kAny : Layout::kDense);
  const auto alignment = [](DType type) { return type == DType::kC64 ? 4 : ByteSize(type); };
  if (alignment(dtype) > alignment(view.dtype)) {
    const View aligned = lowering.Temporary(view.dtype, view.shape);
    Copy(view, aligned, lowering);
    view = aligned;
  }
  view.dtype = dtype;
  if (!same_size) {
    view.shape = node.type().shape;
    view.strides = DenseStrides(view.shape);
  }
  lowering.Define(node.result(), view);
  return absl::OkStatus();
}

absl::Status LowerConcat(const Node& node, Lowering& lowering) {
  const View whole = lowering.Destination(node);
  for (size_t i = 0; const View& part : ConcatParts(node, whole, node.As<Concat>()->axis)) {
    Copy(lowering.Read(node.inputs()[i++]), part, lowering);
  }
  lowering.Define(node.result(), whole);
  return absl::OkStatus();
}

absl::Status LowerPad(const Node& node, Lowering& lowering) {
  const Pad& pad = *node.As<Pad>();
  const View whole = lowering.Destination(node);
  const View input = lowering.Read(node.input());
  if (pad.mode == PadMode::kConstant) {
    Copy(input, PadInterior(whole, pad.amounts), lowering);
    FillBorders(whole, node, lowering);
  } else {
    int axes = 0;
    for (const Padding& amount : pad.amounts) axes += amount.total() > 0 ? 1 : 0;
    if (axes > kMostMirroredAxes) {
      return Unsupported("it mirrors ", axes, " axes, and the limit is ", kMostMirroredAxes);
    }
    Mirror(input, whole, pad, 0, lowering);
  }
  lowering.Define(node.result(), whole);
  return absl::OkStatus();
}

absl::Status LowerOutput(const Node& node, Lowering& lowering) {
  Copy(lowering.Read(node.input()), lowering.Destination(node), lowering);
  return absl::OkStatus();
}

}  // namespace aotc::codegen
