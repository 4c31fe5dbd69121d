// An 8-bit LSTM with LiteRT's results, bit for bit. A recurrence feeds each rounding back, so one
// composed of other ops, each within a step of LiteRT's, ends several steps away.
#ifndef AOTC_COMPILER_OPS_INTEGER_LSTM_H_
#define AOTC_COMPILER_OPS_INTEGER_LSTM_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"
#include "compiler/ops/numerics/fixed_point.h"

namespace aotc {

// Inputs: x i8 [steps, batch, depth], input filter i8 [gates * units, depth], recurrent filter
// i8 [gates * units, units], bias i32 [gates * units], hidden i8 [batch, units] and
// cell i16 [batch, units]. The gates are forget, cell, output and, unless there are only three,
// input. Filters have zero point 0 and may have a scale for each row. The cell's scale is 2^e, for
// e from -15 to -9. Results: each step's hidden [steps, batch, units], the last hidden and the last
// cell. One step, on stored values, where >> rounds halves away from zero and sat is to int16:
//
//   gate   = sat(sat(InputScale(bias + filter . (x - zero point))) +
//                RecurrentScale(recurrent filter . (hidden - zero point)))
//   f, o, i = Sigmoid(gate); with three gates, i = 32767 - f
//   g      = Tanh(gate, 3)
//   cell   = clamp(sat((f * cell >> 15) + (i * g >> 30 + e)), -cell_limit, cell_limit)
//   hidden = saturate(HiddenScale(o * Tanh(cell, 15 + e)) + zero point)
//
// Sigmoid and Tanh are those of fixed_point.h.
struct IntegerLstm {
  static constexpr std::string_view kName = "integer_lstm";
  int64_t cell_limit = 0;  // As stored; 0 for no clamp.

  // The factor for one row of a filter, applied to `operand`: x or hidden.
  static FixedPointScale GateScale(const ElementType& operand, const ElementType& filter,
                                   int64_t row);
  static FixedPointScale HiddenScale(const ElementType& hidden);
  static absl::Status CheckCell(const ElementType& cell);
  static int CellExponent(const ElementType& cell);

  void Fields(FieldVisitor& visit);
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, absl::Span<Tensor> out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_INTEGER_LSTM_H_
