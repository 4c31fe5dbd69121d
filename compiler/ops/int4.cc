#include "compiler/ops/int4.h"

#include <vector>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/numerics/dynamic_range.h"

namespace aotc {

absl::StatusOr<TensorType> PackInt4::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  if (in[0].dtype() != DType::kI8) return UnsupportedType(kName, in[0].element);
  return TensorType{{DType::kU8}, {(in[0].elements() + 1) / 2}};
}

void PackInt4::Evaluate(InputTensors in, Tensor& out) const {
  const absl::Span<const uint8_t> values = in[0].data<uint8_t>();
  const absl::Span<uint8_t> bytes = out.mutable_data<uint8_t>();
  for (size_t i = 0; i < values.size(); i += 2) {
    bytes[i / 2] = (values[i] & 15) | (i + 1 < values.size() ? values[i + 1] << 4 : 0);
  }
}

void UnpackInt4::Fields(FieldVisitor& visit) { visit("", &type); }

absl::StatusOr<TensorType> UnpackInt4::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(Validate(type));
  AOTC_ASSIGN_OR_RETURN(const TensorType packed, PackInt4{}.Infer({type}));
  if (in[0] != packed) return Invalid(ToString(in[0]), " does not hold ", ToString(type));
  return type;
}

void UnpackInt4::Evaluate(InputTensors in, Tensor& out) const {
  const absl::Span<int8_t> values = out.mutable_data<int8_t>();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = LowInt4(in[0].data<uint8_t>()[i / 2] >> (i % 2 * 4));
  }
}

void BlockwiseDense::Fields(FieldVisitor& visit) { output.Fields(visit); }

absl::StatusOr<TensorType> BlockwiseDense::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 4));
  const TensorType &filter = in[1], &scales = in[2];
  if (filter.element != ElementType{DType::kI8} || !IsFloat(scales.element) || filter.rank() != 2 ||
      scales.rank() != 2 || scales.elements() == 0 || scales.shape[0] != filter.shape[0] ||
      filter.shape[1] % scales.shape[1] != 0 || !TakesBlock(filter.shape[1] / scales.shape[1])) {
    return Invalid("the scales ", ToString(scales), " do not divide the filter ", ToString(filter),
                   " into blocks of a multiple of 8");
  }
  return Dense{output}.Infer({in[0], {{}, filter.shape}, in[3]});
}

void BlockwiseDense::Evaluate(InputTensors in, Tensor& out) const {
  const int64_t channels = in[1].shape()[0], depth = in[1].shape()[1];
  const int64_t block = depth / in[2].shape()[1];
  std::vector<float> x = RealValues(in[0]), results;
  results.reserve(out.size());
  for (size_t start = 0; start < x.size(); start += depth) {
    const absl::Span<float> steps(&x[start], depth);
    const double row_scale = QuantizeDynamically(steps, /*symmetric=*/false);
    const int8_t* weight = in[1].data<int8_t>().data();
    const float* scale = in[2].data<float>().data();
    for (int64_t channel = 0; channel < channels; ++channel) {
      double total = 0;
      for (int64_t first = 0; first < depth; first += block) {
        double sum = 0;
        for (int64_t k = first; k < first + block; ++k)
          sum += double{steps[k]} * LowInt4(*weight++);
        total += sum * *scale++;
      }
      results.push_back(static_cast<float>(total * row_scale + in[3].data<float>()[channel]));
    }
  }
  StoreReals(results, output, out);
}

int64_t BlockwiseDense::Macs(InputTypes in, const TensorType& out) const {
  return out.elements() * in[1].shape[1];
}

}  // namespace aotc
