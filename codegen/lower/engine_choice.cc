#include "codegen/lower/engine_choice.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/lower/arm_conv.h"
#include "codegen/lower/cortex_a_gemm.h"
#include "codegen/lower/own_depthwise.h"
#include "codegen/lower/own_gemm.h"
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

// On Cortex-A, ours is clearly quicker than XNNPACK's assembly only where it pairs products. For
// the Cortex-A53 XNNPACK has a kernel that was scheduled on that core, which ours was not.
bool PrefersOwnGemm(const ConvProblem& problem, const Lowering& lowering) {
  const Target& target = lowering.target();
  if (lowering.options().prefer_xnnpack) return false;
  const Family family = FamilyOf(problem, target);
  if (family == Family::kWideningNeon)
    return !target.Has(kCortexA53) && FitsPairedProducts(problem);
  return target.Has(kSse2) || family == Family::kDsp;
}

bool PrefersOwnDepthwise(const ConvProblem& problem, const Lowering& lowering) {
  const Target& target = lowering.target();
  if (lowering.options().prefer_xnnpack || target.features == 0) return false;
  return FamilyOf(problem, target) != Family::kWideningNeon || FitsNeonDepthwise(problem.window);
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
  if (problem.leaves_sums()) return AddOwnGemm(problem, lowering);
  const Family family = FamilyOf(problem, target);
  if (own && family == Family::kDsp) return AddDspGemm(problem, lowering);
  if (own && family == Family::kSimd) return AddOwnGemm(problem, lowering);
  const bool has_choice = target.Has(kNeon) && !lowering.options().prefer_xnnpack &&
                          (!problem.quantized() ||
                           (family == Family::kWideningNeon && !MayOverflowWhenScaled(problem)));
  if (own || has_choice) return AddCortexAGemm(problem, own, lowering);
  AddConvLayer(problem, XnnpackGemmEngine(problem, lowering), lowering);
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
  // The dot product needs rows interleaved first, which a single pixel does not repay.
  const bool widens = family == Family::kWideningNeon ||
                      (lowering.target().Has(kNeon) && problem.quantized() &&
                       problem.output.shape[kHeight] * problem.output.shape[kWidth] == 1);
  if (family == Family::kDsp) {
    AddDspDepthwise(problem, lowering);
  } else if (widens && FitsNeonDepthwise(problem.window)) {
    AddNeonDepthwise(problem, lowering);
  } else {
    (problem.quantized() ? AddInt8Depthwise : AddFloatDepthwise)(problem, lowering);
  }
  return absl::OkStatus();
}

}  // namespace aotc::codegen
