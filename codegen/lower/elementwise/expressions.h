// Spells each elementwise op with the operations of runtime/kernels/elementwise/operations.h.
#ifndef AOTC_CODEGEN_LOWER_ELEMENTWISE_EXPRESSIONS_H_
#define AOTC_CODEGEN_LOWER_ELEMENTWISE_EXPRESSIONS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/program/literals.h"
#include "compiler/ir/graph.h"

namespace aotc::codegen {

// An expression of runtime/kernels/elementwise/formula.h.
struct Expr {
  Literal type;
  Literal value;
  DType dtype;
  int64_t cycles = 0;      // For one vector, roughly.
  bool makes_nan = false;  // From some finite operands.
};

// The type that a formula loads or stores. It only ever moves a c64, as eight bytes.
std::string_view LaneType(DType dtype);

Expr IntegerExpr(int64_t value, DType dtype);

// `fields` initializes the struct op::NAME.
Expr OperationExpr(std::string_view name, Literal fields, DType result,
                   const std::vector<Expr>& terms, bool by_lane = false);

// The first element of a tensor.
Expr NumberExpr(const Tensor& tensor);

// For a node that IsFusibleElementwise. An input that has a scale for each channel is followed by
// those scales.
Expr NodeExpr(const Node& node, const std::vector<Expr>& inputs, bool may_fuse);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_ELEMENTWISE_EXPRESSIONS_H_
