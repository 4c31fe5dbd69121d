#include "codegen/lower/dense_sums.h"

#include "codegen/lower/patch_product.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {

absl::Status LowerDenseSums(const Node& node, Lowering& lowering) {
  const int64_t rows = node.type().shape[0], channels = node.type().shape[1];
  const int64_t depth = node.input().shape()[1];
  Numerics numerics = Numerics::OfInt8(lowering.target().simd);
  numerics.input_zero_point = node.input().type().element.zero_point();
  numerics.stage_type = Runtime("Int32Result");
  numerics.stage = "{}";
  const PatchTile tile = PatchTile::Choose(numerics, rows, channels, lowering);
  const View filter = FilterView(node.input(1), {1, channels, 1, 1, depth}, lowering);
  const PackedFilter packed = PackedFilter::Of(node.input(1), filter, numerics, tile, lowering);
  AddPatchGemm({.input = lowering.Read(node.input(), {rows, 1, depth}, Layout::kChannels),
                .output = lowering.Write(node.result(), {rows, 1, channels}, Layout::kChannels),
                .filter = *packed.bytes.Reshaped({1, packed.bytes.elements()}),
                .bias = lowering.Weights(Tensor({{DType::kI32}, {1, channels}})),
                .panel_bytes = packed.panel_bytes},
               numerics, tile, lowering);
  return absl::OkStatus();
}

}  // namespace aotc::codegen
