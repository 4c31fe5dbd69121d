// One operator of the file, as the function that imports it sees it. Errors stick in the builder:
// check ok() before indexing a shape or a list.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_OP_CONTEXT_H_
#define AOTC_COMPILER_IMPORT_TFLITE_OP_CONTEXT_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/import/common/operands.h"
#include "compiler/import/tflite/scope.h"
#include "compiler/ir/status.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc::tflite_import {

using Results = std::vector<Value>;

ResultSpec ActivationLimits(GraphBuilder& b, tflite::ActivationFunctionType activation);

class OpContext {
 public:
  OpContext(Scope& scope, const tflite::Operator& op)
      : scope_(scope), op_(op), inputs_(tflite::Integers(op.inputs())), read_(inputs_.size()) {}

  Scope& scope() { return scope_; }
  Session& session() { return scope_.session(); }
  GraphBuilder& b() { return scope_.builder(); }
  const tflite::Operator& source() const { return op_; }
  std::string_view custom_options() { return session().file.CustomOptions(op_); }

  bool ok() { return b().ok(); }
  Results Fail(const absl::Status& error) { return {b().Fail(error)}; }

  // As in LiteRT, an operator that lacks the table has every default.
  template <typename T>
  const T& Options() const {
    return OrDefaults(op_.builtin_options_as<T>());
  }
  template <typename T>
  const T& Options2() const {  // For the tables that the schema added later.
    return OrDefaults(op_.builtin_options_2_as<T>());
  }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return tflite::Count(op_.outputs()); }
  bool Has(int i) const { return i < input_count() && inputs_[i] != tflite::kAbsent; }
  int64_t InputIndex(int i);  // In the subgraph's tensors; kAbsent if there is none.

  Value StoredInput(int i);
  Value Input(int i);  // Only a conversion heeds the scale of an i32, so this drops it.
  Value Input(int i, int rank);
  // For values that go among others of this type. Where only one side has a scale, bytes are kept.
  Value InputAs(int i, const ElementType& element);
  Value OptionalInput(int i) { return Has(i) ? Input(i) : Value{}; }
  std::vector<Value> Inputs(int first = 0);

  // Operands that must be known at compile time. `what` names them in the refusal.
  std::vector<int64_t> Integers(int i, std::string_view what) {
    return ConstantIntegers(b(), Input(i), what);
  }
  int64_t Integer(int i, std::string_view what) { return ConstantInteger(b(), Input(i), what); }
  // A result's shape. If it is computed at run time, the file's static one stands for it.
  Shape ShapeOperand(int i);

  // Gives the variable tensor at input i its next value.
  void Update(int i, Value value);

  TensorType Declared(int output = 0);
  std::optional<Shape> StaticShape(int output = 0);  // If the file has one that still holds.
  // For an op that computes on x: the declared type if x is quantized, and the activation's limits.
  ResultSpec SpecFor(Value x, tflite::ActivationFunctionType activation = {});

  void CheckAllInputsRead();

 private:
  static const void* EmptyTable();
  template <typename T>
  static const T& OrDefaults(const T* table) {
    return table != nullptr ? *table : *static_cast<const T*>(EmptyTable());
  }

  Scope& scope_;
  const tflite::Operator& op_;
  std::vector<int64_t> inputs_;
  std::vector<bool> read_;
};

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_OP_CONTEXT_H_
