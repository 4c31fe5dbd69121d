// A dataflow graph with static types. Nodes are kept in an order in which they can run.
#ifndef AOTC_COMPILER_IR_GRAPH_H_
#define AOTC_COMPILER_IR_GRAPH_H_

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "compiler/ir/op.h"

namespace aotc {

class Node;
struct Annotations;

// One result of a node.
struct Value {
  Node* node = nullptr;
  int index = 0;

  const TensorType& type() const;
  const Shape& shape() const { return type().shape; }
  const Tensor* constant() const;    // Null unless a Constant produces it.
  std::vector<Node*> users() const;  // Once for each use, outputs included.
  Node* SoleUser() const;            // Null unless it has exactly one use.

  explicit operator bool() const { return node != nullptr; }
  bool operator==(const Value&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Value& value) {
    return H::combine(std::move(state), value.node, value.index);
  }
};

class Node {
 public:
  const Op& op() const { return op_; }
  template <OpDefinition T>
  const T* As() const {
    return op_.As<T>();
  }

  // From the source model: any bytes, and not unique.
  const std::string& name() const { return name_; }
  // Unique in its graph, never reused, and below Graph::id_limit().
  int id() const { return id_; }

  const std::vector<Value>& inputs() const { return inputs_; }
  Value input(int index = 0) const { return inputs_[index]; }
  std::vector<TensorType> InputTypeList() const;

  const std::vector<TensorType>& types() const { return types_; }
  const TensorType& type() const { return types_[0]; }
  Value result(int index = 0) const { return {const_cast<Node*>(this), index}; }
  bool used() const { return !uses_.empty(); }
  int64_t Macs() const;
  Region InputRegion(int input, int axis) const {
    return op_.InputRegion(InputTypeList(), input, axis);
  }

 private:
  friend class Graph;
  friend struct Value;

  struct Use {
    Node* user;
    int operand;
  };
  explicit Node(Op op) : op_(std::move(op)) {}

  Op op_;
  std::string name_;
  int id_ = 0;
  std::vector<Value> inputs_;
  std::vector<TensorType> types_;
  std::vector<Use> uses_;
  std::vector<size_t> use_slots_;  // Where each input's producer lists this use.
  std::list<Node>::iterator position_;
};

inline const TensorType& Value::type() const { return node->types()[index]; }

class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  Graph Clone() const;

  // Infers and validates the result types. Appends the node, or puts it just ahead of `before`.
  absl::StatusOr<Node*> Add(Op op, std::vector<Value> inputs, std::string name = "",
                            Node* before = nullptr);
  Value AddInput(std::string name, TensorType type);
  Value AddConstant(Tensor value, Node* before = nullptr);
  void AddOutput(std::string name, Value value);

  // The types must be equal.
  void ReplaceUses(Value from, Value to);
  void SetInput(Node* node, int operand, Value value);
  void Rename(Node* node, std::string name);
  // The node must be unused. Erasing an Input or Output removes that port.
  void Erase(Node* node);
  // Erases what no node with an effect depends on. Inputs stay.
  void RemoveDeadNodes();
  // Restores a runnable order after edits, moving as little as it can.
  void SortTopologically();

  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  const std::vector<Node*>& inputs() const { return inputs_; }    // Input nodes, in API order.
  const std::vector<Node*>& outputs() const { return outputs_; }  // Output nodes, in API order.
  int id_limit() const { return next_id_; }
  int64_t Macs() const;

  const Annotations& annotations() const;
  void Annotate(Annotations annotations);

 private:
  friend absl::Status Verify(const Graph& graph);

  Node* Insert(Op op, std::vector<Value> inputs, std::vector<TensorType> types, std::string name,
               Node* before);
  static void Link(Node* user, int operand);
  static void Unlink(Node* user, int operand);
  static bool UsesAreListed(const Node& node);

  std::list<Node> nodes_;
  std::vector<Node*> inputs_;
  std::vector<Node*> outputs_;
  int next_id_ = 0;
  std::shared_ptr<const Annotations> annotations_;
};

// The graphs among an op's attributes.
std::vector<const Graph*> NestedGraphs(const Op& op);

// Whether a node must run even if nothing reads it: an output, a write, a check, or what holds one.
bool HasEffect(const Node& node);

// Checks order, use lists, state variables and every node's types.
absl::Status Verify(const Graph& graph);

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_GRAPH_H_
