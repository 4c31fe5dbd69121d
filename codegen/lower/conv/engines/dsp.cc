// The int8 engines for Cortex-M, in runtime/kernels/arch/dsp.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/epilogue.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kPixels = 3;
constexpr int64_t kUnrolledSteps = 4;
constexpr int64_t kFiller = -1;

// Which of a channel's weights each half of each step takes.
std::vector<int64_t> StepOrder(int64_t size, int64_t run) {
  std::vector<int64_t> order;
  for (int64_t k = 0; k < size;) {
    const int64_t end = k + run;
    for (; k + 4 <= end; k += 4) order.insert(order.end(), {k, k + 2, k + 1, k + 3});
    while (k < end) order.push_back(k++);
    if (run % 2 != 0) order.push_back(kFiller);
  }
  order.resize(RoundUp(std::ssize(order), 2 * kUnrolledSteps), kFiller);
  return order;
}

}  // namespace

void ListDspGemm(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const int64_t pixels = std::min(problem.image_pixels(), kPixels);
  const bool merged = CanMergeCols(problem, /*staged=*/false);
  const PanelFormat format = {
      .width = 2,
      .order =
          StepOrder(problem.terms(), problem.depth() * (merged ? problem.window.cols.size : 1))};
  const int64_t steps = std::ssize(format.order);
  // Each group has all its scales first, which leaves the multiplying loop one pointer.
  const auto pack = [&problem, format, &lowering] {
    Panels panels = Panels::Of(problem, 0);
    panels.headers.pop_back();
    const std::string pairs = PackConstant(panels, format, lowering);
    const int64_t channels = problem.channels();
    const size_t group_bytes = pairs.size() / problem.groups;
    std::string bytes;
    for (int64_t group = 0; group < problem.groups; ++group) {
      bytes.append(
          problem.scales->Sliced(0, {group * channels, (group + 1) * channels}).Values().bytes());
      bytes.append(4 * (RoundUp(channels, 4) - channels), '\0');
      bytes.append(pairs, group * group_bytes, group_bytes);
    }
    return lowering.Weights(bytes);
  };
  variants.push_back(BlockVariant(
      absl::StrCat("dsp_gemm_i8_", pixels, "x2", ResidualSuffix(problem)), problem,
      {.type = Runtime("DspGemm", {{"residual", problem.residual.has_value()},
                                   {"filter_zero_point", problem.filter_zero_point != 0}}),
       .header = "runtime/kernels/arch/dsp/gemm.h",
       .tile_pixels = pixels,
       .merged_cols = merged,
       .table_bytes = pixels * 2 * steps},
      static_cast<double>(problem.output.elements() * (steps + 16)), PackedBytes(problem, format),
      pack, lowering));
}

void ListDspDepthwise(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Window2D& window = problem.window;
  const bool unrolled = window.rows.size == 3 && window.cols.size == 3;
  const bool ragged = problem.channels() % 4 != 0;
  variants.push_back(BlockVariant(
      absl::StrCat("dsp_depthwise_i8_", window.rows.size, "x", window.cols.size), problem,
      {.type = Runtime("DspDepthwise", {{"size", unrolled ? 3 : 0}, {"ragged", ragged}}),
       .header = "runtime/kernels/arch/dsp/depthwise.h",
       .limits_type = Runtime("Int8Limits"),
       .limits = LimitsLiteral(problem),
       .always_stages = ragged},  // That leaves room to read whole groups of channels.
      static_cast<double>(problem.output.elements() * (3 * window.taps() + 10)),
      {.width = 4, .step = 2, .widened = true, .scales_last = true}, lowering));
}

}  // namespace aotc::codegen
