// Pools and reductions.
#include "codegen/lower/reduction/reduction.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/copy.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/numerics/fixed_point_reductions.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"

namespace aotc::codegen {
namespace {

constexpr std::string_view kHeader = "runtime/kernels/reduce/pool.h";
constexpr int64_t kMostInt8Terms = int64_t{1} << 23;  // Their sum fits an int32.
// Float sums of this many terms are compensated. So are those over an image, which have few results
// for their work, and where instance norm magnifies any error in the mean.
constexpr int64_t kLongSum = 256;
constexpr int64_t kSmallImage = 9;
constexpr int64_t kLongImageSide = 16;  // From here on, a sum for each row costs little.

// A type of runtime/kernels/reduce/reducers.h and its value.
struct Reducer {
  std::string name;
  Literal type;
  Literal value = {};
  bool is_scalar = false;  // Of runtime/kernels/reduce/scalar_reducers.h instead.
  bool is_compensated = false;
  bool is_extreme = false;
};

// Vector code needs a scalar reducer to keep its type, and that to have at most 32 bits.
Reducer Lanewise(const Reducer& scalar) {
  if (!scalar.is_scalar) return scalar;
  return {scalar.name, Runtime("Lanewise", {scalar.type}), Braces({scalar.value}), true};
}

Layer& AddReducerLayer(std::string_view kernel, const Reducer& reducer, Call call,
                       Lowering& lowering) {
  Layer& layer =
      lowering.AddLayer(absl::StrCat(kernel, "_", reducer.name), kHeader, std::move(call));
  if (reducer.is_scalar) layer.headers.insert("runtime/kernels/reduce/scalar_reducers.h");
  layer.cycles *= reducer.is_scalar ? 8 : 2;
  return layer;
}

Reducer Extreme(const TensorType& type, bool largest) {
  const bool is_scalar = !IsFloat(type) && type.dtype() != DType::kI8;
  return {.name = absl::StrCat(largest ? "max_" : "min_", Name(type.dtype())),
          .type = Runtime(is_scalar ? "ScalarExtreme" : "Extreme",
                          {CType(type.dtype()), {"largest", largest}}),
          .is_scalar = is_scalar,
          .is_extreme = true};
}

// `kind` is a TotalKind of runtime/kernels/reduce/reducers.h.
Reducer FloatTotal(std::string_view kind, bool compensated) {
  const bool mean = kind != "kSum";
  return {.name = mean ? "mean_f32" : "sum_f32",
          .type = compensated ? Runtime("CompensatedTotal", {{"mean", mean}})
                              : Runtime("FloatTotal", {Runtime(absl::StrCat("TotalKind::", kind))}),
          .is_compensated = compensated};
}

Literal ReduceParams(int64_t rows, int64_t cols, int64_t channels, const Literal& strides,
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
  const int64_t rows = input.shape[kHeight], cols = input.shape[kWidth];
  const int64_t channels = input.shape[kChannels];
  const int64_t step = int64_t{4} * lowering.target().isa.simd.lanes / input.element_bytes();
  const bool on_threads = !reducer.is_scalar && std::min(rows, cols) >= kLongImageSide &&
                          lowering.options().ThreadRatios().size() > 1;
  const DType room = reducer.is_scalar || reducer.is_compensated ? DType::kI64 : DType::kI32;
  const int64_t lanes = RoundUp(channels, step);
  // An extreme keeps values of its own type.
  const View sums = on_threads ? lowering.Temporary(reducer.is_extreme ? input.dtype : room,
                                                    {input.shape[kBatch], rows, lanes})
                               : lowering.Temporary(room, {input.shape[kBatch], lanes});
  const auto add = [&](std::string_view kernel, std::string_view function,
                       std::vector<Operand> operands, int64_t call_rows) -> Layer& {
    Call call = {.function = Runtime(function),
                 .params_type = Runtime("ReduceParams", {reducer.type}),
                 .params = ReduceParams(rows, cols, channels, StridesLiteral(input), reducer),
                 .operands = std::move(operands),
                 .rows = call_rows,
                 .known = true};
    RepeatOverBatch(call);
    return AddReducerLayer(kernel, reducer, std::move(call), lowering);
  };
  const Operand image = Operand::Read(input, kHeight);
  if (on_threads) {
    add("reduce", "SumImageRows", {image, Operand::Write(sums, kHeight)}, rows);
    add("join", "JoinImageRows", {Operand::Read(sums), Operand::Write(output)}, 1);
  } else {
    add("reduce", "ReduceImage", {image, Operand::Write(sums), Operand::Write(output)}, rows)
        .in_order = true;
  }
}

void AddPool(const View& input, const View& output, const Window2D& window, const Reducer& reducer,
             Lowering& lowering) {
  if (!window.padded() && window.rows.size == input.shape[kHeight] &&
      window.cols.size == input.shape[kWidth]) {
    // A sequence in one row becomes a column, so that it can come in stripes.
    const View image =
        input.shape[kHeight] == 1 ? input.Transposed({kBatch, kWidth, kHeight, kChannels}) : input;
    return AddImageReduction(image, output, reducer, lowering);
  }
  Call call = {.function = Runtime("Pool"),
               .params_type = Runtime("PoolParams", {reducer.type}),
               .params = Fields(
                   {{"rows", AxisLiteral(window.rows, input.shape[kHeight], output.shape[kHeight])},
                    {"cols", AxisLiteral(window.cols, input.shape[kWidth], output.shape[kWidth])},
                    {"channels", input.shape[kChannels]},
                    {"input", StridesLiteral(input)},
                    {"output", StridesLiteral(output)},
                    {"reducer", reducer.value}}),
               .operands = {Operand::Read(input, kHeight, IndexMap::Window(window.rows)),
                            Operand::Write(output, kHeight)},
               .rows = output.shape[kHeight],
               .known = true};
  CutSequenceAlongCols(call, output, window.cols);
  RepeatOverBatch(call);
  AddReducerLayer("pool", reducer, std::move(call), lowering);
}

// Where large windows overlap, it is quicker to pool along rows and then along columns.
void AddSeparablePool(const Node& node, Window2D window, const Reducer& reducer,
                      Lowering& lowering) {
  // In taps, for each result of a second layer.
  const int64_t call_cost = lowering.may_spend_ram() ? 6 : 16;
  View input = lowering.Read(node.input(), Layout::kChannels);
  Shape across = node.type().shape;
  across[kHeight] = input.shape[kHeight];
  if (across[kHeight] * (window.cols.size + call_cost) <
      node.type().shape[kHeight] * (window.taps() - window.rows.size)) {
    const View pooled = lowering.Temporary(input.dtype, across);
    AddPool(input, pooled, {{}, std::exchange(window.cols, {})}, reducer, lowering);
    input = pooled;
  }
  AddPool(input, lowering.Write(node.result(), Layout::kChannels), window, reducer, lowering);
}

Reducer QuantizedTotal(const Node& node, std::string name, int64_t count, bool mean) {
  const TensorType& type = node.input().type();
  const ElementType& out = node.type().element;
  const float scale = type.element.scale() / (out.scale() * static_cast<float>(mean ? count : 1));
  const bool fixed_point = node.As<Reduce>()->fixed_point;
  const Literal factor =
      fixed_point
          ? ScaleLiteral(FixedPointTotalScale(type.element.scale(), out.scale(), mean ? count : 1))
          : scale;
  if (IsInt8(type) && IsInt8(node.type()) &&
      static_cast<double>(count) * std::max(scale, 1.0F) <= kMostInt8Terms) {
    return {std::move(name), Runtime(fixed_point ? "Int8FixedPointTotal" : "Int8Total"),
            Braces({Literal(), type.element.zero_point(), factor, Int8LimitsLiteral({}, out)})};
  }
  return {std::move(name),
          Runtime(fixed_point ? "ScalarFixedPointTotal" : "ScalarQuantized",
                  {CType(type.dtype()), CType(out.dtype)}),
          Braces({Literal(), type.element.zero_point(), factor, RoundingLiteral({}, out)}), true};
}

Reducer ChooseReducer(const Node& node, int64_t count, bool compensated) {
  const ReduceKind kind = node.As<Reduce>()->kind;
  const TensorType& type = node.input().type();
  const std::string name = absl::StrCat(Name(kind), "_", Name(type.dtype()));
  const std::string_view element = CType(type.dtype());
  const bool mean = kind == ReduceKind::kMean;
  const bool product = kind == ReduceKind::kProduct;
  if (kind == ReduceKind::kMax || kind == ReduceKind::kMin) {
    return Extreme(type, kind == ReduceKind::kMax);
  }
  if (type.quantized() && product) {
    const ElementType& out = node.type().element;
    return {name, Runtime("ScalarQuantizedProduct", {element, CType(out.dtype)}),
            Braces({type.element.zero_point(), type.element.scale(), 1 / out.scale(),
                    RoundingLiteral({}, out)}),
            true};
  }
  if (type.quantized()) return QuantizedTotal(node, name, count, mean);
  if (IsFloat(type) && !product) return FloatTotal(mean ? "kMean" : "kSum", compensated);
  if (mean) return {name, Runtime("ScalarIntegerMean", {element}), {}, true};
  const std::string_view total = IsFloat(type)                 ? "double"
                                 : type.dtype() == DType::kI64 ? "uint64_t"
                                                               : "uint32_t";
  return {name, Runtime("ScalarTotal", {element, total, {"product", product}}), {}, true};
}

// The input as [outer, rows, cols, inner], where rows and cols are reduced.
View GroupReducedAxes(const Node& node, Lowering& lowering, bool dense) {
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
  if (view && (!dense || view->dense()) && view->strides[kChannels] == 1 &&
      (count(inner) > 1 || view->strides[kWidth] == 1)) {
    return *view;
  }
  const View copy = lowering.Temporary(moved.dtype, moved.shape);
  Copy(moved, copy, lowering);
  return *copy.Reshaped(grouped);
}

// Dense [outer, rows, cols, inner] to [outer, inner], one element at a time.
void AddScalarReduction(const View& input, const View& output, const Reducer& scalar,
                        Lowering& lowering) {
  lowering
      .AddLayer(absl::StrCat("scalar_", scalar.name), "runtime/kernels/reduce/scalar_reducers.h",
                {.function = Runtime("ReduceScalars"),
                 .params_type = Runtime("ScalarReduceParams", {scalar.type}),
                 .params = Fields({{"extent", input.shape[kHeight] * input.shape[kWidth]},
                                   {"inner", input.shape[kChannels]},
                                   {"scalar", scalar.value}}),
                 .operands = {Operand::Read(input, kBatch), Operand::Write(output, 0)},
                 .rows = input.shape[kBatch]})
      .cycles = static_cast<double>(input.elements());
}

// [outer, 1, cols, 1] to [outer].
void AddRowReduction(const View& input, const View& output, const Reducer& reducer,
                     Lowering& lowering) {
  const int64_t outer = input.shape[kBatch];
  const int64_t cols = input.shape[kWidth];
  Call call = {
      .function = Runtime("ReduceRows"),
      .params_type = Runtime("ReduceParams", {reducer.type}),
      .params = ReduceParams(outer, cols, 1, StridesLiteral(input.strides[kBatch], 1), reducer),
      .operands = {Operand::Read(input, kBatch), Operand::Write(output, 0)},
      .rows = outer};
  if (!input.dense() || !AreShortRows(outer, cols, lowering)) {
    AddReducerLayer("reduce_rows", reducer, std::move(call), lowering).cycles +=
        10 * static_cast<double>(outer);
    return;
  }
  call.function = Runtime("ReduceShortRows", {{"length", cols}});
  call.params_type = reducer.type;
  call.params = reducer.value;
  Layer& layer = AddReducerLayer("reduce_short_rows", reducer, std::move(call), lowering);
  layer.headers.insert("runtime/kernels/reduce/short_rows.h");
  layer.grain = kShortRowsGrain;
}

// Few channels leave most lanes idle, unless whole rows of the image are combined first. That is
// right for a reducer whose results can be reduced again.
View WithRowsCombined(const View& input, const Reducer& reducer, Lowering& lowering) {
  constexpr int64_t kMostRowBytes = 16384;
  const int64_t vector_bytes = int64_t{4} * lowering.target().isa.simd.lanes;
  const int64_t pixel_bytes = input.shape[kChannels] * input.element_bytes();
  const int64_t batch = input.shape[kBatch];
  const int64_t row = input.shape[kWidth] * input.shape[kChannels];
  const auto rows = input.Reshaped({batch, input.shape[kHeight], 1, row});
  if (2 * pixel_bytes > vector_bytes || input.shape[kHeight] < 4 || input.shape[kWidth] < 4 ||
      row * input.element_bytes() > kMostRowBytes || !rows || rows->strides[kChannels] != 1) {
    return input;
  }
  const View combined = lowering.Temporary(input.dtype, {batch, 1, 1, row});
  AddImageReduction(*rows, combined, reducer, lowering);
  return *combined.Reshaped({batch, 1, input.shape[kWidth], input.shape[kChannels]});
}

}  // namespace

bool AreShortRows(int64_t rows, int64_t length, const Lowering& lowering) {
  constexpr int64_t kLongest = 8;
  constexpr int64_t kFewest = 16;
  return length >= 2 && length <= kLongest && rows >= kFewest && lowering.may_grow() &&
         lowering.target().isa.simd.lanes > 1;
}

absl::Status LowerMaxPool(const Node& node, Lowering& lowering) {
  AddSeparablePool(node, node.As<MaxPool>()->window, Lanewise(Extreme(node.type(), true)),
                   lowering);
  return absl::OkStatus();
}

absl::Status LowerAveragePool(const Node& node, Lowering& lowering) {
  const AveragePool& pool = *node.As<AveragePool>();
  const DType dtype = node.type().dtype();
  const Reducer real = FloatTotal("kQuickMean", pool.window.taps() >= kLongSum);
  if (dtype == DType::kF32 && lowering.may_spend_ram()) {
    AddSeparablePool(node, pool.window, real, lowering);
    return absl::OkStatus();
  }
  const bool is_scalar = dtype != DType::kI8 || pool.window.taps() > kMostInt8Terms;
  const Reducer average = {
      absl::StrCat("mean_", Name(dtype)),
      is_scalar ? Runtime("ScalarAverage", {CType(dtype)}) : Runtime("Int8Average"),
      Braces({Literal(), pool.ties_away_from}), is_scalar};
  const View input = lowering.Read(node.input(), Layout::kChannels);
  AddPool(input, lowering.Write(node.result(), Layout::kChannels), pool.window,
          dtype == DType::kF32 ? real : Lanewise(average), lowering);
  return absl::OkStatus();
}

absl::Status LowerReduce(const Node& node, Lowering& lowering) {
  const TensorType& type = node.input().type();
  const ReduceKind kind = node.As<Reduce>()->kind;
  if (type.elements() == 0) return Unsupported("it reduces an empty axis");
  // A real product runs in order. In lanes, a part could overflow where the whole does not, and a
  // quantized result would depend on the target.
  const bool vectorizes = type.dtype() == node.type().dtype() && type.dtype() != DType::kI64 &&
                          !(IsReal(type.element) && kind == ReduceKind::kProduct);
  View input = GroupReducedAxes(node, lowering, /*dense=*/!vectorizes);
  const int64_t outer = input.shape[kBatch];
  const int64_t inner = input.shape[kChannels];
  const int64_t count = type.elements() / node.type().elements();
  const Reducer reducer =
      ChooseReducer(node, count, count >= (inner == 1 ? kLongSum : kSmallImage));
  const Shape pixels = {outer, 1, 1, inner};
  if (!vectorizes) {
    AddScalarReduction(input, lowering.Write(node.result(), pixels, Layout::kDense), reducer,
                       lowering);
  } else if (inner == 1) {
    AddRowReduction(input, lowering.Write(node.result(), {outer}, Layout::kDense),
                    Lanewise(reducer), lowering);
  } else {
    if (IsFloat(type) || kind == ReduceKind::kMax || kind == ReduceKind::kMin) {
      input = WithRowsCombined(input, Lanewise(reducer), lowering);
    }
    AddImageReduction(input, lowering.Write(node.result(), pixels, Layout::kChannels),
                      Lanewise(reducer), lowering);
  }
  return absl::OkStatus();
}

}  // namespace aotc::codegen
