#include "codegen/lower/conv/numerics.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/fixed_point.h"
#include "codegen/lower/core/arguments.h"
#include "compiler/ir/status.h"
#include "compiler/ops/numerics/int16_math.h"

namespace aotc::codegen {
namespace {

constexpr double kInt32Limit = 0x1p31 - 256;

double LargestBias(const Array& bias) {
  if (!bias.constant) return 0x1p31;
  double largest = 0;
  for (const int64_t value : bias.constant->Integers())
    largest = std::max(largest, std::abs(static_cast<double>(value)));
  return largest;
}

void SetQuantized(const Node& node, ConvProblem& problem) {
  const ElementType& input = node.input(0).type().element;
  const ElementType& filter = node.input(1).type().element;
  const ElementType& output = node.type().element;
  const int64_t channels = problem.filter.view.shape[0];
  const bool fixed_point = problem.bias.view.dtype == DType::kI64;
  if (fixed_point) problem.spec.rounding = Rounding::kFloat;  // Its own is tflite-micro's already.
  if (problem.spec.rounding != Rounding::kFloat) return UseFixedPointScales(node, problem);
  // Sums of two 8-bit types wrap by definition.
  const bool wraps = ByteSize(input.dtype) == 1 && ByteSize(filter.dtype) == 1;
  problem.long_sums = !wraps && static_cast<double>(LargestWeightSum(problem)) *
                                            (32768 + std::abs(input.zero_point())) +
                                        (fixed_point ? 0 : LargestBias(problem.bias)) >=
                                    kInt32Limit;
  problem.epilogue = Epilogue::kGeneral;
  if (fixed_point) {
    std::vector<int32_t> scales;
    for (int64_t channel = 0; channel < channels; ++channel) {
      const auto scale =
          WideSumScale::Of(input.scale(), filter.quantization.scale(channel), output.scale());
      scales.push_back(scale.multiplier * 64 + scale.shift);
    }
    problem.scales = Array::Of(DType::kI32, {channels}, scales);
    return;
  }
  const bool all_int8 =
      input.dtype == DType::kI8 && filter.dtype == DType::kI8 && output.dtype == DType::kI8;
  std::vector<float> scales;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float scale =
        ProductScale(input.scale(), filter.quantization.scale(channel), output.scale());
    scales.push_back(all_int8 ? SaturatingScale(scale) : scale);
  }
  problem.scales = Array::Of(DType::kF32, {channels}, scales);
  // The int8 epilogue rounds without clamping first.
  const double largest_sum = std::min(
      255.0 * 255 * static_cast<double>(problem.terms()) + LargestBias(problem.bias), 0x1p31);
  if (all_int8 && largest_sum * std::ranges::max(scales) < kInt32Limit)
    problem.epilogue = Epilogue::kInt8;
}

void DequantizeFilter(ConvProblem& problem) {
  const Tensor steps = problem.filter.Values(), scales = problem.scales->Values();
  std::vector<float> weights;
  for (int64_t i = 0; i < steps.size(); ++i) {
    weights.push_back(static_cast<float>(steps.Integer(i) - problem.filter_zero_point) *
                      scales.data<float>()[i / problem.terms()]);
  }
  problem.filter = Array::Of(DType::kF32, steps.shape(), weights);
  problem.filter_zero_point = 0;
  problem.scales.reset();
  problem.epilogue = Epilogue::kFloat;
}

}  // namespace

absl::Status SetNumerics(const Node& node, ConvProblem& problem, Lowering& lowering) {
  if (node.input().type().elements() == 0) return Unsupported("its input is empty");
  const ElementType& filter = node.input(1).type().element;
  const int64_t channels = problem.filter.view.shape[0];
  problem.input_zero_point = node.input().type().element.zero_point();
  problem.filter_zero_point = filter.zero_point();
  problem.output_element = node.type().element;
  problem.bias = node.inputs().size() > 2
                     ? Array::Of(node.input(2), {channels}, lowering)
                     : Array::Zeros(filter.quantized() ? DType::kI32 : DType::kF32, channels);
  if (node.inputs().size() == 2 && problem.spec.rounding != Rounding::kFloat &&
      node.input().type().dtype() == DType::kI16) {
    problem.bias = Array::Zeros(DType::kI64, channels);  // That selects the rounding of wide sums.
  }
  if (node.type().quantized()) {
    SetQuantized(node, problem);
  } else if (filter.quantized()) {
    std::vector<float> scales;
    for (int64_t channel = 0; channel < channels; ++channel)
      scales.push_back(filter.quantization.scale(channel));
    problem.scales = Array::Of(DType::kF32, {channels}, scales);
    problem.epilogue = Epilogue::kDynamicRange;
  }
  return absl::OkStatus();
}

void QuantizeInput(ConvProblem& problem, const Shape& output, int item_axis, bool symmetric,
                   Lowering& lowering) {
  const View floats = problem.input;
  const int64_t items = floats.shape[item_axis];
  // A depthwise sum is too short for int8 to pay. Where memory allows, the float engines take the
  // same values.
  const bool in_floats = problem.depthwise && problem.filter.constant && lowering.may_spend_ram();
  problem.input = lowering.Temporary(in_floats ? DType::kF32 : DType::kI8, floats.shape);
  Call call = {
      .function = Runtime(in_floats ? "RoundItems" : "QuantizeItems"),
      .params_type = Runtime("QuantizeItemsParams"),
      .params = Fields({{"size", floats.elements() / items}, {"symmetric", symmetric}}),
      .operands = {Operand::Read(floats, item_axis), Operand::Write(problem.input, item_axis)},
      .rows = items};
  if (in_floats) {
    call.operands[0].elementwise = true;
    DequantizeFilter(problem);
  } else {
    Shape each = {1, 1, 1, 2};
    each[item_axis] = items;
    const View ranges = lowering.Temporary(DType::kI32, each);
    problem.ranges = ranges.BroadcastTo({output[kBatch], output[kHeight], output[kWidth], 2});
    call.operands.push_back(Operand::Write(ranges, item_axis));
  }
  lowering
      .AddLayer(in_floats ? "round_items" : "quantize_items",
                "runtime/kernels/conv/dynamic_range.h", std::move(call))
      .cycles *= 3;
}

void ShareFilter(ConvProblem& problem, Lowering& lowering) {
  if (problem.products() == Products::kInt8 && problem.constant() && !problem.ranges) {
    const std::vector<int64_t> sums = WeightSums(problem);
    Tensor bias = problem.bias.Values();
    for (int64_t channel = 0; channel < bias.size(); ++channel) {
      const int64_t sum = sums[channel] - problem.terms() * problem.filter_zero_point;
      bias.SetInteger(channel, bias.Integer(channel) - problem.input_zero_point * sum);
    }
    problem.bias = Array::Of(bias);
    problem.input_zero_point = 0;
  }
  MoveBiasToSide(problem, lowering);
}

}  // namespace aotc::codegen
