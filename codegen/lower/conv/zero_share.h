// Guesses how much of a float tensor is zero, from the ops that make it.
#ifndef AOTC_CODEGEN_LOWER_CONV_ZERO_SHARE_H_
#define AOTC_CODEGEN_LOWER_CONV_ZERO_SHARE_H_

#include "compiler/ir/graph.h"

namespace aotc::codegen {

double ExpectedZeroShare(Value value);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ZERO_SHARE_H_
