// One function for each op. It defines the node's results, and adds layers unless a view will do.
#ifndef AOTC_CODEGEN_LOWER_OPS_H_
#define AOTC_CODEGEN_LOWER_OPS_H_

#include "absl/status/status.h"
#include "codegen/lower/lowering.h"
#include "compiler/ir/graph.h"

namespace aotc::codegen {

using LowerFunction = absl::Status(const Node& node, Lowering& lowering);

// control_flow.cc
LowerFunction LowerLoop, LowerIf, LowerExternalCall;
// conv/convolution.cc
LowerFunction LowerConvolution, LowerBatchMatMul, LowerDenseSums;
// elementwise.cc
LowerFunction LowerElementwise, LowerLookup;
// indexing.cc
LowerFunction LowerGather, LowerScatter, LowerDynamicUpdateSlice, LowerArgMax, LowerTopK,
    LowerDetection;
// integer_lstm.cc
LowerFunction LowerIntegerLstm, LowerInt16LstmCell;
// movement.cc
LowerFunction LowerReshape, LowerTranspose, LowerSlice, LowerBroadcast, LowerBitcast, LowerConcat,
    LowerPad, LowerOutput;
// narrow_weights.cc
LowerFunction LowerCodedDense, LowerCodedGather, LowerBlockwiseDense, LowerInt4Packing;
// reduction.cc
LowerFunction LowerMaxPool, LowerAveragePool, LowerReduce;
// sequence.cc
LowerFunction LowerCumSum, LowerRealFft;
// softmax.cc
LowerFunction LowerSoftmax;
// resize.cc
LowerFunction LowerResize;

// Null if the op has no lowering.
LowerFunction* FindLowering(std::string_view op);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_OPS_H_
