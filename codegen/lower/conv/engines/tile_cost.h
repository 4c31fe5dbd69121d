// Estimates for loops over a tile of accumulators, from the core's rates.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINES_TILE_COST_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINES_TILE_COST_H_

#include <cstdint>
#include <string>

#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

// One turn of an inner loop.
struct Step {
  double multiplies;
  double loads;
  double other_instructions = 0;
  double latency = 0;  // Of a sum's chain, if not the core's for a multiplication.
};
double StepCycles(const Step& step, const Core& core);

// Straight-line code for AArch64.
struct Mix {
  double vector = 0;      // Turns of a vector pipe. Storing 16 bytes takes two.
  double loads = 0;       // Of up to 8 bytes.
  double wide_loads = 0;  // Of 16.
  double scalar = 0;
};
double MixCycles(const Mix& mix, const Core& core);
// Puts a depthwise estimate that assumes two vector pipes on that scale, where tiles compete with
// it.
double OnePipeFactor(const ConvProblem& problem, const Target& target);
inline bool IsInOrder(const Core& core) { return core.scheduled_issue > core.issue; }
// The epilogue of one pixel, with the loads that start its sums.
Mix FinishMix(const ConvProblem& problem, int64_t vectors);

// Setting a tile up and finishing it are counted in cycles of a core that issues four instructions
// in each. This gives another core's.
double OverheadCycles(double on_wide_core, const Core& core);

// On that wide core: to finish one vector of sums.
double EpilogueCycles(const ConvProblem& problem, const SimdShape& simd);

struct Tile {
  int64_t pixels;
  int64_t channels;
  int64_t step;  // The terms of a run are filled to a multiple of this.
  bool wraps;    // Tiles run on from line to line.
};
// Given the instructions for each product and for each result, those of partly empty tiles
// included.
double TiledInstructions(const ConvProblem& problem, const Tile& tile, double per_product,
                         double per_result);

// What to multiply an estimate by, if no earlier layer has this kernel. It is `needless` if
// the layer could share XNNPACK's.
double NewCodePenalty(const std::string& kernel, bool needless, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINES_TILE_COST_H_
