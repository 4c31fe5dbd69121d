#include "codegen/lower/engine_choice.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/lower/arm_conv.h"
#include "codegen/lower/own_depthwise.h"
#include "codegen/lower/own_gemm.h"
#include "codegen/lower/winograd.h"
#include "codegen/lower/xnnpack_conv.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {
namespace {

// Our kernels round without clamping first, which needs every scaled sum to fit in 32 bits.
bool MayOverflowWhenScaled(const ConvProblem& problem) {
  constexpr double kLimit = 0x1p31 - 256;
  const double terms =
      static_cast<double>(problem.filter.size()) / static_cast<double>(problem.bias.size());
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

// Which of our engines suit the problem. Those over runtime/simd.h need a quick dot product.
enum class Family { kSimd, kDsp, kWideningNeon };

Family FamilyOf(const ConvProblem& problem, const Target& target) {
  if (!problem.quantized()) return Family::kSimd;
  if (target.Has(kArmDsp)) return Family::kDsp;
  return target.Has(kNeon) && !target.Has(kNeonDot) ? Family::kWideningNeon : Family::kSimd;
}

// On Cortex-A, XNNPACK's assembly is scheduled for each core and ours is not clearly quicker.
bool PrefersOwnGemm(const ConvProblem& problem, const Lowering& lowering) {
  const Target& target = lowering.target();
  if (lowering.options().prefer_xnnpack) return false;
  return target.Has(kSse2) || FamilyOf(problem, target) == Family::kDsp;
}

bool PrefersOwnDepthwise(const ConvProblem& problem, const Lowering& lowering) {
  const Target& target = lowering.target();
  if (lowering.options().prefer_xnnpack || target.features == 0) return false;
  return FamilyOf(problem, target) != Family::kWideningNeon || FitsNeonDepthwise(problem.window);
}

Layer& AddXnnpackGemm(const ConvProblem& problem, Lowering& lowering) {
  return AddConvLayer(problem, XnnpackGemmEngine(problem, lowering), lowering);
}

// Winograd's estimates are for a core that does two vector multiplications in a cycle, as XNNPACK's
// assembly nearly does. On in-order cores our loops fall further short of that than it does.
void AddXnnpackOrWinograd(const ConvProblem& problem, Lowering& lowering) {
  const Target& target = lowering.target();
  const bool in_order = target.Has(kCortexA53) || target.Has(kCortexA55);
  const double cycles =
      static_cast<double>(problem.output.elements() * problem.window.taps() * problem.depth()) /
      (in_order ? 3 : 2) / target.simd.lanes;
  Candidates candidates = {
      {"xnnpack", cycles, [&]() -> Layer& { return AddXnnpackGemm(problem, lowering); }}};
  AddWinogradCandidates(problem, cycles, lowering, candidates);
  AddBestCandidate(problem, std::move(candidates), lowering);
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
  if (!MayOverflowWhenScaled(problem)) return only_ours || PrefersOwnGemm(problem, lowering);
  if (only_ours) return OverflowError();
  return false;
}

void AddGemm(ConvProblem problem, bool own, Lowering& lowering) {
  FoldStridesIntoView(problem);
  const Target& target = lowering.target();
  const Family family = FamilyOf(problem, target);
  if (own && family == Family::kDsp) return AddDspGemm(problem, lowering);
  if (own && family == Family::kWideningNeon) return AddNeonGemm(problem, lowering);
  if (own) return AddOwnGemm(problem, lowering);
  if (target.Has(kAarch64) && !problem.quantized() && !lowering.options().prefer_xnnpack) {
    return AddXnnpackOrWinograd(problem, lowering);
  }
  AddXnnpackGemm(problem, lowering);
}

absl::Status AddDepthwise(const ConvProblem& problem, Lowering& lowering) {
  const bool overflows = MayOverflowWhenScaled(problem);
  if (overflows || !PrefersOwnDepthwise(problem, lowering)) {
    if (const auto engine = XnnpackDepthwiseEngine(problem, lowering)) {
      AddConvLayer(problem, *engine, lowering);
      return absl::OkStatus();
    }
    if (overflows) return OverflowError();
  }
  const Family family = FamilyOf(problem, lowering.target());
  if (family == Family::kDsp) {
    AddDspDepthwise(problem, lowering);
  } else if (family == Family::kWideningNeon && FitsNeonDepthwise(problem.window)) {
    AddNeonDepthwise(problem, lowering);
  } else {
    (problem.quantized() ? AddInt8Depthwise : AddFloatDepthwise)(problem, lowering);
  }
  return absl::OkStatus();
}

}  // namespace aotc::codegen
