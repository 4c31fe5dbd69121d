// Packs weights for XNNPACK's microkernels, with XNNPACK's own functions.
#ifndef AOTC_CODEGEN_XNNPACK_PACKING_H_
#define AOTC_CODEGEN_XNNPACK_PACKING_H_

#include <cstdint>
#include <string>

#include "codegen/xnnpack/kernel_table.h"
#include "compiler/ir/tensor.h"

namespace aotc {

struct XnnpackWeights {
  Tensor filter;  // [channels, taps, depth]; for depthwise, [channels, rows, cols].
  Tensor bias;
  Tensor scales;  // For an int8 filter.
  int32_t input_zero_point = 0;
};

// `terms` is for one channel, with each tap filled to whole steps of the kernel.
int64_t XnnpackPackedBytes(const XnnpackKernel& kernel, int64_t channels, int64_t terms);

// By the kernel's family.
std::string PackForXnnpack(const XnnpackKernel& kernel, const XnnpackWeights& weights);

}  // namespace aotc

#endif  // AOTC_CODEGEN_XNNPACK_PACKING_H_
