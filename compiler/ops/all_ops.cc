#include "compiler/ops/all_ops.h"

#include <vector>

#include "compiler/ir/boundary.h"
#include "compiler/ops/binary_coded.h"
#include "compiler/ops/control_flow.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/dense_sums.h"
#include "compiler/ops/detection.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/int16_lstm.h"
#include "compiler/ops/int4.h"
#include "compiler/ops/integer_lstm.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/resize.h"
#include "compiler/ops/scatter.h"
#include "compiler/ops/sensor/fixed_features.h"
#include "compiler/ops/sensor/pixels.h"
#include "compiler/ops/sensor/spectrum.h"
#include "compiler/ops/sequence.h"

namespace aotc {

absl::Span<const Op> AllOps() {
  static const auto* const kOps = new std::vector<Op>{
      Input{},
      Output{},
      Constant{},
      ReadState{},
      WriteState{},
      Conv2D{},
      DepthwiseConv2D{},
      TransposedConv2D{},
      Dense{},
      DenseSums{},
      ConvSums{},
      BatchMatMul{},
      Unary{},
      Clamp{},
      Binary{},
      Convert{},
      Rescale{},
      IntegerPrelu{},
      Lookup{},
      Select{},
      Reshape{},
      Transpose{},
      Slice{},
      Concat{},
      Pad{},
      Broadcast{},
      Gather{},
      Scatter{},
      MaxPool{},
      AveragePool{},
      Reduce{},
      ArgMax{},
      Softmax{},
      Resize{},
      DynamicUpdateSlice{},
      Bitcast{},
      TopK{},
      CumSum{},
      RealFft{},
      InverseRealFft{},
      FixedFft{},
      Frames{},
      Magnitude{},
      FilterBank{},
      AutoScale{},
      FixedRoot{},
      SpectralSubtraction{},
      Pcan{},
      FixedLog{},
      UnpackRgb565{},
      DetectionPostProcess{},
      NonMaxSuppression{},
      IntegerLstm{},
      Int16LstmCell{},
      CodedDense{},
      CodedGather{},
      BlockwiseDense{},
      PackInt4{},
      UnpackInt4{},
      Fusion{},
      Loop{},
      If{},
      Require{},
      ExternalCall{},
  };
  return *kOps;
}

}  // namespace aotc
