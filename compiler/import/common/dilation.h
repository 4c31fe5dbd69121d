// TensorFlow writes a dilated convolution as SpaceToBatch, convolution, BatchToSpace.
#ifndef AOTC_COMPILER_IMPORT_COMMON_DILATION_H_
#define AOTC_COMPILER_IMPORT_COMMON_DILATION_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ops/common/builder.h"

namespace aotc {

// The heart of SpaceToBatch, for this many spatial axes:
// [batch, rows, block, cols, block, rest] to [block, block, batch, rows, cols, rest].
std::vector<int64_t> SpaceToBatchPermutation(int spatial_axes);

// BatchToSpace(x) as a dilated convolution, if x ends that pattern. Lowers `crops` by as much as
// the convolution's padding absorbs; the caller crops the rest. The arguments must be valid.
std::optional<Value> DilatedConvolution(GraphBuilder& b, Value x, const Shape& block,
                                        std::vector<Padding>& crops);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_COMMON_DILATION_H_
