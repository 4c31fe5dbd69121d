// What the engines on XNNPACK's microkernels share.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINES_XNNPACK_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINES_XNNPACK_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/lower/conv/problem.h"
#include "codegen/xnnpack/kernel_table.h"

namespace aotc::codegen {

using Kernels = std::vector<const XnnpackKernel*>;

// Best first. None takes a filter with a zero point, or skips filler.
Kernels ExactKernels(const ConvProblem& problem, std::string_view kind, const Lowering& lowering);

// Among the kernels for the same instructions as `usual`, another tile may leave less empty.
const XnnpackKernel& BestTile(Kernels kernels, const XnnpackKernel& usual,
                              absl::FunctionRef<double(const XnnpackKernel&)> cycles);

// A kernel's parameters, and the limits that the runtime builds them from.
Literal ParamsType(const ConvProblem& problem, const XnnpackKernel& kernel);
Literal LimitsType(const ConvProblem& problem, const XnnpackKernel& kernel);
Literal Limits(const ConvProblem& problem);

// For each result of a scalar kernel. It requantizes in float, and the CPU may have no FPU.
inline double ScalarFinishCycles(const ConvProblem& problem) {
  return problem.integer() ? 100 : 10;
}

// The weights of every group in turn.
struct Packing {
  const ConvProblem& problem;
  const XnnpackKernel& kernel;
  Shape shape;         // Of one channel's weights, as XnnpackWeights has them.
  int64_t copies = 1;  // The channels are packed this many times over.

  int64_t GroupBytes(const Target& target) const;
  std::string Pack(Lowering& lowering) const;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINES_XNNPACK_H_
