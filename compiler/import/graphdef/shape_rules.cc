// Ops that rearrange tensors, make them, or read their shapes.
#include <algorithm>

#include "compiler/import/common/moving_slices.h"
#include "compiler/import/common/operands.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/graphdef/rule.h"

namespace aotc {
namespace {

NodeResults ImportIdentity(GraphBuilder& /*b*/, SourceNode& node) { return node.inputs(); }

NodeResults ImportIdentityWithMessage(GraphBuilder& /*b*/, SourceNode& node) {
  node.Ignore("message");
  return node.input();
}

NodeResults ImportEnsureShape(GraphBuilder& b, SourceNode& node) {
  const auto wanted = node.Get<PartialShape>("shape");
  const Shape& shape = node.input().shape();
  const auto fits = [](int64_t limit, int64_t extent) { return limit < 0 || limit == extent; };
  if (wanted && !std::equal(wanted->begin(), wanted->end(), shape.begin(), shape.end(), fits)) {
    return b.Fail(Invalid("it wants shape ", ToString(*wanted), ", not ", ToString(shape)));
  }
  return node.input();
}

NodeResults ImportShape(GraphBuilder& b, SourceNode& node) {
  return b.Integers(node.input().shape(), node.Type("out_type", DType::kI32));
}

NodeResults ImportSize(GraphBuilder& b, SourceNode& node) {
  return b.Splat({{node.Type("out_type", DType::kI32)}, {}},
                 static_cast<double>(node.input().type().elements()));
}

NodeResults ImportRank(GraphBuilder& b, SourceNode& node) {
  return b.Splat({{DType::kI32}, {}}, node.input().type().rank());
}

template <int kValue>
NodeResults ImportFillLike(GraphBuilder& b, SourceNode& node) {
  return b.Splat(node.input().type(), kValue);
}

NodeResults ImportFill(GraphBuilder& b, SourceNode& node) {
  return Fill(b, ConstantIntegers(b, node.input(0), "the shape"), node.input(1));
}

NodeResults ImportRange(GraphBuilder& b, SourceNode& node) {
  return Sequence(b, node.input(0), node.input(1), node.input(2));
}

NodeResults ImportOneHot(GraphBuilder& b, SourceNode& node) {
  return OneHot(b, node.input(), ConstantInteger(b, node.input(1), "depth"), node.input(2),
                node.input(3), node.Integer("axis", -1));
}

// For an op whose second input is a constant list.
template <auto kCompose>
NodeResults ImportWithList(GraphBuilder& b, SourceNode& node) {
  return kCompose(b, node.input(), ConstantIntegers(b, node.input(1), "the second input"));
}

NodeResults ImportBroadcastTo(GraphBuilder& b, SourceNode& node) {
  return b.Broadcast(node.input(), ConstantIntegers(b, node.input(1), "the shape"));
}

NodeResults ImportSqueeze(GraphBuilder& b, SourceNode& node) {
  return Squeeze(b, node.input(), node.Get<Shape>("squeeze_dims", Shape{}));
}

NodeResults ImportExpandDims(GraphBuilder& b, SourceNode& node) {
  return ExpandDims(b, node.input(), ConstantInteger(b, node.input(1), "the axis"));
}

template <bool kAxisFirst>
NodeResults ImportConcat(GraphBuilder& b, SourceNode& node) {
  node.Ignore("N");
  std::vector<Value> parts = node.inputs();
  const auto axis_input = kAxisFirst ? parts.begin() : parts.end() - 1;
  const int64_t axis = ConstantInteger(b, *axis_input, "the axis");
  parts.erase(axis_input);
  return Concatenate(b, parts, axis);
}

NodeResults ImportPack(GraphBuilder& b, SourceNode& node) {
  node.Ignore("N");
  return Pack(b, node.inputs(), node.Integer("axis", 0));
}

std::vector<Value> Counted(GraphBuilder& b, std::vector<Value> parts, int64_t count) {
  if (std::ssize(parts) != count) b.Fail(Invalid("it makes ", parts.size(), " parts, not ", count));
  return parts;
}

NodeResults ImportUnpack(GraphBuilder& b, SourceNode& node) {
  return Counted(b, Unpack(b, node.input(), node.Integer("axis", 0)), node.Integer("num"));
}

NodeResults ImportSplit(GraphBuilder& b, SourceNode& node) {
  return SplitEvenly(b, node.input(1), ConstantInteger(b, node.input(0), "the axis"),
                     node.Integer("num_split"));
}

NodeResults ImportSplitV(GraphBuilder& b, SourceNode& node) {
  const std::vector<int64_t> sizes = ConstantIntegers(b, node.input(1), "the sizes");
  const int64_t axis = ConstantInteger(b, node.input(2), "the axis");
  return Counted(b, SplitBySizes(b, node.input(), axis, sizes), node.Integer("num_split"));
}

NodeResults ImportSlice(GraphBuilder& b, SourceNode& node) {
  const Value y = MovingSlice(b, node.input(), node.input(1), node.input(2));
  return y ? y
           : b.Fail(Unsupported(
                 "its size must be a constant, but it is computed when the model runs"));
}

NodeResults ImportStridedSlice(GraphBuilder& b, SourceNode& node) {
  return MovingStridedSlice(b, node.input(), node.input(1), node.input(2),
                            {.strides = ConstantIntegers(b, node.input(3), "strides"),
                             .begin_mask = node.Integer("begin_mask", 0),
                             .end_mask = node.Integer("end_mask", 0),
                             .ellipsis_mask = node.Integer("ellipsis_mask", 0),
                             .new_axis_mask = node.Integer("new_axis_mask", 0),
                             .shrink_axis_mask = node.Integer("shrink_axis_mask", 0)});
}

NodeResults ImportPad(GraphBuilder& b, SourceNode& node) {
  return b.Pad(node.input(), ConstantPaddings(b, node.input(1), "the paddings"));
}

NodeResults ImportPadV2(GraphBuilder& b, SourceNode& node) {
  return PadWith(b, node.input(), ConstantPaddings(b, node.input(1), "the paddings"),
                 node.input(2));
}

NodeResults ImportMirrorPad(GraphBuilder& b, SourceNode& node) {
  const bool reflect = node.Choice("mode", {"REFLECT", "SYMMETRIC"}, /*required=*/true) == 0;
  return b.Add(Pad{ConstantPaddings(b, node.input(1), "the paddings"),
                   reflect ? PadMode::kReflect : PadMode::kSymmetric},
               {node.input()});
}

NodeResults ImportGather(GraphBuilder& b, SourceNode& node) {
  node.Ignore("validate_indices");  // TensorFlow ignores it too.
  return GatherAlong(b, node.input(0), node.input(1), 0, 0);
}

NodeResults ImportGatherV2(GraphBuilder& b, SourceNode& node) {
  return GatherAlong(b, node.input(0), node.input(1), ConstantInteger(b, node.input(2), "the axis"),
                     node.Integer("batch_dims", 0));
}

constexpr std::string_view kClamps = "an index out of range at run time is clamped";

constexpr NodeRule kRules[] = {
    {"Identity", 1, ImportIdentity},
    {"IdentityN", kOneOrMore, ImportIdentity},
    {"Snapshot", 1, ImportIdentity},
    {"StopGradient", 1, ImportIdentity},
    {"PreventGradient", 1, ImportIdentityWithMessage},
    {"CheckNumerics", 1, ImportIdentityWithMessage, "not checked"},
    {"EnsureShape", 1, ImportEnsureShape},
    {"Shape", 1, ImportShape},
    {"Size", 1, ImportSize},
    {"Rank", 1, ImportRank},
    {"ZerosLike", 1, ImportFillLike<0>},
    {"OnesLike", 1, ImportFillLike<1>},
    {"Fill", 2, ImportFill, "constant shape"},
    {"Range", 3, ImportRange, "constant inputs"},
    {"OneHot", 4, ImportOneHot, "constant depth"},
    {"Reshape", 2, ImportWithList<ReshapeInferring>, "constant shape"},
    {"Transpose", 2, ImportWithList<TransposeAxes>, "constant permutation"},
    {"ReverseV2", 2, ImportWithList<Reverse>, "constant axes"},
    {"Tile", 2, ImportWithList<Tile>, "constant multiples"},
    {"BroadcastTo", 2, ImportBroadcastTo, "constant shape"},
    {"Squeeze", 1, ImportSqueeze},
    {"ExpandDims", 2, ImportExpandDims, "constant axis"},
    {"Concat", kOneOrMore, ImportConcat<true>, "constant axis"},
    {"ConcatV2", kOneOrMore, ImportConcat<false>, "constant axis"},
    {"Pack", kOneOrMore, ImportPack},
    {"Unpack", 1, ImportUnpack},
    {"Split", 2, ImportSplit, "constant axis"},
    {"SplitV", 3, ImportSplitV, "constant sizes and axis"},
    {"Slice", 3, ImportSlice, "constant size; an index out of range at run time is clamped"},
    {"StridedSlice", 4, ImportStridedSlice,
     "constant strides and size; an index out of range at run time is clamped"},
    {"Pad", 2, ImportPad, "constant paddings"},
    {"PadV2", 3, ImportPadV2, "constant paddings"},
    {"MirrorPad", 2, ImportMirrorPad, "constant paddings"},
    {"Gather", 2, ImportGather, kClamps},
    {"GatherV2", 3, ImportGatherV2, kClamps},
};

}  // namespace

absl::Span<const NodeRule> ShapeRules() { return kRules; }

}  // namespace aotc
