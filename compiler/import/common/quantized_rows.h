// Functions of a quantized tensor's last axis that have no op of their own. A float sum depends on
// its order, and exp and log on the target. So these add integers, look exponentials up, and
// otherwise use only fixed point, or the operations that IEEE 754 defines exactly.
#ifndef AOTC_COMPILER_IMPORT_COMMON_QUANTIZED_ROWS_H_
#define AOTC_COMPILER_IMPORT_COMMON_QUANTIZED_ROWS_H_

#include "compiler/ops/common/builder.h"

namespace aotc {

Value QuantizedL2Normalization(GraphBuilder& b, Value x, float smallest_norm,
                               const ResultSpec& result);
Value QuantizedSoftmax(GraphBuilder& b, Value x, float beta);  // Gives f32.
Value QuantizedLogSoftmax(GraphBuilder& b, Value x, const ResultSpec& result);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_COMMON_QUANTIZED_ROWS_H_
