// Copies between views, and the parts of a destination that several values fill.
#ifndef AOTC_CODEGEN_LOWER_CORE_COPY_H_
#define AOTC_CODEGEN_LOWER_CORE_COPY_H_

#include <vector>

#include "codegen/lower/core/loop_nest.h"
#include "codegen/lower/core/lowering.h"

namespace aotc::codegen {

// Adds a layer, unless the views are the same or empty. They have one shape.
void Copy(const View& from, const View& to, Lowering& lowering);

// Applies a kernel to bytes while it transposes them into an output. Null if that does not suit.
Layer* AddTransposingMap(const View& from, const View& to, const MapKernel& kernel,
                         Lowering& lowering);

// Where each input of a concatenation goes.
std::vector<View> ConcatParts(const Node& concat, const View& whole, int64_t axis);

View PadInterior(View whole, const std::vector<Padding>& amounts);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CORE_COPY_H_
