// If, Loop and Scan.
#include "compiler/ops/control_flow.h"

#include <algorithm>
#include <optional>

#include "absl/functional/function_ref.h"
#include "compiler/import/common/nested_graph.h"
#include "compiler/import/common/scan.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/common/trip_count.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/term.h"

namespace aotc::onnx_import {
namespace {

using GraphAttribute = std::shared_ptr<const GraphProto>;

// For a loop whose shapes change from trip to trip.
constexpr int64_t kMostTripsWrittenOut = 1024;

void Append(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

// Where a subgraph's nodes go: in line, or into a graph of their own.
class Place {
 public:
  explicit Place(OnnxNode& node, NestedGraph* nested = nullptr) : node_(node), nested_(nested) {}

  GraphBuilder& b() const { return nested_ ? nested_->b() : node_.b(); }
  Value Capture(Value outer) const { return nested_ ? nested_->Capture(outer) : outer; }

  // Every graph of one node captures the same values, in the same order.
  Values Call(const GraphProto& graph, const Values& arguments) const {
    Operands captured;
    for (const std::string_view name : node_.proto().captured) {
      Operand operand = node_.scope().Get(name);
      if (operand.value) operand.value = Capture(operand.value);
      if (operand.sequence) {
        Values items = *operand.sequence;
        node_.session().work += std::ssize(items);
        for (Value& item : items) item = Capture(item);
        operand.sequence = std::make_shared<const Values>(std::move(items));
      }
      captured[name] = operand;
    }
    std::vector<Operand> operands;
    for (const Value argument : arguments) operands.push_back({argument});
    b().Check(node_.b().status());
    return Scope::Call(node_.session(), b(), graph, node_.scope().dialect(), operands,
                       std::move(captured));
  }

 private:
  OnnxNode& node_;
  NestedGraph* nested_;
};

Value Condition(GraphBuilder& b, Value x) {
  if (x.type().dtype() == DType::kBool && x.type().elements() == 1) return b.Reshape(x, {});
  return b.Fail(Invalid("the condition must be one bool, not ", ToString(x.type())));
}

Values ImportIf(GraphBuilder& b, OnnxNode& node) {
  const GraphAttribute branches[] = {node.Get<GraphAttribute>("then_branch"),
                                     node.Get<GraphAttribute>("else_branch")};
  const Value condition = Condition(b, node.Input());
  if (!node.ok()) return {};
  if (const Tensor* known = condition.constant())
    return Place(node).Call(*branches[known->Integer(0) != 0 ? 0 : 1], {});

  NestedGraph nested[] = {NestedGraph(b), NestedGraph(b)};
  const Values first = Place(node, &nested[0]).Call(*branches[0], {}),
               second = Place(node, &nested[1]).Call(*branches[1], {});
  for (const int taken : {0, 1}) {
    // Such a branch is for inputs of other shapes. With these, no runtime could take it.
    const absl::Status& other = nested[1 - taken].b().status();
    if (!nested[taken].b().ok() || !absl::IsInvalidArgument(other)) continue;
    node.session().notes.insert(absl::StrCat(
        "a run fails unless ", Quoted(b.name()), " takes its ", taken == 0 ? "then" : "else",
        " branch, because the other cannot run on these shapes: ", other.message()));
    b.AddAll(Require{}, {taken == 0 ? condition : b.Unary(UnaryKind::kLogicalNot, condition)});
    return Place(node).Call(*branches[taken], {});
  }
  Values inputs = {condition};
  Append(inputs, nested[0].arguments());
  return b.AddAll(If{nested[0].Finish(first, b), nested[1].Finish(second, b)}, inputs);
}

// One trip of a loop takes its i32 number and the carried values. It gives their next values, and
// then an entry for each list that the loop makes.
using Trip = absl::FunctionRef<Values(const Place& place, Value number, const Values& carried)>;

// Gives the last carried values, and then the lists. It stops early if goes_on(carried) is false.
Values Unroll(OnnxNode& node, int64_t trips, Values carried, Trip trip,
              absl::FunctionRef<bool(const Values&)> goes_on) {
  GraphBuilder& b = node.b();
  std::vector<Values> lists;
  for (int64_t i = 0; i < trips && goes_on(carried) && node.ok(); ++i) {
    if (i == kMostTripsWrittenOut)
      return node.Fail(Unsupported("its shapes change, and it makes over ", i, " trips"));
    const Values results =
        trip(Place(node), b.Splat({{DType::kI32}, {}}, static_cast<double>(i)), carried);
    if (!node.ok()) return {};
    std::copy_n(results.begin(), carried.size(), carried.begin());
    lists.resize(results.size() - carried.size());
    for (size_t list = 0; list < lists.size(); ++list)
      lists[list].push_back(results[carried.size() + list]);
  }
  for (const Values& list : lists) carried.push_back(Pack(b, list, 0));
  return carried;
}

// The body of a loop, which carries its counter after the other values, and then the lists.
struct Body {
  Body(OnnxNode& node, const Values& carried, const Values& lists, Trip trip) : nested(node.b()) {
    GraphBuilder& b = nested.b();
    Values values, inner_lists;
    for (const Value value : carried) values.push_back(nested.Parameter(value));
    const Term counter(b, nested.Parameter(node.b().Splat({{DType::kI32}, {}}, 0)));
    for (const Value list : lists) inner_lists.push_back(nested.Parameter(list));
    outputs = trip(Place(node, &nested), counter, values);
    if (!b.ok()) return;
    entries.assign(outputs.begin() + std::ssize(carried), outputs.end());
    outputs.resize(carried.size());
    if (!std::ranges::equal(outputs, carried, {}, &Value::type, &Value::type)) {
      b.Fail(Unsupported(
          "the values that it carries change their shapes, and its trips are not known"));
    }
    outputs.push_back(counter + 1);
    for (size_t i = 0; i < lists.size(); ++i)
      outputs.push_back(WithEntry(b, inner_lists[i], counter, entries[i]));
  }

  NestedGraph nested;
  Values outputs;
  Values entries;
};

// Lists of this length, for entries like those of the body.
Values BlankLists(GraphBuilder& b, const Body& body, int64_t length) {
  Values lists;
  for (const Value entry : body.entries) {
    Shape shape = entry.shape();
    shape.insert(shape.begin(), length);
    lists.push_back(b.Splat(entry.type().WithShape(shape), 0));
  }
  return lists;
}

// Gives the last carried values, the counter and the lists.
Values AddLoop(OnnxNode& node, int64_t trips, const Values& carried, const Values& lists,
               Trip trip) {
  Body body(node, carried, lists, trip);
  return node.b().AddAll(Loop{body.nested.Finish(body.outputs, node.b()), trips},
                         body.nested.arguments());
}

// `trial` is a body that could be built, and shows the types of the entries.
Values Repeat(OnnxNode& node, int64_t trips, Values carried, const Body& trial, Trip trip) {
  if (trips > 0 && trips <= kMaxUnrolledTrips)
    return Unroll(node, trips, carried, trip, [](const Values&) { return true; });
  const Values lists = BlankLists(node.b(), trial, trips);
  if (trips == 0) {
    Append(carried, lists);
    return carried;
  }
  Values results = AddLoop(node, trips, carried, lists, trip);
  if (node.ok()) results.erase(results.begin() + std::ssize(carried));
  return results;
}

// A loop whose trips depend on the data. Its lists are padded to the most that it may make.
Values WhileTrue(OnnxNode& node, Value limit, const Values& carried, const Body& trial, Trip trip) {
  GraphBuilder& b = node.b();
  if (!trial.entries.empty() && !(limit && limit.constant())) {
    return node.Fail(Unsupported("it has scan outputs, so its trip count M must be a constant"));
  }
  const Values lists =
      trial.entries.empty() ? Values{} : BlankLists(b, trial, limit.constant()->Integer(0));
  Values results = AddLoop(node, Loop::kWhileTrue, carried, lists, trip);
  if (!node.ok()) return {};
  const Value count = results[carried.size()];
  results.erase(results.begin() + std::ssize(carried));
  for (size_t i = carried.size(); i < results.size(); ++i)
    results[i] = node.session().padded.Prefix(b, results[i], 0, count);
  return results;
}

// It carries whether to go on, ahead of the node's own values.
Values ImportLoop(GraphBuilder& b, OnnxNode& node) {
  const auto graph = node.Get<GraphAttribute>("body");
  const Value limit = node.Has(0) ? Term(b, b.Reshape(node.Input(0), {}))
                                        .Min(HighestInteger(DType::kI32))
                                        .Max(0)
                                        .As(DType::kI32)
                                  : Value{};
  Values carried = {node.Has(1) ? Condition(b, node.Input(1)) : b.Splat({{DType::kBool}, {}}, 1)};
  if (limit) carried[0] = (Term(b, limit) > 0).Apply(BinaryKind::kLogicalAnd, carried[0]);
  Append(carried, node.Inputs(2));
  if (!node.ok()) return {};
  if (graph->outputs.size() < carried.size())
    return node.Fail(Invalid("its body has too few outputs"));

  const auto trip = [&](const Place& place, Value number, const Values& values) {
    GraphBuilder& inner = place.b();
    const Term counter(inner, number), yes(inner, inner.Splat({{DType::kBool}, {}}, 1));
    Values arguments = {counter.As(DType::kI64), yes};
    arguments.insert(arguments.end(), values.begin() + 1, values.end());
    Values results = place.Call(*graph, arguments);
    if (!inner.ok()) return results;
    results[0] = node.Has(1) ? Condition(inner, results[0]) : yes;
    if (limit)
      results[0] = (counter + 1 < place.Capture(limit)).Apply(BinaryKind::kLogicalAnd, results[0]);
    return results;
  };
  Body trial(node, carried, {}, trip);
  Values results;
  if (trial.nested.b().ok()) {
    // A constant that stays true spares the counting, which has its limit.
    const Value& goes_on = trial.outputs[0];
    const bool counted = limit && limit.constant() && carried[0].constant() &&
                         goes_on.node->As<Binary>() && goes_on.node->input(1).constant() &&
                         goes_on.node->input(1).constant()->Integer(0) != 0;
    Body counting(node, carried, {}, trip);
    const std::shared_ptr<Graph> body = counting.nested.Finish(counting.outputs, b);
    if (!node.ok()) return {};
    const std::optional<int64_t> trips =
        counted ? carried[0].constant()->Integer(0) * limit.constant()->Integer(0)
                : CountTrips(*body, counting.nested.arguments(), node.session().counting_work);
    results = trips ? Repeat(node, *trips, carried, trial, trip)
                    : WhileTrue(node, limit, carried, trial, trip);
  } else {
    // Shapes that depend on the counter are static in each trip.
    results = Unroll(node, HighestInteger(DType::kI32), carried, trip, [&](const Values& values) {
      if (!values[0].constant()) b.Fail(trial.nested.b().status());
      return b.ok() && values[0].constant()->Integer(0) != 0;
    });
  }
  if (node.ok()) results.erase(results.begin());
  return results;
}

struct ScanLayout {
  Shape input_axes;
  Shape input_directions;
  Shape output_axes;
  Shape output_directions;
};

Values ScanOnce(OnnxNode& node, const GraphProto& graph, const Values& state, Values sequences,
                const ScanLayout& layout) {
  GraphBuilder& b = node.b();
  for (size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] = MoveAxis(b, sequences[i], layout.input_axes[i], 0);
    if (layout.input_directions[i] != 0) sequences[i] = Reverse(b, sequences[i], {0});
    if (node.ok() && sequences[i].shape()[0] != sequences[0].shape()[0])
      node.Fail(Invalid("its sequences differ in length"));
  }
  if (!node.ok()) return {};
  const auto trip = [&](const Place& place, Value number, Values arguments) {
    for (const Value sequence : sequences) {
      GraphBuilder& inner = place.b();
      const Shape item(sequence.shape().begin() + 1, sequence.shape().end());
      arguments.push_back(sequence.shape()[0] == 0
                              ? inner.Splat(sequence.type().WithShape(item), 0)
                              : GatherAlong(inner, place.Capture(sequence), number, 0, 0));
    }
    return place.Call(graph, arguments);
  };
  Body trial(node, state, {}, trip);
  if (!b.Check(trial.nested.b().status())) return {};
  Values results = Repeat(node, sequences[0].shape()[0], state, trial, trip);
  for (size_t i = 0; node.ok() && i < layout.output_axes.size(); ++i) {
    Value& list = results[state.size() + i];
    list = MoveAxis(b, layout.output_directions[i] != 0 ? Reverse(b, list, {0}) : list, 0,
                    layout.output_axes[i]);
  }
  return results;
}

Values ImportScan(GraphBuilder& b, OnnxNode& node) {
  // In opset 8, the first input has the lengths of a batch of sequences.
  const bool batched = node.opset() < 9;
  const auto graph = node.Get<GraphAttribute>("body");
  const Values inputs = node.Inputs(batched ? 1 : 0);
  const int64_t scanned = node.Integer("num_scan_inputs"), carried = std::ssize(inputs) - scanned;
  if (!node.ok() || scanned < 1 || carried < 0 || std::ssize(graph->outputs) < carried) {
    return node.Fail(Invalid("num_scan_inputs does not suit its inputs and its body"));
  }
  const Shape for_inputs(scanned), for_outputs(graph->outputs.size() - carried);
  const ScanLayout layout = {
      node.Integers("scan_input_axes", for_inputs),
      node.Integers(batched ? "directions" : "scan_input_directions", for_inputs),
      node.Integers("scan_output_axes", for_outputs),
      node.Integers("scan_output_directions", for_outputs)};
  if (layout.input_axes.size() != for_inputs.size() ||
      layout.input_directions.size() != for_inputs.size() ||
      layout.output_axes.size() != for_outputs.size() ||
      layout.output_directions.size() != for_outputs.size()) {
    return node.Fail(Invalid("it needs an axis and a direction for each sequence"));
  }
  const auto scan = [&](const Values& values) {
    return ScanOnce(node, *graph, {values.begin(), values.begin() + carried},
                    {values.begin() + carried, values.end()}, layout);
  };
  if (!batched) return scan(inputs);
  std::vector<Values> items(graph->outputs.size());
  for (int64_t item = 0; node.ok() && (item == 0 || item < inputs[0].shape()[0]); ++item) {
    Values own;
    for (const Value input : inputs) own.push_back(Squeeze(b, b.SliceAxis(input, 0, item, 1), {0}));
    const Values results = scan(own);
    for (size_t i = 0; node.ok() && i < items.size(); ++i) items[i].push_back(results[i]);
  }
  Values results;
  for (const Values& parts : items) results.push_back(Pack(b, parts, 0));
  return results;
}

}  // namespace

OpRules ControlFlowRules() {
  return {
      {"If", ImportIf, "both branches give the same shapes, or the condition is constant"},
      {"Loop", ImportLoop, "values keep their shapes, or the trips are known and at most 1024"},
      {"Scan", ImportScan, "no sequence_lens"},
  };
}

}  // namespace aotc::onnx_import
