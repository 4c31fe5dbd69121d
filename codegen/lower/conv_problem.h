// A convolution as the kernels see it. Dense layers and each phase of a transposed convolution are
// put in this form too.
#ifndef AOTC_CODEGEN_LOWER_CONV_PROBLEM_H_
#define AOTC_CODEGEN_LOWER_CONV_PROBLEM_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codegen/lower/lowering.h"
#include "compiler/ops/quantized_math.h"

namespace aotc::codegen {

// An addition that the convolution's output stage takes over.
struct Residual {
  View view;
  OutputStage stage;
  ElementType element;      // Of the sum.
  AddMultipliers sum = {};  // int8 only; a is the convolution.
};

struct ConvProblem {
  View input;  // Images with adjacent channels.
  View output;
  Window2D window;
  int64_t groups = 1;
  // [channels, rows, cols, depth]; for depthwise, [1, rows, cols, channels].
  Tensor filter;
  Tensor bias;
  OutputStage stage;
  ElementType input_element;
  ElementType output_element;
  std::vector<float> scales;  // int8 only: the requantization of each channel.
  std::optional<Residual> residual;
  // Some weights are zeros that stand for inputs outside the window of their output.
  bool has_filler = false;

  bool quantized() const { return input_element.quantized(); }
  // An int8 layer that is one of several parts, whose sums another layer adds and requantizes.
  bool leaves_sums() const { return output.dtype == DType::kI32; }
  int64_t depth() const { return input.shape[kChannels] / groups; }
  int64_t channels() const { return output.shape[kChannels] / groups; }
  int32_t filter_zero_point() const { return filter.type().element.zero_point(); }
  // rt::FloatLimits or rt::Int8Limits, before any residual.
  std::string LimitsLiteral() const;
};

std::string GeometryLiteral(const ConvProblem& problem);  // rt::ConvGeometry

// rt::FloatLimits or rt::Int8Stage, with any residual.
std::string OwnStageLiteral(const ConvProblem& problem);

// The bias that makes a sum of (input + offset) * (weight - its zero point) come out right.
int32_t FoldedBias(const ConvProblem& problem, int64_t channel, int64_t weight_sum, int32_t offset);

// Builds a filter [channels, rows, cols, depth] from source(channel, row, col), which gives the
// index of a tap in `filter` or -1 for zeros.
Tensor GatherTaps(const Tensor& filter, int64_t channels, int64_t rows, int64_t cols,
                  const std::function<int64_t(int64_t, int64_t, int64_t)>& source);

// Views `count` neighbouring pixels as one with more channels, if they are adjacent.
bool JoinViewPixels(View& image, int64_t count);
// Does that to the output and the residual, or to neither.
bool JoinOutputPixels(ConvProblem& problem, int64_t count);
// Repeats the bias and the scales to match.
void RepeatChannels(ConvProblem& problem, int64_t count);

// An engine of runtime/conv.h, with its weights.
struct ConvEngine {
  std::string name;
  std::string type;
  std::string_view header;
  std::string stage_type;
  std::string stage;
  std::string weights;  // The groups follow one another.
  const XnnpackKernel* xnnpack = nullptr;

  int64_t tile_pixels = 1;
  bool merged_cols = false;
  bool vertical = false;
  bool skips_padding = false;
  bool always_stages = false;
  int64_t staged_element_bytes = 1;
  int64_t table_bytes = 0;  // Scratch of its own: this much, and `pixel_bytes` for each in a block.
  int64_t pixel_bytes = 0;
  double cycles = 0;
};

// Whether a kernel must take care not to multiply its filler by a NaN or an infinity.
bool MaySpreadNan(const ConvProblem& problem, const Lowering& lowering);
// Whether all pixels of an image form one evenly spaced line, in the input and the output.
bool IsFlat(const ConvProblem& problem);
// Whether a row of taps is one run of memory.
bool CanMergeCols(const ConvProblem& problem, bool staged);

// Adds the layer that runs an engine under rt::Conv.
Layer& AddConvLayer(const ConvProblem& problem, const ConvEngine& engine, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_PROBLEM_H_
