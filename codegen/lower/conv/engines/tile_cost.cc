#include "codegen/lower/conv/engines/tile_cost.h"

#include <algorithm>
#include <cmath>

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

// By Arm's optimization guides. An in-order core has one pipe of 16 bytes, and loads 8 bytes in a
// cycle. Only loads of that size issue beside its arithmetic.
double MixCycles(const Mix& mix, const Core& core) {
  if (IsInOrder(core)) return mix.vector + 2 * mix.wide_loads + (mix.loads + mix.scalar) / 3;
  constexpr double kDecoded = 4;
  const double loads = mix.loads + mix.wide_loads;
  return std::max({mix.vector / core.multiplies, loads / core.loads,
                   (mix.vector + loads + mix.scalar) / kDecoded}) +
         0.02 * loads;
}

double OnePipeFactor(const ConvProblem& problem, const Target& target) {
  return IsInOrder(*target.core) && target.Has(problem.integer() ? kNeonDot : kAarch64) ? 2 : 1;
}

Mix FinishMix(const ConvProblem& problem, int64_t vectors) {
  const auto count = static_cast<double>(vectors);
  if (problem.epilogue == Epilogue::kFloat) {
    const double adds = problem.residual ? count : 0;
    return {.vector =
                (problem.spec.clamps() ? 2.5 : 1) * count + adds + static_cast<double>(vectors % 2),
            .wide_loads = count + adds};
  }
  if (problem.epilogue != Epilogue::kInt8) return {.vector = 12 * count, .wide_loads = 4 * count};
  constexpr double kNarrowing[] = {0, 3, 3, 8};  // Of a part of a vector of bytes.
  const double narrowing = 4 * std::floor(count / 4) + kNarrowing[vectors % 4];
  if (!problem.offsets)
    return {.vector = (problem.residual ? 20 : 8) * count + 2 * narrowing, .wide_loads = 2 * count};
  const double step = problem.residual ? 6 * count + 10 * std::ceil(count / 4)
                      : problem.table  ? 18 * std::ceil(count / 4)
                                       : 0;
  return {.vector = 2.5 * count + narrowing + step,
          .wide_loads = 3 * count + (problem.table ? step : 0)};
}

double OverheadCycles(double on_wide_core, const Core& core) {
  return on_wide_core * std::max(4 / core.issue, 1.0);
}

double EpilogueCycles(const ConvProblem& problem, const SimdShape& simd) {
  if (problem.epilogue == Epilogue::kGeneral) {
    const bool by_lane = problem.long_sums || problem.bias.view.dtype == DType::kI64;
    return 4 + (by_lane ? 2 * simd.lanes : 0);
  }
  if (problem.epilogue == Epilogue::kDynamicRange || problem.epilogue == Epilogue::kFixedPoint)
    return 3;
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
  // On ARM, our tiles that broadcast their inputs are far slower than their estimates.
  return needless && lowering.target().Has(kNeon) ? 2.5 : 1.02;
}

}  // namespace aotc::codegen
