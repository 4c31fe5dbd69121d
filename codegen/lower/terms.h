// Spells each elementwise op with the operations of runtime/operations.h.
#ifndef AOTC_CODEGEN_LOWER_TERMS_H_
#define AOTC_CODEGEN_LOWER_TERMS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/program/literals.h"
#include "compiler/ir/graph.h"

namespace aotc::codegen {

// A term of runtime/formula.h.
struct Term {
  Literal type;
  Literal value;
  DType dtype;
  int64_t cycles = 0;  // For one vector, roughly.
};

// The type that a formula loads or stores. It only ever moves a c64, as eight bytes.
std::string_view LaneType(DType dtype);

// The first element of a tensor.
Term NumberTerm(const Tensor& tensor);

// For a node that IsFusibleElementwise. An input that has a scale for each channel is followed by
// those scales.
Term NodeTerm(const Node& node, const std::vector<Term>& inputs, bool may_fuse);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_TERMS_H_
