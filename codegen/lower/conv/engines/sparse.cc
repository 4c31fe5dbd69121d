// runtime/kernels/conv/sparse.h, for pruned pointwise float filters.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/lean_epilogue.h"
#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kGroup = 4;
constexpr int64_t kMostDepth = 65535;  // Channels are stored in 16 bits.

struct SparseWeights {
  std::string bytes;
  int64_t steps = 0;
};

SparseWeights PackSparse(const ConvProblem& problem, absl::Span<const float> filter) {
  const Tensor bias = problem.bias.Values();
  const int64_t depth = problem.depth();
  const auto weight = [&](int64_t channel, int64_t input) {
    return channel < problem.channels() && input < depth ? filter[channel * depth + input] : 0;
  };
  SparseWeights packed;
  for (int64_t first = 0; first < problem.channels(); first += kGroup) {
    std::vector<uint16_t> inputs[kGroup];
    size_t steps = 0;
    for (int64_t i = 0; i < kGroup; ++i) {
      for (int64_t input = 0; input < depth; ++input) {
        if (weight(first + i, input) != 0) inputs[i].push_back(static_cast<uint16_t>(input));
      }
      steps = std::max(steps, inputs[i].size());
      AppendBytes(packed.bytes, first + i < problem.channels() ? bias.data<float>()[first + i] : 0);
    }
    AppendBytes(packed.bytes, static_cast<int32_t>(steps));
    for (std::vector<uint16_t>& list : inputs) list.resize(steps, static_cast<uint16_t>(depth));
    for (size_t step = 0; step < steps; ++step) {
      for (int64_t i = 0; i < kGroup; ++i)
        AppendBytes(packed.bytes, weight(first + i, inputs[i][step]));
      for (const std::vector<uint16_t>& list : inputs) AppendBytes(packed.bytes, list[step]);
    }
    packed.steps += static_cast<int64_t>(steps);
  }
  return packed;
}

}  // namespace

void ListSparse(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  if (!problem.window.pointwise() || problem.groups > 1 || problem.depth() > kMostDepth ||
      !(target.Has(kAvx2) || target.Has(kNeon)))
    return;
  const Tensor filter = problem.filter.Values();
  if (2 * std::ranges::count(filter.data<float>(), 0.0F) < filter.size()) return;

  const auto weights =
      std::make_shared<const SparseWeights>(PackSparse(problem, filter.data<float>()));
  const auto lean = std::make_shared<const ConvProblem>(WithLeanEpilogue(problem, lowering));
  const SimdShape& simd = target.isa.simd;
  // Loads and shuffles set the pace, so a core that issues fewer of them falls behind.
  const double slowdown = target.Has(kAarch64) && !IsInOrder(*target.core)
                              ? 1.1
                              : std::max(4.4 / target.core->issue, 1.0);
  const int64_t line = IsFlat(problem) ? problem.image_pixels() : problem.output.shape[kWidth];
  for (int64_t vectors = 1; vectors <= (target.Has(kAarch64) ? 4 : simd.registers / 8); ++vectors) {
    const int64_t tile = vectors * simd.lanes;
    const int64_t scratch = 4 * tile * (RoundUp(problem.depth(), simd.lanes) + 1);
    const bool near = 8 * scratch <= 7 * target.core->l1.bytes;  // The weights pass through too.
    const double step = kGroup * (static_cast<double>(vectors) * (near ? 0.55 : 0.9) + 0.6);
    const int64_t squares =
        CeilDiv(problem.depth(), simd.lanes) + CeilDiv(problem.channels(), simd.lanes);
    const int64_t tiles = problem.pixels() / line * CeilDiv(line, tile);
    const double cycles =
        slowdown * static_cast<double>(tiles) *
        (static_cast<double>(weights->steps) * step +
         static_cast<double>(squares * vectors * 3 * simd.lanes + 3 * problem.channels()));
    variants.push_back(BlockVariant(
        absl::StrCat("sparse_f32_", tile, ResidualSuffix(problem)), *lean,
        {.type = Runtime("SparseTile", {EpilogueType(*lean), {"vectors", vectors}}),
         .header = "runtime/kernels/conv/sparse.h",
         .tile_pixels = tile,
         .table_bytes = scratch},
        cycles, std::ssize(weights->bytes),
        [lean, weights, &lowering] { return lowering.Weights(weights->bytes); }, lowering));
  }
}

}  // namespace aotc::codegen
