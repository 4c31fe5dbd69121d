// Float layers in fp16, on a target that allows it. The graph keeps its f32 types: a value that
// only such layers read is held in a view of int16, and any other is widened as it is produced.
#ifndef AOTC_CODEGEN_LOWER_FP16_H_
#define AOTC_CODEGEN_LOWER_FP16_H_

#include "codegen/lower/ops.h"

namespace aotc::codegen {

bool RunsInFp16(const Node& node, const Lowering& lowering);

LowerFunction LowerInFp16;

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_FP16_H_
