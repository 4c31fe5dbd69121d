// Puts a quantize and a dequantize after each tensor of the recipe, and leaves the rest to
// fuse-qdq. Factors go into weights, or through an op that commutes with them. Anywhere else they
// are multiplied out, so that any recipe gives the model's function.
#include "compiler/quantize/apply.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "compiler/ir/annotations.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/common/builder.h"
#include "compiler/ops/reduction.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/passes/pipeline.h"
#include "compiler/quantize/channels.h"
#include "compiler/quantize/placement.h"
#include "compiler/quantize/prepare.h"
#include "compiler/quantize/weights.h"

namespace aotc {
namespace {

struct Entries {
  absl::flat_hash_map<const Node*, const TensorRecipe*> tensors;
  absl::flat_hash_set<const Node*> float_tables;
};

bool Fits(const TensorRecipe& tensor, const Node& node) {
  const auto empty_or = [](const auto& list, int64_t size) {
    return list.empty() || std::ssize(list) == size;
  };
  const bool layer = IsFloatLayer(node);
  return empty_or(tensor.factors, Channels(node.type())) &&
         empty_or(tensor.bias, layer ? Channels(node.type()) : 0) &&
         empty_or(tensor.parities, layer ? (node.input(1).type().elements() + 7) / 8 : 0);
}

absl::StatusOr<Entries> FindEntries(const Graph& graph, const Recipe& recipe) {
  constexpr char kAdvice[] = ". Run aotc quantize again, with the flags that you use here.";
  std::map<std::string, const Node*> nodes;
  for (const auto& [node, key] : TensorKeys(graph)) nodes[key] = node;
  Entries entries;
  for (const TensorRecipe& tensor : recipe.tensors) {
    const auto found = nodes.find(tensor.key);
    if (found == nodes.end())
      return Invalid("the model has no tensor ", Quoted(tensor.key), kAdvice);
    if (!Fits(tensor, *found->second)) {
      return Invalid("the lists for ", Quoted(tensor.key), " do not fit its shape ",
                     ToString(found->second->type().shape), kAdvice);
    }
    entries.tensors[found->second] = &tensor;
  }
  for (const std::string& key : recipe.float_tables) {
    if (!nodes.contains(key) || !IsEmbedding(*nodes[key]))
      return Invalid("the model has no embedding table ", Quoted(key), kAdvice);
    entries.float_tables.insert(nodes[key]);
  }
  if (entries.tensors.empty()) return Invalid("it names no tensor", kAdvice);
  return entries;
}

class Inserter {
 public:
  Inserter(const Entries& entries, bool quantized_inputs, bool quantized_outputs)
      : entries_(entries),
        quantized_inputs_(quantized_inputs),
        quantized_outputs_(quantized_outputs) {}

  absl::StatusOr<Graph> Run(const Graph& source) && {
    for (const Node* input : source.inputs()) AddInput(*input);
    for (const Node& node : source.nodes()) {
      if (IsAnyOf<Input, Output>(&node) || made_.contains(node.result())) continue;
      b_.set_name(node.name());
      AddNode(node);
      AOTC_RETURN_IF_ERROR(b_.status());
    }
    for (const Node* output : source.outputs()) {
      const Value x = output->input();
      b_.set_name(x.node->name());
      graph_.AddOutput(output->name(), quantized_outputs_ && InUnits(x) ? made_[x] : Real(x));
    }
    graph_.Annotate(source.annotations());
    graph_.RemoveDeadNodes();
    return std::move(graph_);
  }

 private:
  const TensorRecipe* EntryOf(Value x) const {
    const auto found = entries_.tensors.find(x.node);
    return found == entries_.tensors.end() ? nullptr : found->second;
  }

  bool InUnits(Value x) const { return !EntryOf(x) || EntryOf(x)->factors.empty(); }

  // As floats that are still divided by their factors.
  Value Scaled(Value x) { return EntryOf(x) ? b_.Convert(made_[x], {}) : made_[x]; }
  Value Real(Value x) { return ByFactors(Scaled(x), EntryOf(x), /*divide=*/false); }

  Value ByFactors(Value x, const TensorRecipe* entry, bool divide) {
    if (!entry || entry->factors.empty()) return x;
    std::vector<double> factors;
    for (const double factor : entry->factors) factors.push_back(divide ? 1 / factor : factor);
    const Shape shape = x.shape().empty() ? Shape{} : Shape{std::ssize(factors)};
    return b_.Binary(BinaryKind::kMul, x, b_.Constant(Tensor::Of({{}, shape}, factors)));
  }

  void AddInput(const Node& input) {
    const Node* marker = input.result().SoleUser();
    const TensorRecipe* entry = marker && IsMarker(*marker) ? EntryOf(marker->result()) : nullptr;
    if (quantized_inputs_ && entry && entry->factors.empty()) {
      made_[marker->result()] = graph_.AddInput(input.name(), {entry->type, input.type().shape});
    } else {
      made_[input.result()] = graph_.AddInput(input.name(), input.type());
    }
  }

  void AddNode(const Node& node) {
    const TensorRecipe* entry = EntryOf(node.result());
    Value result;
    if (entry) result = IsFloatLayer(node) ? AddLayer(node, *entry) : AddThroughLinks(node, *entry);
    if (!result) {
      const std::vector<Value> results = AddInUnits(node);
      for (int i = 0; i < std::ssize(results); ++i) made_[node.result(i)] = results[i];
      if (!entry || !b_.ok()) return;
      result = ByFactors(results[0], entry, /*divide=*/true);
    }
    made_[node.result()] = b_.Convert(result, entry->type);
  }

  Value AddLayer(const Node& layer, const TensorRecipe& entry) {
    const TensorRecipe* input = EntryOf(layer.input());
    if (!input || (!entry.factors.empty() && !LimitsAllowFactors(layer))) return {};
    const auto [filter, bias] = QuantizeLayer(layer, *input, entry);
    return b_.Add(layer.op(),
                  {Scaled(layer.input()), b_.Convert(b_.Constant(filter), {}), b_.Constant(bias)});
  }

  Value AddThroughLinks(const Node& node, const TensorRecipe& entry) {
    const std::vector<ChannelLink> links = ChannelLinks(node);
    std::vector<bool> linked(node.inputs().size());
    for (const ChannelLink& link : links) {
      const TensorRecipe* from = EntryOf(node.input(link.operand));
      if (!from || from->factor(link.from) != entry.factor(link.to)) return {};
      linked[link.operand] = true;
    }
    if (links.empty()) return {};
    std::vector<Value> inputs;
    for (const Value x : node.inputs())
      inputs.push_back(linked[inputs.size()] ? Scaled(x) : Real(x));
    return b_.Add(node.op(), inputs);
  }

  std::vector<Value> AddInUnits(const Node& node) {
    if (IsMarker(node)) return {made_[node.input()]};
    if (IsEmbedding(node) && !entries_.float_tables.contains(&node)) return {AddEmbedding(node)};
    if (node.As<ArgMax>() && InUnits(node.input()))
      return {b_.Add(node.op(), {made_[node.input()]})};
    const absl::StatusOr<Op> op = WithNestedGraphs(node.op(), [&](const Graph& nested) {
      return Inserter(entries_, false, false).Run(nested);
    });
    if (!b_.Check(op.status())) return {};
    std::vector<Value> inputs;
    for (const Value x : node.inputs()) inputs.push_back(Real(x));
    return b_.AddAll(*op, inputs);
  }

  Value AddEmbedding(const Node& node) {
    const Tensor table = QuantizeEmbedding(node);
    const std::vector<float>& scales = table.type().element.quantization.scales;
    const auto rows_of = [&](const Tensor& tensor) {
      return b_.Add(node.op(), {b_.Constant(tensor), made_[node.input(1)]});
    };
    const Value codes =
        rows_of(table.WithType({ElementType::Quantized(DType::kI8, 1, 0), table.shape()}));
    const Value steps = rows_of(Tensor::Of({{}, {std::ssize(scales), 1}},
                                           std::vector<double>(scales.begin(), scales.end())));
    return b_.Binary(BinaryKind::kMul, b_.Convert(codes, {}), steps);
  }

  const Entries& entries_;
  bool quantized_inputs_;
  bool quantized_outputs_;
  Graph graph_;
  GraphBuilder b_{graph_};
  absl::flat_hash_map<Value, Value> made_;  // Integers, for a tensor of the recipe.
};

}  // namespace

absl::StatusOr<Graph> ApplyRecipe(const Graph& prepared, const Recipe& recipe, bool float_inputs) {
  AOTC_ASSIGN_OR_RETURN(const Entries entries, FindEntries(prepared, recipe));
  const bool quantized_ports = !recipe.float_ports;
  AOTC_ASSIGN_OR_RETURN(
      Graph graph,
      Inserter(entries, quantized_ports && !float_inputs, quantized_ports).Run(prepared));
  AOTC_RETURN_IF_ERROR(FuseQdq(graph));
  return graph;
}

}  // namespace aotc
