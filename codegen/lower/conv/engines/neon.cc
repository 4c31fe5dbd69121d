// The int8 engines for NEON without the dot product, in runtime/kernels/arch/neon.
#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"

namespace aotc::codegen {
namespace {

bool FitsPairedProducts(const ConvProblem& problem) {
  return problem.constant() && problem.filter_zero_point == 0 && !HasLowestWeight(problem);
}

}  // namespace

void ListNeonGemm(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  const bool paired = FitsPairedProducts(problem);
  const int64_t channels = problem.channels();
  const int64_t widest = target.Has(kAarch64) ? 16 : 8;  // By the registers that it has.
  const int64_t pixels = problem.image_pixels() > 1 ? 4 : 1;
  const int64_t width = pixels > 1 ? (channels > 8 ? widest : 8) : paired ? 2 * widest : 16;
  const int64_t last_width = pixels > 1 && (channels - 1) % width < 8 ? 8 : width;
  const bool stages = !lowering.MayOverread(problem.input);
  const bool merged = CanMergeCols(problem, stages);
  const double instructions =
      TiledInstructions(problem, {pixels, pixels > 1 ? 8 : width, 4, true},
                        paired ? 1 / 4.4 : 1 / 3.2, problem.residual ? 4 : 2);
  const bool outclassed = target.Has(kNeonDot) || (IsInOrder(*target.core) && !paired);
  const bool needless = outclassed && problem.constant() && problem.filter_zero_point == 0;
  variants.push_back(BlockVariant(
      "neon_gemm", problem,
      {.type = Runtime("GemmTile", {Runtime("NeonProducts", {Runtime(paired ? "PairedProducts"
                                                                            : "WideningProducts")}),
                                    EpilogueType(problem),
                                    {"pixels", pixels},
                                    {"vectors", width / 4},
                                    Runtime("GeneralRuns"),
                                    {"last_vectors", last_width / 4}}),
       .header = "runtime/kernels/arch/neon/gemm.h",
       .label = absl::StrCat(paired ? "neon_paired_i8_" : "neon_gemm_i8_", pixels, "x", width,
                             ResidualSuffix(problem)),
       .tile_pixels = pixels,
       .merged_cols = merged,
       .vertical = TilesVertically(problem, pixels),
       .overreads = true,
       .always_stages = stages},
      instructions / (paired ? target.core->scheduled_issue : target.core->issue) *
          (needless ? NewCodePenalty("neon_gemm", needless, lowering) : 1),
      {.width = width,
       .step = paired ? 2 : 1,
       .last_width = last_width,
       .run = problem.terms() / RunCount(problem, merged),
       .fill = 4,
       .filler = problem.filter_zero_point},
      lowering));
}

void ListNeonDepthwise(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Window2D& window = problem.window;
  if (window.cols.dilation > 1 || window.cols.size > 7 || window.cols.stride > 2) return;
  const int64_t width = problem.output.shape[kWidth];
  // What a tile leaves over goes one pixel at a time.
  int64_t tile = 4;
  for (const int64_t pixels : {5, 3}) {
    if (lowering.may_grow() && width < 12 && width % pixels < width % tile) tile = pixels;
  }
  variants.push_back(BlockVariant(
      absl::StrCat("neon_depthwise_i8_", window.rows.size, "x", window.cols.size), problem,
      {.type =
           Runtime("NeonDepthwise",
                   {{"pixels", tile}, {"cols", window.cols.size}, {"stride", window.cols.stride}}),
       .header = "runtime/kernels/arch/neon/depthwise.h",
       .limits_type = Runtime("Int8Limits"),
       .limits = LimitsLiteral(problem),
       .tile_pixels = tile,
       .always_stages = problem.channels() % 8 != 0},  // That leaves room to read whole groups.
      static_cast<double>(problem.pixels() * CeilDiv(problem.channels(), 8) *
                          (3 * window.taps() + 10)) *
          1.4 / lowering.target().core->issue,
      {.width = 8, .widened = true}, lowering));
}

}  // namespace aotc::codegen
