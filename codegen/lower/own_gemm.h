// Chooses a register tile for runtime/gemm.h and packs weights for it.
#ifndef AOTC_CODEGEN_LOWER_OWN_GEMM_H_
#define AOTC_CODEGEN_LOWER_OWN_GEMM_H_

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

struct GemmTile {
  int64_t pixels = 1;
  int64_t vectors = 1;
  bool vertical = false;
  // For runtime/narrow_gemm.h, the lanes that share a channel; 0 for an ordinary tile.
  int64_t fold = 0;
  double cycles = 0;  // Estimated, for the whole problem.
};

// Ordinary tiles only. Looks only at shapes, so the filter need not be there yet.
GemmTile ChooseGemmTile(const ConvProblem& problem, Lowering& lowering);

void AddOwnGemm(ConvProblem problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_OWN_GEMM_H_
