// Chooses between XNNPACK's assembly and our NEON engines for a convolution or dense layer. The
// estimates are half the instructions, as on a core that issues two in a cycle.
#ifndef AOTC_CODEGEN_LOWER_CORTEX_A_GEMM_H_
#define AOTC_CODEGEN_LOWER_CORTEX_A_GEMM_H_

#include "codegen/lower/conv_problem.h"
#include "codegen/lower/gemm_tile.h"

namespace aotc::codegen {

// For floats, and for int8 without the dot product. Unless `own`, runtime/neon_gemm.h takes only a
// single pixel.
void AddCortexAGemm(const ConvProblem& problem, bool own, Lowering& lowering);

// For the products at one position of runtime/neon_winograd.h, given as a pointwise problem.
GemmTile NeonWinogradTile(const ConvProblem& products, const Target& target);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CORTEX_A_GEMM_H_
