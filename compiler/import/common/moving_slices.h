// Slices of a constant size, whose place may be computed at run time. Where such a slice leaves its
// axis, the indices are clamped.
#ifndef AOTC_COMPILER_IMPORT_COMMON_MOVING_SLICES_H_
#define AOTC_COMPILER_IMPORT_COMMON_MOVING_SLICES_H_

#include "compiler/import/common/shapes.h"
#include "compiler/ops/common/builder.h"

namespace aotc {

// A size of -1 reaches the end. Gives no value, and no error, if the size is not constant.
Value MovingSlice(GraphBuilder& b, Value x, Value begin, Value size);

// `spec` has the strides and the masks. Along each axis, the end must be a constant distance from
// the beginning, as in x[i : i + 4] or x[4 * i : 4 * (i + 1)].
Value MovingStridedSlice(GraphBuilder& b, Value x, Value begin, Value end, StridedSliceSpec spec);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_COMMON_MOVING_SLICES_H_
