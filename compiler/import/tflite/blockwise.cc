#include "compiler/import/tflite/blockwise.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/import/common/shapes.h"
#include "compiler/import/tflite/tensors.h"
#include "compiler/ops/checks.h"
#include "compiler/ops/int4.h"

namespace aotc::tflite_import {
namespace {

// The scales and zero points have the shape of the grid of blocks. Edge blocks may be partial.
struct Blocks {
  Shape block;
  Value scales;
  Value zero_points;  // Null if all are zero.
};

Blocks ReadBlocks(Scope& scope, int64_t index, const Shape& shape) {
  GraphBuilder& b = scope.builder();
  const auto fail = [&](const auto&... message) {
    return b.Fail(Invalid(scope.Describe(index), " is quantized in blocks, but ", message...));
  };
  const tflite::BlockwiseQuantization& details = *BlockwiseDetails(scope.tensor(index));
  Shape block = tflite::Integers(details.block_shape());
  if (block.empty() && !shape.empty()) {
    block.assign(shape.size(), 1);
    block.back() = details.block_size();
  }
  if (block.empty() || block.size() != shape.size() ||
      *std::min_element(block.begin(), block.end()) < 1) {
    return {block, fail("a block of ", ToString(block), " does not fit ", ToString(shape)), {}};
  }
  Shape grid = shape;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    grid[axis] = (grid[axis] + block[axis] - 1) / block[axis];
  }
  const auto for_each_block = [&](int64_t source, std::string_view what) {
    if (source < 0 || source >= tflite::Count(scope.subgraph().tensors()) ||
        !IsConstant(scope.session().file, scope.tensor(source))) {
      return fail("its ", what, " are no constant");
    }
    const Value stored = scope.Stored(source);
    const Value values = b.Convert(b.Bitcast(stored, {stored.type().dtype()}), {});
    if (values.type().elements() == 1) return b.Broadcast(b.Reshape(values, {}), grid);
    if (values.type().elements() == ElementCount(grid)) return b.Reshape(values, grid);
    return fail("it has ", values.type().elements(), " ", what, " for ", ToString(grid), " blocks");
  };
  Blocks blocks = {block, for_each_block(details.scales(), "scales"), {}};
  if (details.zero_points() == tflite::kAbsent) return blocks;
  const Value zero_points = for_each_block(details.zero_points(), "zero points");
  const Tensor* known = zero_points.constant();
  if (!known || !known->IsSplat() || known->Stored(0) != 0) blocks.zero_points = zero_points;
  return blocks;
}

// Each channel is a block.
Blocks ReadChannels(Scope& scope, int64_t index, const Shape& shape) {
  GraphBuilder& b = scope.builder();
  const tflite::QuantizationParameters& parameters = *scope.tensor(index).quantization();
  const std::vector<int64_t> zero_points = tflite::Integers(parameters.zero_point());
  TensorType type = {{DType::kI8}, shape};
  Quantization& quantization = type.element.quantization;
  if (parameters.scale())
    quantization.scales = {parameters.scale()->begin(), parameters.scale()->end()};
  quantization.axis = shape.size() > 1 ? parameters.quantized_dimension() : 0;
  if (quantization.scales.size() != zero_points.size()) {
    b.Fail(Invalid(scope.Describe(index), " must have a scale for each zero point"));
  }
  if (!b.Check(Validate(type))) return {};
  Shape block = shape, grid(shape.size(), 1);
  std::swap(block[quantization.axis], grid[quantization.axis]);
  const auto along_axis = [&](const auto& values) {
    return b.Constant(Tensor::Of({{}, grid}, std::vector<double>(values.begin(), values.end())));
  };
  return {block, along_axis(quantization.scales), along_axis(zero_points)};
}

struct NarrowMatrix {
  Value values;
  Value scales;
  int64_t block;
};

std::optional<NarrowMatrix> MatchNarrowMatrix(OpContext& op) {
  if (!op.Has(1)) return std::nullopt;
  const int64_t index = op.InputIndex(1);
  const tflite::Tensor& tensor = op.scope().tensor(index);
  if (!BlockwiseDetails(tensor) || tflite::Count(tensor.shape()) != 2 ||
      (tensor.type() != tflite::TensorType::INT4 && tensor.type() != tflite::TensorType::INT2)) {
    return std::nullopt;
  }
  const Value values = op.scope().Stored(index);
  const Blocks blocks = ReadBlocks(op.scope(), index, values.shape());
  if (!op.ok() || blocks.zero_points || blocks.block[0] != 1 || !blocks.scales.constant() ||
      !BlockwiseDense::TakesBlock(blocks.block[1]) || values.type().elements() == 0 ||
      values.shape()[1] % blocks.block[1] != 0) {
    return std::nullopt;
  }
  return NarrowMatrix{values, blocks.scales, blocks.block[1]};
}

}  // namespace

Value DequantizeBlocks(Scope& scope, int64_t index, Value stored) {
  GraphBuilder& b = scope.builder();
  if (!b.ok()) return stored;
  const auto read = BlockwiseDetails(scope.tensor(index)) ? ReadBlocks : ReadChannels;
  const Blocks blocks = read(scope, index, stored.shape());
  if (!b.ok()) return stored;
  const auto for_each_element = [&](Value values) {
    for (int axis = 0; b.ok() && axis < stored.type().rank(); ++axis) {
      if (blocks.block[axis] == 1 || values.shape()[axis] == 1) continue;
      std::vector<int64_t> sources(stored.shape()[axis]);
      for (int64_t i = 0; i < std::ssize(sources); ++i) sources[i] = i / blocks.block[axis];
      values = b.Add(Gather{axis}, {values, b.Integers(sources)});
    }
    return values;
  };
  Value steps = b.Convert(stored, {});
  if (blocks.zero_points) {
    steps = b.Binary(BinaryKind::kSub, steps, for_each_element(blocks.zero_points));
  }
  return b.Binary(BinaryKind::kMul, steps, for_each_element(blocks.scales));
}

Value MatchBlockwiseDense(OpContext& op, Value x, const OutputStage& output, bool keep_rank) {
  GraphBuilder& b = op.b();
  const std::optional<NarrowMatrix> filter = MatchNarrowMatrix(op);
  if (!filter) return {};
  const int64_t channels = filter->values.shape()[0];
  if (!keep_rank) x = ReshapeInferring(b, x, {-1, filter->values.shape()[1]});
  const Value bias = op.Has(2) ? b.Reshape(op.Input(2), {channels}) : b.ZeroBias(x, channels);
  return b.Add(BlockwiseDense{output}, {x, filter->values, filter->scales, bias});
}

Value MatchBlockwiseLookup(OpContext& op, Value ids) {
  GraphBuilder& b = op.b();
  const std::optional<NarrowMatrix> table = MatchNarrowMatrix(op);
  if (!table) return {};
  const int64_t rows = table->values.shape()[0], depth = table->values.shape()[1];
  const Value packed = b.Reshape(b.Add(PackInt4{}, {table->values}), {rows, depth / 2});
  const Value bytes = GatherAlong(b, packed, ids, 0, 0);
  const int64_t blocks = ids.type().elements() * (depth / table->block);
  const Value steps =
      b.Add(UnpackInt4{{ElementType::Quantized(DType::kI8, 1, 0), {blocks, table->block}}},
            {b.Reshape(bytes, {bytes.type().elements()})});
  const Value scales = b.Reshape(GatherAlong(b, table->scales, ids, 0, 0), {blocks, 1});
  Shape shape = ids.shape();
  shape.push_back(depth);
  return b.Reshape(b.Binary(BinaryKind::kMul, b.Convert(steps, {}), scales), shape);
}

}  // namespace aotc::tflite_import
