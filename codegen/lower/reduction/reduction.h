// What reductions and softmax share.
#ifndef AOTC_CODEGEN_LOWER_REDUCTION_REDUCTION_H_
#define AOTC_CODEGEN_LOWER_REDUCTION_REDUCTION_H_

#include <cstdint>

#include "codegen/lower/core/lowering.h"

namespace aotc::codegen {

inline constexpr int64_t kShortRowsGrain = 64;

// Whether runtime/kernels/reduce/short_rows.h is the quickest way along so many dense rows.
bool AreShortRows(int64_t rows, int64_t length, const Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_REDUCTION_REDUCTION_H_
