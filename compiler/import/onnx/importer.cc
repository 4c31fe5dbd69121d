#include "compiler/import/onnx/importer.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "compiler/import/advice.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/port_flags.h"
#include "compiler/ir/boundary.h"
#include "compiler/ops/common/folding.h"

namespace aotc {
namespace onnx_import {
namespace {

constexpr int64_t kNewestOpset = 29;

struct Source {
  ModelProto model;
  ExternalFiles files;
  int64_t bytes = 0;  // Of them all.
};

// ImportOptions, with names resolved.
struct Request {
  std::vector<ValueInfo> inputs;  // The cuts, and then the model's own that are not among them.
  size_t cuts = 0;
  Names outputs;
  bool keeps_unused_inputs = false;
  std::map<std::string_view, Shape> shapes;
};

void CountOps(const GraphProto& graph, std::map<std::string, int64_t>& counts) {
  for (const NodeProto& node : graph.nodes) {
    ++counts[node.FullOp()];
    for (const auto& [name, attribute] : node.attributes) {
      const auto* nested = std::get_if<std::shared_ptr<const GraphProto>>(&attribute);
      if (nested != nullptr) CountOps(**nested, counts);
    }
  }
}

// An input that is only ever dequantized in one way takes that scale, for the header to show. A
// scale of 1 only lets an op take plain integers.
void ShowScalesOfInputs(Graph& graph) {
  // Every input is made anew, which keeps them in order.
  for (Node* old : std::vector<Node*>(graph.inputs())) {
    const std::vector<Node*> users = old->result().users();
    const bool scaled = !users.empty() && std::ranges::all_of(users, [&](const Node* user) {
      return user->As<Bitcast>() && user->type() == users[0]->type() && user->type().quantized() &&
             user->type().element.scale() != 1;
    });
    const Input port = {scaled ? users[0]->type() : old->type()};
    const Value input = graph.Add(port, {}, old->name(), old).value()->result();
    for (Node* user : scaled ? users : std::vector<Node*>()) {
      graph.ReplaceUses(user->result(), input);
      graph.Erase(user);
    }
    if (!scaled) graph.ReplaceUses(old->result(), input);
    graph.Erase(old);
  }
}

class Importer {
 public:
  Importer(const Source& source, const ImportOptions& options, const Request& request)
      : request_(request),
        budget_(source.bytes),
        builder_(model_.graph),
        session_{source.model, source.files, options, PaddedResults(model_.graph),
                 (int64_t{256} << 20) + 16 * source.bytes},
        scope_(session_, builder_, source.model.graph,
               {source.model.opset.value_or(kNewestOpset)}) {
    builder_.FoldConstants(&budget_);
  }

  Values Run() {
    AddInputs();
    return scope_.Compute(request_.outputs);
  }

  absl::StatusOr<ImportedModel> Finish(const Values& outputs) {
    for (size_t i = 0; builder_.ok() && i < outputs.size(); ++i)
      AddOutput(request_.outputs[i], outputs[i]);
    session_.padded.AddCounts(builder_);
    if (session_.options.list_tensors) ListComputed();
    model_.graph.RemoveDeadNodes();
    ShowScalesOfInputs(model_.graph);
    model_.refusals = std::move(session_.refusals);
    if (!builder_.ok()) {
      model_.refusals.push_back({.reason = std::string(builder_.status().message())});
    }
    model_.notes.assign(session_.notes.begin(), session_.notes.end());
    CountOps(scope_.graph(), model_.source_ops);
    for (const auto& [name, shape] : session_.options.result_shapes) {
      if (session_.shaped_results.contains(name) || !model_.refusals.empty()) continue;
      return Invalid("--result-shape names ", Quoted(name),
                     ", which no --custom-op function computes");
    }
    return std::move(model_);
  }

 private:
  void AddInputs() {
    for (const ValueInfo& input : request_.inputs) scope_.Lose(input.name);
    std::set<std::string_view> read(request_.outputs.begin(), request_.outputs.end());
    for (const NodeProto* node : scope_.Schedule(request_.outputs)) {
      read.insert(node->inputs.begin(), node->inputs.end());
      read.insert(node->captured.begin(), node->captured.end());
    }
    session_.work = 0;
    for (const ValueInfo& input : request_.inputs) NoteSymbols(input);
    for (size_t i = 0; builder_.ok() && i < request_.inputs.size(); ++i) {
      const ValueInfo& input = request_.inputs[i];
      if (i >= request_.cuts && !request_.keeps_unused_inputs && !read.contains(input.name))
        continue;
      if (i >= request_.cuts && request_.cuts > 0) {
        session_.notes.insert(
            absl::StrCat("the outputs also need ", Quoted(input.name), ", which stays an input"));
      }
      if (const absl::Status status = AddInput(input); !status.ok()) {
        session_.refusals.push_back({std::string(input.name), "input",
                                     std::string(status.message()),
                                     !absl::IsUnimplemented(status)});
      }
    }
  }

  // An extent that is given for one input holds wherever another has the same name for it.
  void NoteSymbols(const ValueInfo& input) {
    const auto given = request_.shapes.find(input.name);
    if (given == request_.shapes.end() || given->second.size() != input.symbols.size()) return;
    for (size_t axis = 0; axis < input.symbols.size(); ++axis) {
      const std::string_view symbol = input.symbols[axis];
      if (!symbol.empty() && symbol != "?") symbols_.emplace(symbol, given->second[axis]);
    }
  }

  absl::StatusOr<std::optional<Shape>> InputShape(const ValueInfo& input) {
    std::optional<Shape> shape = input.shape;
    if (const auto given = request_.shapes.find(input.name); given != request_.shapes.end())
      return GivenShape(given->second, shape);
    if (shape && shape->size() > kMaxRank)
      return Invalid("rank ", shape->size(), " is above the limit of ", kMaxRank);
    for (size_t axis = 0; shape && axis < input.symbols.size(); ++axis) {
      const auto known = symbols_.find(input.symbols[axis]);
      if (known != symbols_.end()) (*shape)[axis] = known->second;
    }
    if (const auto note = AssumeBatchOfOne(input.name, shape)) session_.notes.insert(*note);
    return shape;
  }

  absl::Status AddInput(const ValueInfo& input) {
    const std::string name(input.name);
    ListedTensor& listed =
        model_.listing.inputs.emplace_back(ListedTensor{name, TypeName(input.type)});
    AOTC_ASSIGN_OR_RETURN(const std::optional<Shape> shape, InputShape(input));
    listed.type += shape ? ExtentsText(*shape) : "[...]";
    AOTC_ASSIGN_OR_RETURN(const DType dtype, PortType(input.type, "input"));
    if (!shape || std::ranges::count(*shape, -1) > 0) {
      model_.open_inputs.push_back({name, shape});
      return absl::OkStatus();
    }
    AOTC_RETURN_IF_ERROR(Validate({{dtype}, *shape}));
    if (scope_.Known(input.name)) return Invalid("it is an input twice");
    const Value port = model_.graph.AddInput(name, {{dtype}, *shape});
    builder_.set_name(name);
    scope_.Bind(input.name, {dtype == DType::kF16 ? builder_.Convert(port, {}) : port, input.type});
    return builder_.TakeStatus();
  }

  static absl::StatusOr<DType> PortType(DataType type, std::string_view role) {
    if (type == DataType::kFloat16) return DType::kF16;
    const absl::StatusOr<Encoding> encoding = EncodingOf(type);
    if (encoding.ok() && encoding->native()) return encoding->dtype;
    return Unsupported("an ", role, " cannot have ", TypeName(type),
                       " values. Export the model with ",
                       "float32 or int32 ones, or choose other tensors with --", role, "s");
  }

  void AddOutput(std::string_view name, Value value) {
    model_.listing.outputs.push_back({std::string(name), value ? ToString(value.type()) : ""});
    if (!value) return;
    builder_.set_name(std::string(name));
    const auto declared = declared_outputs_.find(name);
    const bool typed =
        declared != declared_outputs_.end() && declared->second != DataType::kUndefined;
    const absl::StatusOr<DType> dtype =
        typed ? PortType(declared->second, "output") : value.type().dtype();
    if (!dtype.ok()) {
      return session_.refusals.push_back(
          {std::string(name), "output", std::string(dtype.status().message())});
    }
    const bool padded = session_.padded.Find(value).has_value();
    if (*dtype == DType::kF16 && value.type().dtype() == DType::kF32) {
      value = builder_.Convert(session_.padded.ZeroPadded(builder_, value), {DType::kF16});
      session_.padded.Follow(builder_, {}, {});
    } else if (padded) {
      value = session_.padded.ZeroPadded(builder_, value);
    } else if (value.node->As<Bitcast>() && value.node->input().type().dtype() == *dtype) {
      value = value.node->input();  // It has a scale, for the header to show.
    }
    if (builder_.ok()) model_.graph.AddOutput(std::string(name), value);
  }

  static std::map<std::string_view, DataType> DeclaredOutputs(const GraphProto& graph) {
    std::map<std::string_view, DataType> types;
    for (const ValueInfo& output : graph.outputs) types[output.name] = output.type;
    return types;
  }

  void ListComputed() {
    for (const NodeProto& node : scope_.graph().nodes) {
      for (const std::string_view name : node.outputs) {
        const Value value = scope_.Known(name);
        if (name.empty() || node.op == "Constant" || (value && value.constant())) continue;
        model_.listing.computed.push_back(
            {std::string(name), value ? ToString(value.type()) : "", node.FullOp()});
      }
    }
  }

  const Request& request_;
  ImportedModel model_;
  FoldingBudget budget_;
  GraphBuilder builder_;
  Session session_;
  Scope scope_;
  std::map<std::string_view, DataType> declared_outputs_ = DeclaredOutputs(scope_.graph());
  std::map<std::string_view, int64_t> symbols_;
};

absl::StatusOr<std::string_view> FindTensor(const GraphProto& graph, const std::string& wanted) {
  Names names;
  for (const ValueInfo& input : graph.inputs) names.push_back(input.name);
  for (const auto& [name, tensor] : graph.initializers) names.push_back(name);
  for (const NodeProto& node : graph.nodes)
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  const auto found = std::ranges::find(names, wanted);
  if (found != names.end() && !wanted.empty()) return *found;
  return Invalid("there is no tensor ", Quoted(wanted), ".",
                 Suggest(wanted, std::vector<std::string>(names.begin(), names.end())));
}

// What the file says of each cut, or better, what importing the nodes ahead of it shows.
std::vector<ValueInfo> DescribeCuts(const Source& source, const ImportOptions& options,
                                    const Names& cuts,
                                    const std::map<std::string_view, Shape>& shapes) {
  const GraphProto& graph = source.model.graph;
  const Request ahead = {.inputs = graph.inputs, .outputs = cuts, .shapes = shapes};
  Importer importer(source, options, ahead);
  const Values values = importer.Run();
  std::vector<ValueInfo> infos;
  for (size_t i = 0; i < cuts.size(); ++i) {
    ValueInfo& info = infos.emplace_back(ValueInfo{cuts[i], DataType::kFloat});
    const auto take = [&](const std::vector<ValueInfo>& declared) {
      const auto found = std::ranges::find(declared, cuts[i], &ValueInfo::name);
      if (found != declared.end()) info = *found;
      return found != declared.end();
    };
    if (take(graph.inputs)) continue;
    if (values[i] && !values[i].node->As<Input>()) {
      info = {cuts[i], DataTypeOf(values[i].type().dtype()), values[i].shape()};
    } else if (!take(graph.inner)) {
      take(graph.outputs);
    }
  }
  return infos;
}

absl::StatusOr<Request> Resolve(const Source& source, const ImportOptions& options) {
  const GraphProto& graph = source.model.graph;
  if (!options.signature.empty()) {
    return Invalid("an ONNX model has no signatures. Choose tensors with --inputs and --outputs");
  }
  const auto find = [&](const std::string& name) { return FindTensor(graph, name); };
  AOTC_ASSIGN_OR_RETURN(const Names cuts,
                        FindPorts<std::string_view>("--inputs", options.inputs, find));
  Request request = {.cuts = cuts.size(),
                     .keeps_unused_inputs = cuts.empty() && options.outputs.empty()};
  AOTC_ASSIGN_OR_RETURN(request.outputs,
                        FindPorts<std::string_view>("--outputs", options.outputs, find));
  if (request.outputs.empty()) request.outputs = graph.OutputNames();
  if (request.outputs.empty()) return Invalid("the model has no outputs");

  Names names = cuts;
  std::vector<ValueInfo> others;
  for (const ValueInfo& input : graph.inputs) {
    if (std::ranges::count(cuts, input.name) > 0) continue;
    names.push_back(input.name);
    others.push_back(input);
  }
  const auto names_of = [](std::string_view name) { return std::vector{std::string(name)}; };
  AOTC_ASSIGN_OR_RETURN(request.shapes, FindInputShapes(options, names, names_of));
  if (!cuts.empty()) request.inputs = DescribeCuts(source, options, cuts, request.shapes);
  request.inputs.insert(request.inputs.end(), others.begin(), others.end());
  return request;
}

absl::StatusOr<Source> ReadSource(std::string_view bytes, ExternalReader read_external) {
  Source source = {.bytes = std::ssize(bytes)};
  AOTC_ASSIGN_OR_RETURN(source.model, ParseModel(bytes));
  if (source.model.opset > kNewestOpset) {
    return Unsupported("it has opset ", *source.model.opset, ", and aotc knows those up to ",
                       kNewestOpset, ". Export the model with an older one");
  }
  for (const std::string_view location : source.model.external_files) {
    AOTC_ASSIGN_OR_RETURN(source.files[location], read_external(location));
    source.bytes += std::ssize(source.files[location]);
    if (source.bytes > int64_t{1} << 31)
      return Unsupported("the model and its data files pass the limit of 2 GiB");
  }
  return source;
}

}  // namespace
}  // namespace onnx_import

absl::StatusOr<ImportedModel> ImportOnnx(std::string_view bytes, const ImportOptions& options,
                                         ExternalReader read_external) {
  AOTC_ASSIGN_OR_RETURN(const onnx_import::Source source,
                        onnx_import::ReadSource(bytes, read_external));
  const auto import = [&](const ImportOptions& chosen) -> absl::StatusOr<ImportedModel> {
    AOTC_ASSIGN_OR_RETURN(const onnx_import::Request request, onnx_import::Resolve(source, chosen));
    onnx_import::Importer importer(source, chosen, request);
    return importer.Finish(importer.Run());
  };
  return ImportOrAdviseShapes(import, options);
}

std::vector<SupportedOp> SupportedOnnxOps() {
  std::vector<SupportedOp> ops;
  for (const auto& [name, rule] : onnx_import::OpTable())
    ops.push_back({std::string(name), std::string(rule.limits)});
  return ops;
}

}  // namespace aotc
