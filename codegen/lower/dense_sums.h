// The lowering of DenseSums.
#ifndef AOTC_CODEGEN_LOWER_DENSE_SUMS_H_
#define AOTC_CODEGEN_LOWER_DENSE_SUMS_H_

#include "codegen/lower/lowering.h"

namespace aotc::codegen {

absl::Status LowerDenseSums(const Node& node, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_DENSE_SUMS_H_
