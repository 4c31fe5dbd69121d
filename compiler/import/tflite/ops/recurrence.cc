#include "compiler/import/tflite/ops/recurrence.h"

#include "compiler/import/common/shapes.h"
#include "compiler/import/tflite/nested_graph.h"
#include "compiler/ops/control_flow.h"
#include "compiler/ops/convolution.h"

namespace aotc::tflite_import {
namespace {

Value SwapBatchAndTime(GraphBuilder& b, Value x) { return b.Transpose(x, {1, 0, 2}); }

Value Enter(OpContext& op, SequenceLayout layout) {
  if (layout == SequenceLayout::kOneStep) return op.b().WithRank(op.Input(0, 2), 3);
  const Value x = op.Input(0, 3);
  return layout == SequenceLayout::kTimeMajor ? x : SwapBatchAndTime(op.b(), x);
}

Value Leave(GraphBuilder& b, Value y, SequenceLayout layout) {
  if (layout == SequenceLayout::kOneStep) return Squeeze(b, y, {0});
  return layout == SequenceLayout::kTimeMajor ? y : SwapBatchAndTime(b, y);
}

}  // namespace

Value Scan(GraphBuilder& b, Value items, std::vector<Value>& state, const std::vector<Value>& fixed,
           Step step) {
  if (!b.ok()) return items;
  const int64_t steps = items.shape()[0];
  if (steps <= kMaxUnrolledTrips) {
    std::vector<Value> outputs;
    for (const Value item : Unpack(b, items, 0)) {
      state = step(b, item, state, fixed);
      outputs.push_back(state[0]);
    }
    return Pack(b, outputs, 0);
  }

  // The loop carries the counter, the outputs so far and the state.
  Shape stacked = state[0].shape();
  stacked.insert(stacked.begin(), steps);
  NestedGraph nested(b);
  GraphBuilder& inner = nested.b();
  const Value counter = nested.Parameter(b.Integers({0}));
  const Value outputs = nested.Parameter(b.Add(Broadcast{stacked}, {ExpandDims(b, state[0], 0)}));
  std::vector<Value> carried, captured;
  for (const Value value : state) carried.push_back(nested.Parameter(value));
  for (const Value value : fixed) captured.push_back(value ? nested.Capture(value) : value);
  const Value item = GatherAlong(inner, nested.Capture(items), inner.Reshape(counter, {}), 0, 0);
  carried = step(inner, item, carried, captured);
  const Value start = inner.Pad(counter, {{0, std::ssize(stacked) - 1}});
  carried.insert(carried.begin(), {inner.Binary(BinaryKind::kAdd, counter, inner.Integers({1})),
                                   inner.Add(DynamicUpdateSlice{},
                                             {outputs, ExpandDims(inner, carried[0], 0), start})});
  const std::vector<Value> results =
      b.AddAll(Loop{nested.Finish(carried, b), steps}, nested.arguments());
  if (!b.ok()) return items;
  state.assign(results.begin() + 2, results.end());
  return results[1];
}

Value Project(GraphBuilder& b, Value x, Value filter, Value bias, bool symmetric) {
  if (filter.type().rank() != 2)
    return b.Fail(Invalid("a filter has shape ", ToString(filter.shape())));
  return b.Add(Dense{.symmetric = symmetric && filter.type().quantized()},
               {x, filter, bias ? bias : b.ZeroBias(x, filter.shape()[0])});
}

Value Activate(GraphBuilder& b, Value x, tflite::ActivationFunctionType activation) {
  if (activation == tflite::ActivationFunctionType::TANH) return b.Unary(UnaryKind::kTanh, x);
  return b.Clamp(x, ActivationLimits(b, activation));
}

Results OverSequence(OpContext& op, SequenceLayout layout, absl::FunctionRef<Value(Value x)> run) {
  return {Leave(op.b(), run(Enter(op, layout)), layout)};
}

Results BothWays(OpContext& op, SequenceLayout layout, bool merge_outputs,
                 absl::FunctionRef<Value(Value x, bool backward)> run) {
  GraphBuilder& b = op.b();
  const Value x = Enter(op, layout);
  const Value forward = Leave(b, run(x, false), layout);
  const Value backward = Leave(b, Reverse(b, run(Reverse(b, x, {0}), true), {0}), layout);
  return merge_outputs ? Results{b.Concat({forward, backward}, 2)} : Results{forward, backward};
}

}  // namespace aotc::tflite_import
