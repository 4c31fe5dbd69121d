#include "compiler/import/tflite/tflite_importer.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/str_join.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/import/tflite/scope.h"
#include "compiler/import/tflite/tensors.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/folding.h"
#include "compiler/ops/int4.h"

namespace aotc {
namespace tflite_import {
namespace {

using tflite::Count;
using tflite::Text;
using PortMap = flatbuffers::Vector<flatbuffers::Offset<tflite::TensorMap>>;

struct Port {
  int64_t tensor;
  std::string name;
};

std::string List(const std::vector<std::string>& names) {
  return absl::StrJoin(names, ", ",
                       [](std::string* out, const auto& name) { *out += Quoted(name); });
}

// Null when the file has none.
absl::StatusOr<const tflite::SignatureDef*> ChooseSignature(Session& session) {
  const auto* signatures = session.file.model().signature_defs();
  std::vector<std::string> keys;
  for (int i = 0; i < Count(signatures); ++i)
    keys.push_back(Text(signatures->Get(i)->signature_key()));
  const std::string& key = session.options.signature;
  if (key.empty()) {
    if (keys.size() > 1) {
      session.notes.insert(absl::StrCat("using the first of the signatures ", List(keys),
                                        "; --signature chooses another"));
    }
    return keys.empty() ? nullptr : signatures->Get(0);
  }
  const auto found = std::find(keys.begin(), keys.end(), key);
  if (found != keys.end()) return signatures->Get(found - keys.begin());
  return Invalid("there is no signature ", Quoted(key), ". The model has ",
                 keys.empty() ? "none" : List(keys));
}

// The subgraph's own ports, under the signature's names.
std::vector<Port> OwnPorts(const Scope& scope, const flatbuffers::Vector<int32_t>* tensors,
                           const PortMap* signature, std::string_view unnamed) {
  std::multimap<int64_t, std::string> names;  // One tensor may be several outputs.
  for (int i = 0; i < Count(signature); ++i) {
    names.emplace(signature->Get(i)->tensor_index(), Text(signature->Get(i)->name()));
  }
  std::vector<Port> ports;
  for (const int64_t tensor : tflite::Integers(tensors)) {
    std::string name = Text(scope.tensor(tensor).name());
    if (names.contains(tensor)) name = names.extract(names.lower_bound(tensor)).mapped();
    ports.push_back({tensor, name.empty() ? absl::StrCat(unnamed, ports.size()) : name});
  }
  return ports;
}

absl::StatusOr<std::vector<Port>> ChoosePorts(const Scope& scope, std::vector<Port> own,
                                              const std::vector<std::string>& chosen) {
  if (chosen.empty()) return own;
  for (int i = 0; i < Count(scope.subgraph().tensors()); ++i) {
    own.push_back({i, Text(scope.tensor(i).name())});
  }
  std::vector<std::string> names;
  names.reserve(own.size());
  for (const Port& port : own) names.push_back(port.name);
  std::vector<Port> ports;
  for (const std::string& name : chosen) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) {
      return Invalid("there is no tensor ", Quoted(name), ".", Suggest(name, names));
    }
    ports.push_back(own[found - names.begin()]);
  }
  return ports;
}

// Takes the port's entry out of `shapes`, if it has one.
absl::StatusOr<TensorType> InputType(Scope& scope, const Port& port,
                                     std::map<std::string, Shape>& shapes) {
  Session& session = scope.session();
  const tflite::Tensor& tensor = scope.tensor(port.tensor);
  TensorType type = scope.Declared(port.tensor);
  AOTC_RETURN_IF_ERROR(scope.builder().status());
  if (IsOnlyForWeights(tensor) || tensor.type() == tflite::TensorType::RESOURCE) {
    return Unsupported("input ", Quoted(port.name), " cannot be ", TypeName(tensor));
  }
  auto given = shapes.extract(port.name);
  if (!given) given = shapes.extract(Text(tensor.name()));
  if (given) {
    if (given.mapped() != type.shape) session.shapes_hold = false;
    type.shape = given.mapped();
    AOTC_RETURN_IF_ERROR(Validate(type));
    return type;
  }
  const Shape extents = DeclaredExtents(tensor);
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (extents[axis] >= 0) continue;
    const std::string what =
        absl::StrCat("input ", Quoted(port.name), " has shape ", ToString(extents));
    if (axis > 0 && type.shape[axis] <= 1) {
      return Invalid(what,
                     ". Give it a size with --input-shape NAME=", absl::StrJoin(type.shape, ","));
    }
    session.notes.insert(
        absl::StrCat(what, "; using ", ToString(type.shape), ". --input-shape sets another"));
  }
  return type;
}

// The caller's buffer then has two values in each byte.
bool IsInt4(const Scope& scope, const Port& port) {
  return scope.tensor(port.tensor).type() == tflite::TensorType::INT4;
}

absl::Status AddInputs(Scope& scope, const std::vector<Port>& ports) {
  std::map<std::string, Shape> shapes = scope.session().options.input_shapes;
  std::vector<std::string> names;
  std::set<int64_t> seen;
  for (const Port& port : ports) {
    if (!seen.insert(port.tensor).second)
      return Invalid(scope.Describe(port.tensor), " is an input twice");
    AOTC_ASSIGN_OR_RETURN(const TensorType type, InputType(scope, port, shapes));
    GraphBuilder& b = scope.builder();
    if (IsInt4(scope, port)) {
      AOTC_ASSIGN_OR_RETURN(const TensorType packed, PackInt4{}.Infer({type}));
      b.set_name(port.name);
      scope.Bind(port.tensor, b.Add(UnpackInt4{type}, {b.graph().AddInput(port.name, packed)}));
    } else {
      scope.Bind(port.tensor, b.graph().AddInput(port.name, type));
    }
    names.push_back(port.name);
  }
  if (shapes.empty()) return absl::OkStatus();
  return Invalid("--input-shape names ", Quoted(shapes.begin()->first), ", but the inputs are ",
                 List(names));
}

absl::Status BuildGraph(Session& session, Graph& graph) {
  AOTC_ASSIGN_OR_RETURN(const tflite::SignatureDef* signature, ChooseSignature(session));
  const bool named = signature != nullptr;
  GraphBuilder builder(graph);
  FoldingBudget budget(session.file.size());
  builder.FoldConstants(&budget);
  Variables variables;
  Scope scope(session, builder, variables,
              named ? static_cast<int>(signature->subgraph_index()) : 0);
  const auto own_inputs =
      OwnPorts(scope, scope.subgraph().inputs(), named ? signature->inputs() : nullptr, "input_");
  auto own_outputs = OwnPorts(scope, scope.subgraph().outputs(),
                              named ? signature->outputs() : nullptr, "output_");
  const Range real = session.binary_codes.Read(scope, tflite::Integers(scope.subgraph().outputs()));
  own_outputs = {own_outputs.begin() + real.begin, own_outputs.begin() + real.end};
  AOTC_ASSIGN_OR_RETURN(const auto inputs, ChoosePorts(scope, own_inputs, session.options.inputs));
  AOTC_ASSIGN_OR_RETURN(const auto outputs,
                        ChoosePorts(scope, own_outputs, session.options.outputs));
  if (outputs.empty()) return Invalid("the model has no outputs");
  AOTC_RETURN_IF_ERROR(AddInputs(scope, inputs));

  std::vector<int64_t> wanted;
  wanted.reserve(outputs.size());
  for (const Port& port : outputs) wanted.push_back(port.tensor);
  const std::vector<Value> values = scope.Compute(wanted);
  AOTC_RETURN_IF_ERROR(builder.status());
  for (size_t i = 0; i < outputs.size(); ++i) {
    builder.set_name(outputs[i].name);
    const Value value =
        IsInt4(scope, outputs[i]) ? builder.Add(PackInt4{}, {values[i]}) : values[i];
    AOTC_RETURN_IF_ERROR(builder.status());
    graph.AddOutput(outputs[i].name, value);
  }
  variables.Finish(builder);
  graph.RemoveDeadNodes();
  return builder.status();
}

}  // namespace
}  // namespace tflite_import

absl::StatusOr<ImportedModel> ImportTflite(std::string_view bytes, const ImportOptions& options) {
  AOTC_ASSIGN_OR_RETURN(const tflite::ModelFile file, tflite::ModelFile::Open(bytes));
  ImportedModel model;
  for (const tflite::SubGraph* subgraph : *file.model().subgraphs()) {
    for (int i = 0; i < tflite::Count(subgraph->operators()); ++i) {
      ++model.source_ops[file.OpName(*subgraph->operators()->Get(i))];
    }
  }
  tflite_import::Session session{file, options};
  AOTC_RETURN_IF_ERROR(tflite_import::BuildGraph(session, model.graph));
  model.notes.assign(session.notes.begin(), session.notes.end());
  std::set<const tflite::Operator*> reported;  // A subgraph may be imported more than once.
  for (const auto& [op, refusal] : session.refusals) {
    if (reported.insert(op).second) model.refusals.push_back(refusal);
  }
  return model;
}

std::vector<SupportedOp> SupportedTfliteOps() {
  std::vector<SupportedOp> ops;
  for (const auto& [name, rule] : tflite_import::OpTable()) {
    ops.push_back({std::string(name), std::string(rule.limits)});
  }
  return ops;
}

}  // namespace aotc
