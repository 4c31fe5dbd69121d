// Gathers our kernels for a convolution, and packs weights for those of runtime/gemm.h.
#ifndef AOTC_CODEGEN_LOWER_OWN_GEMM_H_
#define AOTC_CODEGEN_LOWER_OWN_GEMM_H_

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

void AddOwnGemm(const ConvProblem& problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_OWN_GEMM_H_
