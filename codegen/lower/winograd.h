// Chooses a tile for runtime/winograd.h and transforms the weights for it.
#ifndef AOTC_CODEGEN_LOWER_WINOGRAD_H_
#define AOTC_CODEGEN_LOWER_WINOGRAD_H_

#include "codegen/lower/candidates.h"

namespace aotc::codegen {

// The weights grow up to fourfold and scratch is large, so only the goal of speed allows it. The
// problem must outlive the candidates.
void AddWinogradCandidates(const ConvProblem& problem, double direct_cycles, Lowering& lowering,
                           Candidates& candidates);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_WINOGRAD_H_
