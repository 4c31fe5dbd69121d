// Decides, for each target, whether a convolution runs on our kernels or on XNNPACK's.
#ifndef AOTC_CODEGEN_LOWER_ENGINE_CHOICE_H_
#define AOTC_CODEGEN_LOWER_ENGINE_CHOICE_H_

#include "absl/status/statusor.h"
#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

// Needs no views yet. Only our engines can absorb a residual.
absl::StatusOr<bool> UsesOwnGemm(const ConvProblem& problem, const Lowering& lowering);

void AddGemm(ConvProblem problem, bool own, Lowering& lowering);

absl::Status AddDepthwise(const ConvProblem& problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_ENGINE_CHOICE_H_
