// runtime/kernels/micro/depthwise.h, and Helium's counterpart.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/micro/common.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostUnrolledCols = 7;

std::string NameOf(std::string_view family, const ConvProblem& problem) {
  return absl::StrCat(family, "_depthwise_", Name(problem.input.dtype), "_",
                      problem.window.rows.size, "x", problem.window.cols.size);
}

// Between neighbouring pixels of the input, as the kernel finds it.
int64_t PixelStep(const ConvProblem& problem, bool always_stages = false) {
  return always_stages || problem.window.padded() ? problem.depth() : problem.input.strides[kWidth];
}

// Each two rows of taps have their weights side by side.
std::vector<int64_t> RowPairOrder(const Window2D& window) {
  const int64_t cols = window.cols.size;
  std::vector<int64_t> order;
  for (int64_t row = 0; row < window.rows.size; row += 2) {
    for (int64_t tap = row * cols; tap < (row + 1) * cols; ++tap) {
      order.push_back(tap);
      if (row + 1 < window.rows.size) order.push_back(tap + cols);
    }
  }
  return order;
}

void ListStrips(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  const InstructionCycles& cycles = CyclesOf(target);
  const Window2D& window = problem.window;
  const WindowAxis& cols = window.cols;
  const int64_t width = problem.output.shape[kWidth];
  const bool dsp = target.Has(kArmDsp), armv6m = target.Has(kThumb) && !target.Has(kThumb2);
  const bool slides = cols.dilation == 1 && cols.size <= kMostUnrolledCols && cols.stride <= 2;
  const auto strip_cycles = [&](int64_t pixels, bool sliding) {
    const int64_t loads =
        cols.size + (sliding ? cols.InputRange({0, pixels}).size() : pixels * cols.size);
    const double product = armv6m ? 4 : cycles.multiply_add * (dsp && sliding ? 0.75 : 1);
    return static_cast<double>(window.rows.size) *
               (static_cast<double>(loads) * cycles.load * (sliding ? 0.8 : 2) +
                static_cast<double>(pixels * cols.size) * product + 2) +
           static_cast<double>(pixels) * (FinishCycles(problem, target) + 2) + 12;
  };
  const auto row_cycles = [&](int64_t pixels) {
    const int64_t strips = width / pixels;
    return static_cast<double>(strips) * strip_cycles(pixels, slides) +
           static_cast<double>(width % pixels) * strip_cycles(1, false);
  };
  int64_t pixels = 1;
  const int64_t most = target.Has(kRiscV32) ? 8 : armv6m ? 5 : 6;  // As the registers allow.
  for (int64_t other = 2; other <= std::min(most, width); ++other) {
    if (row_cycles(other) < row_cycles(pixels)) pixels = other;
  }
  // Constant offsets save an addition for each load, at the price of code for each step.
  const bool fixed_step = slides && !armv6m && lowering.options().goal != Goal::kSize;
  const int64_t lines = problem.output.elements() / width;  // Of one channel each.
  // Steps and threads may cut a sequence at any column.
  const bool ragged =
      width % pixels != 0 || (pixels > 1 && IsSequence(problem.input, problem.output));
  PanelFormat format = {.width = 1, .widened = true};
  if (dsp) format.order = RowPairOrder(window);
  AddPreferred(
      variants,
      BlockVariant(
          NameOf("strip", problem), problem,
          {.type = Runtime("StripDepthwise",
                           {Runtime("Strip", {CType(problem.input.dtype),
                                              {"pixels", pixels},
                                              {"rows", slides && window.rows.size == 3 ? 3 : 0},
                                              {"cols", slides ? cols.size : 0},
                                              {"stride", slides ? cols.stride : 0},
                                              {"step", fixed_step ? PixelStep(problem) : 0}}),
                            EpilogueType(problem),
                            ClampingLiteral(problem),
                            {"ragged", ragged}}),
           .header = "runtime/kernels/micro/depthwise.h",
           .tile_pixels = pixels},
          row_cycles(pixels) * static_cast<double>(lines) / target.core->issue, format, lowering));
}

// The kernel's sums come apart by channel: of a group's `vectors`, each has every such channel.
Array Deinterleaved(const Array& row, int64_t channels, int64_t lanes, int64_t vectors) {
  const Tensor values = row.Values();
  std::string bytes;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const int64_t within = lane % (4 * vectors);
    const int64_t channel = lane - within + within / 4 + within % 4 * vectors;
    bytes.append(values.bytes().substr(4 * (channel % channels), 4));
  }
  return Array::Of(Tensor(values.type().WithShape({lanes}), bytes));
}

void ListHelium(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const bool requantizes =
      problem.epilogue == Epilogue::kInt8 || problem.epilogue == Epilogue::kFixedPoint;
  if (!requantizes || problem.output.dtype != problem.input.dtype) return;
  const Window2D& window = problem.window;
  const int64_t channels = problem.channels(), taps = window.taps();
  const Tensor filter = problem.filter.Values();
  const bool wide = problem.products() == Products::kInt16 || problem.filter_zero_point != 0 ||
                    HasLowestWeight(problem);
  const int64_t group = wide ? 8 : 16, lanes = RoundUp(channels, group);
  const bool stages = lanes != channels;  // That leaves room to read whole groups.
  const bool joins = stages && group % channels == 0 && window.cols.stride == 1 &&
                     problem.output.strides[kWidth] == channels;
  const bool unrolled = window.rows.size == 3 && window.cols.size == 3;
  // A broadcast or reversed input has no step that an instruction can hold.
  const int64_t step = PixelStep(problem, stages) * window.cols.dilation;
  const bool fixed_step = unrolled && step > 0 && lowering.options().goal != Goal::kSize;
  const PanelFormat format = {.width = group, .widened = wide};
  const auto pack = [=, &problem, &lowering] {
    const Panels plain = Panels::Of(problem, 0);
    Tensor bias = plain.headers[0].Values();
    std::vector<int8_t> repeated;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      int64_t sum = 0;
      for (const int8_t weight : filter.data<int8_t>().subspan(lane % channels * taps, taps)) {
        repeated.push_back(weight);
        sum += weight - plain.zero_point;
      }
      if (lane < channels) bias.SetInteger(lane, bias.Integer(lane) + sum * plain.sum_factor);
    }
    Panels panels = {Array::Of(DType::kI8, {1, lanes, 1, 1, taps}, repeated), plain.headers,
                     plain.zero_point};
    panels.headers[0] = Array::Of(bias);
    for (Array& row : panels.headers) row = Deinterleaved(row, channels, lanes, group / 4);
    return Pack(panels, format, lowering);
  };
  const int64_t groups =
      joins ? CeilDiv(problem.output.elements(), group) : problem.pixels() * lanes / group;
  AddPreferred(variants,
               BlockVariant(NameOf("helium", problem), problem,
                            {.type = Runtime("HeliumDepthwise", {CType(problem.input.dtype),
                                                                 EpilogueType(problem),
                                                                 ClampingLiteral(problem),
                                                                 {"wide", wide},
                                                                 {"step", fixed_step ? step : 0},
                                                                 {"joins", joins}}),
                             .header = "runtime/kernels/arch/helium/depthwise.h",
                             .always_stages = stages,
                             .table_bytes = fixed_step ? 0 : 4 * taps},
                            static_cast<double>(groups * (taps * (wide ? 9 : 11) + 3 * group)),
                            PackedBytes(problem, format), pack, lowering));
}

}  // namespace

void ListMicroDepthwise(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  if (!IsMicro(target) || problem.long_sums) return;
  (target.Has(kHelium) ? ListHelium : ListStrips)(problem, lowering, variants);
}

}  // namespace aotc::codegen
