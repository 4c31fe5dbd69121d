#include "compiler/ops/resize.h"

#include <bit>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {

absl::Status LowerResize(const Node& node, Lowering& lowering) {
  const Resize& resize = *node.As<Resize>();
  const DType dtype = node.type().dtype();
  const bool bilinear = resize.method == ResizeMethod::kBilinear;
  if (dtype == (bilinear ? DType::kU8 : DType::kC64)) {
    return NoKernelForTypes(node);
  }
  const View input = lowering.Read(node.input(), Layout::kChannels);
  const View output = lowering.Write(node.result(), Layout::kChannels);

  const std::vector<ResizeTap> rows = resize.Taps(input.shape[kHeight], resize.height);
  std::string table;
  for (const auto& taps : {rows, resize.Taps(input.shape[kWidth], resize.width)}) {
    for (ResizeTap tap : taps) {
      if (dtype != DType::kF32) {
        const auto whole = std::lrint(std::ldexp(tap.weight, ResizeWeightBits(dtype)));
        tap.weight = std::bit_cast<float>(static_cast<int32_t>(whole));
      }
      AppendBytes(table, tap);
    }
  }
  Call call = {
      .function = Runtime(bilinear ? "ResizeBilinear" : "ResizeNearest"),
      .params_type = Runtime("ResizeParams"),
      .params = Fields({{"rows", resize.height},
                        {"cols", resize.width},
                        {"channels", input.shape[kChannels]},
                        {"input", StridesLiteral(input)},
                        {"output", StridesLiteral(output)}}),
      .operands = {Operand::Read(input, kHeight, *node.InputRegion(0, kHeight)),
                   Operand::Read(lowering.Weights(table)), Operand::Write(output, kHeight)},
      .rows = resize.height,
      .known = true};
  RepeatOverBatch(call);
  lowering
      .AddLayer(absl::StrCat(bilinear ? "bilinear_" : "nearest_", Name(dtype)),
                "runtime/kernels/movement/resize.h", std::move(call))
      .cycles *= 4;
  return absl::OkStatus();
}

}  // namespace aotc::codegen
