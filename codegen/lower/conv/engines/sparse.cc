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

constexpr int64_t kMostDepth = 65535;  // Channels are stored in 16 bits.
constexpr int64_t kMostNarrowVectors = 4;

// How many channels a group has, and how many weights a step.
struct SparseFormat {
  int64_t group;
  int64_t step;
};
constexpr SparseFormat kNarrow = {4, 4};
constexpr SparseFormat kWide = {1, 2};

struct SparseWeights {
  std::string bytes;
  int64_t count = 0;  // With the spare ones.
};

SparseWeights PackSparse(const ConvProblem& problem, absl::Span<const float> filter,
                         SparseFormat format) {
  const Tensor bias = problem.bias.Values();
  const int64_t depth = problem.depth();
  const int64_t turns = format.step / format.group;  // Of each channel, in a step.
  const auto weight = [&](int64_t channel, int64_t input) {
    return channel < problem.channels() && input < depth ? filter[channel * depth + input] : 0;
  };
  SparseWeights packed;
  for (int64_t first = 0; first < problem.channels(); first += format.group) {
    std::vector<std::vector<uint16_t>> inputs(format.group);
    int64_t steps = 0;
    for (int64_t i = 0; i < format.group; ++i) {
      for (int64_t input = 0; input < depth; ++input) {
        if (weight(first + i, input) != 0) inputs[i].push_back(static_cast<uint16_t>(input));
      }
      steps = std::max(steps, CeilDiv(std::ssize(inputs[i]), turns));
      AppendBytes(packed.bytes, first + i < problem.channels() ? bias.data<float>()[first + i] : 0);
    }
    AppendBytes(packed.bytes, static_cast<int32_t>(steps));
    for (std::vector<uint16_t>& list : inputs)
      list.resize(steps * turns, static_cast<uint16_t>(depth));
    for (int64_t step = 0; step < steps; ++step) {
      const auto input = [&](int64_t i) {
        return inputs[i % format.group][step * turns + i / format.group];
      };
      for (int64_t i = 0; i < format.step; ++i)
        AppendBytes(packed.bytes, weight(first + i % format.group, input(i)));
      for (int64_t i = 0; i < format.step; ++i) AppendBytes(packed.bytes, input(i));
    }
    packed.count += steps * format.step;
  }
  return packed;
}

double SparseCycles(const ConvProblem& problem, const SparseWeights& weights, int64_t vectors,
                    int64_t scratch, const Target& target) {
  const int64_t lanes = target.isa.simd.lanes;
  // Loads and shuffles set the pace, so a core that issues fewer of them falls behind.
  const double slowdown = target.Has(kAarch64) && !IsInOrder(*target.core)
                              ? 1.1
                              : std::max(4.4 / target.core->issue, 1.0);
  const bool near = 8 * scratch <= 7 * target.core->l1.bytes;  // The weights pass through too.
  const double each = static_cast<double>(vectors) * (near ? 0.55 : 0.9) + 0.6;
  const int64_t squares = CeilDiv(problem.depth(), lanes) + CeilDiv(problem.channels(), lanes);
  // A wide tile leaves its loop once for each channel, at a turn that is hard to predict.
  const int64_t per_channel = vectors > kMostNarrowVectors ? 12 : 3;
  const int64_t line = IsFlat(problem) ? problem.image_pixels() : problem.output.shape[kWidth];
  const int64_t tiles = problem.pixels() / line * CeilDiv(line, vectors * lanes);
  return slowdown * static_cast<double>(tiles) *
         (static_cast<double>(weights.count) * each +
          static_cast<double>(squares * vectors * 3 * lanes + per_channel * problem.channels()));
}

}  // namespace

void ListSparse(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  if (!problem.window.pointwise() || problem.groups > 1 || problem.depth() > kMostDepth ||
      !(target.Has(kAvx2) || target.Has(kNeon)))
    return;
  const Tensor filter = problem.filter.Values();
  if (2 * std::ranges::count(filter.data<float>(), 0.0F) < filter.size()) return;

  const auto lean = std::make_shared<const ConvProblem>(WithLeanEpilogue(problem, lowering));
  const SimdShape& simd = target.isa.simd;
  const auto list = [&](SparseFormat format, int64_t fewest, int64_t most) {
    const auto weights =
        std::make_shared<const SparseWeights>(PackSparse(problem, filter.data<float>(), format));
    for (int64_t vectors = fewest; vectors <= most; ++vectors) {
      const int64_t tile = vectors * simd.lanes;
      const int64_t scratch = 4 * tile * (RoundUp(problem.depth(), simd.lanes) + 1);
      variants.push_back(BlockVariant(
          absl::StrCat("sparse_f32_", tile, ResidualSuffix(problem)), *lean,
          {.type = Runtime("SparseTile", {EpilogueType(*lean),
                                          {"vectors", vectors},
                                          {"group", format.group},
                                          {"in_step", format.step}}),
           .header = "runtime/kernels/conv/sparse.h",
           .tile_pixels = tile,
           .table_bytes = scratch},
          SparseCycles(problem, *weights, vectors, scratch, target), std::ssize(weights->bytes),
          [lean, weights, &lowering] { return lowering.Weights(weights->bytes); }, lowering));
    }
  };
  list(kNarrow, 1, target.Has(kAarch64) ? kMostNarrowVectors : simd.registers / 8);
  if (target.Has(kAarch64)) list(kWide, 6, 9);
}

}  // namespace aotc::codegen
