// The loops of our convolution engines, for any products and any epilogue. A tile of kPixels by
// kVectors accumulators stays in registers, and inputs are broadcast, so there are no horizontal
// sums.
#ifndef AOTC_RUNTIME_KERNELS_CONV_GEMM_LOOPS_H_
#define AOTC_RUNTIME_KERNELS_CONV_GEMM_LOOPS_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// A type of products derives from this, and has:
//
//   Stager, Element, Weight, Sum
//   kDepth    how many inputs one multiplication takes for each lane
//   Weights(weights), Broadcast(inputs), Multiply(sum, inputs, weights)
struct ProductDefaults {
  static constexpr int kLanesPerChannel = 1;  // See narrow_gemm.h.
  static constexpr bool kHasFiller = false;
  // In place of those three functions, it has SumTile(input, offsets, taps, cursor, sums).
  static constexpr bool kHasOwnLoop = false;
  static constexpr bool kLeavesRegisters = false;  // For any epilogue, once its loop is over.
  static constexpr bool kHoldsHeaders = false;     // Loading them again costs more than copying.
  static constexpr int kPrefetchBytes = 0;         // Of the next panel, in each step.

  struct State {};
  template <typename Block>
  static AOTC_INLINE State Prepare(const Block& /*block*/, void* /*scratch*/) {
    return {};
  }
  template <typename Sum, typename State>
  static AOTC_INLINE Sum Start(Sum bias, const State& /*state*/, int /*pixel*/) {
    return bias;
  }
};

template <typename Sum, int kPixels, int kVectors>
AOTC_INLINE void Clear(Sum (&sums)[kPixels][kVectors]) {
  AOTC_UNROLL
  for (int i = 0; i < kPixels * kVectors; ++i) sums[i / kVectors][i % kVectors] = Sum{};
}

// One product for each accumulator, from the pixels at input + offsets[m].
template <typename Products, int kPixels, int kVectors>
AOTC_INLINE void MultiplyStep(const typename Products::Element* input,
                              const ptrdiff_t (&offsets)[kPixels],
                              const typename Products::Weight* weights,
                              typename Products::Sum (&sums)[kPixels][kVectors]) {
  decltype(Products::Weights(weights)) columns[kVectors];
  AOTC_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    columns[v] = Products::Weights(weights + v * kLanes * Products::kDepth);
  }
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) {
    const auto activations = Products::Broadcast(input + offsets[m]);
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[m][v] = Products::Multiply(sums[m][v], activations, columns[v]);
    }
  }
}

// Sums products over the first `rows` rows of taps. Each step also prefetches kPrefetchBytes from
// `ahead` on.
template <typename Products, int kPrefetchBytes = 0, int kPixels, int kVectors>
AOTC_INLINE void Accumulate(const typename Products::Element* input,
                            const ptrdiff_t (&offsets)[kPixels], const Taps& taps, int rows,
                            const typename Products::Weight* weights,
                            typename Products::Sum (&sums)[kPixels][kVectors],
                            [[maybe_unused]] const char* ahead = nullptr) {
  volatile int runs = rows * taps.cols;
  volatile int cols = taps.cols;
  do {
    const auto* at = input;
    const auto* const stop = input + taps.depth;
    AOTC_NO_UNROLL
    do {
      MultiplyStep<Products>(at, offsets, weights, sums);
      weights += kVectors * kLanes * Products::kDepth;
      AOTC_UNROLL
      for (int i = 0; i < kPrefetchBytes; i += 64) __builtin_prefetch(ahead + i, 0, 2);
      ahead = Advance(ahead, kPrefetchBytes);
      at += Products::kDepth * Products::kLanesPerChannel;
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
  static constexpr bool kWithinLine = kRuns > 0;  // Other tiles then take what a line leaves over.
  static constexpr int kEdgePixels = 0;           // Their height, if it differs.
};
using GeneralRuns = ShortRuns<0, 0, 0>;

// Any taps, for a CPU on which a tile of two pixels is nearly as quick as a tall one.
struct WholeTiles : GeneralRuns {
  static constexpr bool kWithinLine = true;
  static constexpr int kEdgePixels = 2;
};

template <typename Products, typename Runs, int kPixels, int kVectors>
AOTC_INLINE void AccumulateShort(const typename Products::Element* input, ptrdiff_t run_step,
                                 const typename Products::Weight* weights,
                                 typename Products::Sum (&sums)[kPixels][kVectors]) {
  constexpr ptrdiff_t kStep = Products::kDepth * Products::kLanesPerChannel;
  constexpr ptrdiff_t kWeights = kVectors * kLanes * Products::kDepth;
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
        MultiplyStep<Products>(input + (first + i) * kStep, offsets, weights, sums);
      }
    }
  }
}

// Where a line of tiles has got to. It lives in memory, so that registers are left for the tile.
template <typename Element, typename Weight, typename State, typename Epilogue>
struct Cursor {
  const Epilogue* epilogue;
  State state;
  const float* headers;
  int channels;

  const Element* input;
  const char* side;
  typename Epilogue::Output* output;
  const Weight* weights;
  const char* ahead;  // What the tile prefetches.
  int tap_rows;
  int pixel;  // Counted through the block.
  int left;
  int before_wrap;  // Pixels until the input goes on to its next line.
};

template <typename Products, typename Epilogue>
using CursorOf = Cursor<typename Products::Element, typename Products::Weight,
                        typename Products::State, Epilogue>;
template <typename Products, typename Epilogue>
using BlockOf = Block<typename Products::Element, typename Epilogue::Output>;

template <typename In, typename Out>
AOTC_INLINE ptrdiff_t LineGap(const Block<In, Out>& block) {
  return block.input_strides.row - ptrdiff_t{block.pixels} * block.input_strides.pixel;
}

// Moves the input on by a tile.
template <int kPixels, typename Block, typename Cursor>
AOTC_INLINE void NextTile(const Block& block, Cursor& cursor) {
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
  return block.pixels >= kPixels && gapless(block.output_strides) && gapless(block.side_strides)
             ? block.lines
             : 1;
}

template <auto kTile, typename Block, typename Cursor>
AOTC_NOINLINE void MultiplyOne(const Block& block, Cursor& cursor) {
  kTile(block, cursor);
}

// kWholeTile takes the tiles that lie within a line, and kAnyTile the rest. They may be the same.
template <int kPixels, typename Runs, auto kWholeTile, auto kAnyTile, typename Block,
          typename Cursor>
AOTC_NOINLINE void MultiplyLine(const Block& block, Cursor& cursor) {
  if constexpr (Runs::kEdgePixels > 0) {  // Such a CPU has registers for these too.
    const Block where = block;
    Cursor local = cursor;
    do {
      if (__builtin_expect(local.before_wrap >= kPixels, 1)) {
        kWholeTile(where, local);
      } else {
        kAnyTile(where, local);
      }
    } while (local.left > 0);
  } else {
    do {
      if (!Runs::kWithinLine || __builtin_expect(cursor.before_wrap >= kPixels, 1)) {
        kWholeTile(block, cursor);
      } else {
        MultiplyOne<kAnyTile>(block, cursor);
      }
      ForgetMemory();
    } while (cursor.left > 0);
  }
}

// Multiplies the block by the panel at the cursor's headers, in runs of lines that have the same
// taps. `row_weights` are the panel's weights for one row of taps.
template <int kPixels, auto kMultiplyLine, typename Block, typename Element, typename Weight,
          typename State, typename Epilogue>
AOTC_INLINE void MultiplyPanel(const Block& block, Cursor<Element, Weight, State, Epilogue>& cursor,
                               int channel, int header_values, ptrdiff_t row_weights) {
  const bool joins = LinesAtOnce<kPixels>(block) > 1;
  const auto* weights = reinterpret_cast<const Weight*>(cursor.headers + header_values);
  for (int line = 0, lines = 1; line < block.lines; line += lines) {
    const Span taps = block.TapRowsOf(line);
    lines = 1;
    if (joins && taps.inside == block.taps.rows) {
      lines = block.lines - line;
      while (block.TapRowsOf(line + lines - 1).after > 0) --lines;
    }
    cursor.input =
        Advance(block.input_strides.At(block.input, line), taps.before * block.taps.row_step);
    cursor.side = Advance(block.side_strides.At(block.side, line), channel * Epilogue::kSideBytes);
    cursor.output = Advance(block.output_strides.At(block.output, line), channel);
    cursor.weights = weights + taps.before * row_weights;
    cursor.tap_rows = taps.inside;
    cursor.pixel = line * block.pixels;
    cursor.left = lines * block.pixels;
    cursor.before_wrap = block.pixels;
    kMultiplyLine(block, cursor);
  }
}

// The biases and products for the tile at the cursor.
template <typename Products, typename Runs, typename Block, typename Cursor, int kPixels,
          int kVectors>
AOTC_INLINE void SumTile(const Block& block, const Cursor& cursor,
                         typename Products::Sum (&sums)[kPixels][kVectors]) {
  using Sum = typename Products::Sum;
  ptrdiff_t offsets[kPixels];
  AOTC_UNROLL
  for (int m = 0; m < kPixels; ++m) {
    offsets[m] = ptrdiff_t{m} * block.input_strides.pixel;
    if constexpr (!Products::kHasOwnLoop) {
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[m][v] =
            Products::Start(Load<Sum>(cursor.headers + v * kLanes), cursor.state, cursor.pixel + m);
      }
    }
  }

  if (!Runs::kWithinLine && __builtin_expect(cursor.before_wrap < kPixels, 0)) {
    AOTC_UNROLL
    for (int m = 1; m < kPixels; ++m) {
      if (m >= cursor.before_wrap) offsets[m] += LineGap(block);
      if (m >= cursor.left) offsets[m] = 0;  // Spare rows repeat the first pixel.
    }
  }
  if constexpr (Products::kHasOwnLoop) {
    Products::SumTile(cursor.input, offsets, block.taps, cursor, sums);
  } else if constexpr (Runs::kRuns > 0) {
    AccumulateShort<Products, Runs>(cursor.input, block.taps.row_step, cursor.weights, sums);
  } else {
    Accumulate<Products, Products::kPrefetchBytes>(
        cursor.input, offsets, block.taps, cursor.tap_rows, cursor.weights, sums,
        Products::kPrefetchBytes > 0 ? cursor.ahead : nullptr);
  }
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

// One vector of each pixel's sums is enough, since it has met all of that pixel's inputs.
template <int kPixels, int kVectors>
AOTC_INLINE bool AreFinite(const F32 (&sums)[kPixels][kVectors]) {
  F32 total = sums[0][0];
  AOTC_UNROLL
  for (int m = 1; m < kPixels; ++m) total += sums[m][0];
  return AllLess(total - total, Splat(1.0F));  // NOLINT(misc-redundant-expression): NaN or zero.
}

// kUsed is how many of the panel's channels are, or 0 if only the cursor knows.
template <typename Products, typename Epilogue, int kPixels, int kVectors, typename Runs,
          int kUsed = 0>
AOTC_INLINE void MultiplyTile(const BlockOf<Products, Epilogue>& block,
                              CursorOf<Products, Epilogue>& cursor) {
  using Sum = typename Products::Sum;
  constexpr int kChannels = kVectors * kLanes;
  Sum sums[kPixels][kVectors];
  SumTile<Products, Runs>(block, cursor, sums);
  if constexpr (Products::kHasFiller) {
    if (__builtin_expect(!AreFinite(sums), 0)) {
      return MultiplyOne<
          MultiplyTile<typename Products::ZeroSkipping, Epilogue, kPixels, kVectors, GeneralRuns>>(
          block, cursor);
    }
  }

  if constexpr (Products::kPrefetchBytes > 0) {
    const int steps = block.taps.rows * block.taps.cols * block.taps.depth / Products::kDepth;
    cursor.ahead = Advance(cursor.ahead, ptrdiff_t{steps} * Products::kPrefetchBytes);
  }

  // Local copies, which no store can alias.
  const Epilogue epilogue = *cursor.epilogue;
  ChannelRows headers = {cursor.headers, kChannels};
  const HeldRows<Epilogue::kHeaderRows, kVectors> held(headers);
  if constexpr (Products::kHoldsHeaders && Epilogue::kFinishesInRegisters) headers = held.rows();
  const int left = Runs::kWithinLine ? kPixels : cursor.left;
  const int channels = kUsed > 0 ? kUsed : cursor.channels;
  const ptrdiff_t output_step = block.output_strides.pixel;
  const ptrdiff_t side_step = block.side_strides.pixel;
  auto* output = cursor.output;
  const char* side = cursor.side;
  const auto finish = [&](const Sum(&row)[kVectors], int count) AOTC_INLINE_LAMBDA {
    epilogue.Finish(row, headers, side, output, count);
    output = Advance(output, output_step);
    side = Advance(side, side_step);
  };
  if constexpr (kUsed > 0 && Epilogue::kFinishesInRegisters) {
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m) {
      if (m == 0 || m < left) finish(sums[m], kUsed);
    }
  } else if ((Epilogue::kFinishesInRegisters || Products::kLeavesRegisters) &&
             __builtin_expect(left >= kPixels && (channels == kChannels || Epilogue::kMasksCheaply),
                              1)) {
    AOTC_UNROLL
    for (int m = 0; m < kPixels; ++m)
      finish(sums[m], Epilogue::kMasksCheaply ? channels : kChannels);
  } else {
    ForEachSpilled(sums, left,
                   [&](const Sum(&row)[kVectors]) AOTC_INLINE_LAMBDA { finish(row, channels); });
  }
  cursor.side = side;
  cursor.output = output;
  NextTile<kPixels>(block, cursor);
}

// An engine for Conv. Its weights are panels from pack_filter.h, kVectors wide but for the last,
// which has kLastChannels unless that is 0.
template <typename Products, typename Epilogue, int kPixels, int kVectors,
          typename Runs = GeneralRuns, int kLastVectors = kVectors, int kLastChannels = 0>
struct GemmTile {
  using Stager = typename Products::Stager;
  using Output = typename Epilogue::Output;

  static AOTC_NOINLINE void Run(const BlockOf<Products, Epilogue>& block, const void* weights,
                                const Epilogue& epilogue, void* scratch) {
    constexpr int kUsed = kLastChannels > 0 ? kVectors * kLanes : 0;
    CursorOf<Products, Epilogue> cursor;
    cursor.epilogue = &epilogue;
    cursor.state = Products::Prepare(block, scratch);
    cursor.headers = static_cast<const float*>(weights);
    for (int channel = 0; channel < block.channels; channel += kVectors * kLanes) {
      if ((kLastVectors != kVectors || kLastChannels != kUsed) &&
          channel + kVectors * kLanes >= block.channels) {
        return Panel<kLastVectors, kLastChannels>(block, cursor, channel);
      }
      Panel<kVectors, kUsed>(block, cursor, channel);
    }
  }

 private:
  template <int kWidth, int kUsed>
  static AOTC_INLINE void Panel(const BlockOf<Products, Epilogue>& block,
                                CursorOf<Products, Epilogue>& cursor, int channel) {
    constexpr int kChannels = kWidth * kLanes;
    constexpr int kHeaderValues = Epilogue::kHeaderRows * kChannels;
    constexpr int kEdge = Runs::kEdgePixels > 0 ? Runs::kEdgePixels : kPixels;
    const ptrdiff_t row_weights =
        ptrdiff_t{kChannels} * block.taps.cols * RoundUp(block.taps.depth, Products::kDepth);
    const size_t weight_bytes = block.taps.rows * row_weights * sizeof(typename Products::Weight);
    const float* const next = cursor.headers + kHeaderValues + (weight_bytes + 3) / 4;
    if (Products::kPrefetchBytes > 0) cursor.ahead = reinterpret_cast<const char*>(next);
    cursor.channels = Lesser(kChannels, block.channels - channel);
    MultiplyPanel<
        kEdge,
        MultiplyLine<kPixels, Runs, MultiplyTile<Products, Epilogue, kPixels, kWidth, Runs, kUsed>,
                     MultiplyTile<Products, Epilogue, kEdge, kWidth, GeneralRuns, kUsed>,
                     BlockOf<Products, Epilogue>, CursorOf<Products, Epilogue>>>(
        block, cursor, channel, kHeaderValues, row_weights);
    cursor.headers = next;
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_GEMM_LOOPS_H_
