// Convolution and dense layers. The output is cut into blocks; each block's input is staged if it
// must be, and an engine multiplies it by the packed weights.
#ifndef AOTC_RUNTIME_KERNELS_CONV_CONV_H_
#define AOTC_RUNTIME_KERNELS_CONV_CONV_H_

#include "runtime/kernels/conv/staging.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct ConvGeometry {
  Axis rows;
  Axis cols;
  int32_t depth;     // Input channels.
  int32_t channels;  // Output channels.
  Strides input;
  Strides output;
  Strides side;  // Of the epilogue's own operand, in bytes.
};

struct ConvBlocks {
  int32_t rows;
  int32_t cols;
  int32_t staging_offset;         // Bytes into scratch, or -1 to read the input in place.
  bool stages_only_ends = false;  // Of a sequence, where there is padding.
};

struct ConvShape {
  ConvGeometry geometry;
  ConvBlocks blocks;
  int16_t input_zero_point;
  int16_t filter_zero_point;
  bool flat;           // Pointwise, with no gap between rows: all rows are one.
  bool merged_cols;    // A row of taps is one run of memory, and was packed as one tap.
  bool vertical;       // Tiles run down columns, because rows are short.
  bool skips_padding;  // Rows of padding add nothing to the sums, and some line is worth cutting.
};

template <typename Epilogue>
struct ConvParams {
  ConvShape shape;
  Epilogue epilogue;
};

// With dynamic range, the side operand starts with the input's zero point.
template <typename Epilogue>
inline constexpr bool kSideHasZeroPoint = false;

// The runs of input that one output pixel reads.
struct Taps {
  int rows;
  int cols;
  int depth;
  ptrdiff_t row_step;
  ptrdiff_t col_step;
};

// For kernels that have no registers to count rows and columns with.
AOTC_INLINE void ListTapOffsets(const Taps& taps, int32_t* to) {
  for (int row = 0; row < taps.rows; ++row) {
    AOTC_NO_UNROLL
    for (int col = 0; col < taps.cols; ++col)
      *to++ = static_cast<int32_t>(row * taps.row_step + col * taps.col_step);
  }
}

// Lines of pixels for an engine. In each Strides, `row` leads to the next line.
template <typename In, typename Out>
struct Block {
  const In* input;
  Out* output;
  const char* side;
  Strides input_strides;
  Strides output_strides;
  Strides side_strides;
  int lines;
  int pixels;
  int channels;
  Taps taps;
  const Axis* clipped_rows;  // Null unless rows of taps that fall in the padding may be left out.
  int first_row;
  int16_t input_zero_point;
  int16_t filter_zero_point;

  AOTC_INLINE Span TapRowsOf(int line) const {
    if (!clipped_rows) return {0, taps.rows, 0};
    return {*clipped_rows, clipped_rows->Start(first_row + line), taps.rows};
  }
};

// Stages a block if it must, and says where everything is.
template <typename Stager, typename Out>
AOTC_NOINLINE Block<typename Stager::Element, Out> PrepareBlock(
    const ConvShape& shape, const Axis& cols, const typename Stager::Input* input, int zero_point,
    const char* side, Out* output, void* scratch, int y, int x, int height, int width) {
  using Element = typename Stager::Element;
  const ConvGeometry& conv = shape.geometry;
  const Axis& rows = conv.rows;
  const Element* origin = nullptr;
  Strides source = conv.input;
  int row_dilation = rows.dilation;
  if (shape.blocks.staging_offset < 0 ||
      (shape.blocks.stages_only_ends && cols.Holds(cols.Start(x)) &&
       cols.Start(x) + cols.Reach(width) <= cols.input)) {
    origin = reinterpret_cast<const Element*>(source.At(input, rows.Start(y), cols.Start(x)));
  } else {
    Region region = {rows.Start(y), cols.Start(x), rows.Reach(height), cols.Reach(width), 1};
    if (height == 1) {  // Leave out the rows that dilation skips.
      region.rows = rows.size;
      region.row_step = rows.dilation;
      row_dilation = 1;
    }
    auto* staged =
        reinterpret_cast<Element*>(static_cast<char*>(scratch) + shape.blocks.staging_offset);
    StageRegion<Stager>(input, conv.input, rows, cols, conv.depth, zero_point, region, staged);
    origin = staged;
    source = {region.cols * conv.depth, conv.depth};
  }

  const bool vertical = shape.vertical;
  const auto oriented = [vertical](Strides s) { return vertical ? Strides{s.pixel, s.row} : s; };
  return {origin,
          conv.output.At(output, y, x),
          conv.side.At(side, y, x),
          oriented({source.row * rows.stride, source.pixel * cols.stride}),
          oriented(conv.output),
          oriented(conv.side),
          vertical ? width : height,
          vertical ? height : width,
          conv.channels,
          {rows.size, shape.merged_cols ? 1 : static_cast<int>(cols.size),
           shape.merged_cols ? cols.size * conv.depth : conv.depth,
           static_cast<ptrdiff_t>(source.row) * row_dilation,
           static_cast<ptrdiff_t>(source.pixel) * cols.dilation},
          shape.skips_padding ? &rows : nullptr,
          y,
          shape.input_zero_point,
          shape.filter_zero_point};
}

// Computes the Area [begin, end). An Engine has the types Stager and Output, and
// Run(block, weights, epilogue, scratch).
template <typename Engine, typename Epilogue>
AOTC_NOINLINE void Conv(const ConvParams<Epilogue>& params,
                        const typename Engine::Stager::Input* input, const void* weights,
                        const void* side, typename Engine::Output* output, void* scratch, int begin,
                        int end) {
  const ConvShape& shape = params.shape;
  const auto* side_bytes = static_cast<const char*>(side);
  Axis cols = shape.geometry.cols;
  Area area(shape.geometry.rows, cols, begin, end);
  const int zero_point = kSideHasZeroPoint<Epilogue>
                             ? Load<int32_t>(shape.geometry.side.At(side_bytes, area.top))
                             : shape.input_zero_point;
  if (shape.flat && !area.is_sequence) {
    area.right = cols.input = cols.output = cols.output * (end - begin);
    area.bottom = begin + 1;
  }
  for (int y = area.top; y < area.bottom; y += shape.blocks.rows) {
    const int height = Lesser<int>(shape.blocks.rows, area.bottom - y);
    for (int x = area.left; x < area.right; x += shape.blocks.cols) {
      const int width = Lesser<int>(shape.blocks.cols, area.right - x);
      Engine::Run(PrepareBlock<typename Engine::Stager>(shape, cols, input, zero_point, side_bytes,
                                                        output, scratch, y, x, height, width),
                  weights, params.epilogue, scratch);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_CONV_H_
