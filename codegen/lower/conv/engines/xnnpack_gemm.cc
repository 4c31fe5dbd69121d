// runtime/xnnpack/conv.h and dynamic_range.h.
#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/gemm_tile.h"
#include "codegen/lower/conv/engines/micro/common.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/engines/xnnpack.h"
#include "codegen/lower/conv/epilogue.h"

namespace aotc::codegen {
namespace {

// Within a family, kernels for one pixel follow the general one and share its instruction set.
const XnnpackKernel& ForPixels(const Kernels& kernels, int64_t pixels) {
  for (const XnnpackKernel* kernel : kernels) {
    if (pixels == 1 && kernel->mr == 1) return *kernel;
  }
  return *kernels.front();
}

void AddVariant(const ConvProblem& problem, BlockKernel block, double cycles, const Shape& shape,
                Lowering& lowering, Variants& variants) {
  const Packing packing = {problem, *block.xnnpack, shape};
  variants.push_back(BlockVariant(
      "xnnpack", problem, std::move(block), cycles,
      problem.groups * packing.GroupBytes(lowering.target()),
      [packing, &lowering] { return lowering.Weights(packing.Pack(lowering)); }, lowering));
  variants.back().cost.cycles *=
      NewCodePenalty(packing.kernel.Symbol(), /*needless=*/false, lowering);
}

// In the inner loop, counted from XNNPACK's sources.
double InstructionsPerProduct(const ConvProblem& problem, const XnnpackKernel& kernel,
                              const Target& target) {
  const double rows = kernel.mr, cols = kernel.nr;
  if (IsMicro(target)) {  // The DSP kernels widen each load with two more.
    const bool dsp = kernel.kr > 1;
    return (rows * cols * (dsp ? 2 : 1) + (rows + cols) * (dsp ? 3 : 1) + 2) /
           (rows * cols * kernel.kr);
  }
  double products = problem.products() == Products::kHalf ? 6.4 : 3.2;
  if (problem.integer()) products = kernel.AddsProductsInInt16() ? 3.9 : 2.8;
  return (kernel.mr == 1 ? 1.3 : 1) / products;
}

double GemmCycles(const ConvProblem& problem, const XnnpackKernel& kernel, int64_t runs,
                  const Target& target) {
  const Core& core = *target.core;
  const Tile tile = {kernel.mr, kernel.nr, int64_t{kernel.kr} * kernel.sr, /*wraps=*/false};
  // Each run starts by loading a pointer for each row.
  const double pointers = static_cast<double>(4 * runs) / kernel.nr;
  if (HasLanes(problem, target)) {
    // Its loads hide behind its products, but with one pixel they set the pace.
    const bool waits = IsInOrder(core) && !target.Has(kNeonDot);  // The Cortex-A53 hides none.
    // One pixel leaves half of a matrix multiplication empty.
    const double products = problem.integer() ? 4 * (kernel.mr == 1 ? 4 : kernel.kr) : 4;
    const double each = (kernel.mr == 1 ? (IsInOrder(core) ? 4 : 2)
                         : waits        ? 1.37
                                        : 1.04) /
                        products * (kernel.kr == 8 ? 1.1 : 1);
    return TiledInstructions(problem, tile, MixCycles({.vector = each}, core),
                             MixCycles({.vector = problem.integer() ? 2.4 : 1.5}, core) +
                                 pointers / 4 +
                                 30.0 / kernel.mr / static_cast<double>(problem.channels()));
  }
  if (!target.Has(kSse2)) {
    const double finish = IsMicro(target) ? ScalarFinishCycles(problem)
                                          : (problem.integer() ? 8.0 : 4.0) / target.isa.simd.lanes;
    // With one pixel, loads set the pace in any order.
    const double issue = kernel.needs.core && kernel.mr > 1 ? core.scheduled_issue : core.issue;
    return TiledInstructions(problem, tile, InstructionsPerProduct(problem, kernel, target),
                             finish + pointers) /
           issue;
  }
  // On x86 the ports set the pace. An int8 sum is spread over several lanes, and added up at the
  // end.
  const SimdShape& simd = target.isa.simd;
  const double spread = problem.integer() ? kernel.kr / simd.dot_depth : 1;
  const double vectors = spread * kernel.nr / simd.lanes;
  const bool widens = problem.integer() && simd.dot_depth == 2;
  const double step =
      StepCycles({.multiplies = kernel.mr * (vectors + (problem.integer() ? 0.5 : 0)) +
                                (widens ? vectors / 2 : 0),
                  .loads = kernel.mr + 2 * vectors,
                  .latency = problem.integer() ? 2.0 : 0},
                 core);
  const double finish =
      (EpilogueCycles(problem, simd) + (problem.integer() ? 2 * spread : 0)) / simd.lanes +
      24.0 / (kernel.mr * kernel.nr);
  return TiledInstructions(problem, tile, step / (kernel.mr * kernel.nr * kernel.kr),
                           finish + pointers / 4);
}

}  // namespace

void ListXnnpackGemm(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  // Staging keeps the kernel from reading past the caller's buffer.
  const bool stages = !lowering.MayOverread(problem.input);
  const bool merged = CanMergeCols(problem, stages);
  const int64_t runs = RunCount(problem, merged);
  const bool plain = runs == 1 && target.Has(kNeon);
  const Kernels kernels = ExactKernels(problem, plain ? "gemm" : "igemm", lowering);
  if (kernels.empty()) return;
  const XnnpackKernel& usual = ForPixels(kernels, problem.image_pixels());
  const XnnpackKernel& kernel =
      usual.mr == 1 ? usual : BestTile(kernels, usual, [&](const XnnpackKernel& each) {
        return each.mr == 1 ? INFINITY : GemmCycles(problem, each, runs, target);
      });
  AddVariant(problem,
             {.type = Runtime(plain ? "XnnGemm" : "XnnIgemm", {kernel.Symbol(),
                                                               {"pixels", kernel.mr},
                                                               {"channels", kernel.nr},
                                                               ParamsType(problem, kernel)}),
              .header = "runtime/xnnpack/conv.h",
              .xnnpack = &kernel,
              .limits_type = LimitsType(problem, kernel),
              .limits = Limits(problem),
              .tile_pixels = kernel.mr,
              .merged_cols = merged,
              .vertical = TilesVertically(problem, kernel.mr),
              .always_stages = stages,
              .table_bytes = plain ? 0 : runs * kernel.mr * target.isa.pointer_bytes},
             GemmCycles(problem, kernel, runs, target), {runs, problem.terms() / runs}, lowering,
             variants);
}

void ListXnnpackDynamicRange(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Kernels kernels = ExactKernels(problem, "gemm", lowering);
  if (kernels.empty()) return;
  const XnnpackKernel& kernel = ForPixels(kernels, problem.image_pixels());
  const bool merged = CanMergeCols(problem, /*staged=*/false);
  const int64_t runs = RunCount(problem, merged);
  const bool im2col = runs > 1;
  const Target& target = lowering.target();
  const int64_t copies = im2col ? problem.pixels() * problem.groups * runs *
                                      (4 + problem.terms() / runs / (2 * target.isa.simd.lanes))
                                : 0;
  AddVariant(
      problem,
      {.type = Runtime(
           "XnnDynamicRange",
           {kernel.Symbol(), {"pixels", kernel.mr}, {"channels", kernel.nr}, {"im2col", im2col}}),
       .header = "runtime/xnnpack/dynamic_range.h",
       .xnnpack = &kernel,
       .tile_pixels = kernel.mr,
       .merged_cols = merged,
       .vertical = TilesVertically(problem, kernel.mr),
       .table_bytes = im2col ? kernel.mr * problem.terms() + kOverreadBytes : 0},
      GemmCycles(problem, kernel, 1, target) +
          OverheadCycles(static_cast<double>(copies), *target.core),
      {1, problem.terms()}, lowering, variants);
}

}  // namespace aotc::codegen
