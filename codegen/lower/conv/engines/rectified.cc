// runtime/kernels/conv/rectified.h, for float layers whose input has many zeros.
#include <algorithm>
#include <cmath>
#include <memory>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/lean_epilogue.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostChunk = 64;  // The bits of a mask.
constexpr int64_t kFewestVectors = 4;
constexpr int64_t kBlockPixels = 8;  // Fewer would wait for each chunk's weights.

struct Tiling {
  int64_t runs;
  int64_t depth;  // Of a run.
  int64_t vectors;
  int64_t chunk;

  int64_t chunks() const { return runs * CeilDiv(depth, chunk); }
};

// Even chunks, whose weights leave a quarter of the cache to the inputs and the sums.
int64_t ChunkFor(int64_t depth, int64_t vectors, const Target& target) {
  const int64_t lanes = target.isa.simd.lanes;
  const int64_t fitting = target.core->l1.bytes * 3 / 4 / (vectors * 4 * lanes) / lanes * lanes;
  return RoundUp(CeilDiv(depth, CeilDiv(depth, std::min(fitting, kMostChunk))), lanes);
}

// For one pixel. The x86 figures are measured, and on the scale of the other tiles'.
double PanelCycles(const ConvProblem& problem, const Tiling& tiling, int64_t vectors,
                   const Target& target) {
  const Core& core = *target.core;
  const auto count = static_cast<double>(vectors);
  const double row = std::max(1.08 * (count + 1) / core.loads, core.multiply_latency);
  const double chunk = 26 + count;  // Most of it is the loop's last branch, which no CPU predicts.
  return (1 - problem.zero_share) * static_cast<double>(problem.terms()) * row +
         static_cast<double>(tiling.chunks()) * chunk + count;
}

double Cycles(const ConvProblem& problem, const Tiling& tiling, const Target& target) {
  const int64_t lanes = target.isa.simd.lanes, vectors = CeilDiv(problem.channels(), lanes);
  const int64_t whole = vectors / tiling.vectors, rest = vectors % tiling.vectors;
  const double masks = 1.5 * static_cast<double>(CeilDiv(problem.terms(), lanes)) +
                       6 * static_cast<double>(tiling.chunks());
  return static_cast<double>(problem.pixels() * problem.groups) *
         (masks +
          static_cast<double>(whole) * PanelCycles(problem, tiling, tiling.vectors, target) +
          (rest > 0 ? PanelCycles(problem, tiling, rest, target) : 0));
}

// Zero times any other weight is not zero.
bool HasFiniteWeights(const ConvProblem& problem) {
  return std::ranges::all_of(problem.filter.constant->data<float>(),
                             [](float weight) { return std::isfinite(weight); });
}

}  // namespace

void ListRectified(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  const SimdShape& simd = target.isa.simd;
  const int64_t vectors = CeilDiv(problem.channels(), simd.lanes);
  // It needs a load beside each multiplication.
  const bool suits = target.Has(kAvx2) || (target.Has(kAarch64) && !IsInOrder(*target.core));
  if (!suits || problem.zero_share == 0 || vectors < kFewestVectors || problem.has_filler ||
      !lowering.may_grow() || !HasFiniteWeights(problem))
    return;
  const auto lean = std::make_shared<const ConvProblem>(WithLeanEpilogue(problem, lowering));
  const bool merged = CanMergeCols(problem, /*staged=*/false);
  const int64_t runs = RunCount(problem, merged);
  const int64_t most = std::min<int64_t>(vectors, target.Has(kAarch64) ? 24 : 13);
  const bool cold = problem.image_pixels() >= kBlockPixels && HasColdWeights(problem, *target.core);
  for (int64_t width = std::min<int64_t>(most, 6); width <= most; ++width) {
    if (CeilDiv(vectors, CeilDiv(vectors, width)) != width) continue;  // The panels are uneven.
    const int64_t depth = problem.terms() / runs;
    const Tiling tiling = {runs, depth, width, ChunkFor(depth, width, target)};
    const PanelFormat format = {.width = width * simd.lanes,
                                .last_width = ((vectors - 1) % width + 1) * simd.lanes};
    variants.push_back(BlockVariant(
        absl::StrCat("rectified_f32_", width * simd.lanes, ResidualSuffix(problem)), *lean,
        {.type = Runtime("RectifiedGemm", {EpilogueType(*lean),
                                           {"vectors", width},
                                           {"channels", problem.channels()},
                                           {"depth", depth},
                                           {"chunk", tiling.chunk},
                                           {"cold", cold}}),
         .header = "runtime/kernels/conv/rectified.h",
         .tile_pixels = std::min(kBlockPixels, problem.image_pixels()),
         .merged_cols = merged,
         .pixel_bytes = (tiling.chunks() > 1 ? 4 * width * simd.lanes : 0) + 8 * tiling.chunks()},
        Cycles(problem, tiling, target), PackedBytes(problem, format),
        [lean, format, &lowering] { return Pack(Panels::Of(*lean, 0), format, lowering); },
        lowering));
    variants.back().cost.prefetches = cold;
  }
}

}  // namespace aotc::codegen
