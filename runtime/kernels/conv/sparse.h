// A convolution engine for pruned pointwise float filters, which skips the zeros.
//
// Pixels are transposed into lanes, so that one weight multiplies whole vectors. Output channels
// come in groups of kGroup, each stored as a Group and then its steps of kInStep weights. A narrow
// tile hides latency with four channels in a group, and one weight for each in a step. A wide tile
// has sums enough in one channel, so it needs fewer spare weights.
#ifndef AOTC_RUNTIME_KERNELS_CONV_SPARSE_H_
#define AOTC_RUNTIME_KERNELS_CONV_SPARSE_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Scratch holds kVectors vectors for each input channel, rounded up to whole vectors, and one more.
template <typename Epilogue, int kVectors, int kGroup, int kInStep>
struct SparseTile {
  using Stager = CopyStager<float>;
  using Output = float;
  static constexpr int kPixels = kVectors * kLanes;

  static AOTC_INLINE void Run(const Block<float, float>& block, const void* weights,
                              const Epilogue& epilogue, void* scratch) {
    auto* columns = static_cast<float*>(scratch);
    for (int line = 0; line < block.lines; ++line) {
      for (int first = 0; first < block.pixels; first += kPixels) {
        const int pixels = Lesser(kPixels, block.pixels - first);
        Gather(block.input_strides.At(block.input, line, first), block.input_strides.pixel, pixels,
               block.taps.depth, columns);
        const void* group = weights;
        for (int channel = 0; channel < block.channels; channel += kLanes) {
          const int channels = Lesser(kLanes, block.channels - channel);
          F32 sums[kVectors][kLanes];
          group = Multiply(columns, group, channels, sums);
          Scatter(sums, epilogue,
                  Advance(block.side_strides.At(block.side, line, first),
                          channel * Epilogue::kSideBytes),
                  block.output_strides.At(block.output, line, first) + channel, block, pixels,
                  channels);
        }
      }
    }
  }

 private:
  struct Group {
    float bias[kGroup];
    int32_t steps;
  };

  struct Step {
    float weight[kInStep];
    uint16_t input[kInStep];  // A channel. Spare weights point past the last, at zeros.
  };

  static AOTC_NOINLINE void Gather(const float* input, ptrdiff_t stride, int pixels, int depth,
                                   float* columns) {
    for (int v = 0; v < kVectors; ++v) {
      ForEachVector<float>(depth, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
        F32 square[kLanes];
        AOTC_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          square[i] =
              ReadFloats(input + Lesser(v * kLanes + i, pixels - 1) * stride + channel, access);
        }
        TransposeSquare(square);
        AOTC_UNROLL
        for (int i = 0; i < kLanes; ++i)
          Store(columns + (channel + i) * kPixels + v * kLanes, square[i]);
      });
      Store(columns + depth * kPixels + v * kLanes, F32{});
    }
  }

  static AOTC_INLINE void Accumulate(const float* columns, const Step& step, int i,
                                     F32 (&sums)[kVectors]) {
    ptrdiff_t input = step.input[i];
    F32 weight = Splat(step.weight[i]);
    if constexpr (kLanes == 4 && kInStep == 4) {  // Loads set the pace, so there are few.
      input = Load<uint64_t>(step.input) >> 16 * i & 0xFFFF;
      weight = Splat(Load<F32>(step.weight)[i]);
    }
    F32 values[kVectors];
    LoadVectors(columns + input * kPixels, values);
    AOTC_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] = MulAdd(values[v], weight, sums[v]);
  }

  static AOTC_NOINLINE const void* Multiply(const float* columns, const void* weights, int channels,
                                            F32 (&results)[kVectors][kLanes]) {
    for (int first = 0; first < channels; first += kGroup) {
      const auto* group = static_cast<const Group*>(weights);
      const auto* step = reinterpret_cast<const Step*>(group + 1);
      const Step* const stop = step + group->steps;
      F32 sums[kGroup][kVectors];
      AOTC_UNROLL
      for (int i = 0; i < kGroup * kVectors; ++i) {
        sums[i / kVectors][i % kVectors] = Splat(group->bias[i / kVectors]);
      }
      AOTC_NO_UNROLL
      for (; step != stop; ++step) {
        AOTC_UNROLL
        for (int i = 0; i < kInStep; ++i) Accumulate(columns, *step, i, sums[i % kGroup]);
      }
      AOTC_UNROLL
      for (int i = 0; i < kGroup * kVectors; ++i) {
        results[i % kVectors][first + i / kVectors] = sums[i / kVectors][i % kVectors];
      }
      weights = stop;
    }
    return weights;
  }

  static AOTC_NOINLINE void Scatter(const F32 (&sums)[kVectors][kLanes], Epilogue epilogue,
                                    const char* side, float* output,
                                    const Block<float, float>& block, int pixels, int channels) {
    const ptrdiff_t output_step = block.output_strides.pixel;
    const ptrdiff_t side_step = block.side_strides.pixel;
    const auto scatter = [&](int v, int count, int width) AOTC_INLINE_LAMBDA {
      F32 square[kLanes];
      AOTC_UNROLL
      for (int i = 0; i < kLanes; ++i) square[i] = Load<F32>(&sums[v][i]);
      TransposeSquare(square);
      AOTC_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        if (i == count) break;
        const F32 row[] = {square[i]};
        epilogue.Finish(row, {}, side, output, width);
        output = Advance(output, output_step);
        side = Advance(side, side_step);
      }
    };
    if (kLanes == 4 && pixels == kPixels &&
        channels == kLanes) {  // Small squares cannot pay for branches.
      AOTC_NO_UNROLL
      for (int v = 0; v < kVectors; ++v) scatter(v, kLanes, kLanes);
      return;
    }
    for (int v = 0; v * kLanes < pixels; ++v) scatter(v, pixels - v * kLanes, channels);
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_CONV_SPARSE_H_
