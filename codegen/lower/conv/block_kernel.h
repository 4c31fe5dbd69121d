// Variants that run under rt::Conv, which stages blocks of the input for them.
#ifndef AOTC_CODEGEN_LOWER_CONV_BLOCK_KERNEL_H_
#define AOTC_CODEGEN_LOWER_CONV_BLOCK_KERNEL_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "codegen/lower/conv/engine.h"
#include "codegen/lower/conv/packer.h"

namespace aotc::codegen {

struct BlockKernel {
  Literal type;
  std::string_view header;
  std::string label = {};  // For the report, if it says more than the variant's name.
  const XnnpackKernel* xnnpack = nullptr;
  // For a kernel that takes limits in place of the problem's epilogue.
  Literal limits_type = {};
  std::optional<Literal> limits = std::nullopt;

  int64_t tile_pixels = 1;
  bool merged_cols = false;
  bool vertical = false;
  bool skips_padding = false;
  bool overreads = false;
  bool overreads_staging = false;  // It relies on the slack after a staged block.
  bool always_stages = false;
  bool staging_widens = false;  // Bytes to int16.
  int32_t staging_offset = 0;   // What staging adds to each input.
  int64_t table_bytes = 0;  // Scratch of its own: this much, and `pixel_bytes` for each in a block.
  int64_t pixel_bytes = 0;
};

// `pack` returns the `weight_bytes` of all groups in turn.
Variant BlockVariant(std::string name, const ConvProblem& problem, BlockKernel kernel,
                     double cycles, int64_t weight_bytes, std::function<View()> pack,
                     Lowering& lowering);

// The same for weights that are plain panels.
Variant BlockVariant(std::string name, const ConvProblem& problem, BlockKernel kernel,
                     double cycles, PanelFormat format, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_BLOCK_KERNEL_H_
