// Lowers int8 arithmetic with a constant for each channel to
// runtime/kernels/elementwise/channel_lines.h.
#ifndef AOTC_CODEGEN_LOWER_ELEMENTWISE_CHANNEL_LINES_H_
#define AOTC_CODEGEN_LOWER_ELEMENTWISE_CHANNEL_LINES_H_

#include "codegen/lower/core/lowering.h"

namespace aotc::codegen {

// For a Binary of int8 values. Adds nothing, and returns false, unless lines give the same bits and
// pay for their flash.
bool AddChannelLines(const Node& node, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_ELEMENTWISE_CHANNEL_LINES_H_
