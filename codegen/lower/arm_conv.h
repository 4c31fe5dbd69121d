// Packs int8 convolutions for the engines that only ARM targets have.
#ifndef AOTC_CODEGEN_LOWER_ARM_CONV_H_
#define AOTC_CODEGEN_LOWER_ARM_CONV_H_

#include <cstdint>
#include <string>

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

// Cortex-M: runtime/dsp_gemm.h and dsp_depthwise.h.
void AddDspGemm(const ConvProblem& problem, Lowering& lowering);
void AddDspDepthwise(const ConvProblem& problem, Lowering& lowering);

// rt::ArmStage, with any residual.
std::string ArmStageLiteral(const ConvProblem& problem);

// How runtime/neon_gemm.h multiplies.
enum class NeonProducts { kWidening, kPaired };
// Whether the filter allows kPaired.
bool FitsPairedProducts(const ConvProblem& problem);
// Sums of products in one register tile, and the inputs that each takes at once.
struct NeonTile {
  int64_t pixels;
  int64_t channels;
  int64_t step;
};
NeonTile NeonGemmTile(const ConvProblem& problem, NeonProducts products, const Target& target);
Layer& AddNeonGemm(const ConvProblem& problem, NeonProducts products, Lowering& lowering);

// NEON without the dot product: runtime/neon_depthwise.h.
bool FitsNeonDepthwise(const Window2D& window);
void AddNeonDepthwise(const ConvProblem& problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_ARM_CONV_H_
