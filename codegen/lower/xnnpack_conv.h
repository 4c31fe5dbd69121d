// Convolution engines on XNNPACK's microkernels, with weights packed by XNNPACK's own functions.
#ifndef AOTC_CODEGEN_LOWER_XNNPACK_CONV_H_
#define AOTC_CODEGEN_LOWER_XNNPACK_CONV_H_

#include <optional>
#include <string>
#include <string_view>

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

// The filter's zero point must be 0, and there must be no residual. In a float problem, views of
// int16 hold fp16 values.
ConvEngine XnnpackGemmEngine(const ConvProblem& problem, const Lowering& lowering);

// The microkernel of that engine.
const XnnpackKernel& ChooseIgemm(const ConvProblem& problem, const Target& target);
// Whether tiles of this many pixels should run down the columns, because rows are short.
bool TilesVertically(const ConvProblem& problem, int64_t tile_pixels);

// Empty where XNNPACK has no single-pass kernel for the problem.
std::optional<ConvEngine> XnnpackDepthwiseEngine(const ConvProblem& problem,
                                                 const Lowering& lowering);

// For dynamic range with an int8 filter whose zero point is 0.
const XnnpackKernel& ChooseDynamicRangeKernel(const Tensor& filter, int64_t pixels,
                                              const Target& target);
// The filter is [channels, terms]. The scales and the bias are the bytes of a float for each.
std::string PackDynamicRange(const XnnpackKernel& kernel, std::string_view filter,
                             std::string_view scales, std::string_view bias);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_XNNPACK_CONV_H_
