// How dynamic-range ops quantize their float input.
#ifndef AOTC_COMPILER_OPS_NUMERICS_DYNAMIC_RANGE_H_
#define AOTC_COMPILER_OPS_NUMERICS_DYNAMIC_RANGE_H_

#include "absl/types/span.h"

namespace aotc {

// Quantizes one batch item in place to centered i8 steps, and returns their scale.
float QuantizeDynamically(absl::Span<float> item, bool symmetric);

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_NUMERICS_DYNAMIC_RANGE_H_
