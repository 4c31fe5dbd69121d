// Chooses among the variants of all engines, by their costs and the user's goal, unless a tuning
// file has chosen.
#ifndef AOTC_CODEGEN_LOWER_CONV_SELECTION_H_
#define AOTC_CODEGEN_LOWER_CONV_SELECTION_H_

#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

// With a fused table or pool, there may be no engine for it.
bool HasEngine(const ConvProblem& problem, Lowering& lowering);

// Whether the problem's residual is best added by its epilogue, and not by a layer of its own.
bool ShouldFuseResidual(ConvProblem problem, Lowering& lowering);
bool ShouldFuseActivation(ConvProblem problem, Lowering& lowering);
bool ShouldFusePool(const ConvProblem& fused, ConvProblem apart, Lowering& lowering);

// The layer of the best variant, which also records what else could be tried.
Layer BuildBestLayer(ConvProblem problem, Lowering& lowering);

// The name that the tuning file gives for this problem, or nothing.
std::string_view TunedChoice(const ConvProblem& problem, const Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_SELECTION_H_
