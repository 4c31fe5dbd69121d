#include "compiler/import/tflite/tensor_list.h"

namespace aotc::tflite_import {
namespace {

bool IsAll(Value x, int64_t number) {
  return x.constant() != nullptr && x.type().dtype() == DType::kI32 &&
         x.constant()->Integers() == std::vector<int64_t>(x.type().elements(), number);
}

Value WithoutReshapes(Value x) {
  while (x.node->As<Reshape>() != nullptr) x = x.node->input();
  return x;
}

// The first entry of a vector whose others are all `rest`, or no value.
Value Head(Value vector, int64_t rest) {
  if (vector.type().elements() == 1) return WithoutReshapes(vector);
  if (vector.node->As<Concat>() == nullptr) return {};
  const std::vector<Value>& parts = vector.node->inputs();
  for (size_t i = 1; i < parts.size(); ++i) {
    if (!IsAll(parts[i], rest)) return {};
  }
  return parts[0].type().elements() == 1 ? WithoutReshapes(parts[0]) : Value{};
}

bool IsSuccessor(Value next, Value index) {
  const auto* sum = next.node->As<Binary>();
  if (sum == nullptr || sum->kind != BinaryKind::kAdd || sum->output.clamps()) return false;
  const Value left = WithoutReshapes(next.node->input(0)),
              right = WithoutReshapes(next.node->input(1));
  return (left == index && IsAll(right, 1)) || (right == index && IsAll(left, 1));
}

}  // namespace

Value MatchSetItem(OpContext& op) {
  if (op.input_count() != 3) return {};
  const OpenSlice* before = op.scope().FindOpenSlice(op.InputIndex(0));
  const OpenSlice* after = op.scope().FindOpenSlice(op.InputIndex(2));
  if (before == nullptr || after == nullptr || before->source != after->source ||
      !IsAll(before->begin, 0) || !IsAll(after->size, -1)) {
    return {};
  }
  const Value index = Head(before->size, -1), next = Head(after->begin, 0);
  if (!index || !next || !IsSuccessor(next, index)) return {};
  const Value list = before->source, item = op.Input(1);
  Shape row = list.shape();
  row[0] = 1;
  if (item.shape() != row) return {};
  GraphBuilder& b = op.b();
  return b.Add(DynamicUpdateSlice{}, {list, b.Convert(item, list.type().element),
                                      b.Pad(b.Reshape(index, {1}), {{0, list.type().rank() - 1}})});
}

}  // namespace aotc::tflite_import
