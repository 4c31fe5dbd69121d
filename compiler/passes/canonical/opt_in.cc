// Passes that change a model's interface.
#include <algorithm>

#include "compiler/ir/boundary.h"
#include "compiler/ops/sensor/pixels.h"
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
    // RGB565 pixels come in rows already.
    const bool image = old->type().rank() == 4 &&
                       std::ranges::none_of(old->result().users(), IsAnyOf<UnpackRgb565>);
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

}  // namespace

const Pass kNhwcInputs = {"nhwc-inputs", PassKind::kOptIn,
                          "Takes each NCHW input of rank 4 as NHWC", nullptr, NhwcInputs};
const Pass kNhwcOutputs = {"nhwc-outputs", PassKind::kOptIn,
                           "Gives each NCHW output of rank 4 as NHWC", nullptr, NhwcOutputs};

}  // namespace aotc
