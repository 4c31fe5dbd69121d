#include "compiler/ops/integer_lstm.h"

#include <algorithm>
#include <cmath>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/numerics/fixed_point.h"

namespace aotc {
namespace {

using fixed_point::RoundingShift;

enum Operand { kX, kInputFilter, kRecurrentFilter, kBias, kHidden, kCell, kOperandCount };
enum Gate { kForgetGate, kCellGate, kOutputGate, kInputGate };

constexpr int kGateIntegerBits = 3;
constexpr int kOne = 32767;

// Adds filter . operand + bias, rescaled, to the gates.
void AddProducts(const Tensor& filter, const int8_t* operand, const ElementType& element,
                 const int32_t* bias, std::vector<int16_t>& gates) {
  const int64_t depth = filter.shape()[1];
  for (int64_t row = 0; row < std::ssize(gates); ++row) {
    const int8_t* weights = filter.data<int8_t>().data() + row * depth;
    int64_t sum = bias == nullptr ? 0 : bias[row];
    for (int64_t i = 0; i < depth; ++i)
      sum += weights[i] * int64_t{operand[i] - element.zero_point()};
    const FixedPointScale scale = IntegerLstm::GateScale(element, filter.type().element, row);
    gates[row] = fixed_point::Saturate(gates[row] + scale.Apply(sum));
  }
}

bool IsQuantizedI8(const TensorType& type) {
  return type.quantized() && type.dtype() == DType::kI8;
}

}  // namespace

FixedPointScale IntegerLstm::GateScale(const ElementType& operand, const ElementType& filter,
                                       int64_t row) {
  return FixedPointScale::Of(
      std::ldexp(filter.quantization.scale(row) * operand.scale(), 15 - kGateIntegerBits));
}

FixedPointScale IntegerLstm::HiddenScale(const ElementType& hidden) {
  return FixedPointScale::Of(0x1p-30f / hidden.scale());
}

int IntegerLstm::CellExponent(const ElementType& cell) {
  return static_cast<int>(std::lround(std::log2(cell.scale())));
}

absl::Status IntegerLstm::CheckCell(const ElementType& cell) {
  if (cell.dtype == DType::kI16 && cell.quantized() && cell.zero_point() == 0) {
    const int exponent = CellExponent(cell);
    const float error = std::abs(std::log2(cell.scale()) - static_cast<float>(exponent));
    if (exponent >= -15 && exponent <= -9 && error <= 1e-3f) return absl::OkStatus();
  }
  return Unsupported("the cell must be symmetric int16, and its scale a power of two from 2^-15 ",
                     "to 2^-9");
}

void IntegerLstm::Fields(FieldVisitor& visit) { visit("cell_limit", &cell_limit); }

absl::StatusOr<std::vector<TensorType>> IntegerLstm::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputCount(in, kOperandCount));
  const TensorType &x = in[kX], &hidden = in[kHidden], &cell = in[kCell];
  AOTC_RETURN_IF_ERROR(CheckInputs({x, hidden, cell}, 3));
  const auto is_filter = [](const TensorType& type) {
    return IsQuantizedI8(type) && type.element.zero_point() == 0 &&
           type.element.quantization.axis == 0;
  };
  if (!IsQuantizedI8(x) || !IsQuantizedI8(hidden) || !is_filter(in[kInputFilter]) ||
      !is_filter(in[kRecurrentFilter]) || in[kBias].element != ElementType{DType::kI32}) {
    return Unsupported("an integer LSTM takes i8 values, symmetric i8 filters and an i32 bias");
  }
  AOTC_RETURN_IF_ERROR(CheckCell(cell.element));
  if (cell_limit < 0 || cell_limit > kOne) return Invalid("the cell's limit is ", cell_limit);
  if (x.rank() != 3 || hidden.rank() != 2 || hidden.elements() == 0) {
    return Invalid("an LSTM cannot take ", ToString(x.shape), " with state ",
                   ToString(hidden.shape));
  }
  const int64_t units = hidden.shape[1], rows = in[kBias].elements();
  if (cell.shape != hidden.shape || x.shape[1] != hidden.shape[0] ||
      (rows != 3 * units && rows != 4 * units) ||
      in[kInputFilter].shape != Shape{rows, x.shape[2]} ||
      in[kRecurrentFilter].shape != Shape{rows, units}) {
    return Invalid("the shapes of an LSTM's input, filters, bias and state do not agree");
  }
  return std::vector{hidden.WithShape({x.shape[0], x.shape[1], units}), hidden, cell};
}

void IntegerLstm::Evaluate(InputTensors in, absl::Span<Tensor> out) const {
  const ElementType& element = in[kHidden].type().element;
  const int exponent = CellExponent(in[kCell].type().element);
  const Shape& shape = in[kX].shape();
  const int64_t units = in[kHidden].shape()[1];
  out[1] = in[kHidden];
  out[2] = in[kCell];
  for (int64_t item = 0; item < shape[0] * shape[1]; ++item) {
    int8_t* const hidden = out[1].mutable_data<int8_t>().data() + item % shape[1] * units;
    int16_t* const cell = out[2].mutable_data<int16_t>().data() + item % shape[1] * units;
    std::vector<int16_t> gates(in[kBias].size());
    AddProducts(in[kInputFilter], in[kX].data<int8_t>().data() + item * shape[2],
                in[kX].type().element, in[kBias].data<int32_t>().data(), gates);
    AddProducts(in[kRecurrentFilter], hidden, element, nullptr, gates);
    for (int64_t u = 0; u < units; ++u) {
      const auto sigmoid = [&](Gate gate) -> int64_t {
        return fixed_point::Sigmoid(gates[gate * units + u]);
      };
      const int64_t forget = sigmoid(kForgetGate);
      const int64_t admit = std::ssize(gates) == 3 * units ? kOne - forget : sigmoid(kInputGate);
      const int64_t update = fixed_point::Tanh(gates[kCellGate * units + u], kGateIntegerBits);
      int64_t sum =
          RoundingShift(forget * cell[u], 15) + RoundingShift(admit * update, 30 + exponent);
      if (cell_limit > 0) sum = std::clamp(sum, -cell_limit, cell_limit);
      cell[u] = fixed_point::Saturate(sum);
      const int64_t product = sigmoid(kOutputGate) * fixed_point::Tanh(cell[u], 15 + exponent);
      hidden[u] = static_cast<int8_t>(std::clamp<int64_t>(
          HiddenScale(element).Apply(product) + element.zero_point(), -128, 127));
    }
    std::copy_n(hidden, units, out[0].mutable_data<int8_t>().data() + item * units);
  }
}

int64_t IntegerLstm::Macs(InputTypes in, const TensorType& out) const {
  return out.shape[0] * out.shape[1] *
         (in[kInputFilter].elements() + in[kRecurrentFilter].elements());
}

}  // namespace aotc
