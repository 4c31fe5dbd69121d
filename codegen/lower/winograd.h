// Chooses a tile for runtime/winograd.h and transforms the weights for it.
#ifndef AOTC_CODEGEN_LOWER_WINOGRAD_H_
#define AOTC_CODEGEN_LOWER_WINOGRAD_H_

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

// Adds a layer if some tile is clearly quicker than `direct_cycles`. The weights grow up to
// fourfold and scratch is large, so only the goal of speed allows it.
bool AddWinogradIfQuicker(const ConvProblem& problem, double direct_cycles, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_WINOGRAD_H_
