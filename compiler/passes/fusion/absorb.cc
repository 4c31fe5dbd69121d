// Moves clamps, borders and dilation into the op that can do them for nothing. All bit-exact.
#include <algorithm>
#include <limits>

#include "compiler/ops/movement.h"
#include "compiler/ops/pooling.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

constexpr int kMaxClampDistance = 8;

// Why the ops that compute `x` cannot clamp it, or nothing.
std::string_view ObstacleToClamp(Value x, int distance) {
  if (!x.SoleUser()) return "something else reads the unclamped value";
  if (ResultSpecOf(x.node->op()) != nullptr) return "";
  if (!PicksElements(x.node) || distance == kMaxClampDistance) return "the producer has no limits";
  for (const Value input : x.node->inputs()) {
    const std::string_view obstacle = ObstacleToClamp(input, distance + 1);
    if (!obstacle.empty()) return obstacle;
  }
  return "";
}

Value Clamped(Value x, const ResultSpec& limits, Rewriter& rewriter) {
  Op op = x.node->op();
  std::vector<Value> inputs = x.node->inputs();
  if (const ResultSpec* output = ResultSpecOf(op); output != nullptr) {
    op = WithResultSpec(op, ClampedAgain(*output, limits));
  } else {
    for (Value& input : inputs) input = Clamped(input, limits, rewriter);
  }
  rewriter.At(x.node);
  return rewriter.Add(op, inputs);
}

// clamp(conv2d(x)) => conv2d(x) with limits, and so for every op that has an output stage.
Outcome FuseClamp(Node* node, Rewriter& rewriter) {
  const Match<Clamp> clamp(node);
  if (!clamp) return NoMatch();
  const Value x = clamp.input();
  if (!IsFloat(x) && !x.type().quantized()) return NoMatch();
  if (x.type() != node->type()) return rewriter.Decline("the clamp also converts");
  const std::string_view obstacle = ObstacleToClamp(x, 0);
  if (!obstacle.empty()) return rewriter.Decline(obstacle);
  return rewriter.Replace(clamp.result(), Clamped(x, clamp->output, rewriter));
}

// No stored value of `x` is below this.
double LowerBound(Value x) {
  const ResultSpec* output = ResultSpecOf(x.node->op());
  if (IsFloat(x)) return output != nullptr ? output->min : -std::numeric_limits<double>::infinity();
  if (output != nullptr && IsByte(x.type())) return output->Limits(x.type().element).min;
  return static_cast<double>(LowestInteger(x.type().dtype()));
}

// conv2d(pad(x)) => conv2d(x) with wider padding, which saves a copy of x. An average pool leaves
// its own padding out of the divisor, so it never matches.
Outcome FoldPad(Node* node, Rewriter& rewriter) {
  if (WindowOf(node->op()) == nullptr) return NoMatch();
  const Match<Pad> pad(node->input());
  if (!pad) return NoMatch();
  const Value x = pad.input();
  if (pad->mode != PadMode::kConstant) return rewriter.Decline("the border is not constant");
  if (pad->amounts[kBatch].total() != 0 || pad->amounts[kChannels].total() != 0) {
    return rewriter.Decline("only height and width can be padded implicitly");
  }
  if (node->As<MaxPool>() != nullptr) {
    if (!(pad->value <= LowerBound(x))) return rewriter.Decline("the border could win");
  } else if (pad->value != x.type().element.zero_point()) {
    return rewriter.Decline("the border is not zero");
  }

  Window2D window = *WindowOf(node->op());
  for (const auto& [axis, index] : {std::pair{&window.rows, kHeight}, {&window.cols, kWidth}}) {
    axis->padding.before += pad->amounts[index].before;
    axis->padding.after += pad->amounts[index].after;
    if (std::max(axis->padding.before, axis->padding.after) >= axis->span()) {
      return rewriter.Decline("a window would hold only padding");
    }
  }
  std::vector<Value> inputs = node->inputs();
  inputs[0] = x;
  std::vector<TensorType> types = node->InputTypeList();
  types[0] = x.type();
  const Op wider = WithWindow(node->op(), window);
  // The taps of a dilated pool can step over every real element.
  if (!wider.Infer(types).ok()) return rewriter.Decline("a window would hold only padding");
  return rewriter.Replace(node, wider, inputs);
}

// conv2d(reshape(pad(x))) => conv2d(pad(reshape(x))), as round a one-dimensional convolution.
Outcome MovePadPastReshape(Node* node, Rewriter& rewriter) {
  const Match<Reshape> reshape(node);
  if (!reshape || node->type().elements() == 0) return NoMatch();
  const Match<Pad> pad(reshape.input());
  const Node* user = reshape.result().SoleUser();
  if (!pad || !pad.result().SoleUser() || !user || !WindowOf(user->op())) return NoMatch();
  const auto axes = OperandAxes(pad.result().shape(), reshape->shape);
  if (!axes) return NoMatch();
  Pad moved = *pad;
  moved.amounts.assign(axes->size(), {});
  Shape shape = reshape->shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if ((*axes)[axis] >= 0) moved.amounts[axis] = pad->amounts[(*axes)[axis]];
    shape[axis] -= moved.amounts[axis].total();
  }
  return rewriter.Replace(node, moved, {rewriter.Reshaped(pad.input(), shape)});
}

// slice(conv2d(x)) => conv2d(x) with less padding, where the slice crops what the padding added.
Outcome FoldCrop(Node* node, Rewriter& rewriter) {
  const Match<Slice> slice(node);
  if (!slice || !slice->step.empty()) return NoMatch();
  const Value full = slice.input();
  if (WindowOf(full.node->op()) == nullptr || !full.SoleUser() ||
      slice->shape[kBatch] != full.shape()[kBatch] ||
      slice->shape[kChannels] != full.shape()[kChannels]) {
    return NoMatch();
  }
  Window2D window = *WindowOf(full.node->op());
  for (const auto& [axis, index] : {std::pair{&window.rows, kHeight}, {&window.cols, kWidth}}) {
    const int64_t begin = slice->begin[index];
    const int64_t dropped_after = full.shape()[index] - begin - slice->shape[index];
    axis->padding.before -= begin * axis->stride;
    axis->padding.after -= dropped_after * axis->stride;
    if (axis->padding.before < 0 || axis->padding.after < 0) {
      return rewriter.Decline("the crop is wider than the padding");
    }
  }
  rewriter.At(full.node);
  return rewriter.Replace(node, WithWindow(full.node->op(), window), full.node->inputs());
}

Value BeforeReshape(Value x) {
  const Match<Reshape> reshape(x);
  return reshape ? reshape.input() : x;
}

// batch_to_space(conv2d(space_to_batch(x))) => dilated conv2d(x). Both ends are a transpose
// between reshapes.
Outcome RecognizeDilation(Node* node, Rewriter& rewriter) {
  const Match<Transpose> to_space(node);
  if (!to_space) return NoMatch();
  const Value blocks = BeforeReshape(to_space.input());
  Node* conv = blocks.node;
  if (!IsAnyOf<Conv2D, DepthwiseConv2D>(conv) || conv->input().shape()[kBatch] < 2)
    return NoMatch();
  const Match<Transpose> to_batch(BeforeReshape(conv->input()));
  if (!to_batch || !blocks.SoleUser() || !to_space.input().SoleUser()) return NoMatch();
  Window2D window = *WindowOf(conv->op());
  if (window.rows.stride != 1 || window.cols.stride != 1) {
    return rewriter.Decline("the convolution has a stride");
  }
  if (IsDynamicRange(conv)) return rewriter.Decline("each block is quantized on its own");

  const Shape& in = conv->input().shape();
  const Shape& out = blocks.shape();
  const std::vector<Run> gathers = Runs(to_batch.input().shape(), to_batch->permutation);
  const std::vector<Run> scatters = Runs(to_space.input().shape(), to_space->permutation);
  for (int64_t rows = 1; rows <= in[kBatch]; ++rows) {
    for (int64_t cols = 1; rows * cols <= in[kBatch]; ++cols) {
      if (in[kBatch] % (rows * cols) != 0) continue;
      const int64_t batch = in[kBatch] / (rows * cols);
      if (gathers != Runs({batch, in[1], rows, in[2], cols, in[3]}, {2, 4, 0, 1, 3, 5}) ||
          scatters != Runs({rows, cols, batch, out[1], out[2], out[3]}, {2, 3, 0, 4, 1, 5})) {
        continue;
      }
      for (const auto& [axis, factor] : {std::pair{&window.rows, rows}, {&window.cols, cols}}) {
        axis->dilation *= factor;
        axis->padding = {axis->padding.before * factor, axis->padding.after * factor};
      }
      std::vector<Value> inputs = conv->inputs();
      inputs[0] = rewriter.Reshaped(to_batch.input(), {batch, in[1] * rows, in[2] * cols, in[3]});
      const Value dilated = rewriter.Add(WithWindow(conv->op(), window), inputs);
      return rewriter.Replace(node->result(), rewriter.Reshaped(dilated, node->type().shape));
    }
  }
  return rewriter.Decline("the transposes are not space-to-batch and its inverse");
}

}  // namespace

const Pass kFuseClamp = {"fuse-clamp", PassKind::kDefault,
                         "Moves a clamp into the op that computes its operand", FuseClamp};
const Pass kFoldPad = {"fold-pad", PassKind::kDefault,
                       "Makes a pad or a crop part of a convolution's or max pool's own padding",
                       FirstOf<FoldPad, MovePadPastReshape, FoldCrop>};
const Pass kRecognizeDilation = {
    "recognize-dilation", PassKind::kDefault,
    "Makes a dilated convolution of space-to-batch, convolution, batch-to-space",
    RecognizeDilation};

}  // namespace aotc
