// Packs int8 convolutions for the engines that only ARM targets have.
#ifndef AOTC_CODEGEN_LOWER_ARM_CONV_H_
#define AOTC_CODEGEN_LOWER_ARM_CONV_H_

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

// Cortex-M: runtime/dsp_gemm.h and dsp_depthwise.h.
void AddDspGemm(const ConvProblem& problem, Lowering& lowering);
void AddDspDepthwise(const ConvProblem& problem, Lowering& lowering);

// NEON without the dot product: runtime/neon_gemm.h and neon_depthwise.h.
void AddNeonGemm(const ConvProblem& problem, Lowering& lowering);
bool FitsNeonDepthwise(const Window2D& window);
void AddNeonDepthwise(const ConvProblem& problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_ARM_CONV_H_
