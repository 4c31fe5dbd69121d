// Passes that change a model's interface or drop its rounding.
#include "compiler/ir/boundary.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

const Permutation& NchwToNhwc() {
  static const Permutation& permutation = *new Permutation{0, 2, 3, 1};
  return permutation;
}

int64_t NhwcInputs(Rewriter& rewriter) {
  Graph& graph = rewriter.graph();
  int64_t fired = 0;
  // Every input is made anew, which keeps them in order.
  for (Node* old : std::vector<Node*>(graph.inputs())) {
    const bool image = old->type().rank() == 4;
    const Shape& shape = old->type().shape;
    const Input port = {old->type().WithShape(image ? Permute(shape, NchwToNhwc()) : shape)};
    Value x = graph.Add(port, {}, old->name(), old).value()->result();
    rewriter.At(old);
    if (image) x = rewriter.Transposed(x, Inverse(NchwToNhwc()));
    graph.ReplaceUses(old->result(), x);
    graph.Erase(old);
    fired += image ? 1 : 0;
  }
  return fired;
}

int64_t NhwcOutputs(Rewriter& rewriter) {
  Graph& graph = rewriter.graph();
  int64_t fired = 0;
  for (Node* output : graph.outputs()) {
    if (output->input().type().rank() != 4) continue;
    rewriter.At(output);
    graph.SetInput(output, 0, rewriter.Transposed(output->input(), NchwToNhwc()));
    ++fired;
  }
  return fired;
}

// The x in dequantize(quantize(x)).
Value RoundedByConverts(Node* node) {
  const Match<Convert> dequantize(node);
  if (!dequantize || !IsFloat(dequantize.result())) return {};
  const Match<Convert> quantize(dequantize.input());
  return quantize && quantize->type.quantized() && IsFloat(quantize.input()) ? quantize.input()
                                                                             : Value{};
}

Outcome RemoveQuantDequant(Node* node, Rewriter& rewriter) {
  const Value x = RoundedByConverts(node);
  return x ? rewriter.Replace(node->result(), x) : NoMatch();
}

// The range stays, because training lets it stand in for an activation.
Outcome RemoveConvertedFakeQuant(Node* node, Rewriter& rewriter) {
  const Value x = RoundedByConverts(node);
  if (!x) return NoMatch();
  const ElementType& grid = node->input().type().element;
  const auto real = [&](int64_t stored) {
    return static_cast<float>(stored - grid.zero_point()) * grid.scale();
  };
  return rewriter.Replace(
      node,
      Clamp{{.min = real(LowestInteger(grid.dtype)), .max = real(HighestInteger(grid.dtype))}},
      {x});
}

// The left operand of `value`, if this arithmetic with this constant makes it.
Value Undo(BinaryKind kind, Value value, const Tensor& constant) {
  const Match<Binary> binary = MatchArithmetic(kind, value);
  const Tensor* right = binary ? binary.input(1).constant() : nullptr;
  return right != nullptr && *right == constant ? binary.input(0) : Value{};
}

// floor((x - low) / step + 0.5) * step + low => x, which is how other widths are imported.
Outcome RemoveComputedFakeQuant(Node* node, Rewriter& rewriter) {
  if (node->As<Binary>() == nullptr) return NoMatch();
  const Match<Binary> add = MatchArithmetic(BinaryKind::kAdd, node->result());
  if (!add || add.input(1).constant() == nullptr) return NoMatch();
  const Match<Binary> scale = MatchArithmetic(BinaryKind::kMul, add.input());
  if (!scale || scale.input(1).constant() == nullptr) return NoMatch();
  const Match<Binary> round =
      MatchArithmetic(BinaryKind::kAdd, OperandOf(UnaryKind::kFloor, scale.input()));
  if (!round || SplatOf(round.input(1)) != 0.5F) return NoMatch();
  const Value offset = Undo(BinaryKind::kDiv, round.input(), *scale.input(1).constant());
  const Value x = Undo(BinaryKind::kSub, offset, *add.input(1).constant());
  return x && x.type() == node->type() ? rewriter.Replace(add.result(), x) : NoMatch();
}

}  // namespace

const Pass kNhwcInputs = {"nhwc-inputs", PassKind::kOptIn,
                          "Takes each NCHW input of rank 4 as NHWC", nullptr, NhwcInputs};
const Pass kNhwcOutputs = {"nhwc-outputs", PassKind::kOptIn,
                           "Gives each NCHW output of rank 4 as NHWC", nullptr, NhwcOutputs};
const Pass kRemoveFakeQuant = {"remove-fake-quant", PassKind::kOptIn,
                               "Drops the rounding of fake quantization and keeps its range",
                               FirstOf<RemoveConvertedFakeQuant, RemoveComputedFakeQuant>};
const Pass kRemoveQuantDequant = {"remove-quant-dequant", PassKind::kOptIn,
                                  "Drops a quantize that a dequantize follows", RemoveQuantDequant};

}  // namespace aotc
