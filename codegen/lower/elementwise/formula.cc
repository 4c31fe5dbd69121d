#include "codegen/lower/elementwise/formula.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/copy.h"
#include "codegen/lower/core/loop_nest.h"
#include "codegen/lower/elementwise/estimate.h"
#include "codegen/lower/elementwise/expressions.h"
#include "codegen/program/literals.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/movement.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kCheapCycles = 6;
constexpr int64_t kManyElements = 2048;

class FormulaBuilder : FormulaOperands {
 public:
  FormulaBuilder(const Node& node, Lowering& lowering)
      : root_(MainNode(node)),
        fused_(node.As<Fusion>() != nullptr),
        exact_(EndsAsInteger(node)),
        lowering_(lowering) {}

  void AddLayer() && {
    const Expr expr = Expand(root_);
    lowering_.AppendResult(root_.result(), views_);
    LoopNest nest(views_);
    nest.CountInBytes();
    Call call = nest.Map({expr.type, expr.value});
    std::vector<Field> arguments = {LaneType(root_.type().dtype())};
    // NEON's vectors are so short that a cheap formula is mostly its loop.
    if (lowering_.target().Has(kAarch64) && lowering_.may_grow() && expr.cycles <= kCheapCycles &&
        nest.run_length() >= 16 && root_.type().elements() >= kManyElements)
      arguments.emplace_back("at_once", 4);
    call.function = Runtime("Formula", std::move(arguments));
    Layer& layer = lowering_.AddLayer(
        absl::StrCat(absl::StrJoin(names_, "+"), "_", Name(root_.type().dtype())),
        "runtime/kernels/elementwise/formula.h", std::move(call));
    layer.grain = nest.grain();
    layer.cycles += static_cast<double>(
        expr.cycles * CeilDiv(root_.type().elements(), lowering_.target().isa.simd.lanes));
  }

 private:
  Expr Expand(const Node& node) {
    std::vector<Expr> inputs;
    for (const Value input : node.inputs()) inputs.push_back(ExprOf(input));
    names_.push_back(KindName(node));

    const Quantization& quantization = node.input().type().element.quantization;
    if (quantization.per_channel()) {
      Shape shape(node.type().rank(), 1);
      shape[quantization.axis] = std::ssize(quantization.scales);
      const Tensor scales = Tensor::Of(
          {{}, shape}, std::vector<double>(quantization.scales.begin(), quantization.scales.end()));
      inputs.push_back(ExprOf(scales));
    }
    const Expr expr = NodeExpr(node, inputs, /*may_fuse=*/!exact_);
    return lowering_.target().MayLackFpu() ? WithEstimate(node, expr, *this) : expr;
  }

  bool Computes(Value value) const override { return fused_ && !value.node->inputs().empty(); }

  Expr ExprOf(const Tensor& weights) override {
    return Read(lowering_.Weights(weights).BroadcastTo(root_.type().shape));
  }

  Expr ExprOf(Value value) override {
    if (const auto found = exprs_.find(value); found != exprs_.end()) return found->second;
    const Expr expr = NewExprOf(value);
    return exprs_[value] = expr;
  }

  Expr NewExprOf(Value value) {
    if (Computes(value)) return Expand(*value.node);
    const Tensor* constant = value.constant();
    if (constant && constant->IsSplat() && value.type().dtype() != DType::kC64) {
      return NumberExpr(*constant);
    }
    Expr operand = Read(BroadcastOperand(value, root_.type().shape, lowering_));
    operand.makes_nan = IsFloatFromFormula(lowering_.Outer(value));
    return operand;
  }

  Expr Read(const View& view) {
    const auto index = std::find(views_.begin(), views_.end(), view) - views_.begin();
    if (index == std::ssize(views_)) views_.push_back(view);
    return {Runtime("Operand",
                    {LaneType(view.dtype), {"index", index}, {"repeated", InnerStep(view) == 0}}),
            {},
            view.dtype};
  }

  const Node& root_;
  bool fused_;
  bool exact_;
  Lowering& lowering_;
  absl::flat_hash_map<Value, Expr> exprs_;
  std::vector<View> views_;
  std::vector<std::string_view> names_;
};

// An operand that repeats cuts the loop into runs, which may be as short as a pixel. Where they are
// a few vectors or less, it is quicker to lay the operand out in a larger shape first.
Shape ShapeForLongRuns(const View& view, const Shape& shape, const Lowering& lowering) {
  const Target& target = lowering.target();
  constexpr int64_t kMostRowBytes = 16384;
  constexpr int64_t kFewestRows = 8;
  std::vector<View> merged = {view.BroadcastTo(shape), View::Dense(-1, view.dtype, shape)};
  MergeAxes(merged);
  const int64_t run_bytes = merged[0].shape.back() * view.element_bytes();
  const int64_t vector_bytes = int64_t{4} * target.isa.simd.lanes;
  if (run_bytes >= 4 * vector_bytes || (run_bytes % vector_bytes == 0 && !target.Has(kAarch64)))
    return view.shape;
  // One row will do for an operand that varies only within a pixel, and perhaps with the batch.
  int pixel = 1;
  while (pixel < view.rank() && view.shape[pixel] == 1) ++pixel;
  if (pixel > 1 && pixel < view.rank()) {
    Shape row = view.shape;
    std::copy(shape.begin() + pixel - 1, shape.end(), row.begin() + pixel - 1);
    if (ElementCount(row) * view.element_bytes() <= kMostRowBytes &&
        ElementCount(shape) >= kFewestRows * ElementCount(row))
      return row;
  }
  const bool in_full =
      run_bytes < vector_bytes && lowering.may_spend_ram() && ElementCount(shape) >= kManyElements;
  return in_full ? shape : view.shape;
}

}  // namespace

int64_t InnerStep(const View& view) {
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (view.shape[axis] > 1) return view.strides[axis];
  }
  return 1;
}

bool EndsAsInteger(const Node& node) {
  constexpr int kFarthest = 8;  // Keeps the search linear in a long chain.
  const Node* last = &node;
  for (int distance = 0; IsFloat(last->type()); ++distance) {
    last = last->result().SoleUser();
    if (last == nullptr || !IsFusibleElementwise(MainNode(*last)) || distance == kFarthest) {
      return false;
    }
  }
  return true;
}

bool IsFloatFromFormula(Value value) {
  while (value.node->As<Reshape>() || value.node->As<Transpose>() || value.node->As<Slice>())
    value = value.node->input();
  return IsFloat(value.type()) && IsFusibleElementwise(MainNode(*value.node));
}

void AddFormula(const Node& node, Lowering& lowering) { FormulaBuilder(node, lowering).AddLayer(); }

View BroadcastOperand(Value value, const Shape& shape, Lowering& lowering) {
  View view = lowering.Read(value);
  if (InnerStep(view) != 0) view = lowering.Read(value, Layout::kRuns);
  if (view.dense() && view.shape != shape && lowering.may_grow()) {
    if (const Shape wider = ShapeForLongRuns(view, shape, lowering); wider != view.shape) {
      const View copy = lowering.Temporary(view.dtype, wider);
      Copy(view.BroadcastTo(wider), copy, lowering);
      view = copy;
    }
  }
  return view.BroadcastTo(shape);
}

}  // namespace aotc::codegen
