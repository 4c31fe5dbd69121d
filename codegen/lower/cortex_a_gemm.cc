#include "codegen/lower/cortex_a_gemm.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/lower/arm_conv.h"
#include "codegen/lower/candidates.h"
#include "codegen/lower/sparse.h"
#include "codegen/lower/winograd.h"
#include "codegen/lower/xnnpack_conv.h"

namespace aotc::codegen {
namespace {

bool HasOnePixel(const ConvProblem& problem) {
  return problem.output.shape[kHeight] * problem.output.shape[kWidth] == 1;
}

// `rate` is the inner loop's products for each instruction. Tiles that `wrap` run on from line to
// line.
double DirectCycles(const ConvProblem& problem, const NeonTile& tile, double rate, bool wrap) {
  const Shape& shape = problem.output.shape;
  const int64_t image = shape[kHeight] * shape[kWidth];
  int64_t line = shape[TilesVertically(problem, tile.pixels) ? kHeight : kWidth];
  if (IsFlat(problem) || (wrap && shape[kWidth] >= tile.pixels)) line = image;
  const int64_t pixels = shape[kBatch] * image / line * RoundUp(line, tile.pixels);
  const int64_t sums = pixels * problem.groups * RoundUp(problem.channels(), tile.channels);
  const int64_t terms =
      problem.window.rows.size * RoundUp(problem.window.cols.size * problem.depth(), tile.step);
  return static_cast<double>(sums) * (static_cast<double>(terms) / rate + 2) / 2;
}

double XnnpackCycles(const ConvProblem& problem, const Target& target) {
  const XnnpackKernel& kernel = ChooseIgemm(problem, target);
  // On in-order cores, our float loops fall further short of two in a cycle than its assembly does.
  const bool in_order = target.Has(kCortexA53) || target.Has(kCortexA55);
  double rate = in_order ? 4.8 : 3.2;
  if (problem.quantized()) rate = kernel.AddsProductsInInt16() ? 3.9 : 2.8;
  return DirectCycles(problem, {kernel.mr, kernel.nr, kernel.kr}, rate, /*wrap=*/false);
}

std::optional<NeonProducts> OurProducts(const ConvProblem& problem, bool own) {
  if (!problem.quantized() || !(own || HasOnePixel(problem))) return std::nullopt;
  return FitsPairedProducts(problem) ? NeonProducts::kPaired : NeonProducts::kWidening;
}

double OurCycles(const ConvProblem& problem, NeonProducts products, const Target& target) {
  NeonTile tile = NeonGemmTile(problem, products, target);
  tile.channels = tile.pixels > 1 ? 8 : tile.channels;  // The last panel may be narrow.
  return DirectCycles(problem, tile, products == NeonProducts::kPaired ? 4.4 : 3.2, /*wrap=*/true);
}

}  // namespace

void AddCortexAGemm(const ConvProblem& problem, bool own, Lowering& lowering) {
  const Target& target = lowering.target();
  Candidates candidates;
  if (const std::optional<NeonProducts> products = OurProducts(problem, own)) {
    candidates.push_back(
        {"neon_gemm", OurCycles(problem, *products, target),
         [&, products]() -> Layer& { return AddNeonGemm(problem, *products, lowering); }});
  }
  if (!problem.residual && problem.filter_zero_point() == 0) {
    candidates.push_back({"xnnpack", XnnpackCycles(problem, target), [&]() -> Layer& {
                            return AddConvLayer(problem, XnnpackGemmEngine(problem, lowering),
                                                lowering);
                          }});
  }
  AddWinogradCandidates(problem, std::min(candidates.front().cycles, candidates.back().cycles),
                        lowering, candidates);
  AddSparseCandidates(problem, lowering, candidates);
  AddBestCandidate(problem, std::move(candidates), lowering);
}

GemmTile NeonWinogradTile(const ConvProblem& products, const Target& target) {
  const int64_t tiles = products.output.shape[kWidth];
  GemmTile tile = {.pixels = 4, .vectors = target.Has(kAarch64) && products.channels() > 8 ? 4 : 2};
  const int64_t steps = CeilDiv(products.depth(), 4);
  const int64_t vectors = CeilDiv(products.channels(), 4);
  const int64_t multiplying = CeilDiv(tiles, tile.pixels) * CeilDiv(vectors, tile.vectors) *
                              (steps * (18 * tile.vectors + 8) + 60);
  // What the transforms take beyond their cost on x86.
  const int64_t transforming =
      tiles * (products.quantized() ? 2 * steps + 8 * vectors : 8 * steps + 4 * vectors);
  tile.cycles = static_cast<double>(multiplying + transforming) / 2;
  return tile;
}

}  // namespace aotc::codegen
