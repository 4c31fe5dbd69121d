#include "codegen/lower/conv_problem.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codegen/lower/arguments.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

// A block's input should stay in the first-level cache, unless the weights are larger still: then
// it matters more to read them few times.
constexpr int64_t kSmallBlockBytes = 16 << 10;
constexpr int64_t kLargeBlockBytes = 256 << 10;

bool HasNoRowGap(const View& image) {
  return image.strides[kHeight] == image.strides[kWidth] * image.shape[kWidth];
}

// Chooses how much of the output one block covers.
class Blocking {
 public:
  struct Size {
    int64_t rows;
    int64_t cols;
  };

  Blocking(const ConvProblem& problem, const ConvEngine& engine, bool staged, const Target& target)
      : window_(problem.window),
        flat_(IsFlat(problem)),
        vertical_(engine.vertical),
        staged_(staged),
        width_(problem.output.shape[kWidth]),
        tile_(engine.tile_pixels),
        pixel_bytes_(problem.depth() * engine.staged_element_bytes),
        table_bytes_(engine.table_bytes),
        own_pixel_bytes_(engine.pixel_bytes),
        slack_bytes_(std::max(
            int64_t{4} * target.simd.lanes * std::min<int64_t>(engine.staged_element_bytes, 2),
            kOverreadBytes)),
        alignment_(target.alignment()),
        block_bytes_(std::clamp(static_cast<int64_t>(engine.weights.size()) / problem.groups,
                                kSmallBlockBytes, kLargeBlockBytes)) {}

  Size Least() const { return {1, vertical_ ? 1 : flat_ ? tile_ : std::min(tile_, width_)}; }

  // The largest worthwhile block of at most `rows` rows whose scratch fits.
  Size Largest(int64_t rows, int64_t scratch) const {
    const auto fits = [&](Size size) {
      return Scratch(size) <= scratch &&
             InputBytes(size) <= std::max(block_bytes_, 4 * InputBytes(Least()));
    };
    const auto most = [](int64_t limit, const auto& accepts) {
      int64_t low = 1;
      while (low < limit) {
        const int64_t middle = (low + limit + 1) / 2;
        accepts(middle) ? low = middle : limit = middle - 1;
      }
      return low;
    };
    const auto whole_tiles = [&](int64_t pixels, int64_t all) {
      return pixels < all && pixels > tile_ ? pixels - pixels % tile_ : pixels;
    };
    const int64_t width = flat_ ? width_ * rows : width_;
    const int64_t cols = most(width, [&](int64_t n) { return fits({1, n}); });
    if (flat_ || cols < width) return {1, whole_tiles(cols, width)};
    const int64_t height = most(rows, [&](int64_t n) { return fits({n, width}); });
    return {vertical_ ? whole_tiles(height, rows) : height, width};
  }

  int64_t StagingOffset(Size size) const {
    return RoundUp(table_bytes_ + own_pixel_bytes_ * (size.rows * size.cols + tile_), alignment_);
  }
  int64_t Scratch(Size size) const {
    return StagingOffset(size) + (staged_ ? InputBytes(size) + slack_bytes_ : 0);
  }

 private:
  int64_t InputBytes(Size size) const {
    const int64_t rows =
        size.rows == 1 ? window_.rows.size : window_.rows.InputRange({0, size.rows}).size();
    return rows * window_.cols.InputRange({0, size.cols}).size() * pixel_bytes_;
  }

  Window2D window_;
  bool flat_;
  bool vertical_;
  bool staged_;
  int64_t width_;
  int64_t tile_;
  int64_t pixel_bytes_;
  int64_t table_bytes_;
  int64_t own_pixel_bytes_;
  int64_t slack_bytes_;
  int64_t alignment_;
  int64_t block_bytes_;
};

}  // namespace

std::string ConvProblem::LimitsLiteral() const {
  return quantized() ? Int8LimitsLiteral(stage, output_element) : FloatLimitsLiteral(stage);
}

std::string GeometryLiteral(const ConvProblem& problem) {
  const View& input = problem.input;
  const View& output = problem.output;
  const Window2D& window = problem.window;
  return Fields({{"rows", AxisLiteral(window.rows, input.shape[kHeight], output.shape[kHeight])},
                 {"cols", AxisLiteral(window.cols, input.shape[kWidth], output.shape[kWidth])},
                 {"depth", problem.depth()},
                 {"channels", problem.channels()},
                 {"input", StridesLiteral(input)},
                 {"output", StridesLiteral(output)},
                 {"residual", problem.residual ? StridesLiteral(problem.residual->view) : "{}"}});
}

std::string OwnStageLiteral(const ConvProblem& problem) {
  if (!problem.quantized())
    return FloatLimitsLiteral(problem.residual ? problem.residual->stage : problem.stage);
  std::string residual = "{}";
  if (problem.residual) {
    AddMultipliers sum = problem.residual->sum;
    sum.bias += sum.a_multiplier * problem.output_element.zero_point();
    residual = Int8SumLiteral(sum, problem.residual->stage, problem.residual->element);
  }
  return Fields({{"limits", problem.LimitsLiteral()},
                 {"filter_zero_point", problem.filter_zero_point()},
                 {"residual", residual}});
}

int32_t FoldedBias(const ConvProblem& problem, int64_t channel, int64_t weight_sum,
                   int32_t offset) {
  // It may wrap, as the kernel's sum does; only the total has to fit.
  return static_cast<int32_t>(problem.bias.Integer(channel) -
                              (problem.input_element.zero_point() + offset) * weight_sum);
}

Tensor GatherTaps(const Tensor& filter, int64_t channels, int64_t rows, int64_t cols,
                  const std::function<int64_t(int64_t, int64_t, int64_t)>& source) {
  const int64_t depth = filter.shape().back();
  const int64_t tap_bytes = depth * ByteSize(filter.type().dtype());
  // The problem's own list of scales is the one that counts from here on.
  ElementType element = filter.type().element;
  if (element.quantized()) element.quantization = {{1.0F}, element.zero_point()};
  Tensor result({element, {channels, rows, cols, depth}});
  char* to = result.mutable_bytes();
  for (int64_t tap = 0; tap < channels * rows * cols; ++tap, to += tap_bytes) {
    const int64_t from = source(tap / (rows * cols), tap / cols % rows, tap % cols);
    if (from < 0) {
      std::memset(to, element.zero_point(), tap_bytes);
    } else {
      std::memcpy(to, filter.bytes().data() + from * tap_bytes, tap_bytes);
    }
  }
  return result;
}

bool JoinViewPixels(View& image, int64_t count) {
  const Shape& shape = image.shape;
  if (shape[kWidth] % count != 0) return false;
  const auto joined = image.Reshaped(
      {shape[kBatch], shape[kHeight], shape[kWidth] / count, shape[kChannels] * count});
  if (!joined || joined->strides[kChannels] != 1) return false;
  image = *joined;
  return true;
}

bool JoinOutputPixels(ConvProblem& problem, int64_t count) {
  View output = problem.output;
  if (!JoinViewPixels(output, count) ||
      (problem.residual && !JoinViewPixels(problem.residual->view, count))) {
    return false;
  }
  problem.output = output;
  return true;
}

void RepeatChannels(ConvProblem& problem, int64_t count) {
  std::string bias;
  std::vector<float> scales;
  for (int64_t i = 0; i < count; ++i) {
    bias.append(problem.bias.bytes());
    scales.insert(scales.end(), problem.scales.begin(), problem.scales.end());
  }
  problem.bias = Tensor(problem.bias.type().WithShape({count * problem.bias.size()}), bias);
  problem.scales = std::move(scales);
}

bool MaySpreadNan(const ConvProblem& problem, const Lowering& lowering) {
  return problem.has_filler && !problem.quantized() && !lowering.options().fast_math;
}

bool IsFlat(const ConvProblem& problem) {
  return problem.window.pointwise() && HasNoRowGap(problem.input) && HasNoRowGap(problem.output) &&
         (!problem.residual || HasNoRowGap(problem.residual->view));
}

bool CanMergeCols(const ConvProblem& problem, bool staged) {
  return problem.window.cols.dilation == 1 &&
         (staged || problem.window.padded() || problem.input.strides[kWidth] == problem.depth());
}

Layer& AddConvLayer(const ConvProblem& problem, const ConvEngine& engine, Lowering& lowering) {
  const View& input = problem.input;
  const View& output = problem.output;
  const Window2D& window = problem.window;
  const bool staged = engine.always_stages || window.padded();
  const Blocking blocking(problem, engine, staged, lowering.target());
  const int64_t rows = output.shape[kHeight];

  Operand residual;
  if (problem.residual) {
    residual = Operand::Read(problem.residual->view, kHeight);
    residual.elementwise = true;
  }
  Operand weights = Operand::Read(lowering.Weights(engine.weights));
  weights.pointee = "void";
  Call call = {.function = Runtime("Conv", {engine.type}),
               .params_type = Runtime("ConvParams", {engine.stage_type}),
               .operands = {Operand::Read(input, kHeight, WindowRows(window.rows)), weights,
                            residual, Operand::Write(output, kHeight), Operand::Scratch()},
               .rows = rows};
  call.params = [=, geometry = GeometryLiteral(problem), flat = IsFlat(problem),
                 padding = problem.input_element.zero_point(), merged = engine.merged_cols,
                 vertical = engine.vertical, skips = engine.skips_padding,
                 stage = engine.stage](int64_t scratch) {
    const Blocking::Size size = blocking.Largest(rows, scratch);
    return Braces({Fields({{"geometry", geometry},
                           {"block_rows", size.rows},
                           {"block_cols", size.cols},
                           {"staging_offset", staged ? blocking.StagingOffset(size) : -1},
                           {"padding", padding},
                           {"flat", flat},
                           {"merged_cols", merged},
                           {"vertical", vertical},
                           {"skips_padding", skips}}),
                   stage});
  };
  RepeatOverBatch(call);
  if (problem.groups > 1) {
    const int64_t output_step = problem.channels() * output.element_bytes();
    call.repeats.push_back({problem.groups,
                            {problem.depth() * input.element_bytes(),
                             static_cast<int64_t>(engine.weights.size()) / problem.groups,
                             residual.has_buffer() ? output_step : 0, output_step, 0}});
  }

  Layer& layer = lowering.AddLayer(engine.name, engine.header, std::move(call));
  if (engine.xnnpack) Lowering::Uses(layer, *engine.xnnpack);
  layer.cycles += engine.cycles;
  if (engine.vertical) layer.grain = engine.tile_pixels;
  layer.calls[0].least_scratch = blocking.Scratch(blocking.Least());
  layer.calls[0].useful_scratch = [blocking](int64_t most_rows) {
    return blocking.Scratch(blocking.Largest(most_rows, kMaxTensorBytes));
  };
  return layer;
}

}  // namespace aotc::codegen
