// The loops of our convolution engines, for any arithmetic. A tile of kPixels by kVectors
// accumulators stays in registers, and inputs are broadcast, so there are no horizontal sums.
#ifndef AOTC_RUNTIME_GEMM_LOOPS_H_
#define AOTC_RUNTIME_GEMM_LOOPS_H_

#include "runtime/conv.h"
#include "runtime/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Makes the compiler load what it needs again, rather than keep it. gcc parks spare scalars in
// vector registers, and then has too few left for the tile.
AOTC_INLINE void ForgetMemory() { __asm__ volatile("" ::: "memory"); }

// One product for each accumulator, from the pixels at input + offsets[m].
template <typename Math, int kPixels, int kVectors>
AOTC_INLINE void MultiplyStep(const typename Math::Element* input,
                              const ptrdiff_t (&offsets)[kPixels],
                              const typename Math::Weight* weights,
                              typename Math::Sum (&sums)[kPixels][kVectors]) {
  using Sum = typename Math::Sum;
  Sum columns[kVectors];
  AOTC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    columns[v] = Math::Weights(weights + v * kLanes * Math::kDepth);
  }
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) {
    const Sum activations = Math::Broadcast(input + offsets[m]);
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[m][v] = Math::Multiply(sums[m][v], activations, columns[v]);
    }
  }
}

// Sums products over the first `rows` rows of taps. Each step also prefetches kPrefetchBytes from
// `ahead` on. kFold is for runtime/narrow_gemm.h.
template <typename Math, int kFold = 1, int kPrefetchBytes = 0, int kPixels, int kVectors>
AOTC_INLINE void Accumulate(const typename Math::Element* input,
                            const ptrdiff_t (&offsets)[kPixels], const Taps& taps, int rows,
                            const typename Math::Weight* weights,
                            typename Math::Sum (&sums)[kPixels][kVectors],
                            [[maybe_unused]] const char* ahead = nullptr) {
  volatile int runs = rows * taps.cols;
  volatile int cols = taps.cols;
  do {
    const auto* at = input;
    const auto* const stop = input + taps.depth;
    AOTC_NO_UNROLL
    do {
      MultiplyStep<Math>(at, offsets, weights, sums);
      weights += kVectors * kLanes * Math::kDepth;
      AOTC_UNROLL
      for (int i = 0; i < kPrefetchBytes; i += 64) __builtin_prefetch(ahead + i, 0, 2);
      ahead = Advance(ahead, kPrefetchBytes);
      at += Math::kDepth * kFold;
      __asm__("" : "+r"(at), "+r"(weights));  // Two counters, and none derived from them.
    } while (at < stop);
    ForgetMemory();
    const bool row_ends = cols == 1;
    input += row_ends ? taps.row_step - (taps.cols - 1) * taps.col_step : taps.col_step;
    cols = row_ends ? taps.cols : cols - 1;
    runs = runs - 1;
  } while (runs > 0);
}

// The taps of a layer whose loops are too short to pay for working out their addresses: kRuns runs
// of kDepth elements, for pixels kPixelStep apart.
template <int kRunCount, int kRunDepth, int kStep>
struct ShortRuns {
  static constexpr int kRuns = kRunCount;
  static constexpr int kDepth = kRunDepth;
  static constexpr ptrdiff_t kPixelStep = kStep;
};
using AnyRuns = ShortRuns<0, 0, 0>;

template <typename Math, int kFold, typename Runs, int kPixels, int kVectors>
AOTC_INLINE void AccumulateShort(const typename Math::Element* input, ptrdiff_t run_step,
                                 const typename Math::Weight* weights,
                                 typename Math::Sum (&sums)[kPixels][kVectors]) {
  constexpr ptrdiff_t kStep = Math::kDepth * kFold;
  constexpr ptrdiff_t kWeights = kVectors * kLanes * Math::kDepth;
  constexpr int kSteps = (Runs::kDepth + kStep - 1) / kStep;
  constexpr int kUnrolled = kSteps <= 9 ? kSteps : kSteps % 4 == 0 ? 4 : kSteps % 2 == 0 ? 2 : 1;
  ptrdiff_t offsets[kPixels];
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) offsets[m] = m * Runs::kPixelStep;
  AOTC_NO_UNROLL
  for (int run = 0; run < Runs::kRuns; ++run, input = Advance(input, run_step)) {
    AOTC_NO_UNROLL
    for (ptrdiff_t first = 0; first < kSteps; first += kUnrolled) {
      AOTC_UNROLL
      for (ptrdiff_t i = 0; i < kUnrolled; ++i, weights += kWeights) {
        MultiplyStep<Math>(input + (first + i) * kStep, offsets, weights, sums);
      }
    }
  }
}

// Where a line of tiles has got to. It lives in memory, so that registers are left for the tile.
template <typename Element, typename Weight, typename Output>
struct Cursor {
  const Element* input;
  const Output* residual;
  Output* output;
  const float* headers;
  const Weight* weights;
  int tap_rows;
  int channels;
  int pixel;  // Counted through the block.
  int left;
  int before_wrap;  // Pixels until the input goes on to its next line.
};
template <typename Math>
using LineCursor = Cursor<typename Math::Element, typename Math::Weight, typename Math::Output>;

template <typename In, typename Out>
AOTC_INLINE ptrdiff_t LineGap(const Block<In, Out>& block) {
  return block.input_strides.row - ptrdiff_t{block.pixels} * block.input_strides.pixel;
}

// Moves the input on by a tile.
template <int kPixels, typename In, typename Weight, typename Out>
AOTC_INLINE void NextTile(const Block<In, Out>& block, Cursor<In, Weight, Out>& cursor) {
  cursor.input = block.input_strides.At(cursor.input, 0, kPixels);
  cursor.pixel += kPixels;
  cursor.left -= kPixels;
  if ((cursor.before_wrap -= kPixels) <= 0) {
    cursor.input = Advance(cursor.input, LineGap(block));
    cursor.before_wrap += block.pixels;
  }
}

// How many lines to take as one. Where the output has no gaps, tiles run on from line to line, so
// only the last is partly empty.
template <int kPixels, typename In, typename Out>
AOTC_INLINE int LinesAtOnce(const Block<In, Out>& block) {
  const auto gapless = [&](Strides strides) { return strides.row == block.pixels * strides.pixel; };
  return block.pixels >= kPixels && gapless(block.output_strides) && gapless(block.residual_strides)
             ? block.lines
             : 1;
}

// One panel of weights.
struct Panel {
  const float* headers;
  int header_values;
  ptrdiff_t row_weights;  // For one row of taps.
  int channel;
  int channels;
};

// Calls multiply(cursor) for runs of lines that have the same taps, and together cover the block.
template <typename Math, int kPixels, typename Multiply>
AOTC_INLINE void ForEachLine(const Block<typename Math::Element, typename Math::Output>& block,
                             const Panel& panel, Multiply multiply) {
  const bool joins = LinesAtOnce<kPixels>(block) > 1;
  const auto* weights =
      reinterpret_cast<const typename Math::Weight*>(panel.headers + panel.header_values);
  for (int line = 0, lines = 1; line < block.lines; line += lines) {
    const Span taps = block.TapRowsOf(line);
    lines = 1;
    if (joins && taps.inside == block.taps.rows) {
      lines = block.lines - line;
      while (block.TapRowsOf(line + lines - 1).after > 0) --lines;
    }
    LineCursor<Math> cursor = {
        Advance(block.input_strides.At(block.input, line), taps.before * block.taps.row_step),
        Advance(block.residual_strides.At(block.residual, line), panel.channel),
        Advance(block.output_strides.At(block.output, line), panel.channel),
        panel.headers,
        weights + taps.before * panel.row_weights,
        taps.inside,
        panel.channels,
        line * block.pixels,
        lines * block.pixels,
        block.pixels};
    multiply(cursor);
  }
}

// The biases and products for the tile at the cursor. With ShortRuns, it must be within one line.
template <typename Math, int kFold, typename Runs, int kPixels, int kVectors>
AOTC_INLINE void SumTile(const Block<typename Math::Element, typename Math::Output>& block,
                         const Math& math, const LineCursor<Math>& cursor,
                         typename Math::Sum (&sums)[kPixels][kVectors]) {
  using Sum = typename Math::Sum;
  ptrdiff_t offsets[kPixels];
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) {
    offsets[m] = ptrdiff_t{m} * block.input_strides.pixel;
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[m][v] = math.Start(Load<Sum>(cursor.headers + v * kLanes), cursor.pixel + m);
    }
  }

  if constexpr (Runs::kRuns > 0) {
    return AccumulateShort<Math, kFold, Runs>(cursor.input, block.taps.row_step, cursor.weights,
                                              sums);
  }
  if (__builtin_expect(cursor.before_wrap < kPixels, 0)) {
    AOTC_UNROLL
    for (int m = 1; m < kPixels; ++m) {
      if (m >= cursor.before_wrap) offsets[m] += LineGap(block);
      if (m >= cursor.left) offsets[m] = 0;  // Spare rows repeat the first pixel.
    }
  }
  Accumulate<Math, kFold>(cursor.input, offsets, block.taps, cursor.tap_rows, cursor.weights, sums);
}

// Calls visit(sums[m]) for up to `left` pixels, through memory so that its code appears once.
template <typename Sum, int kPixels, int kVectors, typename Visit>
AOTC_INLINE void ForEachSpilled(const Sum (&sums)[kPixels][kVectors], int left, Visit visit) {
  Sum spilled[kPixels][kVectors];
  AOTC_UNROLL
  for (int i = 0; i < kPixels * kVectors; ++i) {
    spilled[i / kVectors][i % kVectors] = sums[i / kVectors][i % kVectors];
  }
  int count = Lesser(left, kPixels);
  __asm__("" : "+r"(count));  // Keeps the loop rolled.
  for (int m = 0; m < count; ++m) visit(spilled[m]);
}

template <auto kTile, typename Math>
AOTC_NOINLINE void MultiplyOne(const Block<typename Math::Element, typename Math::Output>& block,
                               const Math& math, LineCursor<Math>& cursor) {
  kTile(block, math, cursor);
}

// A float filter may be filled out with zeros, for inputs outside an output's window. Zero times
// NaN or infinity is NaN, so a tile that meets either is summed again by Math::ZeroSkipping.
template <typename Math, typename = void>
inline constexpr bool kHasFiller = false;
template <typename Math>
inline constexpr bool kHasFiller<Math, decltype(void(sizeof(typename Math::ZeroSkipping)))> = true;

// One vector of each pixel's sums is enough, since it has met all of that pixel's inputs.
template <int kPixels, int kVectors>
AOTC_INLINE bool AreFinite(const F32 (&sums)[kPixels][kVectors]) {
  F32 total = sums[0][0];
  AOTC_UNROLL
  for (int m = 1; m < kPixels; ++m) total += sums[m][0];
  return AllLess(total - total, Splat(1.0F));  // NOLINT(misc-redundant-expression): NaN or zero.
}

template <typename Math, int kPixels, int kVectors, typename Runs>
AOTC_INLINE void MultiplyTile(const Block<typename Math::Element, typename Math::Output>& block,
                              const Math& math, LineCursor<Math>& cursor) {
  using Sum = typename Math::Sum;
  constexpr int kChannels = kVectors * kLanes;
  Sum sums[kPixels][kVectors];
  SumTile<Math, 1, Runs>(block, math, cursor, sums);
  if constexpr (kHasFiller<Math>) {
    using Exact = typename Math::ZeroSkipping;
    if (__builtin_expect(!AreFinite(sums), 0)) {
      return MultiplyOne<MultiplyTile<Exact, kPixels, kVectors, AnyRuns>>(block, Exact{math},
                                                                          cursor);
    }
  }

  // Local copies, which no store can alias.
  const Math finisher = math;
  const float* const scales = cursor.headers + kChannels;
  const int left = Runs::kRuns > 0 ? kPixels : cursor.left;
  const int channels = cursor.channels;
  const ptrdiff_t output_step = block.output_strides.pixel;
  const ptrdiff_t residual_step = block.residual_strides.pixel;
  auto* output = cursor.output;
  const auto* residual = cursor.residual;
  const auto finish = [&](const Sum(&row)[kVectors], int count) AOTC_INLINE_LAMBDA {
    finisher.Finish(row, scales, residual, output, count);
    output = Advance(output, output_step);
    residual = Advance(residual, residual_step);
  };
  if (Math::kFinishesInRegisters &&
      __builtin_expect(left >= kPixels && (channels == kChannels || Math::kMasksCheaply), 1)) {
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) finish(sums[m], Math::kMasksCheaply ? channels : kChannels);
  } else {
    ForEachSpilled(sums, left,
                   [&](const Sum(&row)[kVectors]) AOTC_INLINE_LAMBDA { finish(row, channels); });
  }
  cursor.residual = residual;
  cursor.output = output;
  NextTile<kPixels>(block, cursor);
}

// kWholeTile takes the tiles that lie within a line, and kAnyTile the rest. They may be the same.
template <int kPixels, bool kShort, auto kWholeTile, auto kAnyTile, typename Math>
AOTC_NOINLINE void MultiplyLine(const Block<typename Math::Element, typename Math::Output>& block,
                                const Math& math, LineCursor<Math>& cursor) {
  do {
    if (!kShort || __builtin_expect(cursor.before_wrap >= kPixels, 1)) {
      kWholeTile(block, math, cursor);
    } else {
      MultiplyOne<kAnyTile>(block, math, cursor);
    }
    ForgetMemory();
  } while (cursor.left > 0);
}

// Weights are in panels of kVectors * kLanes channels: Math::kHeaders values for each channel (the
// bias first), then the weights in the order that Accumulate reads them.
template <typename Math, int kPixels, int kVectors, typename Runs = AnyRuns>
AOTC_INLINE void MultiplyBlock(const Block<typename Math::Element, typename Math::Output>& block,
                               const void* weights, const Math& math) {
  constexpr int kChannels = kVectors * kLanes;
  Panel panel = {static_cast<const float*>(weights), Math::kHeaders * kChannels,
                 ptrdiff_t{kChannels} * block.taps.cols * RoundUp(block.taps.depth, Math::kDepth),
                 0, 0};
  const ptrdiff_t panel_bytes = panel.header_values * sizeof(float) +
                                block.taps.rows * panel.row_weights * sizeof(typename Math::Weight);
  for (; panel.channel < block.channels; panel.channel += kChannels) {
    panel.channels = Lesser(kChannels, block.channels - panel.channel);
    ForEachLine<Math, kPixels>(block, panel, [&](LineCursor<Math>& cursor) AOTC_INLINE_LAMBDA {
      MultiplyLine<kPixels, (Runs::kRuns > 0), MultiplyTile<Math, kPixels, kVectors, Runs>,
                   MultiplyTile<Math, kPixels, kVectors, AnyRuns>>(block, math, cursor);
    });
    panel.headers =
        reinterpret_cast<const float*>(reinterpret_cast<const char*>(panel.headers) + panel_bytes);
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_GEMM_LOOPS_H_
