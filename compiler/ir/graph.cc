#include "compiler/ir/graph.h"

#include <map>
#include <set>
#include <utility>

#include "absl/log/check.h"
#include "compiler/ir/annotations.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

std::vector<TensorType> TypesOf(const std::vector<Value>& values) {
  std::vector<TensorType> types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(value.type());
  return types;
}

absl::Status VerifyState(const Graph& graph) {
  std::map<std::string, TensorType> read;
  for (const Node& node : graph.nodes()) {
    const auto* state = node.As<ReadState>();
    if (state && !read.emplace(state->variable, node.type()).second) {
      return Invalid("variable ", Quoted(state->variable), " is read twice");
    }
  }
  std::set<std::string> written;
  for (const Node& node : graph.nodes()) {
    const auto* state = node.As<WriteState>();
    if (!state) continue;
    if (!written.insert(state->variable).second) {
      return Invalid("variable ", Quoted(state->variable), " is written twice");
    }
    const auto found = read.find(state->variable);
    if (found != read.end() && found->second != node.input().type()) {
      return Invalid("variable ", Quoted(state->variable), " is read as ", ToString(found->second),
                     " but written as ", ToString(node.input().type()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

const Tensor* Value::constant() const {
  const auto* constant = node->As<Constant>();
  return constant ? &constant->value : nullptr;
}

std::vector<Node*> Value::users() const {
  std::vector<Node*> users;
  for (const Node::Use& use : node->uses_) {
    if (use.user->input(use.operand).index == index) users.push_back(use.user);
  }
  return users;
}

Node* Value::SoleUser() const {
  Node* sole = nullptr;
  for (const Node::Use& use : node->uses_) {
    if (use.user->input(use.operand).index != index) continue;
    if (sole) return nullptr;
    sole = use.user;
  }
  return sole;
}

std::vector<TensorType> Node::InputTypeList() const { return TypesOf(inputs_); }

int64_t Node::Macs() const { return types_.empty() ? 0 : op_.Macs(InputTypeList(), type()); }

Graph Graph::Clone() const {
  Graph copy;
  std::vector<Node*> copies(next_id_);
  for (const Node& node : nodes_) {
    std::vector<Value> inputs = node.inputs_;
    for (Value& input : inputs) input.node = copies[input.node->id_];
    copies[node.id_] = copy.Insert(node.op_, std::move(inputs), node.types_, node.name_, nullptr);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) copy.inputs_[i] = copies[inputs_[i]->id_];
  for (size_t i = 0; i < outputs_.size(); ++i) copy.outputs_[i] = copies[outputs_[i]->id_];
  copy.annotations_ = annotations_;
  return copy;
}

const Annotations& Graph::annotations() const {
  static const auto* const kNone = new Annotations;
  return annotations_ ? *annotations_ : *kNone;
}

void Graph::Annotate(Annotations annotations) {
  annotations_ = std::make_shared<const Annotations>(std::move(annotations));
}

absl::StatusOr<Node*> Graph::Add(Op op, std::vector<Value> inputs, std::string name, Node* before) {
  AOTC_ASSIGN_OR_RETURN(std::vector<TensorType> types, op.Infer(TypesOf(inputs)));
  for (const TensorType& type : types) AOTC_RETURN_IF_ERROR(Validate(type));
  return Insert(std::move(op), std::move(inputs), std::move(types), std::move(name), before);
}

Value Graph::AddInput(std::string name, TensorType type) {
  return Insert(Input{type}, {}, {type}, std::move(name), nullptr)->result();
}

Value Graph::AddConstant(Tensor value, Node* before) {
  const TensorType type = value.type();
  return Insert(Constant{std::move(value)}, {}, {type}, "", before)->result();
}

void Graph::AddOutput(std::string name, Value value) {
  Insert(Output{}, {value}, {}, std::move(name), nullptr);
}

Node* Graph::Insert(Op op, std::vector<Value> inputs, std::vector<TensorType> types,
                    std::string name, Node* before) {
  const auto position =
      nodes_.insert(before ? before->position_ : nodes_.end(), Node(std::move(op)));
  Node* node = &*position;
  node->position_ = position;
  node->id_ = next_id_++;
  node->name_ = std::move(name);
  node->types_ = std::move(types);
  node->inputs_ = std::move(inputs);
  node->use_slots_.resize(node->inputs_.size());
  for (int operand = 0; operand < std::ssize(node->inputs_); ++operand) Link(node, operand);
  if (node->As<Input>()) inputs_.push_back(node);
  if (node->As<Output>()) outputs_.push_back(node);
  return node;
}

void Graph::Link(Node* user, int operand) {
  std::vector<Node::Use>& uses = user->inputs_[operand].node->uses_;
  user->use_slots_[operand] = uses.size();
  uses.push_back({user, operand});
}

void Graph::Unlink(Node* user, int operand) {
  std::vector<Node::Use>& uses = user->inputs_[operand].node->uses_;
  const size_t slot = user->use_slots_[operand];
  const Node::Use moved = uses.back();
  uses[slot] = moved;
  moved.user->use_slots_[moved.operand] = slot;
  uses.pop_back();
}

void Graph::ReplaceUses(Value from, Value to) {
  CHECK(from.type() == to.type()) << ToString(from.type()) << " vs " << ToString(to.type());
  const std::vector<Node::Use> uses = from.node->uses_;
  for (const Node::Use& use : uses) {
    if (use.user->input(use.operand) == from) SetInput(use.user, use.operand, to);
  }
}

void Graph::SetInput(Node* node, int operand, Value value) {
  Unlink(node, operand);
  node->inputs_[operand] = value;
  Link(node, operand);
}

void Graph::Rename(Node* node, std::string name) { node->name_ = std::move(name); }

void Graph::Erase(Node* node) {
  CHECK(!node->used());
  for (int operand = 0; operand < std::ssize(node->inputs_); ++operand) Unlink(node, operand);
  if (node->As<Input>()) std::erase(inputs_, node);
  if (node->As<Output>()) std::erase(outputs_, node);
  nodes_.erase(node->position_);
}

void Graph::RemoveDeadNodes() {
  const auto dead = [](const Node& node) {
    return !node.used() && !node.As<Input>() && !HasEffect(node);
  };
  std::vector<Node*> pending;
  for (Node& node : nodes_) {
    if (dead(node)) pending.push_back(&node);
  }
  while (!pending.empty()) {
    Node* node = pending.back();
    pending.pop_back();
    for (int operand = 0; operand < std::ssize(node->inputs_); ++operand) {
      Unlink(node, operand);
      if (Node* producer = node->input(operand).node; dead(*producer)) pending.push_back(producer);
    }
    nodes_.erase(node->position_);
  }
}

void Graph::SortTopologically() {
  // Takes nodes in their present order, and pulls a late producer to just ahead of its first user.
  enum class Mark : uint8_t { kNew, kOpen, kPlaced };
  std::vector<Mark> marks(next_id_, Mark::kNew);
  std::vector<std::pair<Node*, size_t>> stack;
  std::list<Node> sorted;
  while (!nodes_.empty()) {
    stack.emplace_back(&nodes_.front(), 0);
    while (!stack.empty()) {
      auto& [node, next_operand] = stack.back();
      marks[node->id_] = Mark::kOpen;
      if (next_operand == node->inputs_.size()) {
        marks[node->id_] = Mark::kPlaced;
        sorted.splice(sorted.end(), nodes_, node->position_);
        stack.pop_back();
        continue;
      }
      Node* producer = node->inputs_[next_operand++].node;
      CHECK(marks[producer->id_] != Mark::kOpen) << "cycle through " << Quoted(producer->name_);
      if (marks[producer->id_] == Mark::kNew) stack.emplace_back(producer, 0);
    }
  }
  nodes_.splice(nodes_.end(), sorted);
}

int64_t Graph::Macs() const {
  int64_t total = 0;
  for (const Node& node : nodes_) {
    if (__builtin_add_overflow(total, node.Macs(), &total)) return HighestInteger(DType::kI64);
  }
  return total;
}

bool Graph::UsesAreListed(const Node& node) {
  for (size_t slot = 0; slot < node.uses_.size(); ++slot) {
    const auto [user, operand] = node.uses_[slot];
    if (user->input(operand).node != &node || user->use_slots_[operand] != slot) return false;
  }
  return true;
}

std::vector<const Graph*> NestedGraphs(const Op& op) {
  std::vector<const Graph*> graphs;
  if (op.evaluable()) return graphs;
  for (const Field& field : op.fields()) {
    const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&field.value);
    if (graph && *graph) graphs.push_back(graph->get());
  }
  return graphs;
}

bool HasEffect(const Node& node) {
  for (const Graph* nested : NestedGraphs(node.op())) {
    for (const Node& inner : nested->nodes()) {
      if (!inner.As<Output>() && HasEffect(inner)) return true;
    }
  }
  return node.types().empty();
}

absl::Status Verify(const Graph& graph) {
  std::vector<const Node*> seen(graph.id_limit());
  for (const Node& node : graph.nodes()) {
    const auto broken = [&](std::string_view reason) {
      return Invalid("node ", Quoted(node.name()), " (", node.op().name(), "): ", reason);
    };
    for (const Value input : node.inputs()) {
      if (input.node->id() >= graph.id_limit() || seen[input.node->id()] != input.node ||
          input.index >= std::ssize(input.node->types())) {
        return broken("it reads a value that no earlier node makes");
      }
    }
    if (!Graph::UsesAreListed(node)) return broken("its list of uses is wrong");
    const auto types = node.op().Infer(node.InputTypeList());
    if (!types.ok()) return broken(types.status().message());
    if (*types != node.types()) return broken("its types do not follow from its inputs");
    for (const TensorType& type : *types) {
      if (const absl::Status valid = Validate(type); !valid.ok()) return broken(valid.message());
    }
    seen[node.id()] = &node;
  }
  return VerifyState(graph);
}

}  // namespace aotc
