#include "codegen/lower/ops.h"

#include <string_view>
#include <utility>

#include "codegen/lower/elementwise/formula.h"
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

namespace aotc::codegen {
namespace {

absl::Status LowerFusion(const Node& node, Lowering& lowering) {
  if (IsSumOfProducts(MainNode(node))) return LowerSumOfProducts(node, lowering);
  AddFormula(node, lowering);
  return absl::OkStatus();
}

constexpr std::pair<std::string_view, LowerFunction*> kLowerings[] = {
    {ArgMax::kName, LowerArgMax},
    {AutoScale::kName, LowerAutoScale},
    {AveragePool::kName, LowerAveragePool},
    {BatchMatMul::kName, LowerBatchMatMul},
    {Binary::kName, LowerElementwise},
    {Bitcast::kName, LowerBitcast},
    {BlockwiseDense::kName, LowerBlockwiseDense},
    {Broadcast::kName, LowerBroadcast},
    {Clamp::kName, LowerElementwise},
    {CodedDense::kName, LowerCodedDense},
    {CodedGather::kName, LowerCodedGather},
    {Concat::kName, LowerConcat},
    {Conv2D::kName, LowerSumOfProducts},
    {ConvSums::kName, LowerConvSums},
    {Convert::kName, LowerElementwise},
    {CumSum::kName, LowerCumSum},
    {Dense::kName, LowerSumOfProducts},
    {DenseSums::kName, LowerDenseSums},
    {DepthwiseConv2D::kName, LowerSumOfProducts},
    {DetectionPostProcess::kName, LowerDetection},
    {DynamicUpdateSlice::kName, LowerDynamicUpdateSlice},
    {Require::kName, LowerRequire},
    {ExternalCall::kName, LowerExternalCall},
    {FilterBank::kName, LowerFilterBank},
    {FixedFft::kName, LowerFft},
    {FixedLog::kName, LowerFixedLog},
    {FixedRoot::kName, LowerFixedRoot},
    {Frames::kName, LowerFrames},
    {Fusion::kName, LowerFusion},
    {Gather::kName, LowerGather},
    {If::kName, LowerIf},
    {Int16LstmCell::kName, LowerInt16LstmCell},
    {IntegerLstm::kName, LowerIntegerLstm},
    {InverseRealFft::kName, LowerFft},
    {Lookup::kName, LowerLookup},
    {Loop::kName, LowerLoop},
    {Magnitude::kName, LowerMagnitude},
    {MaxPool::kName, LowerMaxPool},
    {NonMaxSuppression::kName, LowerNonMaxSuppression},
    {Output::kName, LowerOutput},
    {PackInt4::kName, LowerInt4Packing},
    {Pad::kName, LowerPad},
    {Pcan::kName, LowerPcan},
    {RealFft::kName, LowerFft},
    {Reduce::kName, LowerReduce},
    {Rescale::kName, LowerElementwise},
    {IntegerPrelu::kName, LowerElementwise},
    {Reshape::kName, LowerReshape},
    {Resize::kName, LowerResize},
    {Scatter::kName, LowerScatter},
    {Select::kName, LowerElementwise},
    {Slice::kName, LowerSlice},
    {Softmax::kName, LowerSoftmax},
    {SpectralSubtraction::kName, LowerSpectralSubtraction},
    {TopK::kName, LowerTopK},
    {Transpose::kName, LowerTranspose},
    {TransposedConv2D::kName, LowerSumOfProducts},
    {Unary::kName, LowerElementwise},
    {UnpackInt4::kName, LowerInt4Packing},
    {UnpackRgb565::kName, LowerUnpackRgb565},
};

}  // namespace

LowerFunction* FindLowering(std::string_view op) {
  for (const auto& [name, function] : kLowerings) {
    if (name == op) return function;
  }
  return nullptr;
}

}  // namespace aotc::codegen
