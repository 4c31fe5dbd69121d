#include "codegen/lower/ops.h"

#include <string_view>
#include <utility>

#include "compiler/ir/boundary.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/resize.h"

namespace aotc::codegen {
namespace {

constexpr std::pair<std::string_view, LowerFunction*> kLowerings[] = {
    {AveragePool::kName, LowerAveragePool},
    {Binary::kName, LowerBinary},
    {Broadcast::kName, LowerBroadcast},
    {Clamp::kName, LowerClamp},
    {Concat::kName, LowerConcat},
    {Conv2D::kName, LowerConv2D},
    {Convert::kName, LowerConvert},
    {Dense::kName, LowerDense},
    {DepthwiseConv2D::kName, LowerDepthwiseConv2D},
    {Lookup::kName, LowerLookup},
    {MaxPool::kName, LowerMaxPool},
    {Output::kName, LowerOutput},
    {Pad::kName, LowerPad},
    {Reduce::kName, LowerReduce},
    {Reshape::kName, LowerReshape},
    {Resize::kName, LowerResize},
    {Slice::kName, LowerSlice},
    {Softmax::kName, LowerSoftmax},
    {Transpose::kName, LowerTranspose},
    {TransposedConv2D::kName, LowerTransposedConv2D},
    {Unary::kName, LowerUnary},
};

}  // namespace

LowerFunction* FindLowering(std::string_view op) {
  for (const auto& [name, function] : kLowerings) {
    if (name == op) return function;
  }
  return nullptr;
}

}  // namespace aotc::codegen
