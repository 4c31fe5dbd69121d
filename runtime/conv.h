// Convolution and dense layers. The output is cut into blocks; each block's input is staged if it
// must be, and an engine multiplies it by the packed weights.
#ifndef AOTC_RUNTIME_CONV_H_
#define AOTC_RUNTIME_CONV_H_

#include "runtime/simd.h"
#include "runtime/staging.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct ConvGeometry {
  Axis rows;
  Axis cols;
  int32_t depth;     // Input channels.
  int32_t channels;  // Output channels.
  Strides input;
  Strides output;
  Strides residual;
};

struct ConvShape : ConvGeometry {
  int32_t block_rows;
  int32_t block_cols;
  int32_t staging_offset;  // Bytes into scratch, or -1 to read the input in place.
  int8_t padding;          // The input's zero point.
  bool flat;               // Pointwise, with no gap between rows: all rows are one.
  bool merged_cols;        // A row of taps is one run of memory, and was packed as one tap.
  bool vertical;           // Tiles run down columns, because rows are short.
  bool skips_padding;  // Rows of padding add nothing to the sums, and some line is worth cutting.
};

template <typename Stage>
struct ConvParams {
  ConvShape shape;
  Stage stage;
};

// The runs of input that one output pixel reads.
struct Taps {
  int rows;
  int cols;
  int depth;
  ptrdiff_t row_step;
  ptrdiff_t col_step;
};

// Lines of pixels for an engine. In each Strides, `row` leads to the next line.
template <typename In, typename Out>
struct Block {
  const In* input;
  Out* output;
  const Out* residual;
  Strides input_strides;
  Strides output_strides;
  Strides residual_strides;
  int lines;
  int pixels;
  int channels;
  Taps taps;
  const Axis* clipped_rows;  // Null unless rows of taps that fall in the padding may be left out.
  int first_row;

  AOTC_INLINE Span TapRowsOf(int line) const {
    if (!clipped_rows) return {0, taps.rows, 0};
    return {*clipped_rows, clipped_rows->Start(first_row + line), taps.rows};
  }
};

// Stages a block if it must, and says where everything is.
template <typename Stager, typename Out>
AOTC_NOINLINE Block<typename Stager::Element, Out> PrepareBlock(
    const ConvShape& shape, const Axis& cols, const typename Stager::Input* input,
    const Out* residual, Out* output, void* scratch, int y, int x, int height, int width) {
  using Element = typename Stager::Element;
  const Axis& rows = shape.rows;
  const Element* origin = nullptr;
  Strides source = shape.input;
  int row_dilation = rows.dilation;
  if (shape.staging_offset < 0) {
    origin = reinterpret_cast<const Element*>(source.At(input, rows.Start(y), cols.Start(x)));
  } else {
    Region region = {rows.Start(y), cols.Start(x), rows.Reach(height), cols.Reach(width), 1};
    if (height == 1) {  // Leave out the rows that dilation skips.
      region.rows = rows.size;
      region.row_step = rows.dilation;
      row_dilation = 1;
    }
    auto* staged = reinterpret_cast<Element*>(static_cast<char*>(scratch) + shape.staging_offset);
    StageRegion<Stager>(input, shape.input, rows, cols, shape.depth, shape.padding, region, staged);
    origin = staged;
    source = {region.cols * shape.depth, shape.depth};
  }

  const bool vertical = shape.vertical;
  const auto oriented = [vertical](Strides s) { return vertical ? Strides{s.pixel, s.row} : s; };
  return {origin,
          shape.output.At(output, y, x),
          shape.residual.At(residual, y, x),
          oriented({source.row * rows.stride, source.pixel * cols.stride}),
          oriented(shape.output),
          oriented(shape.residual),
          vertical ? width : height,
          vertical ? height : width,
          shape.channels,
          {rows.size, shape.merged_cols ? 1 : static_cast<int>(cols.size),
           shape.merged_cols ? cols.size * shape.depth : shape.depth,
           static_cast<ptrdiff_t>(source.row) * row_dilation,
           static_cast<ptrdiff_t>(source.pixel) * cols.dilation},
          shape.skips_padding ? &rows : nullptr,
          y};
}

// Computes output rows [begin, end). `residual` is null unless the engine adds one.
template <typename Engine>
AOTC_NOINLINE void Conv(const ConvParams<typename Engine::Stage>& params,
                        const typename Engine::Stager::Input* input, const void* weights,
                        const typename Engine::Output* residual, typename Engine::Output* output,
                        void* scratch, int begin, int end) {
  const ConvShape& shape = params.shape;
  Axis cols = shape.cols;
  if (shape.flat) {
    cols.input = cols.output = cols.output * (end - begin);
    end = begin + 1;
  }
  for (int y = begin; y < end; y += shape.block_rows) {
    const int height = Lesser<int>(shape.block_rows, end - y);
    for (int x = 0; x < cols.output; x += shape.block_cols) {
      const int width = Lesser<int>(shape.block_cols, cols.output - x);
      Engine::Run(PrepareBlock<typename Engine::Stager>(shape, cols, input, residual, output,
                                                        scratch, y, x, height, width),
                  weights, params.stage, scratch);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_CONV_H_
