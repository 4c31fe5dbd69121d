#include "codegen/lower/own_depthwise.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostUnrolledSize = 7;  // Of a window, along either axis.
constexpr int64_t kMostVectors = 4;
constexpr int64_t kStagedBytes = 12 << 10;  // Leaves room in the first-level cache for the rows.

bool IsUnrolled(const Window2D& window, const Lowering& lowering) {
  return window.rows.size <= kMostUnrolledSize && window.cols.size <= kMostUnrolledSize &&
         lowering.options().goal != Goal::kSize;
}

std::string WindowName(const Window2D& window) {
  return absl::StrCat(window.rows.size, "x", window.cols.size);
}

Call DepthwiseCall(const ConvProblem& problem, const std::string& weights, Lowering& lowering) {
  Operand packed = Operand::Read(lowering.Weights(weights));
  packed.pointee = "void";
  return {.operands = {Operand::Read(problem.input, kHeight, WindowRows(problem.window.rows)),
                       packed, Operand::Write(problem.output, kHeight)},
          .rows = problem.output.shape[kHeight]};
}

std::string RowsLiteral(const ConvProblem& problem) {
  return AxisLiteral(problem.window.rows, problem.input.shape[kHeight],
                     problem.output.shape[kHeight]);
}

std::string ColsLiteral(const ConvProblem& problem) {
  return AxisLiteral(problem.window.cols, problem.input.shape[kWidth],
                     problem.output.shape[kWidth]);
}

// The kernels work along rows, so a long sequence held in one column is turned on its side.
ConvProblem AlongRows(ConvProblem problem, const Lowering& lowering) {
  constexpr int64_t kLongSequence = 8;
  const CodegenOptions& options = lowering.options();
  if (problem.input.shape[kWidth] == 1 && problem.window.cols == WindowAxis{} &&
      problem.output.shape[kHeight] >= kLongSequence && options.goal != Goal::kRam &&
      !options.ram_limit) {
    for (View* image : {&problem.input, &problem.output}) {
      *image = image->Transposed({kBatch, kWidth, kHeight, kChannels});
    }
    std::swap(problem.window.rows, problem.window.cols);
  }
  return problem;
}

// What one pass of the int8 kernel's inner loop produces.
struct Group {
  int64_t vectors;
  int64_t channels;
  int64_t pixels;
  double row_cycles = std::numeric_limits<double>::infinity();
};

Group ChooseGroup(const ConvProblem& problem, int64_t taps, const SimdShape& simd) {
  const int64_t channels = problem.channels();
  const int64_t width = problem.output.shape[kWidth];
  const int64_t most = kMostVectors * simd.lanes;
  // Pixels can share a group if they are adjacent in the output and each vector reads one place.
  const bool shares = problem.output.strides[kWidth] == channels &&
                      (problem.window.cols.stride == 1 || channels % simd.lanes == 0);
  Group best = {};
  const auto consider = [&](Group group) {
    const int64_t slices = CeilDiv(channels, group.channels);
    const double staging =
        4.0 * static_cast<double>(problem.window.cols.stride * width) *
        (slices == 1 ? static_cast<double>(channels) / static_cast<double>(most) : 1);
    const double multiply = static_cast<double>(CeilDiv(width, group.pixels)) *
                            (static_cast<double>(group.vectors * (taps + 3)) / 2 + 2);
    group.row_cycles = static_cast<double>(slices) * (staging + multiply + 30);
    if (group.row_cycles < best.row_cycles) best = group;
  };
  for (int64_t vectors = 1; vectors <= kMostVectors; ++vectors) {
    const int64_t room = vectors * simd.lanes;
    const int64_t pixels = shares ? std::clamp<int64_t>(room / channels, 1, width) : 1;
    consider({vectors, std::min(channels, room), pixels});
  }
  return best;
}

// Weights less their zero point need 9 bits, so each pass takes what fits in 8.
int64_t PassesFor(const ConvProblem& problem) {
  int64_t passes = 1;
  for (const int8_t stored : problem.filter.data<int8_t>()) {
    const int weight = stored - problem.filter_zero_point();
    passes = std::max(passes, weight < 0 ? CeilDiv(-weight, 128) : CeilDiv(weight, 127));
  }
  return passes;
}

int8_t ShareOfPass(int weight, int64_t pass) {
  for (; pass > 0; --pass) weight -= std::clamp(weight, -128, 127);
  return static_cast<int8_t>(std::clamp(weight, -128, 127));
}

// The weights for channels from `first`, and for a window that starts `shift` rows into the planes.
void AppendInt8Set(const ConvProblem& problem, const Group& group, int64_t first, int64_t shift,
                   int64_t passes, const SimdShape& simd, std::string& bytes) {
  const Window2D& window = problem.window;
  const int64_t channels = problem.channels();
  const auto weight = [&](int64_t row, int64_t col, int64_t channel) {
    return problem.filter.data<int8_t>()[(row * window.cols.size + col) * channels + channel] -
           problem.filter_zero_point();
  };
  // Lanes past the last channel are never stored, so they may repeat any.
  const auto each_lane = [&](const auto& append) {
    for (int64_t lane = 0; lane < group.vectors * simd.lanes; ++lane) {
      append(std::min(first + lane % group.channels, channels - 1));
    }
  };
  each_lane([&](int64_t channel) {
    int64_t sum = 0;
    for (int64_t tap = 0; tap < window.taps(); ++tap) sum += weight(0, tap, channel);
    AppendBytes(bytes, FoldedBias(problem, channel, sum, simd.dot_unsigned ? 128 : 0));
  });
  each_lane([&](int64_t channel) { AppendBytes(bytes, problem.scales[channel]); });
  for (int64_t pass = 0; pass < passes; ++pass) {
    for (int64_t top = 0; top < window.rows.size; top += simd.dot_depth) {
      for (int64_t col = 0; col < window.cols.size; ++col) {
        each_lane([&](int64_t channel) {
          for (int64_t row = top - shift; row < top - shift + simd.dot_depth; ++row) {
            const bool used = row >= 0 && row < window.rows.size;
            AppendBytes(bytes, ShareOfPass(used ? weight(row, col, channel) : 0, pass));
          }
        });
      }
    }
  }
}

}  // namespace

void AddFloatDepthwise(const ConvProblem& given, Lowering& lowering) {
  const ConvProblem problem = AlongRows(given, lowering);
  const Window2D& window = problem.window;
  const int64_t channels = problem.channels();
  const int64_t lanes = lowering.target().simd.lanes;
  std::string weights;
  for (int64_t first = 0; first < channels; first += lanes) {
    const auto append = [&](absl::Span<const float> row) {
      for (int64_t i = first; i < first + lanes; ++i)
        AppendBytes(weights, i < channels ? row[i] : 0);
    };
    append(problem.bias.data<float>());
    for (int64_t tap = 0; tap < window.taps(); ++tap) {
      append(problem.filter.data<float>().subspan(tap * channels));
    }
  }
  const int64_t pixels = problem.output.elements() / channels;
  const double cycles = static_cast<double>(pixels) *
                        static_cast<double>(CeilDiv(channels, lanes) * window.taps()) / 2;

  constexpr std::string_view kHeader = "runtime/depthwise_float.h";
  if (!IsUnrolled(window, lowering) || window.cols.stride > (window.cols.dilation > 1 ? 1 : 2)) {
    AddConvLayer(problem,
                 {.name = "depthwise_f32",
                  .type = Runtime("AnyDepthwiseFloat"),
                  .header = kHeader,
                  .stage_type = Runtime("FloatLimits"),
                  .stage = problem.LimitsLiteral(),
                  .weights = std::move(weights),
                  .tile_pixels = 4,
                  .staged_element_bytes = 4,
                  .cycles = 2 * cycles},
                 lowering);
    return;
  }
  Call call = DepthwiseCall(problem, weights, lowering);
  call.function =
      Runtime("DepthwiseFloat", {window.rows.size, window.cols.size, window.cols.stride});
  call.known = true;
  call.params_type = Runtime("DepthwiseFloatParams");
  call.params = Fixed(Fields({{"rows", RowsLiteral(problem)},
                              {"cols", ColsLiteral(problem)},
                              {"channels", channels},
                              {"input", StridesLiteral(problem.input)},
                              {"output", StridesLiteral(problem.output)},
                              {"limits", problem.LimitsLiteral()}}));
  RepeatOverBatch(call);
  lowering.AddLayer(absl::StrCat("depthwise_f32_", WindowName(window)), kHeader, std::move(call))
      .cycles = cycles;
}

void AddInt8Depthwise(const ConvProblem& given, Lowering& lowering) {
  const ConvProblem problem = AlongRows(given, lowering);
  const SimdShape& simd = lowering.target().simd;
  const Window2D& window = problem.window;
  const int64_t channels = problem.channels();
  const int64_t planes = CeilDiv(window.rows.size, simd.dot_depth);
  const int64_t passes = PassesFor(problem);
  const Group group = ChooseGroup(problem, passes * planes * window.cols.size, simd);
  const bool pairs_rows = window.rows.dilation == 1 && problem.output.shape[kHeight] > 1 &&
                          lowering.may_grow() &&
                          window.rows.size + window.rows.stride <= planes * simd.dot_depth;
  const int64_t rows_at_once = pairs_rows ? 2 : 1;
  std::string weights;
  for (int64_t first = 0; first < channels; first += group.channels) {
    for (int64_t row = 0; row < rows_at_once; ++row) {
      AppendInt8Set(problem, group, first, row * window.rows.stride, passes, simd, weights);
    }
  }

  const int64_t vector_bytes = int64_t{4} * simd.lanes;
  const int64_t staged_channels = group.channels == channels ? channels : vector_bytes;
  std::vector<Literal> offsets;
  for (int64_t v = 0; v < kMostVectors; ++v) {
    const int64_t lane = v * simd.lanes;
    offsets.emplace_back(
        group.pixels == 1 ? lane : lane + lane / channels * (window.cols.stride - 1) * channels);
  }
  const int64_t channel_bytes = simd.dot_depth == 1 ? 1 : 4;
  // The last group may hold pixels that are never stored, and staging writes whole vectors.
  const auto plane_channels = [=](int64_t groups) {
    const int64_t reach = window.cols.InputRange({0, groups * group.pixels}).size();
    return RoundUp(reach * staged_channels, simd.lanes) +
           (staged_channels == vector_bytes && group.pixels == 1
                ? 0
                : vector_bytes * window.cols.stride);
  };
  const auto scratch_for = [=](int64_t groups) {
    return planes * plane_channels(groups) * channel_bytes;
  };
  const auto groups_within =
      [=, all = CeilDiv(problem.output.shape[kWidth], group.pixels)](int64_t bytes) {
        const int64_t each = std::max<int64_t>(scratch_for(2) - scratch_for(1), 1);
        int64_t groups = std::clamp<int64_t>((bytes - scratch_for(1)) / each + 1, 1, all);
        while (groups > 1 && scratch_for(groups) > bytes) --groups;
        return CeilDiv(all, CeilDiv(all, groups));  // Even blocks.
      };

  const bool unrolled = IsUnrolled(window, lowering);
  Call call = DepthwiseCall(problem, weights, lowering);
  call.operands.push_back(Operand::Scratch());
  call.function = Runtime(
      "DepthwiseInt8",
      {group.vectors, unrolled ? window.rows.size + (rows_at_once - 1) * window.rows.stride : 0,
       unrolled ? window.cols.size : 0, unrolled ? passes : 0});
  call.known = true;
  call.params_type = Runtime("DepthwiseInt8Params");
  call.params = [=, rows = RowsLiteral(problem), cols = ColsLiteral(problem),
                 input = StridesLiteral(problem.input), output = StridesLiteral(problem.output),
                 padding = problem.input_element.zero_point(), limits = problem.LimitsLiteral(),
                 depth = simd.dot_depth](int64_t scratch) {
    const int64_t groups = groups_within(std::min(scratch, kStagedBytes));
    return Fields({{"rows", rows},
                   {"cols", cols},
                   {"channels", channels},
                   {"input", input},
                   {"output", output},
                   {"group_channels", group.channels},
                   {"group_pixels", group.pixels},
                   {"staged_channels", staged_channels},
                   {"vector_offsets", Braces(offsets)},
                   {"passes", passes},
                   {"rows_at_once", rows_at_once},
                   {"block_cols", groups * group.pixels},
                   {"plane_size", plane_channels(groups) * depth},
                   {"padding", padding},
                   {"limits", limits}});
  };
  RepeatOverBatch(call);
  Layer& layer = lowering.AddLayer(absl::StrCat("depthwise_i8_", WindowName(window)),
                                   "runtime/depthwise_int8.h", std::move(call));
  layer.cycles = group.row_cycles *
                 static_cast<double>(problem.output.shape[kBatch] * problem.output.shape[kHeight]);
  if (lowering.options().goal == Goal::kSpeed && !lowering.options().ram_limit)
    layer.grain = rows_at_once;
  const int64_t useful = scratch_for(groups_within(kStagedBytes));
  layer.calls[0].least_scratch = std::min(useful, scratch_for(CeilDiv(3, group.pixels)));
  layer.calls[0].useful_scratch = [useful](int64_t) { return useful; };
}

}  // namespace aotc::codegen
