#include "compiler/ops/common/values.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ir/half.h"
#include "compiler/ir/status.h"
#include "compiler/ops/movement.h"

namespace aotc {

absl::StatusOr<std::vector<Tensor>> Compute(const Op& op, const std::vector<Tensor>& inputs) {
  std::vector<TensorType> input_types;
  input_types.reserve(inputs.size());
  for (const Tensor& input : inputs) input_types.push_back(input.type());
  AOTC_ASSIGN_OR_RETURN(const std::vector<TensorType> types, op.Infer(input_types));
  std::vector<Tensor> results(types.begin(), types.end());
  op.Evaluate(inputs, absl::MakeSpan(results));
  return results;
}

Tensor ResultOf(const Op& op, const std::vector<Tensor>& inputs) {
  return Compute(op, inputs)->front();
}

Tensor EveryByte(const ElementType& element) {
  Tensor bytes(TensorType{element, {256}});
  const absl::Span<uint8_t> data = bytes.mutable_data<uint8_t>();
  std::iota(data.begin(), data.end(), 0);
  return bytes;
}

std::vector<float> CenteredValues(const Tensor& tensor) {
  const double zero_point = tensor.type().element.zero_point();
  std::vector<float> values(tensor.size());
  if (tensor.type().dtype() == DType::kF16) {
    std::ranges::transform(tensor.data<uint16_t>(), values.begin(), HalfToFloat);
    return values;
  }
  WithStorageType(tensor.type().dtype(), [&]<typename T>(T) {
    const absl::Span<const T> data = tensor.data<T>();
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<float>(static_cast<double>(data[i]) - zero_point);
    }
  });
  return values;
}

std::vector<float> RealValues(const Tensor& tensor) {
  std::vector<float> values = CenteredValues(tensor);
  const Quantization& quantization = tensor.type().element.quantization;
  if (quantization.per_channel()) {
    const AxisSplit split(tensor.shape(), quantization.axis);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] *= quantization.scale(i / split.inner % split.extent);
    }
  } else if (tensor.type().quantized()) {
    for (float& value : values) value *= quantization.scale();
  }
  return values;
}

void StoreSteps(absl::Span<const float> steps, const ResultSpec& limits, Tensor& out) {
  const StoredRange range = limits.Limits(out.type().element);
  const double zero_point = out.type().element.zero_point();
  WithStorageType(out.type().dtype(), [&]<typename T>(T) {
    const absl::Span<T> data = out.mutable_data<T>();
    for (size_t i = 0; i < steps.size(); ++i) {
      const double rounded = std::isnan(steps[i]) ? 0 : std::rint(steps[i]);
      data[i] = static_cast<T>(std::clamp<double>(rounded + zero_point, range.min, range.max));
    }
  });
}

void StoreReals(absl::Span<const float> reals, const ResultSpec& limits, Tensor& out) {
  if (out.type().dtype() == DType::kF16) {
    std::ranges::transform(reals, out.mutable_data<uint16_t>().begin(), [&](float real) {
      return FloatToHalf(std::clamp(real, limits.min, limits.max));
    });
    return;
  }
  if (!out.type().quantized()) {
    std::transform(reals.begin(), reals.end(), out.mutable_data<float>().begin(),
                   [&](float real) { return std::clamp(real, limits.min, limits.max); });
    return;
  }
  const float inverse_scale = 1 / out.type().element.scale();
  std::vector<float> steps(reals.begin(), reals.end());
  for (float& step : steps) step *= inverse_scale;
  StoreSteps(steps, limits, out);
}

Tensor Transposed(const Tensor& tensor, const std::vector<int64_t>& permutation) {
  if (std::is_sorted(permutation.begin(), permutation.end())) return tensor;
  return ResultOf(Transpose{permutation}, {tensor});
}

Tensor Broadcasted(const Tensor& tensor, const Shape& shape) {
  return tensor.shape() == shape ? tensor : ResultOf(Broadcast{shape}, {tensor});
}

}  // namespace aotc
