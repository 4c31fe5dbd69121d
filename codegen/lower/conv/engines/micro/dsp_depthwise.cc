// runtime/kernels/arch/dsp/depthwise.h, for the windows that share few loads between pixels.
#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/micro/common.h"
#include "codegen/lower/conv/epilogue.h"

namespace aotc::codegen {

void ListDspDepthwise(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  if (lowering.target().Has(kHelium)) return;
  const Window2D& window = problem.window;
  const bool unrolled = window.rows.size == 3 && window.cols.size == 3;
  const bool ragged = problem.channels() % 4 != 0;
  const int64_t cycles_each = (unrolled ? 5 : 6) * window.taps() / 2 + 14;
  AddPreferred(
      variants,
      BlockVariant(
          absl::StrCat("dsp_depthwise_i8_", window.rows.size, "x", window.cols.size), problem,
          {.type = Runtime("DspDepthwise", {{"size", unrolled ? 3 : 0}, {"ragged", ragged}}),
           .header = "runtime/kernels/arch/dsp/depthwise.h",
           .limits_type = Runtime("Int8Limits"),
           .limits = LimitsLiteral(problem),
           .always_stages = ragged,  // That leaves room to read whole groups of channels.
           .table_bytes = unrolled ? 0 : 4 * window.taps()},
          static_cast<double>(problem.output.elements() * cycles_each),
          {.width = 4, .step = 2, .widened = true, .scales_last = true}, lowering));
}

}  // namespace aotc::codegen
