// One function for each op. It defines the node's results, and adds layers unless a view will do.
#ifndef AOTC_CODEGEN_LOWER_OPS_H_
#define AOTC_CODEGEN_LOWER_OPS_H_

#include "absl/status/status.h"
#include "codegen/lower/core/lowering.h"
#include "compiler/ir/graph.h"

namespace aotc::codegen {

using LowerFunction = absl::Status(const Node& node, Lowering& lowering);

// sequence/control_flow.cc
LowerFunction LowerLoop, LowerIf, LowerRequire, LowerExternalCall;
// conv/convolution.cc
LowerFunction LowerSumOfProducts, LowerBatchMatMul, LowerDenseSums, LowerConvSums;
// elementwise/elementwise.cc
LowerFunction LowerElementwise, LowerLookup;
// movement/indexing.cc
LowerFunction LowerGather, LowerScatter, LowerDynamicUpdateSlice;
// reduction/ranking.cc
LowerFunction LowerArgMax, LowerTopK, LowerDetection, LowerNonMaxSuppression;
// sequence/integer_lstm.cc
LowerFunction LowerIntegerLstm, LowerInt16LstmCell;
// movement/movement.cc
LowerFunction LowerReshape, LowerTranspose, LowerSlice, LowerBroadcast, LowerBitcast, LowerConcat,
    LowerPad, LowerOutput;
// low_bit.cc
LowerFunction LowerCodedDense, LowerCodedGather, LowerBlockwiseDense, LowerInt4Packing;
// reduction/reduction.cc
LowerFunction LowerMaxPool, LowerAveragePool, LowerReduce;
// sequence/running_sum.cc
LowerFunction LowerCumSum;
// sensor/fft.cc
LowerFunction LowerFft;
// sensor/features.cc
LowerFunction LowerFrames, LowerMagnitude, LowerFilterBank, LowerAutoScale, LowerFixedRoot,
    LowerSpectralSubtraction, LowerPcan, LowerFixedLog, LowerUnpackRgb565;
// reduction/softmax.cc
LowerFunction LowerSoftmax;
// movement/resize.cc
LowerFunction LowerResize;

// Null if the op has no lowering.
LowerFunction* FindLowering(std::string_view op);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_OPS_H_
