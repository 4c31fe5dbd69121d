// Convolution engines on XNNPACK's microkernels, with weights packed by XNNPACK's own functions.
#ifndef AOTC_CODEGEN_LOWER_XNNPACK_CONV_H_
#define AOTC_CODEGEN_LOWER_XNNPACK_CONV_H_

#include <optional>

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

// The filter's zero point must be 0, and there must be no residual.
ConvEngine XnnpackGemmEngine(const ConvProblem& problem, const Lowering& lowering);

// Empty where XNNPACK has no single-pass kernel for the problem.
std::optional<ConvEngine> XnnpackDepthwiseEngine(const ConvProblem& problem,
                                                 const Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_XNNPACK_CONV_H_
