// For CPUs without an FPU: estimates in fixed point the float arithmetic behind an 8-bit result or
// a comparison. The floats then run only where the estimate is too near a rounding boundary to
// decide.
#ifndef AOTC_CODEGEN_LOWER_ELEMENTWISE_ESTIMATE_H_
#define AOTC_CODEGEN_LOWER_ELEMENTWISE_ESTIMATE_H_

#include "codegen/lower/elementwise/expressions.h"

namespace aotc::codegen {

// What an estimate needs of the formula that it is part of.
class FormulaOperands {
 public:
  virtual ~FormulaOperands() = default;

  virtual bool Computes(Value value) const = 0;  // As opposed to reading it.
  virtual Expr ExprOf(Value value) = 0;
  virtual Expr ExprOf(const Tensor& weights) = 0;
};

// `exact` is the node's usual expression. It comes back alone if the node has no close estimate.
Expr WithEstimate(const Node& node, const Expr& exact, FormulaOperands& operands);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_ELEMENTWISE_ESTIMATE_H_
