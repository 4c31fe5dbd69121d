// Composes ops tersely, for importers and rewrites.
//
// The first error sticks. From then on nothing is added, and every call returns a stand-in: an f32
// scalar that belongs to no graph of the caller's. So calls can be chained freely, but check ok()
// before you index a result's shape or hand it to the graph.
#ifndef AOTC_COMPILER_OPS_COMMON_BUILDER_H_
#define AOTC_COMPILER_OPS_COMMON_BUILDER_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/graph.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/movement.h"

namespace aotc {

class FoldingBudget;

class GraphBuilder {
 public:
  // New nodes get `name`, and go just ahead of `before`, or at the end.
  explicit GraphBuilder(Graph& graph, std::string name = "", Node* before = nullptr)
      : graph_(graph), name_(std::move(name)), before_(before) {}

  Graph& graph() { return graph_; }
  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  // From now on, an op on constants becomes a constant, unless that grows too much or is too slow.
  // A model that overdraws the budget is refused, so all its builders must share one.
  void FoldConstants(FoldingBudget* budget) { budget_ = budget; }
  FoldingBudget* budget() const { return budget_; }
  // For a constant that the caller is about to compute. Returns ok().
  bool Spend(int64_t bytes);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  absl::Status TakeStatus() { return std::exchange(status_, absl::OkStatus()); }
  Value Fail(const absl::Status& error);   // Returns the stand-in.
  bool Check(const absl::Status& status);  // Keeps any error, and returns ok().
  absl::StatusOr<Value> Finish(Value result) const;

  Value Add(Op op, std::vector<Value> inputs);                  // The first result.
  std::vector<Value> AddAll(Op op, std::vector<Value> inputs);  // Empty after an error.

  Value Constant(Tensor value);
  Value Splat(const TensorType& type, double stored);
  Value Scalar(float value);
  Value Integers(const std::vector<int64_t>& values, DType dtype = DType::kI32);  // Rank 1.
  Value ZeroBias(Value x, int64_t channels);  // Of the type that a convolution of x takes.

  // These add nothing where they would change nothing.
  Value Reshape(Value x, Shape shape);
  Value Transpose(Value x, std::vector<int64_t> permutation);
  Value Slice(Value x, std::vector<int64_t> begin, Shape shape, std::vector<int64_t> step = {});
  Value SliceAxis(Value x, int64_t axis, int64_t begin, int64_t size);
  Value Concat(std::vector<Value> parts, int64_t axis);
  Value Pad(Value x, std::vector<Padding> amounts);  // With real zero.
  Value Convert(Value x, const ElementType& type);
  Value Bitcast(Value x, const ElementType& type);
  Value Clamp(Value x, const ResultSpec& output);
  Value WithRank(Value x, int rank);  // Puts axes of extent 1 in front, up to `rank`.

  // These align ranks as NumPy does.
  Value Broadcast(Value x, Shape shape);
  Value Binary(BinaryKind kind, Value a, Value b, const ResultSpec& output = {});
  Value Select(Value condition, Value if_true, Value if_false);

  Value Unary(UnaryKind kind, Value x);

 private:
  Graph& graph_;
  std::string name_;
  Node* before_;
  absl::Status status_;
  FoldingBudget* budget_ = nullptr;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_COMMON_BUILDER_H_
