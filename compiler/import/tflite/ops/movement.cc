// Ops that rearrange elements in a way known at compile time, or make tensors from shapes. Where
// the declared result has another quantization, the scope adds the conversion.
#include <algorithm>

#include "compiler/import/common/blocks.h"
#include "compiler/import/common/moving_slices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/import/tflite/ops/tensor_list.h"
#include "compiler/ops/common/checks.h"

namespace aotc::tflite_import {
namespace {

std::vector<Padding> Paddings(OpContext& op, int i) {
  return ConstantPaddings(op.b(), op.Input(i), "the padding");
}

// Whether the count among the attributes is the real one.
bool CheckCount(OpContext& op, int stated, int actual) {
  if (stated != actual) op.Fail(Invalid("it states ", stated, " parts, but has ", actual));
  return op.ok();
}

Results ImportReshape(OpContext& op) {
  const Value x = op.Input(0), operand = op.OptionalInput(1);
  if (operand && operand.type().rank() == 1)
    return {ReshapeInferring(op.b(), x, op.ShapeOperand(1))};
  const auto* const attribute = op.Options<tflite::ReshapeOptions>().new_shape();
  Shape shape = attribute == nullptr ? op.Declared().shape : tflite::Integers(attribute);
  if (shape == Shape{0} && x.type().elements() == 1) shape.clear();  // An old spelling of a scalar.
  return {ReshapeInferring(op.b(), x, shape)};
}

Results ImportSqueeze(OpContext& op) {
  return {Squeeze(op.b(), op.Input(0),
                  tflite::Integers(op.Options<tflite::SqueezeOptions>().squeeze_dims()))};
}

Results ImportExpandDims(OpContext& op) {
  return {ExpandDims(op.b(), op.Input(0), op.Integer(1, "the axis"))};
}

Results ImportTranspose(OpContext& op) {
  return {TransposeAxes(op.b(), op.Input(0), op.Integers(1, "the permutation"))};
}

Results ImportReverse(OpContext& op) {
  return {Reverse(op.b(), op.Input(0), op.Integers(1, "the axis"))};
}

Results ImportTile(OpContext& op) {
  return {Tile(op.b(), op.Input(0), op.Integers(1, "the multiple"))};
}

Results BroadcastTo(OpContext& op) { return {op.b().Broadcast(op.Input(0), op.ShapeOperand(1))}; }

std::vector<Value> PartsAsDeclared(OpContext& op) {
  std::vector<Value> parts = op.Inputs();
  for (Value& part : parts) part = op.b().Clamp(part, op.SpecFor(part));
  return parts;
}

Results Concatenation(OpContext& op) {
  const auto& options = op.Options<tflite::ConcatenationOptions>();
  Value y = options.axis() == 0 ? MatchSetItem(op) : Value{};
  if (!y) {
    std::vector<Value> parts = PartsAsDeclared(op);
    const auto empty = [](Value part) { return part.type().elements() == 0; };
    if (!std::all_of(parts.begin(), parts.end(), empty)) std::erase_if(parts, empty);
    y = Concatenate(op.b(), parts, options.axis());
  }
  return {op.b().Clamp(y, op.SpecFor(y, options.fused_activation_function()))};
}

Results ImportPack(OpContext& op) {
  const auto& options = op.Options<tflite::PackOptions>();
  if (!CheckCount(op, options.values_count(), op.input_count())) return {};
  return {Pack(op.b(), PartsAsDeclared(op), options.axis())};
}

Results ImportUnpack(OpContext& op) {
  const auto& options = op.Options<tflite::UnpackOptions>();
  const Value x = op.Input(0);
  const int axis = NormalizeAxis(op.b(), options.axis(), x.type().rank());
  if (!CheckCount(op, options.num(), op.output_count()) ||
      !CheckCount(op, options.num(), static_cast<int>(x.shape()[axis]))) {
    return {};
  }
  return Unpack(op.b(), x, axis);
}

Results Split(OpContext& op) {
  if (!CheckCount(op, op.Options<tflite::SplitOptions>().num_splits(), op.output_count()))
    return {};
  return SplitEvenly(op.b(), op.Input(1), op.Integer(0, "the axis"), op.output_count());
}

Results SplitV(OpContext& op) {
  if (!CheckCount(op, op.Options<tflite::SplitVOptions>().num_splits(), op.output_count()))
    return {};
  return SplitBySizes(op.b(), op.Input(0), op.Integer(2, "the axis"), op.Integers(1, "the size"));
}

Results ImportStridedSlice(OpContext& op) {
  const auto& options = op.Options<tflite::StridedSliceOptions>();
  const Value x = op.Input(0), first = op.Input(1), last = op.Input(2);
  StridedSliceSpec spec = {.strides = op.Integers(3, "the stride"),
                           .begin_mask = options.begin_mask(),
                           .end_mask = options.end_mask(),
                           .ellipsis_mask = options.ellipsis_mask(),
                           .new_axis_mask = options.new_axis_mask(),
                           .shrink_axis_mask = options.shrink_axis_mask()};
  if (!first.constant() || !last.constant()) {
    if ((spec.begin_mask & spec.shrink_axis_mask) != 0) {
      return op.Fail(Unsupported(
          "with bounds that are computed at run time, an axis that it drops cannot be masked"));
    }
    const Value end = options.offset() ? op.b().Binary(BinaryKind::kAdd, first, last) : last;
    return {MovingStridedSlice(op.b(), x, first, end, spec)};
  }
  spec.begin = op.Integers(1, "the beginning");
  spec.end = op.Integers(2, "the end");
  // Unlike TensorFlow, LiteRT heeds the mask of an axis that it drops.
  for (size_t i = 0; i < std::min<size_t>({spec.begin.size(), spec.strides.size(), 32}); ++i) {
    if ((((spec.begin_mask & spec.shrink_axis_mask) >> i) & 1) != 0) {
      spec.begin[i] = spec.strides[i] > 0 ? 0 : -1;
    }
  }
  if (options.offset()) {  // The ends count from the beginnings.
    if (spec.ellipsis_mask != 0 || spec.new_axis_mask != 0) {
      return op.Fail(Unsupported("offset cannot be combined with an ellipsis or a new axis"));
    }
    for (size_t i = 0; i < std::min({spec.begin.size(), spec.end.size(), x.shape().size()}); ++i) {
      const int64_t extent = x.shape()[i];
      const int64_t back = i < spec.strides.size() && spec.strides[i] < 0 ? 1 : 0;
      int64_t begin = spec.begin[i] + (spec.begin[i] < 0 ? extent : 0);
      if (((spec.begin_mask >> i) & 1) != 0) begin = back * extent;
      spec.end[i] += std::clamp(begin, -back, extent - back);
      if (spec.end[i] < 0) spec.end[i] -= extent;  // Before the first, not from the last.
    }
  }
  return {StridedSlice(op.b(), x, spec)};
}

Results ImportPad(OpContext& op) { return {op.b().Pad(op.Input(0), Paddings(op, 1))}; }

Results PadWithValue(OpContext& op) {
  if (!op.Has(2)) return ImportPad(op);
  const Value x = op.Input(0), value = op.InputAs(2, x.type().element);
  return {PadWith(op.b(), x, Paddings(op, 1), value)};
}

Results MirrorPad(OpContext& op) {
  const tflite::MirrorPadMode mode = op.Options<tflite::MirrorPadOptions>().mode();
  const bool reflect = mode == tflite::MirrorPadMode::REFLECT;
  if (!reflect && mode != tflite::MirrorPadMode::SYMMETRIC) {
    return op.Fail(Invalid("mode ", static_cast<int>(mode), " is unknown"));
  }
  return {op.b().Add(Pad{Paddings(op, 1), reflect ? PadMode::kReflect : PadMode::kSymmetric},
                     {op.Input(0)})};
}

template <auto kMove, typename Options>
Results ChannelMove(OpContext& op) {
  return {kMove(op.b(), op.Input(0), op.Options<Options>().block_size())};
}

template <auto kMove>
Results BatchMove(OpContext& op) {
  return {kMove(op.b(), op.Input(0), op.Integers(1, "the block"), Paddings(op, 2))};
}

Results ShapeOf(OpContext& op) {
  return {op.session().padded.ShapeOf(op.b(), op.Input(0), op.Declared().dtype())};
}

Results RankOf(OpContext& op) {
  return {op.b().Splat({{DType::kI32}, {}}, op.Input(0).type().rank())};
}

Results BroadcastArgs(OpContext& op) {
  Shape left = op.Integers(0, "the shape"), right = op.Integers(1, "the shape");
  if (left.size() < right.size()) left.swap(right);
  right.insert(right.begin(), left.size() - right.size(), 1);
  const absl::StatusOr<Shape> shape = BroadcastShapes(left, right);
  if (!shape.ok()) return op.Fail(shape.status());
  return {op.b().Integers(*shape, op.Declared().dtype())};
}

Results ZerosLike(OpContext& op) {
  const ElementType element = op.Declared().element;
  return {op.b().Splat({element, op.Input(0).shape()}, element.zero_point())};
}

Results ImportFill(OpContext& op) { return {Fill(op.b(), op.ShapeOperand(0), op.Input(1))}; }

Results ImportRange(OpContext& op) {
  return {Sequence(op.b(), op.Input(0), op.Input(1), op.Input(2))};
}

}  // namespace

OpRules MovementRules() {
  constexpr std::string_view kAxis = "constant axis";
  constexpr std::string_view kPadding = "constant padding";
  return {
      {"BATCH_TO_SPACE_ND", BatchMove<BatchToSpace>, "constant block and crops"},
      {"BROADCAST_ARGS", BroadcastArgs, "constant inputs"},
      {"BROADCAST_TO", BroadcastTo},
      {"CONCATENATION", Concatenation},
      {"DEPTH_TO_SPACE", ChannelMove<DepthToSpace, tflite::DepthToSpaceOptions>},
      {"EXPAND_DIMS", ImportExpandDims, kAxis},
      {"FILL", ImportFill},
      {"MIRROR_PAD", MirrorPad, kPadding},
      {"PACK", ImportPack},
      {"PAD", ImportPad, kPadding},
      {"PADV2", PadWithValue, kPadding},
      {"RANGE", ImportRange, "constant inputs"},
      {"RANK", RankOf},
      {"RESHAPE", ImportReshape},
      {"REVERSE_V2", ImportReverse, kAxis},
      {"SHAPE", ShapeOf},
      {"SPACE_TO_BATCH_ND", BatchMove<SpaceToBatch>, "constant block and padding"},
      {"SPACE_TO_DEPTH", ChannelMove<SpaceToDepth, tflite::SpaceToDepthOptions>},
      {"SPLIT", Split, kAxis},
      {"SPLIT_V", SplitV, "constant axis and sizes"},
      {"SQUEEZE", ImportSqueeze},
      {"STRIDED_SLICE", ImportStridedSlice,
       "constant strides and size; an index out of range is clamped"},
      {"TILE", ImportTile, "constant multiples"},
      {"TRANSPOSE", ImportTranspose, "constant permutation"},
      {"UNPACK", ImportUnpack},
      {"ZEROS_LIKE", ZerosLike},
  };
}

}  // namespace aotc::tflite_import
