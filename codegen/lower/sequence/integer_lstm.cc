#include "compiler/ops/integer_lstm.h"

#include <algorithm>
#include <string>
#include <utility>

#include "codegen/lower/conv/convolution.h"
#include "codegen/lower/conv/selection.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"
#include "compiler/ops/int16_lstm.h"

namespace aotc::codegen {
namespace {

enum Input { kX, kInputFilter, kRecurrentFilter, kBias, kHidden, kCell };

// The layer for one row of `operand` by a filter, whose parts the LSTM's own call takes over.
Layer GateProduct(Value operand, Value filter, const Value* bias, Lowering& lowering) {
  ConvProblem problem = SumsProblem(operand, filter, 1, lowering);
  if (bias) problem.bias = Array::Of(*bias, {problem.channels()}, lowering);
  return BuildBestLayer(std::move(problem), lowering);
}

std::string GateScales(const Node& node, int64_t rows) {
  std::string bytes;
  for (const auto& [operand, filter] :
       {std::pair(kX, kInputFilter), std::pair(kHidden, kRecurrentFilter)}) {
    std::string shifts;
    for (int64_t row = 0; row < rows; ++row) {
      const FixedPointScale scale = IntegerLstm::GateScale(node.input(operand).type().element,
                                                           node.input(filter).type().element, row);
      AppendBytes(bytes, scale.multiplier);
      AppendBytes(shifts, int32_t{-scale.shift});
    }
    bytes += shifts;
  }
  return bytes;
}

}  // namespace

absl::Status LowerIntegerLstm(const Node& node, Lowering& lowering) {
  const auto element = [&](Input input) -> const ElementType& {
    return node.input(input).type().element;
  };
  const auto read = [&](Input input, int axis = Operand::kWhole) {
    return Operand::Read(lowering.Read(node.input(input), Layout::kDense), axis);
  };
  const auto write = [&](int result, int axis = Operand::kWhole) {
    return Operand::Write(lowering.Write(node.result(result), Layout::kDense), axis);
  };
  const Shape& shape = node.input(kX).shape();
  if (ElementCount(shape) == 0) return Unsupported("its input is empty");
  const SimdShape& simd = lowering.target().isa.simd;
  const int64_t gate_rows = node.input(kBias).type().elements();
  const Layer products[] = {
      GateProduct(node.input(kX), node.input(kInputFilter), &node.inputs()[kBias], lowering),
      GateProduct(node.input(kHidden), node.input(kRecurrentFilter), nullptr, lowering)};
  const Call &input = products[0].calls[0], &recurrent = products[1].calls[0];
  const int64_t product_scratch = std::max(input.LeastScratch(), recurrent.LeastScratch());
  const auto engine = [](const Call& call) { return call.function.compound()->fields[0]; };
  const bool per_row = element(kInputFilter).quantization.per_channel() ||
                       element(kRecurrentFilter).quantization.per_channel();
  const int64_t limit = node.As<IntegerLstm>()->cell_limit;
  const int64_t sums_bytes = RoundUp(4 * gate_rows, 2 * lowering.target().alignment());

  Layer& layer = lowering.AddLayer(
      "integer_lstm", "runtime/kernels/sequence/integer_lstm.h",
      {.function = Runtime("IntegerLstm", {engine(input), engine(recurrent)}),
       .params_type = Runtime("IntegerLstmParams"),
       .params = Fields({{"input_product", input.ParamsFor(product_scratch)},
                         {"recurrent_product", recurrent.ParamsFor(product_scratch)},
                         {"batch", shape[1]},
                         {"cell_exponent", IntegerLstm::CellExponent(element(kCell))},
                         {"cell_min", limit > 0 ? -limit : LowestInteger(DType::kI16)},
                         {"cell_max", limit > 0 ? limit : HighestInteger(DType::kI16)},
                         {"hidden_scale", ScaleLiteral(IntegerLstm::HiddenScale(element(kHidden)))},
                         {"scale_per_gate_row", per_row},
                         {"sums_bytes", sums_bytes}}),
       .operands = {read(kX, 0), input.operands[1], recurrent.operands[1],
                    Operand::Read(lowering.Weights(GateScales(node, per_row ? gate_rows : 1))),
                    read(kHidden), read(kCell), write(0, 0), write(1), write(2),
                    Operand::Scratch()},
       .rows = shape[0],
       .scratch = sums_bytes * 3 / 2 + product_scratch});
  for (const Layer& product : products) {
    layer.headers.insert(product.headers.begin(), product.headers.end());
    layer.overreads |= product.overreads;
  }
  layer.in_order = true;
  const int64_t cycles = node.Macs() / (simd.lanes * simd.dot_depth) +
                         shape[0] * shape[1] * gate_rows * (8 + 150 / simd.lanes);
  layer.cycles = static_cast<double>(cycles);
  return absl::OkStatus();
}

absl::Status LowerInt16LstmCell(const Node& node, Lowering& lowering) {
  const Int16LstmCell& op = *node.As<Int16LstmCell>();
  const TensorType& cell = node.input(2).type();
  const Int16LstmCell::Scales scales = op.ScalesFor(cell.element);
  const SigmoidKnots& knots = Int16SigmoidKnots();
  Tensor pieces({{DType::kI32}, {std::ssize(knots)}});
  for (int64_t i = 0; i < pieces.size(); ++i) {
    const int rise = i + 1 < pieces.size() ? knots[i + 1] - knots[i] : 0;
    pieces.SetInteger(i, (knots[i] - 32768) * 1024 + rise);
  }
  Call call = {.function = Runtime("Int16LstmCell"),
               .params_type = Runtime("Int16LstmParams"),
               .params = Fields({{"units", cell.shape[1]},
                                 {"cell_exponent", IntegerLstm::CellExponent(cell.element)},
                                 {"cell_min", -op.cell_limit},
                                 {"cell_max", fixed_point::Saturate(op.cell_limit)},
                                 {"hidden_zero_point", op.hidden.zero_point()},
                                 {"kept", ScaleLiteral(scales.kept)},
                                 {"admitted", ScaleLiteral(scales.admitted)},
                                 {"emitted", ScaleLiteral(scales.emitted)}}),
               .rows = cell.shape[0]};
  AppendDenseOperands(node, call, lowering);
  for (Operand& operand : call.operands) operand.axis = 0;
  call.operands.push_back(Operand::Read(lowering.Weights(pieces)));
  const int64_t cycles = cell.elements() * (10 + 80 / lowering.target().isa.simd.lanes);
  lowering.AddLayer("int16_lstm_cell", "runtime/kernels/sequence/int16_lstm.h", std::move(call))
      .cycles = static_cast<double>(cycles);
  return absl::OkStatus();
}

}  // namespace aotc::codegen
