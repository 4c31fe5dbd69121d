#include "compiler/ops/dense_sums.h"

#include "compiler/ops/common/checks.h"

namespace aotc {

absl::StatusOr<TensorType> DenseSums::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 2));
  const TensorType &x = in[0], &filter = in[1];
  if (x.dtype() != DType::kI8 || filter.dtype() != DType::kI8 || filter.element.zero_point() != 0) {
    return Unsupported("an input of ", ToString(x.element), " cannot take a filter of ",
                       ToString(filter.element));
  }
  if (x.rank() != 2 || filter.rank() != 2 || x.shape[1] != filter.shape[1] || x.shape[1] == 0) {
    return Invalid("the input ", ToString(x.shape), " does not match the filter ",
                   ToString(filter.shape));
  }
  return TensorType{{DType::kI32}, {x.shape[0], filter.shape[0]}};
}

void DenseSums::Evaluate(InputTensors in, Tensor& out) const {
  const int64_t channels = in[1].shape()[0], depth = in[1].shape()[1];
  const int32_t zero_point = in[0].type().element.zero_point();
  for (int64_t i = 0; i < out.size(); ++i) {
    const int8_t* x = &in[0].data<int8_t>()[i / channels * depth];
    const int8_t* weights = &in[1].data<int8_t>()[i % channels * depth];
    int64_t sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += weights[k] * int64_t{x[k] - zero_point};
    out.SetInteger(i, sum);
  }
}

int64_t DenseSums::Macs(InputTypes in, const TensorType& out) const {
  return out.elements() * in[0].shape[1];
}

}  // namespace aotc
