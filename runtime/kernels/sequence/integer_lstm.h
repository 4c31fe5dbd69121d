// An 8-bit LSTM with LiteRT's results, bit for bit.
#ifndef AOTC_RUNTIME_KERNELS_SEQUENCE_INTEGER_LSTM_H_
#define AOTC_RUNTIME_KERNELS_SEQUENCE_INTEGER_LSTM_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/epilogue.h"
#include "runtime/kernels/fixed_point.h"
#include "runtime/kernels/movement/copy.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct IntegerLstmParams {
  ConvParams<SumsEpilogue> input_product;  // Each for one row.
  ConvParams<SumsEpilogue> recurrent_product;
  int32_t batch;
  int32_t cell_exponent;
  int32_t cell_min;
  int32_t cell_max;
  FixedPointScale hidden_scale;
  bool scale_per_gate_row;  // Otherwise one pair of scales serves them all.
  int32_t sums_bytes;       // Of scratch, for a product. Half as many follow, and then its own.
};

// The gates are forget, cell, output and, unless there are only three, input.
AOTC_INLINE void UpdateCells(const IntegerLstmParams& params, const int32_t* gates, int16_t* cells,
                             int8_t* hidden) {
  using Math = FixedPointMath;
  const ConvShape& shape = params.recurrent_product.shape;
  const ptrdiff_t units = shape.geometry.depth;
  ForEachVector<float>(units, [&](ptrdiff_t unit, auto access) AOTC_INLINE_LAMBDA {
    const auto gate = [&](int index) AOTC_INLINE_LAMBDA {
      return LoadLanes(gates + index * units + unit, access);
    };
    const I32 forget = Math::Sigmoid(gate(0));
    const I32 admit =
        shape.geometry.channels == 3 * units ? Math::kOne - forget : Math::Sigmoid(gate(3));
    const I32 cell =
        Clamped(RoundingShift(forget * LoadLanes(cells + unit, access), 15) +
                    RoundingShift(admit * Math::Tanh(gate(1), 3), 30 + params.cell_exponent),
                params.cell_min, params.cell_max);
    StoreLanes(cells + unit, cell, access);
    const I32 product = Math::Sigmoid(gate(2)) * Math::Tanh(cell, 15 + params.cell_exponent);
    const I32 steps = Math::Saturate(params.hidden_scale.ApplyToLanes(product));
    StoreLanes(hidden + unit, Clamped(steps + shape.input_zero_point, -128, 127), access);
  });
}

// Calls put(row, steps, access) for each vector of `sums`, scaled. `scales` has the multipliers,
// and then how far each shifts to the right.
template <typename Put>
AOTC_INLINE void ScaleGates(const IntegerLstmParams& params, const int32_t* sums,
                            const int32_t* scales, Put put) {
  const ptrdiff_t rows = params.recurrent_product.shape.geometry.channels;
  if (params.scale_per_gate_row) {
    ForEachVector<float>(rows, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      const I32 multiplier = LoadLanes(scales + i, access);
      const I32 bits = LoadLanes(scales + rows + i, access);
      put(i, ScaleEachLane(LoadLanes(sums + i, access), multiplier, bits), access);
    });
  } else {
    const FixedPointScale scale = {scales[0], -scales[1]};
    ForEachVector<float>(rows, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      put(i, scale.ApplyToLanes(LoadLanes(sums + i, access)), access);
    });
  }
}

// Runs steps [begin, end), in order. The scales of the input's sums come before the recurrent ones.
template <typename InputEngine, typename RecurrentEngine>
AOTC_NOINLINE void IntegerLstm(const IntegerLstmParams& params, const int8_t* input,
                               const void* input_filter, const void* recurrent_filter,
                               const void* scales, const int8_t* first_hidden,
                               const int16_t* first_cells, int8_t* output, int8_t* hidden,
                               int16_t* cells, void* scratch, int begin, int end) {
  const ptrdiff_t depth = params.input_product.shape.geometry.depth;
  const ptrdiff_t units = params.recurrent_product.shape.geometry.depth;
  const ptrdiff_t gate_rows = params.recurrent_product.shape.geometry.channels;
  auto* const gates = static_cast<int32_t*>(scratch);
  auto* const from_input = reinterpret_cast<int16_t*>(gates + params.sums_bytes / 4);
  void* const rest = from_input + params.sums_bytes / 4;
  const auto* const input_scales = static_cast<const int32_t*>(scales);
  const int32_t* recurrent_scales = input_scales + 2 * (params.scale_per_gate_row ? gate_rows : 1);
  if (begin == 0) {
    CopyBytes(hidden, first_hidden, params.batch * units);
    CopyBytes(cells, first_cells, params.batch * units * 2);
  }
  for (ptrdiff_t step = begin; step < end; ++step) {
    for (ptrdiff_t item = 0; item < params.batch; ++item) {
      const ptrdiff_t row = step * params.batch + item;
      int8_t* own_hidden = hidden + item * units;
      Conv<InputEngine>(params.input_product, Advance(input, row * depth), input_filter, nullptr,
                        gates, rest, 0, 1);
      ScaleGates(params, gates, input_scales,
                 [&](ptrdiff_t i, I32 steps, auto access) AOTC_INLINE_LAMBDA {
                   StoreLanes(from_input + i, FixedPointMath::Saturate(steps), access);
                 });
      Conv<RecurrentEngine>(params.recurrent_product, own_hidden, recurrent_filter, nullptr, gates,
                            rest, 0, 1);
      ScaleGates(params, gates, recurrent_scales,
                 [&](ptrdiff_t i, I32 steps, auto access) AOTC_INLINE_LAMBDA {
                   const I32 bounded =
                       Clamped(steps, -65536, 65535);  // So that the sum cannot wrap.
                   const I32 sum = bounded + LoadLanes(from_input + i, access);
                   StoreLanes(gates + i, FixedPointMath::Saturate(sum), access);
                 });
      UpdateCells(params, gates, cells + item * units, own_hidden);
      CopyBytes(Advance(output, row * units), own_hidden, units);
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_SEQUENCE_INTEGER_LSTM_H_
