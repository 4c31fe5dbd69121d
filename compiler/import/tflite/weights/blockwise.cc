#include "compiler/import/tflite/weights/blockwise.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/import/common/shapes.h"
#include "compiler/import/tflite/tensors.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/int4.h"

namespace aotc::tflite_import {
namespace {

struct Blocks {
  Shape block;
  Shape grid;  // Of the blocks. Those at an edge may be partial.
  // Each has one value, or one for each block.
  Tensor scales = {};
  Tensor zero_points = {};

  static float At(const Tensor& values, int64_t block) {
    return static_cast<float>(values.Stored(values.size() == 1 ? 0 : block));
  }
};

// Older writers left the field at 0 where there are none, so tensor 0 must look the part.
bool HasZeroPoints(Scope& scope, int64_t index, int64_t scale_count) {
  const int source = BlockwiseDetails(scope.tensor(index))->zero_points();
  if (source != 0) return source != tflite::kAbsent;
  const tflite::ModelFile& file = scope.session().file;
  const absl::StatusOr<TensorType> type = DeclaredType(file, scope.tensor(0));
  return index != 0 && IsConstant(file, scope.tensor(0)) && type.ok() && IsInteger(type->dtype()) &&
         type->elements() == scale_count;
}

Blocks ReadBlocks(Scope& scope, int64_t index, const Shape& shape) {
  GraphBuilder& b = scope.builder();
  const auto fail = [&](const auto&... message) {
    b.Fail(Invalid(scope.Describe(index), " is quantized in blocks, but ", message...));
    return Tensor();
  };
  const tflite::BlockwiseQuantization& details = *BlockwiseDetails(scope.tensor(index));
  Shape block = tflite::Integers(details.block_shape());
  if (block.empty() && !shape.empty()) {
    block.assign(shape.size(), 1);
    block.back() = details.block_size();
  }
  if (block.empty() || block.size() != shape.size() ||
      *std::min_element(block.begin(), block.end()) < 1) {
    fail("a block of ", ToString(block), " does not fit ", ToString(shape));
    return {};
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
    const Tensor* values = scope.Stored(source).constant();
    if (values == nullptr) return Tensor();
    if (values->size() == 1 || values->size() == ElementCount(grid)) return *values;
    return fail("it has ", values->size(), " ", what, " for ", ToString(grid), " blocks");
  };
  Blocks blocks = {block, grid, for_each_block(details.scales(), "scales")};
  if (HasZeroPoints(scope, index, blocks.scales.size())) {
    blocks.zero_points = for_each_block(details.zero_points(), "zero points");
  }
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
  const std::vector<float> scales = quantization.scales;
  std::replace(quantization.scales.begin(), quantization.scales.end(), 0.0F, kVanishingScale);
  if (quantization.scales.size() != zero_points.size()) {
    b.Fail(Invalid(scope.Describe(index), " must have a scale for each zero point"));
  }
  if (!b.Check(Validate(type))) return {};
  Shape block = shape, grid(shape.size(), 1);
  std::swap(block[quantization.axis], grid[quantization.axis]);
  const auto along_axis = [&](const auto& values) {
    return Tensor::Of({{}, grid}, std::vector<double>(values.begin(), values.end()));
  };
  return {block, grid, along_axis(scales), along_axis(zero_points)};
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
  if (!op.ok() || !blocks.zero_points.IsSplat() || blocks.zero_points.Stored(0) != 0 ||
      blocks.block[0] != 1 || !BlockwiseDense::TakesBlock(blocks.block[1]) ||
      values.type().elements() == 0 || values.shape()[1] % blocks.block[1] != 0 ||
      !op.b().Spend(4 * ElementCount(blocks.grid))) {
    return std::nullopt;
  }
  Tensor scales({{}, blocks.grid});
  for (int64_t i = 0; float& scale : scales.mutable_data<float>())
    scale = Blocks::At(blocks.scales, i++);
  return NarrowMatrix{values, op.b().Constant(scales), blocks.block[1]};
}

}  // namespace

Value DequantizeBlocks(Scope& scope, int64_t index, Value stored) {
  GraphBuilder& b = scope.builder();
  if (!b.ok()) return stored;
  const auto read = BlockwiseDetails(scope.tensor(index)) ? ReadBlocks : ReadChannels;
  const Blocks blocks = read(scope, index, stored.shape());
  const Shape& shape = stored.shape();
  const TensorType type = {{}, shape};
  if (!IsInteger(stored.type().dtype()))
    b.Fail(UnsupportedType("quantization", stored.type().element));
  if (!b.Check(Validate(type)) || !b.Spend(type.bytes())) return stored;
  Tensor reals(type);
  for (int64_t i = 0; float& real : reals.mutable_data<float>()) {
    int64_t block = 0;
    for (int64_t axis = type.rank() - 1, rest = i, stride = 1; axis >= 0; --axis) {
      block += rest % shape[axis] / blocks.block[axis] * stride;
      rest /= shape[axis];
      stride *= blocks.grid[axis];
    }
    real = (static_cast<float>(stored.constant()->Stored(i++)) -
            Blocks::At(blocks.zero_points, block)) *
           Blocks::At(blocks.scales, block);
  }
  return b.Constant(reals);
}

Value MatchBlockwiseDense(OpContext& op, Value x, const ResultSpec& output, bool keep_rank) {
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
