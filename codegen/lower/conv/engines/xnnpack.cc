// Engines on XNNPACK's microkernels, in runtime/xnnpack.
#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/gemm_tile.h"
#include "codegen/lower/conv/engines/micro.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/xnnpack/packing.h"
#include "compiler/ir/half.h"

namespace aotc::codegen {
namespace {

using Kernels = std::vector<const XnnpackKernel*>;

// Best first. None takes a filter with a zero point, or skips filler.
Kernels ExactKernels(const ConvProblem& problem, std::string_view kind, const Lowering& lowering) {
  if (problem.filter_zero_point != 0 || MaySpreadNan(problem, lowering)) return {};
  const std::string_view type = problem.ranges      ? "qd8-f32-qc8w"
                                : problem.integer() ? "qs8-qc8w"
                                                    : Name(problem.input.dtype);
  Kernels kernels = XnnpackKernels(absl::StrCat(type, "-", kind), lowering.target());
  if (problem.integer() && absl::StrContains(problem.filter.constant->bytes(), '\x80')) {
    std::erase_if(kernels, std::mem_fn(&XnnpackKernel::AddsProductsInInt16));
  }
  return kernels;
}

// Within a family, kernels for one pixel follow the general one and share its instruction set.
const XnnpackKernel& ForPixels(const Kernels& kernels, int64_t pixels) {
  for (const XnnpackKernel* kernel : kernels) {
    if (pixels == 1 && kernel->mr == 1) return *kernel;
  }
  return *kernels.front();
}

Literal ParamsType(const ConvProblem& problem, const XnnpackKernel& kernel) {
  if (problem.products() == Products::kHalf) return Runtime("XnnFp16Params");
  return Runtime(problem.integer() ? kernel.params : "XnnFloatParams");
}

BlockKernel StartKernel(const ConvProblem& problem, const XnnpackKernel& kernel,
                        const Lowering& lowering) {
  BlockKernel block = {.header = "runtime/xnnpack/conv.h",
                       .xnnpack = &kernel,
                       .limits_type = Runtime(problem.integer() ? "Int8Limits" : "FloatLimits"),
                       .limits = LimitsLiteral(problem),
                       // Staging also keeps the kernel from reading past the caller's buffer.
                       .always_stages = !lowering.MayOverread(problem.input),
                       .staged_element_bytes = problem.input.element_bytes()};
  if (problem.products() == Products::kHalf) {
    block.limits_type = ParamsType(problem, kernel);
    block.limits =
        Fields({{"min", FloatToHalf(problem.spec.min)}, {"max", FloatToHalf(problem.spec.max)}});
  }
  return block;
}

// `shape` is that of one channel's weights, as XnnpackWeights has them.
void AddVariant(const ConvProblem& problem, BlockKernel block, double cycles, const Shape& shape,
                Lowering& lowering, Variants& variants) {
  const XnnpackKernel& kernel = *block.xnnpack;
  const int64_t channels = problem.channels();
  const int64_t terms =
      problem.depthwise ? kernel.mr : shape[0] * RoundUp(shape[1], int64_t{kernel.kr} * kernel.sr);
  const int64_t group_bytes =
      RoundUp(XnnpackPackedBytes(kernel, channels, terms), lowering.target().alignment());
  const auto pack = [=, &problem, &kernel, &lowering] {
    lowering.instantiated().insert(kernel.Symbol());
    std::string bytes;
    for (int64_t group = 0; group < problem.groups; ++group) {
      const auto own = [&](const Array& array) {
        return array.Sliced(0, {group * channels, (group + 1) * channels}).Values();
      };
      const Tensor filter = own(problem.filter);
      bytes = std::move(bytes) +
              PackForXnnpack(
                  kernel, {filter.WithType(filter.type().WithShape({channels, shape[0], shape[1]})),
                           own(problem.bias), problem.scales ? own(*problem.scales) : Tensor(),
                           problem.input_zero_point});
      bytes.resize((group + 1) * group_bytes);
    }
    return lowering.Weights(bytes);
  };
  variants.push_back(BlockVariant("xnnpack", problem, std::move(block), cycles,
                                  problem.groups * group_bytes, pack, lowering));
  if (!problem.depthwise)
    variants.back().cost.cycles *= NewCodePenalty(kernel.Symbol(), /*needless=*/false, lowering);
}

// For each result of a scalar kernel. It requantizes in float, and the CPU may have no FPU.
double ScalarFinishCycles(const ConvProblem& problem) { return problem.integer() ? 100 : 10; }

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

// A shorter tile of the same kind may leave less of a row's last tile empty.
const XnnpackKernel& BestHeight(const ConvProblem& problem, Kernels kernels,
                                const XnnpackKernel& usual, const Target& target) {
  if (usual.mr == 1) return usual;
  std::erase_if(kernels, [&](const XnnpackKernel* other) {
    return other->mr == 1 || other->nr != usual.nr || other->kr != usual.kr ||
           other->needs.features != usual.needs.features || other->needs.core != usual.needs.core;
  });
  return *std::ranges::min(kernels, {}, [&](const XnnpackKernel* kernel) {
    return GemmCycles(problem, *kernel, 1, target);
  });
}

}  // namespace

void ListXnnpackIgemm(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Kernels kernels = ExactKernels(problem, "igemm", lowering);
  if (kernels.empty()) return;
  const XnnpackKernel& kernel =
      BestHeight(problem, kernels, ForPixels(kernels, problem.image_pixels()), lowering.target());
  BlockKernel block = StartKernel(problem, kernel, lowering);
  block.type = Runtime("XnnIgemm", {kernel.Symbol(),
                                    {"pixels", kernel.mr},
                                    {"channels", kernel.nr},
                                    ParamsType(problem, kernel)});
  block.tile_pixels = kernel.mr;
  block.merged_cols = CanMergeCols(problem, block.always_stages);
  block.vertical = TilesVertically(problem, kernel.mr);
  const int64_t runs = problem.window.taps() / (block.merged_cols ? problem.window.cols.size : 1);
  block.table_bytes = runs * kernel.mr * lowering.target().isa.pointer_bytes;
  AddVariant(problem, std::move(block), GemmCycles(problem, kernel, runs, lowering.target()),
             {runs, problem.terms() / runs}, lowering, variants);
}

void ListXnnpackDynamicRange(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Kernels kernels = ExactKernels(problem, "gemm", lowering);
  if (kernels.empty()) return;
  const XnnpackKernel& kernel = ForPixels(kernels, problem.image_pixels());
  const bool merged = CanMergeCols(problem, /*staged=*/false);
  const int64_t runs = problem.window.taps() / (merged ? problem.window.cols.size : 1);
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

void ListXnnpackDepthwise(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  const Window2D& window = problem.window;
  const Kernels kernels = ExactKernels(problem, "dwconv", lowering);
  const auto found = std::ranges::find_if(
      kernels, [&](const XnnpackKernel* kernel) { return kernel->mr >= window.taps(); });
  if (found == kernels.end()) return;

  const XnnpackKernel& kernel = **found;
  BlockKernel block = StartKernel(problem, kernel, lowering);
  block.tile_pixels = std::min<int64_t>(problem.output.shape[kWidth], 8);
  block.type = Runtime("XnnDepthwise", {kernel.Symbol(),
                                        {"taps", kernel.mr},
                                        {"pixels", block.tile_pixels},
                                        ParamsType(problem, kernel)});
  block.table_bytes = kernel.mr * block.tile_pixels * target.isa.pointer_bytes;
  if (window.taps() < kernel.mr)
    block.table_bytes += problem.channels() * problem.input.element_bytes() + kOverreadBytes;
  // Every product takes two loads, and each pixel a pointer for each tap. Unlike our int8 kernels
  // it has no dot product. The figures are on the scale of theirs.
  const double per_vector = OverheadCycles(
      problem.integer() ? (target.Has(kSse2) ? 2 : 0.8) * kernel.mr + 3 : 0.8 * kernel.mr + 1,
      *target.core);
  const int64_t vectors =
      CeilDiv(RoundUp(problem.channels(), kernel.nr), IsMicro(target) ? 1 : target.isa.simd.lanes);
  const double per_pixel =
      static_cast<double>(vectors) *
          (per_vector + (IsMicro(target) && problem.integer() ? ScalarFinishCycles(problem) : 0)) +
      OverheadCycles(kernel.mr, *target.core);
  AddVariant(problem, std::move(block), static_cast<double>(problem.pixels()) * per_pixel,
             {window.rows.size, window.cols.size}, lowering, variants);
}

}  // namespace aotc::codegen
