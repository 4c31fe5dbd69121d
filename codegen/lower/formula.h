// Joins neighbouring elementwise nodes into one pass of runtime/formula.h.
#ifndef AOTC_CODEGEN_LOWER_FORMULA_H_
#define AOTC_CODEGEN_LOWER_FORMULA_H_

#include "codegen/lower/lowering.h"

namespace aotc::codegen {

// Int8 arithmetic is not: it has kernels that take four vectors at a time.
bool IsFormula(const Node& node);

// Whether a formula is best left for its user to absorb.
bool JoinsItsUser(const Node& node, const Lowering& lowering);

// Computes the node, and with it any operands that were deferred.
void AddFormula(const Node& node, Lowering& lowering);

// Adds a layer if XNNPACK has a kernel for this one node.
bool AddXnnpackElementwise(const Node& node, Lowering& lowering);

// A view of this shape whose innermost elements are adjacent, or all the same.
View BroadcastOperand(Value value, const Shape& shape, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_FORMULA_H_
