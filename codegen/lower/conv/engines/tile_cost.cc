#include "codegen/lower/conv/engines/tile_cost.h"

#include <algorithm>

namespace aotc::codegen {

double StepCycles(const Step& step, const Core& core) {
  constexpr double kLoopInstructions = 2;
  const double loading = step.loads / core.loads;
  const double issuing =
      (step.multiplies + step.loads + step.other_instructions + kLoopInstructions) / core.issue;
  // Loads are never hidden altogether.
  return std::max({step.multiplies / core.multiplies + 0.1 * loading, 1.1 * loading, issuing,
                   (step.latency > 0 ? step.latency : core.multiply_latency) + 0.1 * loading});
}

double OverheadCycles(double on_wide_core, const Core& core) {
  return on_wide_core * std::max(4 / core.issue, 1.0);
}

double EpilogueCycles(const ConvProblem& problem, const SimdShape& simd) {
  if (problem.epilogue == Epilogue::kGeneral) {
    const bool by_lane = problem.long_sums || problem.bias.view.dtype == DType::kI64;
    return 4 + (by_lane ? 2 * simd.lanes : 0);
  }
  if (problem.epilogue == Epilogue::kDynamicRange) return 3;
  return problem.integer() && problem.residual ? 3.2 : 1.2;
}

double TiledInstructions(const ConvProblem& problem, const Tile& tile, double per_product,
                         double per_result) {
  const Shape& shape = problem.output.shape;
  int64_t line = shape[TilesVertically(problem, tile.pixels) ? kHeight : kWidth];
  if (IsFlat(problem) || (tile.wraps && shape[kWidth] >= tile.pixels))
    line = problem.image_pixels();
  const int64_t pixels = problem.pixels() / line * RoundUp(line, tile.pixels);
  const int64_t sums = pixels * problem.groups * RoundUp(problem.channels(), tile.channels);
  const int64_t terms =
      problem.window.rows.size * RoundUp(problem.window.cols.size * problem.depth(), tile.step);
  return static_cast<double>(sums) * (static_cast<double>(terms) * per_product + per_result);
}

double NewCodePenalty(const std::string& kernel, bool needless, Lowering& lowering) {
  if (lowering.instantiated().contains(kernel)) return 1;
  if (!lowering.may_grow()) return 1.5;
  // On ARM, XNNPACK has assembly that was tuned on the core, and our estimates were not checked
  // there.
  return needless && lowering.target().Has(kNeon) ? 2.5 : 1.02;
}

}  // namespace aotc::codegen
