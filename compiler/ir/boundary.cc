#include "compiler/ir/boundary.h"

#include "compiler/ir/status.h"

namespace aotc {
namespace {

absl::StatusOr<TensorType> InferSource(InputTypes in, const TensorType& type) {
  if (!in.empty()) return Invalid("expected no inputs");
  return type;
}

absl::StatusOr<std::vector<TensorType>> InferSink(InputTypes in) {
  if (in.size() != 1) return Invalid("expected 1 input");
  return std::vector<TensorType>{};
}

}  // namespace

void Input::Fields(FieldVisitor& visit) { visit("", &type); }
absl::StatusOr<TensorType> Input::Infer(InputTypes in) const { return InferSource(in, type); }

absl::StatusOr<std::vector<TensorType>> Output::Infer(InputTypes in) const { return InferSink(in); }

void Constant::Fields(FieldVisitor& visit) { visit("", &value); }
absl::StatusOr<TensorType> Constant::Infer(InputTypes in) const {
  return InferSource(in, value.type());
}
void Constant::Evaluate(InputTensors /*in*/, Tensor& out) const { out = value; }

void ReadState::Fields(FieldVisitor& visit) {
  visit("variable", &variable);
  visit("initial", &initial);
}
absl::StatusOr<TensorType> ReadState::Infer(InputTypes in) const {
  return InferSource(in, initial.type());
}

void WriteState::Fields(FieldVisitor& visit) { visit("variable", &variable); }
absl::StatusOr<std::vector<TensorType>> WriteState::Infer(InputTypes in) const {
  return InferSink(in);
}

}  // namespace aotc
