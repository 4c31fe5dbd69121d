#include "compiler/import/tflite/op_context.h"

#include <algorithm>

#include "compiler/import/tflite/tensors.h"
#include "compiler/ops/common/checks.h"

namespace aotc::tflite_import {
namespace {

bool HasWeights(OpContext& op) {
  using enum tflite::BuiltinOperator;
  constexpr tflite::BuiltinOperator kWeighted[] = {BIDIRECTIONAL_SEQUENCE_LSTM,
                                                   BIDIRECTIONAL_SEQUENCE_RNN,
                                                   CONV_2D,
                                                   DEPTHWISE_CONV_2D,
                                                   EMBEDDING_LOOKUP,
                                                   FULLY_CONNECTED,
                                                   LSTM,
                                                   RNN,
                                                   SVDF,
                                                   TRANSPOSE_CONV,
                                                   UNIDIRECTIONAL_SEQUENCE_LSTM,
                                                   UNIDIRECTIONAL_SEQUENCE_RNN};
  return std::count(std::begin(kWeighted), std::end(kWeighted),
                    op.session().file.Code(op.source())) > 0;
}

// Whether quantized inputs are weights that the op applies to floats.
bool HasDynamicRange(OpContext& op) {
  return HasWeights(op) && op.Declared().dtype() == DType::kF32;
}

// Whether the op multiplies the real values of its narrow inputs, or converts them.
bool HeedsScales(OpContext& op) {
  using enum tflite::BuiltinOperator;
  constexpr tflite::BuiltinOperator kOthers[] = {ADD, BATCH_MATMUL, DEQUANTIZE, MUL, PRELU, SUB};
  return (HasWeights(op) || std::ranges::count(kOthers, op.session().file.Code(op.source())) > 0) &&
         IsReal(op.Declared().element);
}

}  // namespace

ResultSpec ActivationLimits(GraphBuilder& b, tflite::ActivationFunctionType activation) {
  switch (activation) {
    case tflite::ActivationFunctionType::NONE:
      return {};
    case tflite::ActivationFunctionType::RELU:
      return {.min = 0};
    case tflite::ActivationFunctionType::RELU_N1_TO_1:
      return {.min = -1, .max = 1};
    case tflite::ActivationFunctionType::RELU6:
      return {.min = 0, .max = 6};
    default:
      b.Fail(Unsupported("fused activation ", static_cast<int>(activation), " (",
                         EnumNameActivationFunctionType(activation),
                         ") is not supported here. Make it an op of its own"));
      return {};
  }
}

const void* OpContext::EmptyTable() {
  // A vtable with no fields, and then a table that points 4 bytes back to it.
  alignas(4) static constexpr uint8_t kBytes[] = {4, 0, 4, 0, 4, 0, 0, 0};
  return kBytes + 4;
}

int64_t OpContext::InputIndex(int i) {
  if (!Has(i)) return tflite::kAbsent;
  read_[i] = true;
  return inputs_[i];
}

Value OpContext::StoredInput(int i) {
  if (!Has(i)) return b().Fail(Invalid("input ", i, " is missing"));
  const Value x = scope_.Get(InputIndex(i));
  const DType dtype = x.type().dtype();
  if (HasZeroScale(scope_.tensor(InputIndex(i))) && IsInteger(dtype) && ByteSize(dtype) <= 2 &&
      HeedsScales(*this) && b().Spend(x.type().bytes())) {
    return b().Constant(Tensor({ElementType::Quantized(dtype, kVanishingScale, 0), x.shape()}));
  }
  return x;
}

Value OpContext::Input(int i) {
  const Value x = StoredInput(i);
  const ElementType& element = x.type().element;
  if (element.dtype == DType::kU8 && element.quantized() && element.zero_point() == 0 &&
      HasDynamicRange(*this)) {
    // Early converters stored such weights, which are signed, under the type uint8.
    return b().Bitcast(x, {DType::kI8, element.quantization});
  }
  return x.type().dtype() == DType::kI32 ? b().Bitcast(x, {DType::kI32}) : x;
}

Value OpContext::Input(int i, int rank) {
  const Value x = Input(i);
  if (x.type().rank() == rank) return x;
  return b().Fail(
      Invalid("input ", i, " has shape ", ToString(x.shape()), ", but needs rank ", rank));
}

Value OpContext::InputAs(int i, const ElementType& element) {
  const Value x = Input(i);
  const bool copies =
      x.type().dtype() == element.dtype && x.type().quantized() != element.quantized();
  return copies ? b().Bitcast(x, element) : b().Convert(x, element);
}

std::vector<Value> OpContext::Inputs(int first) {
  std::vector<Value> values;
  for (int i = first; i < input_count(); ++i) values.push_back(Input(i));
  return values;
}

Shape OpContext::ShapeOperand(int i) {
  const std::optional<Shape> shape = StaticShape();
  if (Input(i).constant() != nullptr || !shape) return Integers(i, "the shape");
  session().notes.insert(absl::StrCat(scope_.Describe(op_.outputs()->Get(0)),
                                      " has a shape operand that is computed at run time; using ",
                                      "the file's shape ", ToString(*shape)));
  return *shape;
}

void OpContext::Update(int i, Value value) {
  if (!ok()) return;
  const int64_t index = InputIndex(i);
  if (!scope_.tensor(index).is_variable()) {
    b().Fail(Invalid(scope_.Describe(index), " holds state, so it must be a variable"));
  }
  scope_.variables().Assign(b(), scope_.VariableName(index), b().Reshape(value, Input(i).shape()));
}

TensorType OpContext::Declared(int output) {
  if (output >= output_count()) return b().Fail(Invalid("output ", output, " is missing")).type();
  return scope_.Declared(op_.outputs()->Get(output));
}

std::optional<Shape> OpContext::StaticShape(int output) {
  if (output >= output_count() || !session().shapes_hold) return std::nullopt;
  const Shape extents = DeclaredExtents(scope_.tensor(op_.outputs()->Get(output)));
  if (extents.empty() || IsOpen(extents)) return std::nullopt;
  return extents;
}

ResultSpec OpContext::SpecFor(Value x, tflite::ActivationFunctionType activation) {
  ResultSpec spec = ActivationLimits(b(), activation);
  if (x.type().quantized()) spec.type = Declared().element;
  return spec;
}

void OpContext::CheckAllInputsRead() {
  for (int i = 0; ok() && i < input_count(); ++i) {
    if (Has(i) && !read_[i]) b().Fail(Unsupported("input ", i, " is not supported on this op"));
  }
}

}  // namespace aotc::tflite_import
