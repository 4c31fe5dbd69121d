// Moves blocks of pixels to and from the channels or the batch.
#ifndef AOTC_COMPILER_IMPORT_COMMON_BLOCKS_H_
#define AOTC_COMPILER_IMPORT_COMMON_BLOCKS_H_

#include <cstdint>
#include <vector>

#include "compiler/ops/common/builder.h"

namespace aotc {

Value DepthToSpace(GraphBuilder& b, Value x, int64_t block);
Value SpaceToDepth(GraphBuilder& b, Value x, int64_t block);

Value SpaceToBatch(GraphBuilder& b, Value x, const Shape& block,
                   const std::vector<Padding>& paddings);
// Where x is a convolution of a SpaceToBatch, perhaps followed by ops on each channel, the result
// is one dilated convolution, and those nodes are left unused.
Value BatchToSpace(GraphBuilder& b, Value x, const Shape& block, const std::vector<Padding>& crops);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_COMMON_BLOCKS_H_
