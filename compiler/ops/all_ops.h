// The list of ops, for the text parser.
#ifndef AOTC_COMPILER_OPS_ALL_OPS_H_
#define AOTC_COMPILER_OPS_ALL_OPS_H_

#include "absl/types/span.h"
#include "compiler/ir/op.h"

namespace aotc {

// One default-constructed op of each kind.
absl::Span<const Op> AllOps();

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_ALL_OPS_H_
