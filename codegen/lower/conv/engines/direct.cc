// runtime/kernels/conv/direct.h, which takes any problem but those in fp16.
#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"

namespace aotc::codegen {

void ListDirect(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  const int64_t lanes = target.isa.simd.lanes;
  const int64_t pixels = problem.long_sums || problem.output.shape[kWidth] == 1 ? 1
                         : lanes > 1                                            ? 4
                                                                                : 2;
  const std::string_view sum = problem.long_sums ? "Longs" : problem.integer() ? "I32" : "F32";
  const auto count = static_cast<double>(pixels);
  // Integers are widened and take a slow multiplication, or one for each lane.
  const double integer_work = problem.long_sums   ? 4.0 * static_cast<double>(lanes)
                              : problem.integer() ? 4
                                                  : 0;
  const double step = StepCycles({.multiplies = count,
                                  .loads = count + 1,
                                  .other_instructions = (integer_work + 1) * count + 4},
                                 *target.core);
  const double finish =
      OverheadCycles(count * (EpilogueCycles(problem, target.isa.simd) + 4) + 12, *target.core);
  const int64_t tiles = problem.pixels() / problem.output.shape[kWidth] *
                        CeilDiv(problem.output.shape[kWidth], pixels) * problem.groups *
                        CeilDiv(problem.channels(), lanes);
  variants.push_back(BlockVariant(
      absl::StrCat(problem.depthwise ? "depthwise_" : "direct_", Name(problem.input.dtype),
                   ResidualSuffix(problem)),
      problem,
      {.type = Runtime("DirectTile", {CType(problem.input.dtype),
                                      CType(problem.filter.view.dtype),
                                      Runtime(sum),
                                      EpilogueType(problem),
                                      {"depthwise", problem.depthwise},
                                      {"pixels", pixels}}),
       .header = "runtime/kernels/conv/direct.h",
       .tile_pixels = pixels},
      static_cast<double>(tiles) * (static_cast<double>(problem.terms()) * step + finish),
      {.width = lanes}, lowering));
}

}  // namespace aotc::codegen
