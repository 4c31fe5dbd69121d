#include "codegen/lower/engine_choice.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/lower/dsp_conv.h"
#include "codegen/lower/own_depthwise.h"
#include "codegen/lower/own_gemm.h"
#include "codegen/lower/xnnpack_conv.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {
namespace {

// Our kernels round without clamping first, which needs every scaled sum to fit in 32 bits.
bool MayOverflowWhenScaled(const ConvProblem& problem) {
  constexpr double kLimit = 0x1p31 - 256;
  const auto terms = static_cast<double>(problem.filter.size() / problem.bias.size());
  for (size_t channel = 0; channel < problem.scales.size(); ++channel) {
    const double sum =
        255 * 255 * terms + std::abs(problem.bias.Stored(static_cast<int64_t>(channel)));
    if (std::min(sum, 0x1p31) * problem.scales[channel] >= kLimit) return true;
  }
  return false;
}

absl::Status OverflowError() {
  return Unsupported("its output scale is so small that sums could overflow when requantized");
}

bool SuitsDsp(const ConvProblem& problem, const Lowering& lowering) {
  return problem.quantized() && lowering.target().Has(kArmDsp);
}

bool PrefersOwnKernels(const ConvProblem& problem, const Lowering& lowering) {
  if (lowering.options().prefer_xnnpack) return false;
  return lowering.target().Has(kSse2) || SuitsDsp(problem, lowering);
}

// A one-tap axis needs no stride: the view can skip the pixels instead.
void FoldStridesIntoView(ConvProblem& problem) {
  for (const int axis : {kHeight, kWidth}) {
    WindowAxis& window = axis == kHeight ? problem.window.rows : problem.window.cols;
    if (window.size != 1 || window.padding != Padding{}) continue;
    problem.input = problem.input.Sliced(axis, 0, problem.output.shape[axis], window.stride);
    window = {};
  }
}

}  // namespace

absl::StatusOr<bool> UsesOwnGemm(const ConvProblem& problem, const Lowering& lowering) {
  const bool only_ours = problem.filter_zero_point() != 0;
  if (!MayOverflowWhenScaled(problem)) return only_ours || PrefersOwnKernels(problem, lowering);
  if (only_ours) return OverflowError();
  return false;
}

void AddGemm(ConvProblem problem, bool own, Lowering& lowering) {
  FoldStridesIntoView(problem);
  if (own && SuitsDsp(problem, lowering)) return AddDspGemm(problem, lowering);
  if (own) return AddOwnGemm(problem, lowering);
  AddConvLayer(problem, XnnpackGemmEngine(problem, lowering), lowering);
}

absl::Status AddDepthwise(const ConvProblem& problem, Lowering& lowering) {
  const bool overflows = MayOverflowWhenScaled(problem);
  if (overflows || !PrefersOwnKernels(problem, lowering)) {
    if (const auto engine = XnnpackDepthwiseEngine(problem, lowering)) {
      AddConvLayer(problem, *engine, lowering);
      return absl::OkStatus();
    }
    if (overflows) return OverflowError();
  }
  if (SuitsDsp(problem, lowering)) {
    AddDspDepthwise(problem, lowering);
  } else {
    (problem.quantized() ? AddInt8Depthwise : AddFloatDepthwise)(problem, lowering);
  }
  return absl::OkStatus();
}

}  // namespace aotc::codegen
