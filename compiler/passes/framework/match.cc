#include "compiler/passes/framework/match.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/resize.h"

namespace aotc {
namespace {

// An attribute that several ops have. `kMember` picks it out of any of them.
template <typename Attribute, auto kMember, typename... Ops>
struct SharedAttribute {
  static const Attribute* Find(const Op& op) {
    const Attribute* found = nullptr;
    ((found = op.As<Ops>() != nullptr ? kMember(*op.As<Ops>()) : found), ...);
    return found;
  }
  static Op With(const Op& op, const Attribute& value) {
    Op result = op;
    const auto set = [&](auto definition) {
      *kMember(definition) = value;
      result = definition;
    };
    ((op.As<Ops>() != nullptr ? set(*op.As<Ops>()) : void()), ...);
    return result;
  }
};

constexpr auto kOutput = [](auto& op) { return &op.output; };
constexpr auto kWindow = [](auto& op) { return &op.window; };
using StagedOps = SharedAttribute<ResultSpec, kOutput, Conv2D, DepthwiseConv2D, TransposedConv2D,
                                  Dense, BatchMatMul, Binary, Clamp>;
using WindowedOps = SharedAttribute<Window2D, kWindow, Conv2D, DepthwiseConv2D, MaxPool>;

}  // namespace

bool PicksElements(const Node* node) {
  const Resize* resize = node->As<Resize>();
  return IsAnyOf<Reshape, Transpose, Slice, Concat, MaxPool>(node) ||
         (resize != nullptr && resize->method == ResizeMethod::kNearest);
}

Value OperandOf(UnaryKind kind, Value value) {
  const Match<Unary> unary(value);
  return unary && unary->kind == kind ? unary.input() : Value{};
}

Match<Binary> MatchArithmetic(BinaryKind kind, Value value) {
  const Match<Binary> binary(value);
  if (!binary || binary->kind != kind || binary->output.clamps() || !IsFloat(value)) return {};
  return binary;
}

std::optional<float> SplatOf(Value value) {
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || !IsFloat(value) || !tensor->IsSplat()) return std::nullopt;
  return tensor->data<float>()[0];
}

std::optional<std::vector<float>> PerChannel(Value value, int64_t channels) {
  const Tensor* tensor = value.constant();
  if (tensor == nullptr || !IsFloat(value) || tensor->size() == 0) return std::nullopt;
  const absl::Span<const float> data = tensor->data<float>();
  const int64_t period = value.shape().empty() ? 1 : value.shape().back();
  if (period != 1 && period != channels) return std::nullopt;
  for (size_t i = 0; i < data.size(); ++i) {
    if (!std::isfinite(data[i]) || data[i] != data[i % period]) return std::nullopt;
  }
  if (period == 1) return std::vector<float>(channels, data[0]);
  return std::vector<float>(data.begin(), data.begin() + channels);
}

Tensor ChannelTensor(const std::vector<double>& values, int rank) {
  Shape shape(rank, 1);
  shape.back() = std::ssize(values);
  return Tensor::Of({{DType::kF32}, shape}, values);
}

std::optional<std::vector<int64_t>> OperandAxes(const Shape& operand, const Shape& result) {
  std::vector<int64_t> axes(result.size(), -1);
  int64_t next = 0;
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == 1) continue;
    while (next < std::ssize(operand) && operand[next] == 1) ++next;
    if (next == std::ssize(operand) || operand[next] != result[axis]) return std::nullopt;
    axes[axis] = next++;
  }
  return axes;
}

std::vector<int> Positions(const Graph& graph) {
  std::vector<int> positions(graph.id_limit());
  int count = 0;
  for (const Node& node : graph.nodes()) positions[node.id()] = count++;
  return positions;
}

const ResultSpec* ResultSpecOf(const Op& op) { return StagedOps::Find(op); }

Op WithResultSpec(const Op& op, const ResultSpec& output) { return StagedOps::With(op, output); }

ResultSpec ClampedAgain(ResultSpec first, const ResultSpec& second) {
  first.min = std::clamp(first.min, second.min, second.max);
  first.max = std::clamp(first.max, second.min, second.max);
  return first;
}

bool LimitsIgnoreScale(const ResultSpec& output) {
  return (output.min == 0 || std::isinf(output.min)) && (output.max == 0 || std::isinf(output.max));
}

const Window2D* WindowOf(const Op& op) { return WindowedOps::Find(op); }

const Window2D* AnyWindowOf(const Op& op) {
  const auto* average = op.As<AveragePool>();
  return average ? &average->window : WindowOf(op);
}

Op WithWindow(const Op& op, const Window2D& window) {
  if (!op.As<AveragePool>()) return WindowedOps::With(op, window);
  AveragePool average = *op.As<AveragePool>();
  average.window = window;
  return average;
}

Tensor TransposeFilter(const Tensor& filter, const Shape& view,
                       const std::vector<int64_t>& permutation, const TensorType& result) {
  const Tensor stored = filter.WithType({{filter.type().dtype()}, view});
  return Transposed(stored, permutation).WithType(result);
}

}  // namespace aotc
