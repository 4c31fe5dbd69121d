// Chooses a register tile for runtime/gemm.h and packs weights for it.
#ifndef AOTC_CODEGEN_LOWER_OWN_GEMM_H_
#define AOTC_CODEGEN_LOWER_OWN_GEMM_H_

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

void AddOwnGemm(ConvProblem problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_OWN_GEMM_H_
