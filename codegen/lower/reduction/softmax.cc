#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/lower/reduction/reduction.h"
#include "codegen/program/literals.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/numerics/fixed_point.h"
#include "compiler/ops/numerics/fixed_point_reductions.h"
#include "compiler/ops/numerics/int16_math.h"
#include "compiler/ops/reduction.h"

namespace aotc::codegen {
namespace {

constexpr std::string_view kQuantizedHeader = "runtime/kernels/reduce/quantized_softmax.h";
constexpr int64_t kMostKeptShares = 4096;  // Bounds the scratch of a row.

// `call` has the input, the output and the rows. Each of these fills in the rest.
void AddFloatSoftmax(Call call, int64_t depth, float beta, Lowering& lowering) {
  const auto rows = static_cast<double>(call.rows);
  if (AreShortRows(call.rows, depth, lowering)) {
    call.function = Runtime("SoftmaxOfShortRows", {depth});
    call.params_type = "float";
    call.params = beta;
    Layer& layer = lowering.AddLayer("softmax_short_rows_f32",
                                     "runtime/kernels/reduce/short_rows.h", std::move(call));
    layer.grain = kShortRowsGrain;
    layer.cycles *= 10;
    return;
  }
  const bool long_rows = depth >= lowering.target().isa.simd.lanes &&
                         (lowering.target().Has(kAvx2) || lowering.target().Has(kAarch64)) &&
                         !lowering.options().prefer_xnnpack;
  const XnnpackKernel& exp = *FindXnnpackKernel("f32-raddstoreexpminusmax", lowering.target());
  call.function = long_rows ? Runtime("SoftmaxOfLongRows", {{"has_beta", beta != 1}})
                            : Runtime("FloatSoftmax", {exp.Symbol()});
  call.params_type = Runtime("FloatSoftmaxParams");
  call.params = Fields({{"depth", depth}, {"beta", beta}});
  Layer& layer =
      lowering.AddLayer("softmax_f32", "runtime/kernels/reduce/softmax.h", std::move(call));
  if (!long_rows) Lowering::Uses(layer, exp);
  layer.cycles = 10 * rows + 8 * layer.cycles;
}

template <typename Entries>
void InsertTable(const Entries& entries, DType dtype, Call& call, Lowering& lowering) {
  std::string bytes;
  for (const auto entry : entries) AppendBytes(bytes, entry);
  Operand table = Operand::Read(lowering.Weights(bytes));
  table.pointee = CType(dtype);
  call.operands.insert(call.operands.end() - 1, table);
}

void AddTwoClassSoftmax(const Node& node, Call call, Lowering& lowering) {
  constexpr int kFarthest = 255;
  Tensor logits(node.input().type().WithShape({2 * kFarthest + 1, 2}));
  for (int64_t rise = -kFarthest; rise <= kFarthest; ++rise) {
    logits.SetInteger(2 * (kFarthest + rise), INT8_MIN + std::max<int64_t>(rise, 0));
    logits.SetInteger(2 * (kFarthest + rise) + 1, INT8_MIN + std::max<int64_t>(-rise, 0));
  }
  const Tensor pairs = ResultOf(node.op(), {logits});
  call.function = Runtime("Int8SoftmaxOfPairs");
  call.params_type = "int32_t";
  call.params = kFarthest;
  InsertTable(pairs.bytes(), pairs.type().dtype(), call, lowering);
  const auto cycles = static_cast<double>(6 * call.rows);
  lowering.AddLayer("softmax_pairs_i8", kQuantizedHeader, std::move(call)).cycles = cycles;
}

void AddInt8Softmax(const Node& node, Call call, int64_t depth, float beta, Lowering& lowering) {
  const ElementType& out = node.type().element;
  const auto cycles = static_cast<double>(call.rows * (15 + 3 * depth));
  const float input_scale = node.input().type().element.scale();
  const bool fixed_point = node.As<Softmax>()->fixed_point;
  const int64_t lanes = lowering.target().isa.simd.lanes;
  const bool short_rows = AreShortRows(call.rows, depth, lowering);
  const bool long_rows = !fixed_point && !short_rows && lanes > 1 && depth >= lanes &&
                         depth <= kMostKeptShares && !lowering.target().Has(kHelium);
  const bool in_blocks = depth <= 32 && call.rows >= 64 && lowering.may_grow();
  const int64_t block = in_blocks && lowering.may_spend_ram() ? 8 : 1;
  call.function = fixed_point ? Runtime("Int8SoftmaxInFixedPoint")
                  : long_rows ? Runtime("Int8SoftmaxOfLongRows",
                                        {{"depth", in_blocks ? depth : 0}, {"rows", block}})
                              : Runtime("Int8Softmax", {short_rows ? depth : 0});
  call.params_type = Runtime("Int8SoftmaxParams");
  call.params = Fields(
      {{"depth", depth}, {"output_scale", out.scale()}, {"rounding", RoundingLiteral({}, out)}});
  std::vector<int32_t> exps = fixed_point ? FixedPointSoftmax(input_scale, beta).Exps()
                                          : SoftmaxTable(input_scale, beta, depth);
  std::ranges::reverse(exps);
  InsertTable(exps, DType::kI32, call, lowering);
  if (long_rows) {
    call.operands.push_back(Operand::Scratch());
    call.scratch = 4 * block * RoundUp(depth, lanes);
  }
  lowering.AddLayer("softmax_i8", kQuantizedHeader, std::move(call)).cycles = cycles;
}

void AddInt16Softmax(const Node& node, Call call, int64_t depth, float beta, Lowering& lowering) {
  const auto scale = FixedPointScale::Of(Softmax16Bit::InputScale(
      node.input().type().element.scale(), beta, node.As<Softmax>()->fixed_point));
  const auto cycles = static_cast<double>(call.rows * (15 + 12 * depth));
  call.function = Runtime("Int16Softmax");
  call.params_type = Runtime("Int16SoftmaxParams");
  call.params = Fields({{"depth", depth}, {"input_scale", ScaleLiteral(scale)}});
  InsertTable(Softmax16Bit::Exp(), DType::kI16, call, lowering);
  InsertTable(Softmax16Bit::Reciprocal(), DType::kI16, call, lowering);
  lowering.AddLayer("softmax_i16", kQuantizedHeader, std::move(call)).cycles = cycles;
}

}  // namespace

absl::Status LowerSoftmax(const Node& node, Lowering& lowering) {
  const TensorType& type = node.input().type();
  const float beta = node.As<Softmax>()->beta;
  const int64_t depth = type.shape.back();
  const Shape shape = {type.elements() / depth, depth};
  Operand input = Operand::Read(lowering.Read(node.input(), shape, Layout::kDense), 0);
  input.elementwise = true;
  Call call = {
      .operands = {input, Operand::Write(lowering.Write(node.result(), shape, Layout::kDense), 0)},
      .rows = shape[0]};
  if (IsFloat(type)) {
    AddFloatSoftmax(std::move(call), depth, beta, lowering);
  } else if (IsInt8(type) && depth == 2) {
    AddTwoClassSoftmax(node, std::move(call), lowering);
  } else if (IsInt8(type)) {
    AddInt8Softmax(node, std::move(call), depth, beta, lowering);
  } else if (Softmax16Bit::Applies(type, node.type().element)) {
    AddInt16Softmax(node, std::move(call), depth, beta, lowering);
  } else {
    return NoKernelForTypes(node);
  }
  return absl::OkStatus();
}

}  // namespace aotc::codegen
