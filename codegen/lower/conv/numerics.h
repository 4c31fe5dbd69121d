// Works out a problem's arithmetic from the types of a node's operands.
#ifndef AOTC_CODEGEN_LOWER_CONV_NUMERICS_H_
#define AOTC_CODEGEN_LOWER_CONV_NUMERICS_H_

#include "absl/status/statusor.h"
#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

// Sets the zero points, the bias, the scales and the epilogue, for a node of (input, filter) or
// (input, filter, bias). The problem has its filter and its window.
absl::Status SetNumerics(const Node& node, ConvProblem& problem, Lowering& lowering);

// For dynamic range: replaces the dense float input by its int8 values, and sets the ranges. Each
// index of `item_axis` is a batch item.
void QuantizeInput(ConvProblem& problem, const Shape& output, int item_axis, bool symmetric,
                   Lowering& lowering);

// For a dense layer whose filter many others use: leaves nothing of this one in the packed weights.
void ShareFilter(ConvProblem& problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_NUMERICS_H_
