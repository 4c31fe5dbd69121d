// Fewer and simpler ops that move data. All of these rewrites are bit-exact.
#include "compiler/ops/movement.h"

#include <algorithm>

#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

// reshape(reshape(x)) => reshape(x), and a reshape to the same shape => x.
Outcome SimplifyReshape(Node* node, Rewriter& rewriter) {
  const Match<Reshape> reshape(node);
  if (!reshape) return NoMatch();
  const Value x = reshape.input();
  if (x.shape() != reshape->shape && !Match<Reshape>(x)) return NoMatch();
  return rewriter.Replace(reshape.result(), rewriter.Reshaped(x, reshape->shape));
}

// The shape in which a constant operand means, for a tensor of shape `inner`, what it now means for
// that tensor's reshape to `outer`.
std::optional<Shape> ShapeBeforeReshape(const Shape& constant, const Shape& inner,
                                        const Shape& outer) {
  if (constant == outer) return inner;
  Shape shape(inner.size(), 1);
  const int64_t elements = ElementCount(constant);
  if (elements == 1) return shape;
  if (inner.empty() || constant.back() != elements || inner.back() != elements) return std::nullopt;
  shape.back() = elements;
  return shape;
}

// f(reshape(x)) => reshape(f(x)) for elementwise f, so that f meets its producer and reshapes meet
// each other.
Outcome SinkReshape(Node* node, Rewriter& rewriter) {
  if (!IsElementwise(node)) return NoMatch();
  const Shape& outer = node->type().shape;
  const Shape* inner = nullptr;
  for (const Value input : node->inputs()) {
    if (input.constant() != nullptr) continue;
    const Match<Reshape> reshape(input);
    if (!reshape || input.shape() != outer) return NoMatch();
    if (inner != nullptr && *inner != reshape.input().shape()) return NoMatch();
    inner = &reshape.input().shape();
  }
  if (inner == nullptr || *inner == outer) return NoMatch();
  std::vector<Shape> shapes;
  for (const Value input : node->inputs()) {
    const std::optional<Shape> shape = ShapeBeforeReshape(input.shape(), *inner, outer);
    if (!shape) return rewriter.Decline("a constant varies along a reshaped axis");
    if (input.constant() == nullptr && input.SoleUser() == nullptr) {
      return rewriter.Decline("something else reads the reshape");
    }
    shapes.push_back(*shape);
  }

  std::vector<Value> inputs = node->inputs();
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = rewriter.Reshaped(inputs[i], shapes[i]);
  return rewriter.Replace(node->result(),
                          rewriter.Reshaped(rewriter.Add(node->op(), inputs), outer));
}

// transpose(transpose(x)) => transpose(x), and a transpose that moves nothing => reshape.
Outcome SimplifyTranspose(Node* node, Rewriter& rewriter) {
  const Match<Transpose> transpose(node);
  if (!transpose) return NoMatch();
  const Value x = transpose.input();
  if (MovesData(x.shape(), transpose->permutation) && !Match<Transpose>(x)) return NoMatch();
  return rewriter.Replace(transpose.result(), rewriter.Transposed(x, transpose->permutation));
}

// The same slice with steps only where they matter.
Slice Normalized(Slice slice) {
  bool strided = false;
  for (size_t axis = 0; axis < slice.step.size(); ++axis) {
    if (slice.shape[axis] == 1) slice.step[axis] = 1;
    strided |= slice.step[axis] != 1;
  }
  if (!strided) slice.step.clear();
  return slice;
}

// Whether all that the slice reads along an axis lies in [begin, begin + extent).
bool ReadsWithin(const Slice& slice, int axis, int64_t begin, int64_t extent) {
  const int64_t first = slice.begin[axis];
  const int64_t last = first + (slice.shape[axis] - 1) * slice.Step(axis);
  return std::min(first, last) >= begin && std::max(first, last) < begin + extent;
}

Outcome NormalizeSlice(Node* node, Rewriter& rewriter) {
  const Match<Slice> slice(node);
  if (!slice) return NoMatch();
  const Slice plain = Normalized(*slice);
  if (plain.step.empty() && plain.shape == slice.input().shape()) {
    return rewriter.Replace(slice.result(), slice.input());
  }
  return plain.step == slice->step ? NoMatch() : rewriter.Replace(node, plain, {slice.input()});
}

Outcome MergeSlices(Node* node, Rewriter& rewriter) {
  const Match<Slice> outer(node);
  if (!outer) return NoMatch();
  const Match<Slice> inner(outer.input());
  if (!inner) return NoMatch();
  Slice merged = {inner->begin, outer->shape};
  for (int axis = 0; axis < node->type().rank(); ++axis) {
    merged.begin[axis] += outer->begin[axis] * inner->Step(axis);
    merged.step.push_back(outer->shape[axis] == 1 ? 1 : outer->Step(axis) * inner->Step(axis));
  }
  return rewriter.Replace(node, Normalized(merged), {inner.input()});
}

// slice(concat(a, b)) => slice(a), where it reads from one part.
Outcome SliceOnePart(Node* node, Rewriter& rewriter) {
  const Match<Slice> slice(node);
  if (!slice) return NoMatch();
  const Match<Concat> concat(slice.input());
  if (!concat) return NoMatch();
  const int axis = static_cast<int>(concat->axis);
  int64_t offset = 0;
  for (const Value part : concat.node()->inputs()) {
    if (ReadsWithin(*slice, axis, offset, part.shape()[axis])) {
      Slice local = *slice;
      local.begin[axis] -= offset;
      return rewriter.Replace(node, local, {part});
    }
    offset += part.shape()[axis];
  }
  return rewriter.Decline("the slice spans several parts");
}

// slice(pad(x)) => slice(x), where it leaves the border out.
Outcome SliceInsidePad(Node* node, Rewriter& rewriter) {
  const Match<Slice> slice(node);
  if (!slice) return NoMatch();
  const Match<Pad> pad(slice.input());
  if (!pad) return NoMatch();
  Slice local = *slice;
  for (int axis = 0; axis < node->type().rank(); ++axis) {
    if (!ReadsWithin(*slice, axis, pad->amounts[axis].before, pad.input().shape()[axis])) {
      return rewriter.Decline("the slice reads the border");
    }
    local.begin[axis] -= pad->amounts[axis].before;
  }
  return rewriter.Replace(node, local, {pad.input()});
}

// gather(x, evenly spaced constants) => reshape(slice(x)).
Outcome GatherToSlice(Node* node, Rewriter& rewriter) {
  const Match<Gather> gather(node);
  if (!gather || gather->batch_dims != 0) return NoMatch();
  const Tensor* indices = gather.input(1).constant();
  if (indices == nullptr || indices->size() == 0) return NoMatch();
  const Shape& shape = gather.input().shape();
  const auto index = [&](int64_t i) {
    return std::clamp<int64_t>(indices->Integer(i), 0, shape[gather->axis] - 1);
  };
  const int64_t step = indices->size() > 1 ? index(1) - index(0) : 1;
  for (int64_t i = 0; i < indices->size(); ++i) {
    if (step == 0 || index(i) != index(0) + i * step) {
      return rewriter.Decline("the indices are not evenly spaced");
    }
  }
  Slice slice = {Shape(shape.size(), 0), shape, Shape(shape.size(), 1)};
  slice.begin[gather->axis] = index(0);
  slice.shape[gather->axis] = indices->size();
  slice.step[gather->axis] = step;
  const Value part = rewriter.Add(Normalized(slice), {gather.input()});
  return rewriter.Replace(gather.result(), rewriter.Reshaped(part, node->type().shape));
}

// Whether `b` carries on along the axis where `a` stops.
bool Adjoin(const Match<Slice>& a, const Match<Slice>& b, int64_t axis) {
  if (!a || !b || a.input() != b.input() || !a->step.empty() || !b->step.empty()) return false;
  std::vector<int64_t> end = a->begin;
  end[axis] += a->shape[axis];
  return end == b->begin;
}

// concat(a, slice(x), next slice(x)) => concat(a, slice(x)), which undoes a split.
Outcome JoinSlices(Node* node, Rewriter& rewriter) {
  const Match<Concat> concat(node);
  if (!concat) return NoMatch();
  const std::vector<Value>& old = node->inputs();
  std::vector<Value> parts;
  for (size_t begin = 0, end = 0; begin < old.size(); begin = end) {
    int64_t extent = old[end++].shape()[concat->axis];
    while (end < old.size() &&
           Adjoin(Match<Slice>(old[end - 1]), Match<Slice>(old[end]), concat->axis)) {
      extent += old[end++].shape()[concat->axis];
    }
    parts.push_back(old[begin]);
    if (end - begin == 1) continue;
    const Match<Slice> first(old[begin]);
    Slice joined = *first;
    joined.shape[concat->axis] = extent;
    parts.back() = rewriter.Add(joined, {first.input()});
  }
  return parts.size() == old.size() ? NoMatch() : rewriter.Replace(node, *concat, parts);
}

// A concatenation that only feeds another along the same axis.
bool IsNested(Value value) {
  const Match<Concat> inner(value);
  if (!inner) return false;
  const Match<Concat> outer(value.SoleUser());
  return outer && outer->axis == inner->axis;
}

// concat(concat(a, b), c) => concat(a, b, c), and concat(a) => a.
Outcome FlattenConcat(Node* node, Rewriter& rewriter) {
  const Match<Concat> concat(node);
  if (!concat) return NoMatch();
  const std::vector<Value>& old = node->inputs();
  if (old.size() == 1) return rewriter.Replace(concat.result(), old[0]);
  // The outermost one flattens the whole tree, in linear time.
  if (IsNested(concat.result()) || std::none_of(old.begin(), old.end(), IsNested)) return NoMatch();
  std::vector<Value> parts;
  std::vector<Value> pending(old.rbegin(), old.rend());
  while (!pending.empty()) {
    const Value part = pending.back();
    pending.pop_back();
    if (IsNested(part)) {
      pending.insert(pending.end(), part.node->inputs().rbegin(), part.node->inputs().rend());
    } else {
      parts.push_back(part);
    }
  }
  return rewriter.Replace(node, *concat, parts);
}

// pad(pad(x)) => pad(x), and a pad by nothing => x.
Outcome SimplifyPad(Node* node, Rewriter& rewriter) {
  const Match<Pad> outer(node);
  if (!outer) return NoMatch();
  if (node->type() == outer.input().type()) return rewriter.Replace(outer.result(), outer.input());
  const Match<Pad> inner(outer.input());
  if (!inner) return NoMatch();
  if (outer->mode != PadMode::kConstant || inner->mode != PadMode::kConstant ||
      outer->value != inner->value) {
    return rewriter.Decline("the borders differ");
  }
  Pad merged = *outer;
  for (size_t axis = 0; axis < merged.amounts.size(); ++axis) {
    merged.amounts[axis].before += inner->amounts[axis].before;
    merged.amounts[axis].after += inner->amounts[axis].after;
  }
  return rewriter.Replace(node, merged, {inner.input()});
}

Outcome SimplifyBroadcast(Node* node, Rewriter& rewriter) {
  const Match<Broadcast> outer(node);
  if (!outer) return NoMatch();
  if (node->type() == outer.input().type()) return rewriter.Replace(outer.result(), outer.input());
  const Match<Broadcast> inner(outer.input());
  return inner ? rewriter.Replace(node, *outer, {inner.input()}) : NoMatch();
}

// binary(x, broadcast(y)) => binary(x, y), and the same for a splat constant.
Outcome BroadcastImplicitly(Node* node, Rewriter& rewriter) {
  if (node->As<Binary>() == nullptr) return NoMatch();
  for (int side = 0; side < 2; ++side) {
    std::vector<Value> inputs = node->inputs();
    Value& operand = inputs[side];
    const Match<Broadcast> broadcast(operand);
    const Tensor* constant = operand.constant();
    if (!broadcast && (constant == nullptr || constant->size() == 1 || !constant->IsSplat())) {
      continue;
    }
    const TensorType small = broadcast ? broadcast.input().type()
                                       : operand.type().WithShape(Shape(operand.shape().size(), 1));
    if (*BroadcastShapes(small.shape, inputs[1 - side].shape()) != node->type().shape) {
      rewriter.Decline("the result's shape depends on the broadcast");
      continue;
    }
    operand = broadcast
                  ? broadcast.input()
                  : rewriter.AddConstant(Tensor(small, constant->bytes().substr(0, small.bytes())));
    return rewriter.Replace(node, node->op(), inputs);
  }
  return NoMatch();
}

}  // namespace

const Pass kSimplifyReshapes = {"simplify-reshapes", PassKind::kDefault,
                                "Merges reshapes and removes those that change nothing",
                                SimplifyReshape};
const Pass kSinkReshapes = {"sink-reshapes", PassKind::kDefault,
                            "Moves reshapes after elementwise ops", SinkReshape};
const Pass kSimplifyTransposes = {"simplify-transposes", PassKind::kDefault,
                                  "Merges transposes; one that moves nothing becomes a reshape",
                                  SimplifyTranspose};
const Pass kSimplifySlices = {
    "simplify-slices", PassKind::kDefault,
    "Merges slices, reads through concatenations and pads, and turns gathers into slices",
    FirstOf<NormalizeSlice, MergeSlices, SliceOnePart, SliceInsidePad, GatherToSlice>};
const Pass kSimplifyConcats = {"simplify-concats", PassKind::kDefault,
                               "Flattens concatenations and rejoins split tensors",
                               FirstOf<FlattenConcat, JoinSlices>};
const Pass kSimplifyPads = {"simplify-pads", PassKind::kDefault,
                            "Merges pads and removes those that add nothing", SimplifyPad};
const Pass kSimplifyBroadcasts = {"simplify-broadcasts", PassKind::kDefault,
                                  "Leaves broadcasting to the binary op that reads the result",
                                  FirstOf<SimplifyBroadcast, BroadcastImplicitly>};

}  // namespace aotc
