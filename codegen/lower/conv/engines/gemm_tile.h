// The register tiles of runtime/kernels/conv/gemm.h and narrow_gemm.h, and an estimate of what each
// costs.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINES_GEMM_TILE_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINES_GEMM_TILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

struct GemmTile {
  int64_t pixels = 1;
  int64_t vectors = 1;
  bool vertical = false;
  int64_t split = 0;  // For a narrow tile, the lanes that share a channel; 0 for an ordinary one.
  int64_t lane_steps = 0;    // For rt::ByLane.
  bool split_loads = false;  // For rt::ByLaneInOrder.
  bool by_matrix = false;
  bool skips_padding = false;
  double cycles = 0;      // For the whole problem.
  bool quickest = false;  // Of the tiles of its width.

  bool broadcasts() const { return lane_steps == 0 && !by_matrix; }
};

inline bool IsQuicker(const GemmTile& a, const GemmTile& b) { return a.cycles < b.cycles; }

// Whether the target has rt::ByLane for these products.
bool HasLanes(const ConvProblem& problem, const Target& target);

// Whether the input goes through scratch even where it needs no padding.
bool AlwaysStages(const ConvProblem& problem, const Lowering& lowering);

// How the taps of one output pixel divide into runs of memory.
struct Runs {
  int64_t count;
  int64_t depth;
  int64_t step;  // Elements that one multiplication takes from a run.

  int64_t steps() const { return count * CeilDiv(depth, step); }
};
Runs RunsOf(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering);

// The same for all layers that can share the tile's code.
std::string CodeKey(const ConvProblem& problem, const GemmTile& tile);
// Whether the layer would gain from code of its own, through rt::ShortRuns.
bool HasShortRuns(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering);

// These look only at shapes, so the filter need not be there yet.
std::vector<GemmTile> OrdinaryTiles(const ConvProblem& problem, Lowering& lowering);
std::vector<GemmTile> PooledTiles(const ConvProblem& problem, Lowering& lowering);
std::vector<GemmTile> NarrowTiles(const ConvProblem& problem, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINES_GEMM_TILE_H_
