#include "compiler/import/onnx/op_table.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "compiler/import/advice.h"
#include "compiler/ops/control_flow.h"

namespace aotc::onnx_import {
namespace {

constexpr std::string_view kCut =
    "the model with --inputs and --outputs, at tensors that `aotc inspect` lists";

const FunctionProto* FindFunction(const Session& session, const NodeProto& proto) {
  const auto found = session.model.functions.find({proto.domain, proto.op, proto.overload});
  return found == session.model.functions.end() ? nullptr : &found->second;
}

// Whether its operands and results are tensors of a fixed size, as far as its name tells.
bool SuitsCFunction(const NodeProto& proto) {
  constexpr std::string_view kOthers[] = {"Sequence", "Optional", "String", "Unique",
                                          "ZipMap",   "Decoder",  "Regex"};
  return proto.captured.empty() && std::ranges::none_of(kOthers, [&](std::string_view part) {
           return absl::StrContains(proto.op, part);
         });
}

Values CallFunction(OnnxNode& node, const FunctionProto& function) {
  Attributes arguments = node.attributes();
  for (const auto& [name, attribute] : arguments) node.Ignore({name});
  for (const auto& [name, attribute] : function.defaults) arguments.emplace(name, &attribute);
  std::vector<Operand> operands = node.AllOperands();
  operands.resize(std::max(operands.size(), function.body.inputs.size()));
  return Scope::Call(node.session(), node.b(), function.body,
                     {function.opset.value_or(node.opset()), &arguments}, operands, {});
}

// As the file or --result-shape says. Without a type in the file, it has that of the first input.
TensorType ResultType(OnnxNode& node, std::string_view name) {
  ValueInfo info;
  for (const auto* infos : {&node.scope().graph().inner, &node.scope().graph().outputs}) {
    node.session().work += std::ssize(*infos) / 256;
    const auto found = std::ranges::find(*infos, name, &ValueInfo::name);
    if (found != infos->end()) info = *found;
  }
  const auto& shapes = node.session().options.result_shapes;
  if (const auto given = shapes.find(std::string(name)); given != shapes.end()) {
    node.session().shaped_results.insert(given->first);
    info.shape = given->second;
  }
  const absl::StatusOr<Encoding> encoding =
      EncodingOf(info.type == DataType::kUndefined ? node.InputType(0) : info.type);
  if (!node.b().Check(encoding.status())) return {};
  if (!info.shape || std::ranges::count(*info.shape, -1) > 0) {
    node.Fail(Unsupported("the file does not fix the shape of its result. Give it with ",
                          Flag("--result-shape", absl::StrCat(name, "=SIZE,..."))));
    return {};
  }
  return {{encoding->dtype}, *info.shape};
}

// The function's options are the node as the file has it.
Values CallCFunction(OnnxNode& node, const std::string& function) {
  if (!SuitsCFunction(node.proto()))
    return node.Fail(Unsupported("no C function can stand for it. Cut ", kCut));
  ExternalCall call = {function, std::string(node.proto().message), {}};
  for (const auto& [name, attribute] : node.attributes()) node.Ignore({name});
  for (const std::string_view output : node.proto().outputs)
    call.results.push_back(ResultType(node, output));
  return node.b().AddAll(call, node.Inputs());
}

}  // namespace

const std::map<std::string_view, OpRule>& OpTable() {
  static const auto* const kTable = [] {
    auto* table = new std::map<std::string_view, OpRule>;
    for (const auto family : {AttentionRules, ControlFlowRules, ConvolutionRules, ElementwiseRules,
                              FusedRules, GridRules, IndexingRules, LinearModelRules, MovementRules,
                              PoolingRules, ProductRules, QuantizedRules, RecurrentRules,
                              ReductionRules, SamplingRules, SequenceRules, SpectralRules}) {
      for (const OpRule& rule : family()) table->emplace(rule.name, rule);
    }
    return table;
  }();
  return *kTable;
}

absl::Status CheckOp(const Session& session, const NodeProto& proto) {
  const std::string op = proto.FullOp();
  if (OpTable().contains(op) || session.options.custom_ops.contains(op) ||
      FindFunction(session, proto)) {
    return absl::OkStatus();
  }
  if (proto.op == "ZipMap") {
    return Unsupported(
        "its result is a map. Convert the model with options={\"zipmap\": False}, or cut ", kCut);
  }
  if (!SuitsCFunction(proto) || !CanBeTyped(op))
    return Unsupported("this op is not supported. Cut ", kCut);
  return Unsupported("this op is not supported. Supply a C function with ",
                     Flag("--custom-op", op + "=FUNCTION"), " or cut ", kCut);
}

Values ImportOp(OnnxNode& node) {
  const std::string op = node.proto().FullOp();
  const auto& own = node.session().options.custom_ops;
  if (own.contains(op)) return CallCFunction(node, own.at(op));
  if (const FunctionProto* function = FindFunction(node.session(), node.proto()))
    return CallFunction(node, *function);
  return OpTable().at(op).import(node.b(), node);
}

}  // namespace aotc::onnx_import
