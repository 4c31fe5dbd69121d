#include "compiler/ops/common/builder.h"

#include <algorithm>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/folding.h"

namespace aotc {
namespace {

// One fold may give a small tensor, or widen its inputs from 8 bits to 32.
constexpr int64_t kSmallTensorBytes = int64_t{1} << 20;
constexpr int64_t kMaxGrowth = 4;

Value StandIn() {
  static const Value kStandIn = (new Graph)->AddInput("", {});
  return kStandIn;
}

// This holds wherever the fold-constants pass would fire, so that the budget covers that too.
bool ShouldFold(const Node& node) {
  if (node.inputs().empty() || !node.op().evaluable() || TooSlowToFold(node)) return false;
  int64_t read = 0, made = 0, more_elements = 0;
  bool reads_empty = false;
  for (const Value input : node.inputs()) {
    if (!input.constant() && input.type().elements() > 0) return false;
    reads_empty |= input.type().elements() == 0;
    read += input.type().bytes();
    more_elements -= input.type().elements();
  }
  for (const TensorType& type : node.types()) {
    made += type.bytes();
    more_elements += type.elements();
  }
  return reads_empty || more_elements <= kSpareFoldedElements ||
         made <= std::max(kSmallTensorBytes, kMaxGrowth * read);
}

}  // namespace

Value GraphBuilder::Fail(const absl::Status& error) {
  status_.Update(error);
  return StandIn();
}

bool GraphBuilder::Check(const absl::Status& status) {
  status_.Update(status);
  return ok();
}

absl::StatusOr<Value> GraphBuilder::Finish(Value result) const {
  AOTC_RETURN_IF_ERROR(status_);
  return result;
}

bool GraphBuilder::Spend(int64_t bytes) {
  return budget_ == nullptr ? ok() : Check(budget_->Spend(bytes, bytes / 4));
}

std::vector<Value> GraphBuilder::AddAll(Op op, std::vector<Value> inputs) {
  if (!ok()) return {};
  const absl::StatusOr<Node*> added = graph_.Add(std::move(op), std::move(inputs), name_, before_);
  if (!Check(added.status())) return {};
  Node* node = *added;
  std::vector<Value> results;
  if (budget_ == nullptr || !ShouldFold(*node)) {
    for (int i = 0; i < std::ssize(node->types()); ++i) results.push_back(node->result(i));
    return results;
  }
  if (!Check(budget_->SpendOn(*node))) {
    graph_.Erase(node);
    return {};
  }
  std::vector<Tensor> in, out(node->types().begin(), node->types().end());
  for (const Value input : node->inputs()) {
    in.push_back(input.constant() ? *input.constant() : Tensor(input.type()));
  }
  node->op().Evaluate(in, absl::MakeSpan(out));
  graph_.Erase(node);
  for (Tensor& tensor : out) results.push_back(graph_.AddConstant(std::move(tensor), before_));
  return results;
}

Value GraphBuilder::Add(Op op, std::vector<Value> inputs) {
  const std::vector<Value> results = AddAll(std::move(op), std::move(inputs));
  return results.empty() ? StandIn() : results[0];
}

Value GraphBuilder::Constant(Tensor value) {
  if (!Check(Validate(value.type()))) return StandIn();
  return graph_.AddConstant(std::move(value), before_);
}

Value GraphBuilder::Splat(const TensorType& type, double stored) {
  if (!Check(Validate(type))) return StandIn();
  // A few bytes of a file can ask for this, so a large one stays a broadcast.
  if (type.bytes() > kSmallTensorBytes)
    return Broadcast(Splat(type.WithShape({}), stored), type.shape);
  return Spend(type.bytes()) ? graph_.AddConstant(Tensor::Of(type, {stored}), before_) : StandIn();
}

Value GraphBuilder::Scalar(float value) { return Splat({}, value); }

Value GraphBuilder::Integers(const std::vector<int64_t>& values, DType dtype) {
  Tensor tensor({{dtype}, {std::ssize(values)}});
  tensor.SetIntegers(values);
  return Constant(std::move(tensor));
}

Value GraphBuilder::ZeroBias(Value x, int64_t channels) {
  // However long it is, it cannot stay a broadcast, since kernels pack it.
  const TensorType type = {{x.type().quantized() ? DType::kI32 : DType::kF32}, {channels}};
  return Check(Validate(type)) && Spend(type.bytes()) ? Constant(Tensor(type)) : StandIn();
}

Value GraphBuilder::Reshape(Value x, Shape shape) {
  return x.shape() == shape ? x : Add(aotc::Reshape{std::move(shape)}, {x});
}

Value GraphBuilder::Transpose(Value x, std::vector<int64_t> permutation) {
  const aotc::Transpose transpose = {std::move(permutation)};
  if (!Check(transpose.Infer({x.type()}).status())) return StandIn();
  if (std::is_sorted(transpose.permutation.begin(), transpose.permutation.end())) return x;
  return Add(transpose, {x});
}

Value GraphBuilder::Slice(Value x, std::vector<int64_t> begin, Shape shape,
                          std::vector<int64_t> step) {
  for (size_t axis = 0; axis < std::min(step.size(), shape.size()); ++axis) {
    if (shape[axis] <= 1 && step[axis] != 0) step[axis] = 1;
  }
  if (step == Shape(shape.size(), 1)) step.clear();
  if (step.empty() && shape == x.shape() && begin == Shape(shape.size(), 0)) return x;
  return Add(aotc::Slice{std::move(begin), std::move(shape), std::move(step)}, {x});
}

Value GraphBuilder::SliceAxis(Value x, int64_t axis, int64_t begin, int64_t size) {
  if (!Check(CheckAxis(axis, x.type()))) return StandIn();
  Shape corner(x.shape().size()), shape = x.shape();
  corner[axis] = begin;
  shape[axis] = size;
  return Slice(x, std::move(corner), std::move(shape));
}

Value GraphBuilder::Concat(std::vector<Value> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : Add(aotc::Concat{axis}, std::move(parts));
}

Value GraphBuilder::Pad(Value x, std::vector<Padding> amounts) {
  if (amounts == std::vector<Padding>(x.shape().size())) return x;
  const double zero = x.type().element.zero_point();
  return Add(aotc::Pad{std::move(amounts), PadMode::kConstant, zero}, {x});
}

Value GraphBuilder::Convert(Value x, const ElementType& type) {
  return x.type().element == type ? x : Add(aotc::Convert{type}, {x});
}

Value GraphBuilder::Bitcast(Value x, const ElementType& type) {
  return x.type().element == type ? x : Add(aotc::Bitcast{type}, {x});
}

Value GraphBuilder::Clamp(Value x, const ResultSpec& output) {
  if (output.clamps()) return Add(aotc::Clamp{output}, {x});
  return output.type ? Convert(x, *output.type) : x;
}

Value GraphBuilder::WithRank(Value x, int rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), std::max(rank - x.type().rank(), 0), 1);
  return Reshape(x, std::move(shape));
}

Value GraphBuilder::Broadcast(Value x, Shape shape) {
  x = WithRank(x, static_cast<int>(shape.size()));
  return x.shape() == shape ? x : Add(aotc::Broadcast{std::move(shape)}, {x});
}

Value GraphBuilder::Binary(BinaryKind kind, Value a, Value b, const ResultSpec& output) {
  const int rank = std::max(a.type().rank(), b.type().rank());
  return Add(aotc::Binary{kind, output}, {WithRank(a, rank), WithRank(b, rank)});
}

Value GraphBuilder::Select(Value condition, Value if_true, Value if_false) {
  const int rank =
      std::max({condition.type().rank(), if_true.type().rank(), if_false.type().rank()});
  return Add(aotc::Select{},
             {WithRank(condition, rank), WithRank(if_true, rank), WithRank(if_false, rank)});
}

Value GraphBuilder::Unary(UnaryKind kind, Value x) { return Add(aotc::Unary{kind}, {x}); }

}  // namespace aotc
