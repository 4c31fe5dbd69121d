#include "codegen/lower/arguments.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "codegen/lower/lowering.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {

std::string AxisLiteral(const WindowAxis& axis, int64_t input, int64_t output) {
  return Braces({input, output, axis.size, axis.stride, axis.dilation, axis.padding.before});
}

std::string StridesLiteral(const View& image) {
  return Braces({image.strides[kHeight], image.strides[kWidth]});
}

std::string FloatLimitsLiteral(const OutputStage& stage) { return Braces({stage.min, stage.max}); }

std::string Int8LimitsLiteral(const OutputStage& stage, const ElementType& element) {
  const int32_t shift = element.dtype == DType::kU8 ? 128 : 0;
  const StoredRange limits = stage.Limits(element);
  return Braces({element.zero_point() - shift, limits.min - shift, limits.max - shift});
}

std::string Int8SumLiteral(const AddMultipliers& sum, const OutputStage& stage,
                           const ElementType& element) {
  return Braces(
      {sum.bias, sum.a_multiplier, sum.b_multiplier, sum.shift, Int8LimitsLiteral(stage, element)});
}

std::string RoundingLiteral(const OutputStage& stage, const ElementType& element) {
  const StoredRange limits = stage.Limits(element);
  return Braces({element.zero_point(), limits.min, limits.max});
}

RowMap WindowRows(const WindowAxis& axis) {
  return [axis](Range rows) { return axis.InputRange(rows); };
}

void RepeatOverBatch(Call& call, int axis) {
  Repeat repeat = {1, {}};
  for (const Operand& operand : call.operands) {
    const bool batched = operand.has_buffer() && operand.view.rank() > 1;
    if (batched) repeat.count = operand.view.shape[axis];
    repeat.byte_steps.push_back(batched ? operand.view.strides[axis] * operand.view.element_bytes()
                                        : 0);
  }
  if (repeat.count > 1) call.repeats.push_back(repeat);
}

void AppendDenseOperands(const Node& node, Call& call, Lowering& lowering) {
  for (const Value input : node.inputs()) {
    call.operands.push_back(Operand::Read(lowering.Read(input, Layout::kDense)));
  }
  for (int i = 0; i < std::ssize(node.types()); ++i) {
    call.operands.push_back(Operand::Write(lowering.Write(node.result(i), Layout::kDense)));
  }
}

float SaturatingScale(float scale) { return std::min(scale, 512.0F); }

absl::Status NoKernelForTypes(const Node& node, std::string_view what) {
  const auto describe = [](const TensorType& type) {
    return absl::StrCat(type.quantized() ? "quantized " : "", Name(type.dtype()));
  };
  return Unsupported("there is no ", what, what.empty() ? "" : " ", "kernel from (",
                     absl::StrJoin(node.inputs(), ", ",
                                   [&](std::string* out, const Value& input) {
                                     out->append(describe(input.type()));
                                   }),
                     ") to ", describe(node.type()));
}

}  // namespace aotc::codegen
