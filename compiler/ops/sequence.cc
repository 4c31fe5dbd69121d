#include "compiler/ops/sequence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/numerics/fourier.h"

namespace aotc {
namespace {

template <typename T>
void Accumulate(const AxisSplit& split, absl::Span<T> values) {
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (i / split.inner % split.extent > 0) values[i] += values[i - split.inner];
  }
}

}  // namespace

void TopK::Fields(FieldVisitor& visit) { visit("k", &k); }

absl::StatusOr<std::vector<TensorType>> TopK::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  if (!IsFloat(in[0].element) && !IsInteger(in[0].dtype())) {
    return UnsupportedType(kName, in[0].element);
  }
  Shape shape = in[0].shape;
  if (shape.empty() || k < 0 || k > shape.back()) {
    return Invalid("cannot take the largest ", k, " of ", ToString(shape));
  }
  shape.back() = k;
  return std::vector<TensorType>{in[0].WithShape(shape), {{DType::kI32}, shape}};
}

void TopK::Evaluate(InputTensors in, absl::Span<Tensor> out) const {
  WithStorageType(in[0].type().dtype(), [&]<typename T>(T) {
    std::vector<int32_t> order(in[0].shape().back());
    for (int64_t row = 0; row * k < out[0].size(); ++row) {
      const T* x = in[0].data<T>().data() + row * order.size();
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](int32_t a, int32_t b) {
        return x[a] > x[b] || (std::isnan(x[b]) && !std::isnan(x[a]));
      });
      for (int64_t i = 0; i < k; ++i) {
        out[0].mutable_data<T>()[row * k + i] = x[order[i]];
        out[1].mutable_data<int32_t>()[row * k + i] = order[i];
      }
    }
  });
}

void CumSum::Fields(FieldVisitor& visit) {
  visit("axis", &axis);
  visit("type", &type);
}

absl::StatusOr<TensorType> CumSum::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(CheckAxis(axis, in[0]));
  const ElementType& x = in[0].element;
  if (!IsReal(x) && !(IsPlainInteger(x) && ByteSize(x.dtype) >= 4))
    return UnsupportedType(kName, x);
  AOTC_ASSIGN_OR_RETURN(ElementType element, ResultElement(x, type));
  return TensorType{element, in[0].shape};
}

void CumSum::Evaluate(InputTensors in, Tensor& out) const {
  const AxisSplit split(out.shape(), axis);
  if (IsReal(out.type().element)) {
    std::vector<float> values = RealValues(in[0]);
    Accumulate(split, absl::MakeSpan(values));
    return StoreReals(values, {}, out);
  }
  out = in[0];
  if (out.type().dtype() == DType::kI32) Accumulate(split, out.mutable_data<uint32_t>());
  if (out.type().dtype() == DType::kI64) Accumulate(split, out.mutable_data<uint64_t>());
}

absl::StatusOr<TensorType> RealFft::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  if (!IsFloat(in[0].element)) return UnsupportedType(kName, in[0].element);
  Shape shape = in[0].shape;
  AOTC_RETURN_IF_ERROR(CheckFftLength(shape.empty() ? 1 : shape.back()));
  shape.back() = shape.back() / 2 + 1;
  shape.push_back(2);
  return in[0].WithShape(shape);
}

void RealFft::Evaluate(InputTensors in, Tensor& out) const {
  const int64_t size = in[0].shape().back();
  float* result = out.mutable_data<float>().data();
  for (int64_t first = 0; first < in[0].size(); first += size) {
    const absl::Span<const float> samples = in[0].data<float>().subspan(first, size);
    const Spectrum spectrum = Transform({samples.begin(), samples.end()});
    for (int64_t k = 0; k <= size / 2; ++k) {
      *result++ = static_cast<float>(spectrum[k].real());
      *result++ = static_cast<float>(spectrum[k].imag());
    }
  }
}

}  // namespace aotc
