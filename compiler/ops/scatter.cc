#include "compiler/ops/scatter.h"

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"

namespace aotc {
namespace {

template <typename T>
void AddRow(const Tensor& updates, int64_t from, int64_t to, Tensor& out) {
  const int64_t size = out.shape()[1];
  T* const sums = out.mutable_data<T>().data() + to * size;
  for (int64_t i = 0; i < size; ++i) sums[i] += updates.data<T>()[from * size + i];
}

}  // namespace

void Scatter::Fields(FieldVisitor& visit) {
  visit("extent", &extent);
  visit("adds", &adds);
}

absl::StatusOr<TensorType> Scatter::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 3));
  const TensorType &indices = in[1], &updates = in[2];
  const auto is_wide = [](const ElementType& e) {
    return IsPlainInteger(e) && ByteSize(e.dtype) >= 4;
  };
  if (!is_wide(indices.element) || updates.rank() != 2 ||
      indices.shape != Shape{updates.shape[0]} || in[0] != updates.WithShape({})) {
    return Invalid("cannot put ", ToString(updates), " at ", ToString(indices), " among ",
                   ToString(in[0]));
  }
  if (adds && !IsFloat(updates.element) && !is_wide(updates.element)) {
    return UnsupportedType(kName, updates.element);
  }
  return updates.WithShape({extent, updates.shape[1]});
}

void Scatter::Evaluate(InputTensors in, Tensor& out) const {
  out = Broadcasted(in[0].WithType(out.type().WithShape({1, 1})), out.shape());
  const DType dtype = out.type().dtype();
  const int64_t bytes = out.type().bytes() / extent;
  for (int64_t from = 0; from < in[1].size(); ++from) {
    const int64_t to = in[1].Integer(from);
    if (to < 0 || to >= extent) continue;
    if (!adds) in[2].bytes().copy(out.mutable_bytes() + to * bytes, bytes, from * bytes);
    if (adds && dtype == DType::kF32) AddRow<float>(in[2], from, to, out);
    if (adds && dtype == DType::kI32) AddRow<uint32_t>(in[2], from, to, out);
    if (adds && dtype == DType::kI64) AddRow<uint64_t>(in[2], from, to, out);
  }
}

}  // namespace aotc
