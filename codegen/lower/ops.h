// One function for each op. It defines the node's results, and adds layers unless a view will do.
#ifndef AOTC_CODEGEN_LOWER_OPS_H_
#define AOTC_CODEGEN_LOWER_OPS_H_

#include "absl/status/status.h"
#include "codegen/lower/lowering.h"
#include "compiler/ir/graph.h"

namespace aotc::codegen {

using LowerFunction = absl::Status(const Node& node, Lowering& lowering);

// convolution.cc
LowerFunction LowerConv2D, LowerDepthwiseConv2D, LowerTransposedConv2D, LowerDense;
// elementwise.cc
LowerFunction LowerUnary, LowerClamp, LowerBinary, LowerConvert, LowerLookup;
// movement.cc
LowerFunction LowerReshape, LowerTranspose, LowerSlice, LowerBroadcast, LowerConcat, LowerPad,
    LowerOutput;
// reduction.cc
LowerFunction LowerMaxPool, LowerAveragePool, LowerReduce, LowerSoftmax;
// resize.cc
LowerFunction LowerResize;

// Null if the op has no lowering.
LowerFunction* FindLowering(std::string_view op);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_OPS_H_
