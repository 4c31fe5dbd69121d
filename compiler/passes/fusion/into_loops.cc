// A recurrent layer projects all its inputs at once, which is quick but takes several times their
// RAM.
#include <memory>
#include <utility>
#include <vector>

#include "compiler/ir/status.h"
#include "compiler/ops/common/builder.h"
#include "compiler/ops/control_flow.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

// The gather by which a loop's body takes one item of this input, if that is its only use.
Node* ItemReader(const Graph& body, size_t input) {
  const Value items = body.inputs()[input]->result();
  const Match<Gather> gather(items.SoleUser());
  const bool takes_one = gather && gather->axis == 0 && gather->batch_dims == 0 &&
                         items.type().rank() > 1 && gather.input() == items &&
                         gather.input(1).type().elements() == 1;
  return takes_one ? gather.node() : nullptr;
}

// The body that takes the input of `dense` at `index`, and applies it to each item.
absl::StatusOr<Graph> WithProjection(const Graph& original, size_t index, const Node& dense) {
  Graph body = original.Clone();
  Node* gather = ItemReader(body, index);
  const std::vector<Node*> ports = body.inputs();
  std::vector<Value> fresh;
  for (Node* port : ports) {
    const bool changes = port == ports[index];
    fresh.push_back(body.AddInput(port->name(), changes ? dense.input().type() : port->type()));
    if (!changes) body.ReplaceUses(port->result(), fresh.back());
  }
  GraphBuilder b(body, dense.name());
  const Value item = b.Add(gather->op(), {fresh[index], gather->input(1)});
  const Value projected = b.Add(dense.op(), {item, b.Constant(*dense.input(1).constant()),
                                             b.Constant(*dense.input(2).constant())});
  AOTC_RETURN_IF_ERROR(b.status());
  body.ReplaceUses(gather->result(), projected);
  body.Erase(gather);
  for (Node* port : ports) body.Erase(port);
  body.SortTopologically();
  return body;
}

// loop(dense(x)) => a loop that applies the dense layer to one item on each trip. Bit-exact.
Outcome ProjectInLoop(Node* node, Rewriter& rewriter) {
  const Match<Loop> loop(node);
  // A loop with an effect would stay beside its replacement.
  if (!loop || !rewriter.options().minimize_ram || HasEffect(*node)) return NoMatch();
  Loop changed = *loop;
  std::vector<Value> inputs = node->inputs();
  for (size_t i = node->types().size(); i < inputs.size(); ++i) {
    const Match<Dense> dense(inputs[i]);
    if (!dense || !HasConstantFilter(dense.node()) || !inputs[i].SoleUser() ||
        !ItemReader(*changed.body, i) || dense.input().type().bytes() >= inputs[i].type().bytes()) {
      continue;
    }
    absl::StatusOr<Graph> body = WithProjection(*changed.body, i, *dense.node());
    if (!body.ok()) continue;
    changed.body = std::make_shared<const Graph>(*std::move(body));
    inputs[i] = dense.input();
  }
  if (changed.body == loop->body) return NoMatch();
  const Node* replacement = rewriter.Add(changed, inputs).node;
  for (int i = 0; rewriter.status().ok() && i < std::ssize(node->types()); ++i) {
    rewriter.Replace(node->result(i), replacement->result(i));
  }
  return Outcome::kFired;
}

}  // namespace

const Pass kProjectInLoops = {
    "project-in-loops", PassKind::kDefault,
    "Where RAM is short, projects a recurrent layer's input one step at a time", ProjectInLoop};

}  // namespace aotc
