// Input regions that many ops share.
#ifndef AOTC_COMPILER_OPS_COMMON_REGIONS_H_
#define AOTC_COMPILER_OPS_COMMON_REGIONS_H_

#include "compiler/ir/op.h"
#include "compiler/ir/window.h"

namespace aotc {

// For an image under a window. With `mixes_channels`, each result needs them all.
Region WindowRegion(const Window2D& window, int axis, bool mixes_channels);

// For an elementwise op, which may broadcast.
Region SameIndexRegion(const TensorType& input, int axis);

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_COMMON_REGIONS_H_
