// A sum of products as the engines see it. Convolutions of every kind, dense layers, matrix
// products and each phase of a transposed convolution are all put in this form.
#ifndef AOTC_CODEGEN_LOWER_CONV_PROBLEM_H_
#define AOTC_CODEGEN_LOWER_CONV_PROBLEM_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "codegen/lower/conv/array.h"
#include "codegen/lower/elementwise/expressions.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc::codegen {

enum class Products {
  kFloat,
  kHalf,
  kInt8,
  kInt16,  // With an int8 filter.
  kOther,
};

// Each is a type in runtime/kernels/conv/epilogue.h, dynamic_range.h or fixed_point_epilogue.h.
enum class Epilogue { kFloat, kInt8, kSums, kDynamicRange, kGeneral, kFixedPoint };

// An addition that the epilogue does.
struct Residual {
  View view;
  ResultSpec spec;
  ElementType element;      // Of the sum.
  AddMultipliers sum = {};  // int8 only; a is the convolution.
};

// A further loop round a matrix product, with its steps in elements and in matrices.
struct MatrixLoop {
  int64_t count;
  int64_t input_step;
  int64_t matrix_step;
  int64_t output_step;
};

struct ConvProblem {
  bool depthwise = false;
  View input;  // Images with adjacent channels.
  View output;
  Window2D window;
  int64_t groups = 1;
  int32_t input_zero_point = 0;
  double zero_share = 0;  // Of a float input, as a guess.

  Array filter;  // [all channels, rows, cols, depth], where a depthwise filter's depth is 1.
  int32_t filter_zero_point = 0;
  // Some weights are zeros that stand for inputs outside the window of their output.
  bool has_filler = false;
  bool long_sums = false;  // They may need more than 32 bits.

  Epilogue epilogue = Epilogue::kFloat;
  Array bias;
  // Floats; or with an int64 bias, rt::GeneralEpilogue's fixed point; or as int64,
  // FixedPointScales. Or an activation's slopes.
  std::optional<Array> scales;
  std::optional<Array> offsets;  // Only for rt::BiasedInt8Epilogue.
  ResultSpec spec;
  bool omits_idle_limits = false;  // The epilogue has code only for those that clamp.
  ElementType output_element;
  // Each result is the largest of two by two, so the window's strides are doubled.
  bool pools = false;
  std::optional<Residual> residual;
  std::optional<Expr> activation;  // Of runtime/kernels/conv/activation.h.
  std::optional<View> table;       // That int8 results are looked up in.
  std::optional<View> ranges;      // For dynamic range: each output pixel's rt::ItemRange.

  // A matrix product may have several filters, of which `filter` is the first.
  int64_t matrices = 1;
  int64_t matrix_stride = 0;
  int64_t matrices_per_image = 0;
  std::vector<MatrixLoop> matrix_loops;

  Products products() const;
  bool integer() const { return IsInteger(input.dtype); }
  bool constant() const { return filter.constant && bias.constant && matrices == 1; }
  int64_t depth() const { return input.shape[kChannels] / groups; }
  int64_t channels() const { return output.shape[kChannels] / groups; }
  int64_t terms() const { return window.taps() * filter.view.shape.back(); }  // In one sum.
  int64_t image_pixels() const { return output.shape[kHeight] * output.shape[kWidth]; }
  int64_t pixels() const;
  Window2D Reach() const;  // All that one result reads.

  // Replaces the output, and the views that have a value for each of its pixels.
  void MapOutputPixels(const std::function<View(const View&)>& map);
};

// Whether all pixels of an image form one evenly spaced line, in every operand.
bool IsFlat(const ConvProblem& problem);
// Whether a row of taps is one run of memory.
bool CanMergeCols(const ConvProblem& problem, bool staged);
// The runs of memory in one sum.
inline int64_t RunCount(const ConvProblem& problem, bool merged_cols) {
  return merged_cols ? problem.window.rows.size : problem.window.taps();
}
// Whether tiles of this many pixels should run down the columns, because rows are short.
bool TilesVertically(const ConvProblem& problem, int64_t tile_pixels);
// Whether a kernel must take care not to multiply its filler by a NaN or an infinity.
bool MaySpreadNan(const ConvProblem& problem, const Lowering& lowering);

// Other tensors leave the weights a third of the second-level cache.
inline int64_t WarmWeightBytes(const Core& core) { return core.l2.bytes / 3; }
inline bool HasColdWeights(const ConvProblem& problem, const Core& core) {
  return problem.terms() * problem.channels() * problem.filter.view.element_bytes() >
         WarmWeightBytes(core);
}

// The largest sum of the magnitudes of one channel's integer weights, less their zero point.
int64_t LargestWeightSum(const ConvProblem& problem);

// For each channel of a constant int8 filter, the sum of its stored weights.
std::vector<int64_t> WeightSums(const ConvProblem& problem);
// Whether it has a weight of -128, which can overflow a sum of two products in 16 bits.
inline bool HasLowestWeight(const ConvProblem& problem) {
  return problem.filter.constant->bytes().find('\x80') != std::string_view::npos;
}

// Views `count` neighbouring pixels as one with more channels, if they are adjacent.
bool JoinViewPixels(View& image, int64_t count);
// Does that to the output and the residual, or to neither.
bool JoinOutputPixels(ConvProblem& problem, int64_t count);
// Gives a constant filter of `cols` columns to joined pixels. tap(pixel, col) is the column of the
// old filter that goes there, or -1 for filler.
void JoinFilters(ConvProblem& problem, int64_t count, int64_t cols,
                 const std::function<int64_t(int64_t, int64_t)>& tap);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_PROBLEM_H_
