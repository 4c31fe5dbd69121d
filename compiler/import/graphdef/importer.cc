#include "compiler/import/graphdef/importer.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "compiler/import/advice.h"
#include "compiler/import/graphdef/source_graph.h"
#include "compiler/import/graphdef/tensorflow_op.h"
#include "compiler/import/port_flags.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/common/folding.h"

namespace aotc {
namespace {

// Up to this version, a placeholder wrote an unknown shape as a scalar's.
constexpr int kLastVersionWithoutScalarPlaceholders = 21;
constexpr int64_t kMaxRepeatedBytes = int64_t{256} << 20;

// ImportOptions, with names resolved.
struct Request {
  int64_t file_bytes = 0;
  std::vector<TensorId> cuts;
  std::vector<TensorId> outputs;
  bool all_results = false;  // Each output stands for every result of its node.
  bool list_tensors = false;
  std::optional<int64_t> sample_rate = std::nullopt;
  std::map<TensorId, Shape> shapes;
  std::map<TensorId, TensorType> cut_types;  // Where the uncut graph tells.
};

bool HasDeclaredShape(const NodeDef& node) {
  return IsPlaceholder(node) || node.op == "PlaceholderWithDefault";
}

// The type of a node's result as far as its attributes tell. Ops without any give float32.
absl::StatusOr<DType> DeclaredDType(const NodeDef& node) {
  for (const std::string_view name : {"dtype", "DstT", "out_type", "output_type", "Tparams", "T"}) {
    if (const auto* type = node.Find<int64_t>(name)) return ToDType(*type);
  }
  return DType::kF32;
}

class Importer {
 public:
  Importer(const SourceGraph& source, const Request& request)
      : source_(source),
        request_(request),
        budget_(request.file_bytes),
        builder_(model_.graph),
        results_(source.size()) {
    builder_.FoldConstants(&budget_);
  }

  absl::Status Run() {
    const Schedule schedule =
        source_.Plan(request_.outputs, {request_.cuts.begin(), request_.cuts.end()});
    for (const TensorId cut : request_.cuts) AddInput(cut);
    for (int i = 0; i < source_.size(); ++i) {
      if (!schedule.needed[i] || !IsPlaceholder(source_.node(i)) || inputs_.contains({i})) continue;
      AddInput({i});
      if (!request_.cuts.empty()) {
        Note("the outputs also need ", Quoted(source_.Name({i})), ", which stays an input");
      }
    }
    for (const TensorId output : request_.outputs) is_output_.insert(output.node);
    for (const int index : schedule.order) {
      for (const TensorId input : source_.inputs(index)) ++readers_[input];
    }
    for (const int index : schedule.order) {
      ImportNode(index, schedule.needed[index]);
      if (request_.list_tensors) RecordResults(index);
      ReleaseConstants(index);
    }
    if (schedule.cycle && model_.refusals.empty()) {
      return Invalid("node ", Quoted(source_.Name({*schedule.cycle})), " depends on itself");
    }
    if (unchecked_asserts_ > 0) {
      Note("the compiled model does not check ", unchecked_asserts_, " Assert node(s)");
    }
    return absl::OkStatus();
  }

  // Null where a refusal leaves the tensor unknown, or its node has no such result.
  Value Find(TensorId tensor) const {
    if (const auto input = inputs_.find(tensor); input != inputs_.end()) return input->second;
    const auto& results = results_[tensor.node];
    return results && tensor.result < std::ssize(*results) ? (*results)[tensor.result] : Value{};
  }

  ImportedModel Finish() {
    if (request_.outputs.empty()) {
      model_.refusals.push_back(
          {.reason = "no node that depends on an input is unused, so none looks like an output. "
                     "Name the outputs with --outputs"});
    }
    for (const TensorId output : request_.outputs) {
      const auto& results = results_[output.node];
      const int count = request_.all_results && results ? static_cast<int>(results->size()) : 1;
      for (int i = 0; i < count; ++i) {
        const TensorId tensor = {output.node, output.result + i};
        if (const Value value = Use(tensor)) model_.graph.AddOutput(source_.Name(tensor), value);
        model_.listing.outputs.push_back(Listed(tensor));
      }
    }
    for (int i = 0; request_.list_tensors && i < source_.size(); ++i) ListResults(i);
    model_.graph.RemoveDeadNodes();
    return std::move(model_);
  }

 private:
  template <typename... Parts>
  void Note(const Parts&... parts) {
    model_.notes.push_back(absl::StrCat(parts...));
  }

  void Refuse(int index, const absl::Status& reason) {
    const NodeDef& node = source_.node(index);
    model_.refusals.push_back({std::string(node.name), std::string(node.op),
                               std::string(reason.message()), !absl::IsUnimplemented(reason)});
  }

  ListedTensor Listed(TensorId tensor) const {
    const auto type = types_.find(tensor);
    return {source_.Name(tensor), type == types_.end() ? "" : ToString(type->second),
            std::string(source_.node(tensor.node).op)};
  }

  void ListResults(int index) {
    const NodeDef& node = source_.node(index);
    if (node.op == "Const" || node.op == "NoOp" || node.op == "Assert" || IsPlaceholder(node))
      return;
    const int count = results_[index] ? static_cast<int>(results_[index]->size()) : 1;
    for (int i = 0; i < count; ++i) {
      if (!constants_.contains({index, i})) model_.listing.computed.push_back(Listed({index, i}));
    }
  }

  // Find, for a tensor that the outputs need.
  Value Use(TensorId tensor) {
    const Value value = Find(tensor);
    if (!value && results_[tensor.node] && missing_.insert(tensor).second) {
      Refuse(tensor.node,
             Unsupported("its result ", tensor.result, " is used, but aotc makes only ",
                         results_[tensor.node]->size()));
    }
    return value;
  }

  PartialShape DeclaredShape(TensorId tensor) const {
    const auto known = request_.cut_types.find(tensor);
    if (known != request_.cut_types.end()) return known->second.shape;
    const NodeDef& node = source_.node(tensor.node);
    if (DecodesWav(node)) {
      const auto wanted = [&](std::string_view name, int64_t otherwise) {
        const auto* value = node.Find<int64_t>(name);
        return value && *value > 0 ? *value : otherwise;
      };
      return tensor.result == 0
                 ? Shape{wanted("desired_samples", -1), wanted("desired_channels", 1)}
                 : Shape{};
    }
    const auto* shape = HasDeclaredShape(node) ? node.Find<PartialShape>("shape") : nullptr;
    const bool old = source_.producer_version() <= kLastVersionWithoutScalarPlaceholders;
    return !shape || (old && *shape == Shape{}) ? std::nullopt : *shape;
  }

  // What the file and the options say of an input's shape.
  absl::StatusOr<PartialShape> InputShape(TensorId tensor) {
    PartialShape shape = DeclaredShape(tensor);
    if (const auto given = request_.shapes.find(tensor); given != request_.shapes.end())
      return GivenShape(given->second, shape);
    if (DecodesWav(source_.node(tensor.node))) return shape;  // Its first axis is time.
    if (const auto note = AssumeBatchOfOne(source_.Name(tensor), shape)) Note(*note);
    return shape;
  }

  // No value if the shape is open.
  absl::StatusOr<Value> MakeInput(TensorId tensor, ListedTensor& listed) {
    const auto known = request_.cut_types.find(tensor);
    AOTC_ASSIGN_OR_RETURN(const DType dtype, known != request_.cut_types.end()
                                                 ? known->second.dtype()
                                                 : DeclaredDType(source_.node(tensor.node)));
    AOTC_ASSIGN_OR_RETURN(const PartialShape shape, InputShape(tensor));
    listed.type = absl::StrCat(Name(dtype), shape ? ExtentsText(*shape) : "[...]");
    if (!shape || std::ranges::count(*shape, -1) > 0) {
      model_.open_inputs.push_back({listed.name, shape});
      return Value{};
    }
    AOTC_RETURN_IF_ERROR(Validate({{dtype}, *shape}));
    if (!DecodesWav(source_.node(tensor.node)) || std::ranges::count(request_.cuts, tensor) > 0) {
      return model_.graph.AddInput(listed.name, {{dtype}, *shape});
    }
    const ElementType pcm = ElementType::Quantized(DType::kI16, 0x1p-15F, 0);
    builder_.set_name(listed.name);
    return builder_.Convert(model_.graph.AddInput(listed.name, {pcm, *shape}), {});
  }

  void AddInput(TensorId tensor) {
    const absl::StatusOr<Value> input =
        MakeInput(tensor, model_.listing.inputs.emplace_back(Listed(tensor)));
    if (!input.ok()) Refuse(tensor.node, input.status());
    inputs_[tensor] = input.value_or(Value{});
  }

  absl::StatusOr<std::vector<Value>> ImportConst(const NodeDef& node) {
    const auto* proto = node.Find<TensorProto>("value");
    if (!proto) return Invalid("it has no value");
    AOTC_ASSIGN_OR_RETURN(Tensor value, DecodeTensor(*proto, spare_bytes_));
    constexpr size_t kMostDepths = 2;
    std::vector<int64_t>& depths = model_.filter_depths;
    if (value.type().dtype() == DType::kF32 && value.type().rank() >= 2 && value.size() > 0 &&
        depths.size() < kMostDepths) {
      depths.push_back(value.shape().end()[-2]);
    }
    return std::vector{builder_.Constant(std::move(value))};
  }

  void CheckAssert(int index) {
    const std::vector<TensorId>& inputs = source_.inputs(index);
    const Value condition = inputs.empty() ? Value{} : Find(inputs[0]);
    if (!condition || !condition.constant() || condition.type().elements() != 1) {
      ++unchecked_asserts_;
    } else if (condition.constant()->Stored(0) == 0) {
      Refuse(index, Invalid("it fails on every run. Check the input shapes"));
    }
  }

  Value SampleRate(int decoder) {
    constexpr int64_t kUsualRate = 16000;
    if (!request_.sample_rate && readers_.contains({decoder, 1})) {
      Note("the audio is taken to have ", kUsualRate,
           " samples a second; --sample-rate sets another");
    }
    const auto rate = static_cast<double>(request_.sample_rate.value_or(kUsualRate));
    return builder_.Splat({{DType::kI32}, {}}, rate);
  }

  // A node that no output needs is imported only to decide Asserts, so its failure is no refusal.
  // Its side effects could reach an output only through a variable, and those are refused.
  void ImportNode(int index, bool needed) {
    const NodeDef& node = source_.node(index);
    if (needed) ++model_.source_ops[std::string(node.op)];
    if (node.op == "Assert" && !needed) return CheckAssert(index);
    if (IsPlaceholder(node)) {
      if (const Value input = Find({index})) results_[index] = {input};
      if (DecodesWav(node) && results_[index]) results_[index]->push_back(SampleRate(index));
      return;
    }

    std::vector<Value> inputs;
    for (const TensorId input : source_.inputs(index)) {
      inputs.push_back(needed ? Use(input) : Find(input));
    }
    const bool known = std::find(inputs.begin(), inputs.end(), Value{}) == inputs.end();
    absl::StatusOr<std::vector<Value>> results = inputs;
    if (node.op == "Const") {
      results = ImportConst(node);
    } else if (node.op == "PlaceholderWithDefault") {
      if (needed) Note(Quoted(node.name), " keeps its default; --inputs makes it an input");
    } else if (known) {
      builder_.set_name(std::string(node.name));
      results = ImportTensorFlowOp(builder_, node, std::move(inputs));
    } else if (const absl::Status support = CheckTensorFlowOp(node); !support.ok()) {
      results = support;
    }
    if (!results.ok() && needed) Refuse(index, results.status());
    if (results.ok() && known) results_[index] = *std::move(results);
  }

  // For the listing, while the values still exist.
  void RecordResults(int index) {
    for (int i = 0; results_[index] && i < std::ssize(*results_[index]); ++i) {
      const Value result = (*results_[index])[i];
      types_[{index, i}] = result.type();
      if (result.constant()) constants_.insert({index, i});
    }
  }

  // A filter that has been transposed would otherwise be held twice until the end.
  void ReleaseConstants(int index) {
    for (int i = 0; results_[index] && i < std::ssize(*results_[index]); ++i) {
      const Value result = (*results_[index])[i];
      if (!result.constant() || inputs_.contains({index, i})) continue;
      reads_to_come_[result.node] += readers_[{index, i}] + (is_output_.contains(index) ? 1 : 0);
    }
    for (const TensorId input : source_.inputs(index)) {
      const auto found = reads_to_come_.find(Find(input).node);
      if (found == reads_to_come_.end() || --found->second > 0) continue;
      if (!found->first->used()) model_.graph.Erase(found->first);
      reads_to_come_.erase(found);
    }
  }

  const SourceGraph& source_;
  const Request& request_;
  ImportedModel model_;
  FoldingBudget budget_;
  GraphBuilder builder_;
  std::map<TensorId, Value> inputs_;
  std::vector<std::optional<std::vector<Value>>> results_;  // By node.
  std::map<TensorId, TensorType> types_;
  std::set<TensorId> constants_;
  std::set<TensorId> missing_;
  std::set<int> is_output_;
  std::map<TensorId, int64_t> readers_;
  std::map<Node*, int64_t> reads_to_come_;  // Of each constant.
  int64_t spare_bytes_ = kMaxRepeatedBytes;
  int unchecked_asserts_ = 0;
};

// Imports what lies ahead of the cuts, to learn their types.
absl::Status InferCutTypes(const SourceGraph& source, Request& request) {
  Request ahead = {.file_bytes = request.file_bytes, .shapes = request.shapes};
  for (const TensorId cut : request.cuts) {
    (HasDeclaredShape(source.node(cut.node)) ? ahead.cuts : ahead.outputs).push_back(cut);
  }
  Importer importer(source, ahead);
  AOTC_RETURN_IF_ERROR(importer.Run());
  for (const TensorId cut : ahead.outputs) {
    if (const Value value = importer.Find(cut)) request.cut_types[cut] = value.type();
  }
  return absl::OkStatus();
}

absl::StatusOr<Request> Resolve(const SourceGraph& source, int64_t file_bytes,
                                const ImportOptions& options) {
  if (!options.signature.empty()) {
    return Invalid("a GraphDef has no signatures. Choose tensors with --inputs and --outputs");
  }
  if (!options.custom_ops.empty() || !options.result_shapes.empty()) {
    return Invalid("only a .tflite model can have custom ops");
  }
  Request request = {.file_bytes = file_bytes,
                     .list_tensors = options.list_tensors,
                     .sample_rate = options.sample_rate};
  const auto find = [&](const std::string& name) { return source.Find(name); };
  AOTC_ASSIGN_OR_RETURN(request.cuts, FindPorts<TensorId>("--inputs", options.inputs, find));
  AOTC_ASSIGN_OR_RETURN(request.outputs, FindPorts<TensorId>("--outputs", options.outputs, find));
  const std::set<TensorId> cuts(request.cuts.begin(), request.cuts.end());
  std::vector<TensorId> inputs = request.cuts;
  for (int node = 0; node < source.size(); ++node) {
    if (IsPlaceholder(source.node(node)) && !cuts.contains({node})) inputs.push_back({node});
  }
  const auto names_of = [&](TensorId input) -> std::vector<std::string> {
    return {source.Name(input), absl::StrCat(source.node(input.node).name, ":", input.result)};
  };
  AOTC_ASSIGN_OR_RETURN(request.shapes, FindInputShapes(options, inputs, names_of));
  if (request.outputs.empty()) {
    request.all_results = true;
    for (const int sink : source.Sinks(cuts)) request.outputs.push_back({sink});
  }
  AOTC_RETURN_IF_ERROR(InferCutTypes(source, request));
  return request;
}

}  // namespace

absl::StatusOr<ImportedModel> ImportGraphDef(std::string_view bytes, const ImportOptions& options) {
  AOTC_ASSIGN_OR_RETURN(const SourceGraph source, SourceGraph::Parse(bytes));
  const auto import = [&](const ImportOptions& chosen) -> absl::StatusOr<ImportedModel> {
    AOTC_ASSIGN_OR_RETURN(const Request request, Resolve(source, std::ssize(bytes), chosen));
    Importer importer(source, request);
    AOTC_RETURN_IF_ERROR(importer.Run());
    return importer.Finish();
  };
  return ImportOrAdviseShapes(import, options);
}

std::vector<SupportedOp> SupportedGraphDefOps() {
  std::vector<SupportedOp> ops = SupportedTensorFlowOps();
  ops.insert(ops.end(), {{"Assert", "checked when compiling, where the condition is known"},
                         {"Const", ""},
                         {"DecodeWav", "the input becomes its int16 samples; see --sample-rate"},
                         {"NoOp", ""},
                         {"Placeholder", ""},
                         {"PlaceholderV2", ""},
                         {"PlaceholderWithDefault", "an input only if --inputs names it"}});
  std::sort(ops.begin(), ops.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  return ops;
}

}  // namespace aotc
