#include "compiler/import/tflite/op_table.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "compiler/import/tflite/tensorflow_ops.h"
#include "compiler/ops/control_flow.h"

namespace aotc::tflite_import {
namespace {

Results CallFunction(OpContext& op, const std::string& function) {
  if (op.source().builtin_options_type() != tflite::BuiltinOptions::NONE ||
      op.source().builtin_options_2_type() != tflite::BuiltinOptions2::NONE) {
    op.session().notes.insert(absl::StrCat("function ", function,
                                           " is not given the attributes of ",
                                           "the builtin op that it stands for"));
  }
  if (!op.session().shapes_hold) {
    op.session().notes.insert(absl::StrCat("the results of function ", function,
                                           " keep the file's shapes, whatever the inputs' shapes"));
  }
  ExternalCall call{function, std::string(op.custom_options()), {}};
  for (int i = 0; i < op.output_count(); ++i) call.results.push_back(op.Declared(i));
  if (call.results.empty()) return op.Fail(Unsupported("a function must have a result"));
  std::vector<Value> inputs;
  for (int i = 0; i < op.input_count(); ++i) inputs.push_back(op.StoredInput(i));
  return op.b().AddAll(call, inputs);
}

absl::Status Refuse(const std::string& name, bool custom) {
  if (name == "ethos-u" || name == "edgetpu-custom-op") {
    return Unsupported("this is a program for an accelerator. Compile the model as it was before ",
                       "the accelerator's compiler (Vela or edgetpu_compiler) rewrote it");
  }
  return Unsupported(custom ? "this custom op is not built in" : "this op is not supported",
                     ". Supply a C function with --custom-op ", absl::CHexEscape(name),
                     "=FUNCTION, or cut the model with --inputs and --outputs");
}

}  // namespace

const std::map<std::string_view, OpRule>& OpTable() {
  static const auto* const kTable = [] {
    auto* table = new std::map<std::string_view, OpRule>;
    for (const auto family :
         {ControlFlowRules, ConvolutionRules, CustomRules, ElementwiseRules, IndexingRules,
          LstmRules, MovementRules, RecurrentRules, ReductionRules, VolumeRules}) {
      for (const OpRule& rule : family()) table->emplace(rule.name, rule);
    }
    return table;
  }();
  return *kTable;
}

Results ImportOperator(OpContext& op) {
  const Session& session = op.session();
  const std::string name = session.file.OpName(op.source());
  if (const auto own = session.options.custom_ops.find(name);
      own != session.options.custom_ops.end()) {
    return CallFunction(op, own->second);
  }
  // Builtins have no lower case in their names, and the custom ops that are built in do.
  const bool custom = session.file.Code(op.source()) == tflite::BuiltinOperator::CUSTOM;
  if (custom && IsTensorFlowOp(name)) return ImportFromTensorFlow(op, name);
  const auto rule = OpTable().find(name);
  if (rule == OpTable().end() || custom == (absl::AsciiStrToUpper(name) == name)) {
    return op.Fail(Refuse(name, custom));
  }
  return rule->second.import(op);
}

}  // namespace aotc::tflite_import
