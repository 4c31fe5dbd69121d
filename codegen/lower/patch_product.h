// Calls to runtime/patch_gemm.h and runtime/patch_depthwise.h.
#ifndef AOTC_CODEGEN_LOWER_PATCH_PRODUCT_H_
#define AOTC_CODEGEN_LOWER_PATCH_PRODUCT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "codegen/lower/lowering.h"
#include "compiler/ops/quantized_math.h"

namespace aotc::codegen {

// The arithmetic of a sum of products, as types of the runtime.
struct Numerics {
  std::string name;
  std::string products;
  int64_t planes = 0;
  int64_t step = 1;
  bool in_registers = true;  // Whether a sum is one vector.
  std::string stage_type;
  std::string stage;
  std::string scales;  // Four bytes for each channel, or none.
  DType input;
  int32_t input_zero_point = 0;
  int32_t filter_zero_point = 0;
  const XnnpackKernel* xnnpack = nullptr;  // If set, it runs in place of our tile.

  // For a node of (input, filter) or (input, filter, bias), with `terms` products in each sum.
  static Numerics Of(const Node& node, const OutputStage& stage, int64_t terms,
                     const SimdShape& simd);
  // With no stage yet.
  static Numerics OfInt8(const SimdShape& simd);
};

struct PatchTile {
  int64_t pixels = 1;
  int64_t vectors = 1;

  static PatchTile Choose(const Numerics& numerics, int64_t pixels, int64_t channels,
                          const Lowering& lowering);
  int64_t Scratch(const Numerics& numerics, int64_t terms, bool copies,
                  const SimdShape& simd) const;
};

// Where a filter is. That of a constant is in no buffer, and has offsets into its tensor.
View FilterView(Value filter, const Shape& shape, Lowering& lowering);

struct PackedFilter {
  View bytes;  // [matrices, 1, bytes]
  int64_t panel_bytes = 0;

  // `view` is [matrices, channels, rows, cols, depth], from FilterView.
  static PackedFilter Of(Value filter, const View& view, const Numerics& numerics,
                         const PatchTile& tile, Lowering& lowering);
};

// Any number of axes that the call repeats over go ahead of those given here. In all but the images
// they may be missing, or have extent 1.
struct PatchProduct {
  View input;   // [height, width, depth]
  View output;  // [height, width, channels]
  Window2D window;
  View filter;                 // [1 or height, anything]
  std::optional<View> ranges;  // [1 or height, 2]
  std::optional<View> bias;    // [1, channels]
  std::optional<View> scales;  // [1, channels]
  int64_t panel_bytes = 0;

  std::string ShapeLiteral(const Numerics& numerics) const;  // rt::PatchShape
};

void AddPatchGemm(const PatchProduct& product, const Numerics& numerics, const PatchTile& tile,
                  Lowering& lowering);
void AddPatchDepthwise(const PatchProduct& product, const Numerics& numerics, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_PATCH_PRODUCT_H_
