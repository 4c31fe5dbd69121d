// Lays out and packs depthwise convolutions for runtime/depthwise_float.h and depthwise_int8.h.
#ifndef AOTC_CODEGEN_LOWER_OWN_DEPTHWISE_H_
#define AOTC_CODEGEN_LOWER_OWN_DEPTHWISE_H_

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

// The input and the output have the same channels.
void AddFloatDepthwise(const ConvProblem& given, Lowering& lowering);
void AddInt8Depthwise(const ConvProblem& given, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_OWN_DEPTHWISE_H_
