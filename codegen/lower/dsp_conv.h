// Packs int8 convolutions for the Cortex-M engines, runtime/dsp_gemm.h and dsp_depthwise.h.
#ifndef AOTC_CODEGEN_LOWER_DSP_CONV_H_
#define AOTC_CODEGEN_LOWER_DSP_CONV_H_

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

void AddDspGemm(const ConvProblem& problem, Lowering& lowering);
void AddDspDepthwise(const ConvProblem& problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_DSP_CONV_H_
