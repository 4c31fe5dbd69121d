#include "codegen/lower/fp16.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "codegen/lower/arguments.h"
#include "codegen/lower/conv_problem.h"
#include "codegen/lower/split.h"
#include "codegen/lower/walk.h"
#include "codegen/lower/xnnpack_conv.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"

namespace aotc::codegen {
namespace {

constexpr DType kHalf = DType::kI16;
constexpr float kLargestHalf = 65504;
// A sum of n terms is off by about 2^-12 * sqrt(n / 2) of its size, which is 1.6% here.
constexpr int64_t kMostTerms = 8192;

bool IsConstantInRange(Value value) {
  if (!value.constant() || !IsFloat(value.type())) return false;
  const absl::Span<const float> values = value.constant()->data<float>();
  return std::all_of(values.begin(), values.end(),
                     [](float x) { return std::abs(x) <= kLargestHalf; });
}

bool HasDepthwiseKernel(const Node& node, const Target& target) {
  const auto* conv = node.As<DepthwiseConv2D>();
  return conv && node.input().shape().back() == node.type().shape.back() &&
         conv->window.taps() <= XnnpackKernels("f16-dwconv", target).back()->mr;
}

bool IsFp16Filter(const Node& node, const Lowering& lowering) {
  return (node.As<Conv2D>() || node.As<Dense>() || HasDepthwiseKernel(node, lowering.target())) &&
         IsFloat(node.input().type()) && IsFloat(node.type()) &&
         node.input().type().elements() > 0 && node.type().elements() > 0 &&
         IsConstantInRange(node.input(1)) && IsConstantInRange(node.input(2)) &&
         node.input(1).type().elements() <= kMostTerms * node.type().shape.back() &&
         !SplitsInputChannels(node, lowering);
}

bool IsFp16Residual(const Node& node, const Lowering& lowering) {
  const Binary* add = node.As<Binary>();
  return add && add->kind == BinaryKind::kAdd && node.input(0).type() == node.type() &&
         node.input(1).type() == node.type() && !node.input(0).constant() &&
         !node.input(1).constant() &&
         (IsFp16Filter(*node.input(0).node, lowering) ||
          IsFp16Filter(*node.input(1).node, lowering));
}

bool StaysFp16(Value value, const Lowering& lowering) {
  const std::vector<Node*> users = value.users();
  return !value.constant() && std::all_of(users.begin(), users.end(), [&](const Node* user) {
    return RunsInFp16(*user, lowering);
  });
}

void AddConversion(const View& from, const View& to, Lowering& lowering) {
  const XnnpackKernel& kernel =
      *FindXnnpackKernel(to.dtype == kHalf ? "f32-f16-vcvt" : "f16-f32-vcvt", lowering.target());
  const std::string type =
      Runtime("XnnUnary", {kernel.Symbol(), !lowering.MayOverread(from), CType(from.dtype),
                           CType(to.dtype), Runtime("XnnNoParams")});
  const Walk walk({from, to});
  Layer& layer = lowering.AddLayer("", "runtime/xnnpack_elementwise.h", walk.Map(type, "{}"));
  layer.grain = walk.grain();
  Lowering::Uses(layer, kernel);
}

View ReadFp16(Value value, Lowering& lowering) {
  View held = lowering.Read(value, Layout::kRuns);
  if (held.dtype == kHalf) return held;
  View halves = lowering.Temporary(kHalf, value.shape());
  AddConversion(held, halves, lowering);
  if (StaysFp16(value, lowering)) lowering.Define(value, halves);
  return halves;
}

absl::Status AddFilter(const Node& node, const View& result, Lowering& lowering) {
  ConvProblem problem = {.input = ReadFp16(node.input(), lowering),
                         .output = result,
                         .filter = *node.input(1).constant(),
                         .bias = *node.input(2).constant()};
  const auto* depthwise = node.As<DepthwiseConv2D>();
  if (depthwise) {
    problem.window = depthwise->window;
    problem.stage = depthwise->output;
  } else if (const auto* conv = node.As<Conv2D>()) {
    problem.window = conv->window;
    problem.stage = conv->output;
    problem.groups = conv->groups;
  } else {
    problem.stage = node.As<Dense>()->output;
    const int64_t rows = result.elements() / result.shape.back();
    for (View* view : {&problem.input, &problem.output}) {
      *view = *view->Reshaped({1, rows, 1, view->shape.back()});
    }
  }
  return AddInParts(node, std::move(problem), lowering, [&](const ConvProblem& part) {
    AddConvLayer(
        part,
        depthwise ? *XnnpackDepthwiseEngine(part, lowering) : XnnpackGemmEngine(part, lowering),
        lowering);
    return absl::OkStatus();
  });
}

void AddResidual(const Node& node, const View& result, Lowering& lowering) {
  const Walk walk({ReadFp16(node.input(0), lowering), ReadFp16(node.input(1), lowering), result});
  const std::string limits = Braces({FloatLimitsLiteral(node.As<Binary>()->output)});
  lowering.AddLayer("add_f16", "runtime/neon_fp16.h", walk.Map(Runtime("Fp16Add"), limits)).grain =
      walk.grain();
}

}  // namespace

bool RunsInFp16(const Node& node, const Lowering& lowering) {
  return lowering.target().Has(kFp16) &&
         (IsFp16Filter(node, lowering) || IsFp16Residual(node, lowering));
}

absl::Status LowerInFp16(const Node& node, Lowering& lowering) {
  const View result = lowering.Temporary(kHalf, node.type().shape);
  if (node.As<Binary>()) {
    AddResidual(node, result, lowering);
  } else {
    AOTC_RETURN_IF_ERROR(AddFilter(node, result, lowering));
    if (lowering.last_layer().macs == 0) lowering.last_layer().macs = node.Macs();
  }
  if (StaysFp16(node.result(), lowering)) {
    lowering.Define(node.result(), result);
  } else {
    AddConversion(result, lowering.Write(node.result(), Layout::kRuns), lowering);
  }
  return absl::OkStatus();
}

}  // namespace aotc::codegen
