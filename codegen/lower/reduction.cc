// Pools, reductions and softmax.
#include "compiler/ops/reduction.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/copy.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"
#include "compiler/ops/pooling.h"

namespace aotc::codegen {
namespace {

constexpr std::string_view kHeader = "runtime/pool.h";
constexpr int64_t kMostInt8Terms = int64_t{1} << 23;  // Their sum fits an int32.

// A type of runtime/reducers.h and its value.
struct Reducer {
  std::string name;
  std::string type;
  std::string value = "{}";
};

Reducer Extreme(const TensorType& type, bool largest) {
  return {absl::StrCat(largest ? "max_" : "min_", Name(type.dtype())),
          Runtime("Extreme", {CType(type.dtype()), largest})};
}

Reducer FloatTotal(bool mean) {
  return {mean ? "mean_f32" : "sum_f32", Runtime("FloatTotal", {mean})};
}

std::string ReduceParams(int64_t rows, int64_t cols, int64_t channels, const std::string& strides,
                         const Reducer& reducer) {
  return Fields({{"rows", rows},
                 {"cols", cols},
                 {"channels", channels},
                 {"input", strides},
                 {"reducer", reducer.value}});
}

// [batch, rows, cols, channels] to [batch, 1, 1, channels].
void AddImageReduction(const View& input, const View& output, const Reducer& reducer,
                       Lowering& lowering) {
  const int64_t channels = input.shape[kChannels];
  const int64_t batch = input.shape[kBatch];
  const int64_t step = int64_t{4} * lowering.target().simd.lanes / input.element_bytes();
  const View partial = lowering.Temporary(DType::kI32, {batch, RoundUp(channels, step)});
  Call call = {
      .function = Runtime("ReduceImage"),
      .params_type = Runtime("ReduceParams", {reducer.type}),
      .params = Fixed(ReduceParams(input.shape[kHeight], input.shape[kWidth], channels,
                                   StridesLiteral(input), reducer)),
      .operands = {Operand::Read(input, kHeight), Operand::Write(partial), Operand::Write(output)},
      .rows = input.shape[kHeight]};
  RepeatOverBatch(call);
  Layer& layer = lowering.AddLayer(absl::StrCat("reduce_", reducer.name), kHeader, std::move(call));
  layer.in_order = true;
  layer.cycles *= 2;
}

void AddPool(const Node& node, const Window2D& window, const Reducer& reducer, Lowering& lowering) {
  const View input = lowering.Read(node.input(), Layout::kChannels);
  const View output = lowering.Write(node.result(), Layout::kChannels);
  if (!window.padded() && window.rows.size == input.shape[kHeight] &&
      window.cols.size == input.shape[kWidth]) {
    return AddImageReduction(input, output, reducer, lowering);
  }
  Call call = {.function = Runtime("Pool"),
               .params_type = Runtime("PoolParams", {reducer.type}),
               .params = Fixed(Fields(
                   {{"rows", AxisLiteral(window.rows, input.shape[kHeight], output.shape[kHeight])},
                    {"cols", AxisLiteral(window.cols, input.shape[kWidth], output.shape[kWidth])},
                    {"channels", input.shape[kChannels]},
                    {"input", StridesLiteral(input)},
                    {"output", StridesLiteral(output)},
                    {"reducer", reducer.value}})),
               .operands = {Operand::Read(input, kHeight, WindowRows(window.rows)),
                            Operand::Write(output, kHeight)},
               .rows = output.shape[kHeight]};
  RepeatOverBatch(call);
  lowering.AddLayer(absl::StrCat("pool_", reducer.name), kHeader, std::move(call)).cycles *= 2;
}

absl::StatusOr<Reducer> ChooseReducer(const Node& node, int64_t count) {
  const ReduceKind kind = node.As<Reduce>()->kind;
  const TensorType& type = node.input().type();
  if ((!IsFloat(type) && !IsInt8(type)) || type.dtype() != node.type().dtype() ||
      kind == ReduceKind::kProduct) {
    return NoKernelForTypes(node, Name(kind));
  }
  if (kind == ReduceKind::kMax || kind == ReduceKind::kMin) {
    return Extreme(type, kind == ReduceKind::kMax);
  }
  const bool mean = kind == ReduceKind::kMean;
  if (IsFloat(type)) return FloatTotal(mean);

  const ElementType& out = node.type().element;
  const float scale =
      SaturatingScale(type.element.scale() / (out.scale() * static_cast<float>(mean ? count : 1)));
  if (static_cast<double>(count) * std::max(scale, 1.0F) > kMostInt8Terms) {
    return Unsupported("a sum of ", count, " values at this scale may overflow 32 bits");
  }
  return Reducer{mean ? "mean_i8" : "sum_i8", Runtime("Int8Total"),
                 Braces({"{}", type.element.zero_point(), scale, Int8LimitsLiteral({}, out)})};
}

// The input as [outer, rows, cols, inner], where rows and cols are reduced.
View GroupReducedAxes(const Node& node, Lowering& lowering) {
  const std::vector<int64_t>& axes = node.As<Reduce>()->axes;
  const Shape& shape = node.input().shape();
  std::vector<int64_t> outer, reduced, inner;
  for (int64_t axis = 0; axis < static_cast<int64_t>(shape.size()); ++axis) {
    if (shape[axis] > 1 && std::find(axes.begin(), axes.end(), axis) != axes.end()) {
      reduced.push_back(axis);
    } else {
      (reduced.empty() ? outer : inner).push_back(axis);
    }
  }
  const auto count = [&](const std::vector<int64_t>& group) {
    int64_t product = 1;
    for (const int64_t axis : group) product *= shape[axis];
    return product;
  };
  const int64_t rows = reduced.empty() || count(inner) == 1 ? 1 : shape[reduced[0]];
  const Shape grouped = {count(outer), rows, count(reduced) / rows, count(inner)};

  std::vector<int64_t> order = outer;
  order.insert(order.end(), reduced.begin(), reduced.end());
  order.insert(order.end(), inner.begin(), inner.end());
  const View moved = lowering.Read(node.input()).Transposed(order);
  const auto view = moved.Reshaped(grouped);
  if (view && view->strides[kChannels] == 1 && (count(inner) > 1 || view->strides[kWidth] == 1)) {
    return *view;
  }
  const View copy = lowering.Temporary(moved.dtype, moved.shape);
  Copy(moved, copy, lowering);
  return *copy.Reshaped(grouped);
}

}  // namespace

absl::Status LowerMaxPool(const Node& node, Lowering& lowering) {
  if (!IsFloat(node.type()) && node.type().dtype() != DType::kI8) return NoKernelForTypes(node);
  AddPool(node, node.As<MaxPool>()->window, Extreme(node.type(), true), lowering);
  return absl::OkStatus();
}

absl::Status LowerAveragePool(const Node& node, Lowering& lowering) {
  const AveragePool& pool = *node.As<AveragePool>();
  if (IsFloat(node.type())) {
    AddPool(node, pool.window, FloatTotal(true), lowering);
  } else if (node.type().dtype() != DType::kI8) {
    return NoKernelForTypes(node);
  } else if (pool.window.taps() > kMostInt8Terms) {
    return Unsupported("a window of ", pool.window.taps(), " values may overflow 32 bits");
  } else {
    AddPool(node, pool.window,
            {"mean_i8", Runtime("Int8Average"), Braces({"{}", pool.ties_away_from})}, lowering);
  }
  return absl::OkStatus();
}

absl::Status LowerReduce(const Node& node, Lowering& lowering) {
  AOTC_ASSIGN_OR_RETURN(const Reducer reducer, ChooseReducer(node, node.input().type().elements() /
                                                                       node.type().elements()));
  const View input = GroupReducedAxes(node, lowering);
  const int64_t outer = input.shape[kBatch];
  const int64_t inner = input.shape[kChannels];
  if (inner > 1) {
    AddImageReduction(input, lowering.Write(node.result(), {outer, 1, 1, inner}, Layout::kChannels),
                      reducer, lowering);
    return absl::OkStatus();
  }
  lowering.AddLayer(
      absl::StrCat("reduce_rows_", reducer.name), kHeader,
      {.function = Runtime("ReduceRows"),
       .params_type = Runtime("ReduceParams", {reducer.type}),
       .params = Fixed(ReduceParams(outer, input.shape[kWidth], 1,
                                    Braces({input.strides[kBatch], 1}), reducer)),
       .operands = {Operand::Read(input, kBatch),
                    Operand::Write(lowering.Write(node.result(), {outer}, Layout::kDense), 0)},
       .rows = outer});
  return absl::OkStatus();
}

absl::Status LowerSoftmax(const Node& node, Lowering& lowering) {
  const TensorType& type = node.input().type();
  const bool is_float = IsFloat(type) && IsFloat(node.type());
  if (!is_float && !(IsInt8(type) && IsInt8(node.type()))) return NoKernelForTypes(node);

  const float beta = node.As<Softmax>()->beta;
  if (beta < 0) return Unsupported("beta is negative");
  const int64_t depth = type.shape.back();
  const Shape shape = {type.elements() / depth, depth};
  Operand input = Operand::Read(lowering.Read(node.input(), shape, Layout::kDense), 0);
  input.elementwise = true;
  const Operand output = Operand::Write(lowering.Write(node.result(), shape, Layout::kDense), 0);

  if (is_float) {
    const XnnpackKernel& exp = *FindXnnpackKernel("f32-raddstoreexpminusmax", lowering.target());
    Layer& layer = lowering.AddLayer("", "runtime/softmax.h",
                                     {.function = Runtime("FloatSoftmax", {exp.Symbol()}),
                                      .params_type = Runtime("FloatSoftmaxParams"),
                                      .params = Fixed(Fields({{"depth", depth}, {"beta", beta}})),
                                      .operands = {input, output},
                                      .rows = shape[0]});
    Lowering::Uses(layer, exp);
    layer.cycles = 10 * static_cast<double>(shape[0]) + 8 * layer.cycles;
    return absl::OkStatus();
  }
  std::string table;
  for (const int32_t entry : SoftmaxTable(type.element.scale(), beta, depth)) {
    AppendBytes(table, entry);
  }
  const ElementType& out = node.type().element;
  lowering
      .AddLayer("softmax_i8", "runtime/softmax.h",
                {.function = Runtime("Int8Softmax"),
                 .params_type = Runtime("Int8SoftmaxParams"),
                 .params = Fixed(Fields({{"depth", depth},
                                         {"output_scale", out.scale()},
                                         {"limits", Int8LimitsLiteral({}, out)}})),
                 .operands = {input, Operand::Read(lowering.Weights(table)), output},
                 .rows = shape[0]})
      .cycles = static_cast<double>(20 * shape[0] + 3 * type.elements());
  return absl::OkStatus();
}

}  // namespace aotc::codegen
