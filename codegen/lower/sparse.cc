#include "codegen/lower/sparse.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kGroup = 4;
constexpr int64_t kMostDepth = 65535;  // Channels are stored in 16 bits.
constexpr int64_t kNearCacheBytes = 28 << 10;

struct SparseWeights {
  std::string bytes;
  int64_t steps = 0;
};

SparseWeights Pack(const ConvProblem& problem) {
  const int64_t depth = problem.depth();
  const auto weight = [&](int64_t channel, int64_t input) {
    return channel < problem.channels() && input < depth
               ? problem.filter.data<float>()[channel * depth + input]
               : 0;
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
      AppendBytes(packed.bytes,
                  first + i < problem.channels() ? problem.bias.data<float>()[first + i] : 0);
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

void AddSparseCandidates(const ConvProblem& problem, Lowering& lowering, Candidates& candidates) {
  const Target& target = lowering.target();
  if (problem.quantized() || !problem.window.pointwise() || problem.groups > 1 ||
      problem.depth() > kMostDepth || !(target.Has(kAvx2) || target.Has(kNeon)) ||
      lowering.options().goal == Goal::kRam) {
    return;
  }
  const absl::Span<const float> filter = problem.filter.data<float>();
  if (2 * std::count(filter.begin(), filter.end(), 0.0F) < problem.filter.size()) return;

  const SparseWeights weights = Pack(problem);
  const SimdShape& simd = target.simd;
  // Beside their multiplications, loads and shuffles cost Cortex-A cores more, and in-order ones
  // most. The first figure is from instruction counts.
  const bool in_order = target.Has(kCortexA53) || target.Has(kCortexA55);
  const double slowdown = !target.Has(kNeon) ? 1 : in_order ? 3.5 : 2.2;
  const int64_t pixels = problem.output.elements() / problem.channels();
  const int64_t line =
      IsFlat(problem) ? pixels / problem.output.shape[kBatch] : problem.output.shape[kWidth];
  for (int64_t vectors = 1; vectors <= simd.registers / 8; ++vectors) {
    const int64_t tile = vectors * simd.lanes;
    const int64_t scratch = 4 * tile * (RoundUp(problem.depth(), simd.lanes) + 1);
    // Every product needs a load, so loads set the pace.
    const double step =
        kGroup * (static_cast<double>(vectors) * (scratch > kNearCacheBytes ? 0.9 : 0.55) + 0.6);
    const int64_t squares =
        CeilDiv(problem.depth(), simd.lanes) + CeilDiv(problem.channels(), simd.lanes);
    const int64_t tiles = pixels / line * CeilDiv(line, tile);
    const double cycles =
        slowdown * static_cast<double>(tiles) *
        (static_cast<double>(weights.steps) * step +
         static_cast<double>(squares * vectors * 3 * simd.lanes + 3 * problem.channels()));
    const ConvEngine engine = {
        .type = Runtime("SparseTile", {vectors, problem.residual.has_value()}),
        .header = "runtime/sparse.h",
        .stage_type = Runtime("FloatLimits"),
        .stage = OwnStageLiteral(problem),
        .weights = weights.bytes,
        .tile_pixels = tile,
        .staged_element_bytes = 4,
        .table_bytes = scratch,
        .cycles = cycles};
    candidates.push_back({absl::StrCat("sparse_f32_", tile, problem.residual ? "_add" : ""), cycles,
                          [&problem, engine, &lowering]() -> Layer& {
                            return AddConvLayer(problem, engine, lowering);
                          }});
  }
}

}  // namespace aotc::codegen
