// Lowers an elementwise node, or a fusion of them, to one pass of
// runtime/kernels/elementwise/formula.h.
#ifndef AOTC_CODEGEN_LOWER_ELEMENTWISE_FORMULA_H_
#define AOTC_CODEGEN_LOWER_ELEMENTWISE_FORMULA_H_

#include "codegen/lower/core/lowering.h"

namespace aotc::codegen {

// Computes an elementwise node, or a fusion of them.
void AddFormula(const Node& node, Lowering& lowering);

// Whether the node's result becomes an integer with only formulas on the way. That must be the same
// on every target, wherever the chain is cut into layers.
bool EndsAsInteger(const Node& node);

// Such a value may be the first part of a quantized op, and so a NaN that must quantize to zero.
bool IsFloatFromFormula(Value value);

// The distance between neighbours along the last axis whose extent is not 1.
int64_t InnerStep(const View& view);

// A view of this shape whose innermost elements are adjacent, or all the same.
View BroadcastOperand(Value value, const Shape& shape, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_ELEMENTWISE_FORMULA_H_
