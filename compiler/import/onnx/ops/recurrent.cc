// RNN, GRU and LSTM. The inputs of all steps are projected at once, so a step has only the product
// with its state.
#include <algorithm>
#include <limits>

#include "compiler/import/common/indices.h"
#include "compiler/import/common/scan.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/activation.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ops/convolution.h"

namespace aotc::onnx_import {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// By the number of gates.
enum class Cell { kRnn = 1, kGru = 3, kLstm = 4 };

// Those of every direction in turn.
std::vector<Activation> ReadActivations(OnnxNode& node, const Names& defaults, size_t directions) {
  Names names = node.Get<Names>("activations", defaults);
  if (names.size() == defaults.size()) {
    for (size_t i = 0; i < defaults.size(); ++i) names.push_back(names[i]);
  }
  const auto alphas = node.Get<std::vector<float>>("activation_alpha", std::vector<float>());
  const auto betas = node.Get<std::vector<float>>("activation_beta", std::vector<float>());
  if (names.size() < directions * defaults.size()) node.Fail(Invalid("it has too few activations"));
  std::vector<Activation> activations;
  for (size_t i = 0, alpha = 0, beta = 0; node.ok() && i < directions * defaults.size(); ++i) {
    Activation& next = activations.emplace_back(FindActivation(node.b(), names[i]));
    if (next.parameters >= 1 && alpha < alphas.size()) next.alpha = alphas[alpha++];
    if (next.parameters == 2 && beta < betas.size()) next.beta = betas[beta++];
    next.clip = node.Real("clip", kInfinity);
  }
  return activations;
}

// One direction of a layer. In each step, `item` is the projected input, and `fixed` has the
// recurrent weights, their bias, and any peepholes.
struct Direction {
  Term Gate(GraphBuilder& b, Value gates, int64_t first, int64_t count = 1) const {
    return {b, b.SliceAxis(gates, 1, first * size, count * size)};
  }

  // The product with the recurrent weights of some gates.
  Term Recur(GraphBuilder& b, Value state, const Values& fixed, int64_t first,
             int64_t count) const {
    const auto part = [&](Value all) { return b.SliceAxis(all, 0, first * size, count * size); };
    return {b, b.Add(Dense{}, {state, part(fixed[0]), part(fixed[1])})};
  }

  Values RnnStep(GraphBuilder& b, Value item, const Values& state, const Values& fixed) const {
    return {activations[0](Recur(b, state[0], fixed, 0, 1) + item)};
  }

  // The gates are update, reset and hidden.
  Values GruStep(GraphBuilder& b, Value item, const Values& state, const Values& fixed) const {
    const Term recurrent = Recur(b, state[0], fixed, 0, linear_before_reset ? 3 : 2);
    const Term gates = activations[0](Gate(b, recurrent, 0, 2) + Gate(b, item, 0, 2));
    const Term update = Gate(b, gates, 0), reset = Gate(b, gates, 1);
    const Term kept = linear_before_reset ? reset * Gate(b, recurrent, 2)
                                          : Recur(b, reset * state[0], fixed, 2, 1);
    const Term fresh = (update.Like(1) - update) * activations[1](kept + Gate(b, item, 2));
    return {fresh + update * state[0]};
  }

  // The gates are input, output, forget and cell.
  Values LstmStep(GraphBuilder& b, Value item, const Values& state, const Values& fixed) const {
    const Term sums = Recur(b, state[0], fixed, 0, 4) + item;
    const auto gate = [&](int64_t index, Value cell) {
      const Term sum = Gate(b, sums, index);
      return activations[0](fixed[2] ? sum + Gate(b, fixed[2], index) * cell : sum);
    };
    const Term input = gate(0, state[1]);
    const Term kept = (couples_gates ? input.Like(1) - input : gate(2, state[1])) * state[1];
    const Term cell = kept + input * activations[1](Gate(b, sums, 3));
    Activation last = activations[2];
    last.clip = kInfinity;
    const Term output = gate(1, cell);
    return {output * last(cell), cell};
  }

  Cell cell;
  int64_t size;
  absl::Span<const Activation> activations;
  bool linear_before_reset;
  bool couples_gates;
};

// [steps, batch, 1]: whether each step is inside its sequence. No value if all are.
Value LiveSteps(GraphBuilder& b, Value lengths, int64_t steps) {
  if (!lengths) return {};
  const Tensor* known = lengths.constant();
  if (known && known->IsSplat() && known->Integer(0) == steps) return {};
  return Term(b, Iota(b, steps, DType::kI32, 0, 3)) <
         ReshapeInferring(b, b.Convert(lengths, {DType::kI32}), {1, -1, 1});
}

// Gives the outputs [steps, batch, size], and updates the state. A step past the end of its
// sequence keeps the state, and gives zeros.
Value Run(GraphBuilder& b, const Direction& direction, bool backward, Value items, Value live,
          Values& state, const Values& fixed) {
  const int64_t width = static_cast<int64_t>(direction.cell) * direction.size;
  if (live) items = b.Concat({items, b.Convert(live, {})}, 2);
  if (backward) items = Reverse(b, items, {0});
  Value outputs = Scan(
      b, items, state, fixed,
      [&](GraphBuilder& inner, Value item, const Values& before, const Values& weights) {
        const auto step = direction.cell == Cell::kRnn   ? &Direction::RnnStep
                          : direction.cell == Cell::kGru ? &Direction::GruStep
                                                         : &Direction::LstmStep;
        Values after =
            (direction.*step)(inner, inner.SliceAxis(item, 1, 0, width), before, weights);
        for (size_t i = 0; live && i < after.size(); ++i) {
          after[i] =
              (Term(inner, inner.SliceAxis(item, 1, width, 1)) > 0).Choose(after[i], before[i]);
        }
        return after;
      });
  if (backward) outputs = Reverse(b, outputs, {0});
  return live ? b.Select(live, outputs, b.Scalar(0)) : outputs;
}

// The weights [gates * size, depth] of one direction: input 1 for the input, and 2 for the state.
using ReadFilter = Value (*)(OnnxNode& node, int input, int64_t direction);

Value OfDirection(GraphBuilder& b, Value all, int64_t direction) {
  return Squeeze(b, b.SliceAxis(all, 0, direction, 1), {0});
}

Value FloatFilter(OnnxNode& node, int input, int64_t direction) {
  return OfDirection(node.b(), node.Input(input, 3), direction);
}

// Symmetric int8 weights make a Dense with dynamic range. Others become floats.
Value QuantizedFilter(OnnxNode& node, int input, int64_t direction) {
  GraphBuilder& b = node.b();
  const Term stored(b, b.Transpose(FloatFilter(node, input, direction), {1, 0}));
  const auto column = [&](int i) {
    return ReshapeInferring(b, OfDirection(b, node.Input(i), direction), {-1, 1});
  };
  const Value scales = column(6 + 2 * input), zeros = column(7 + 2 * input);
  if (node.ok() && stored.type().dtype() == DType::kI8 && scales.constant() &&
      scales.type().element == ElementType{} && zeros.constant() &&
      *zeros.constant() == Tensor(zeros.type())) {
    const absl::Span<const float> values = scales.constant()->data<float>();
    const TensorType type = {{DType::kI8, {{values.begin(), values.end()}}}, stored.shape()};
    if (Validate(type).ok()) return b.Bitcast(stored, type.element);
  }
  return (stored.As(DType::kF32) - b.Convert(zeros, {})) * scales;
}

Values Recurrence(OnnxNode& node, Cell cell, ReadFilter filter) {
  GraphBuilder& b = node.b();
  const bool batch_major = node.Flag("layout"), is_lstm = cell == Cell::kLstm;
  const auto swap_layout = [&](Value x) { return batch_major ? b.Transpose(x, {1, 0, 2}) : x; };
  const Value x = swap_layout(node.Input(0, 3));
  const std::string_view order = node.Choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = order == "bidirectional" ? 2 : 1;
  const Names defaults = is_lstm              ? Names{"Sigmoid", "Tanh", "Tanh"}
                         : cell == Cell::kGru ? Names{"Sigmoid", "Tanh"}
                                              : Names{"Tanh"};
  const std::vector<Activation> activations = ReadActivations(node, defaults, directions);
  const Value recurrent = filter(node, 2, 0);
  if (!node.ok()) return {};
  const int64_t size = node.Integer("hidden_size", recurrent.shape()[1]),
                width = static_cast<int64_t>(cell) * size;
  if (x.type().elements() == 0 || size < 1 || recurrent.shape() != Shape{width, size}) {
    return node.Fail(Invalid("the input is empty, or R ", ToString(recurrent.shape()),
                             " does not suit a hidden size of ", size));
  }
  const Value biases = node.Has(3) ? node.Input(3, 2) : b.Splat({{}, {directions, 2 * width}}, 0);
  const Value live = LiveSteps(b, node.Optional(4), x.shape()[0]);
  Values initial;
  for (int i = 5; i < (is_lstm ? 7 : 6); ++i) {
    const Shape shape = {directions, x.shape()[1], size};
    initial.push_back(node.Has(i) ? b.Broadcast(swap_layout(node.Input(i, 3)), shape)
                                  : b.Splat({{}, shape}, 0));
  }

  std::vector<Values> results(1 + initial.size());
  for (int64_t d = 0; node.ok() && d < directions; ++d) {
    const auto own = [&](Value all) { return OfDirection(b, all, d); };
    const Direction direction = {
        cell, size, absl::MakeSpan(activations).subspan(d * defaults.size(), defaults.size()),
        cell == Cell::kGru && node.Flag("linear_before_reset"),
        is_lstm && node.Flag("input_forget")};
    const Value bias = own(biases);
    const Value items = b.Add(Dense{}, {x, filter(node, 1, d), b.SliceAxis(bias, 0, 0, width)});
    const Values fixed = {
        filter(node, 2, d), b.SliceAxis(bias, 0, width, width),
        is_lstm && node.Has(7) ? b.SliceAxis(node.Input(7, 2), 0, d, 1) : Value{}};
    Values state;
    for (const Value all : initial) state.push_back(own(all));
    results[0].push_back(
        Run(b, direction, d == 1 || order == "reverse", items, live, state, fixed));
    for (size_t i = 0; i < state.size(); ++i) results[i + 1].push_back(state[i]);
  }
  const Value y = Pack(b, results[0], 1);
  Values outputs = {batch_major ? b.Transpose(y, {2, 0, 1, 3}) : y};
  for (size_t i = 1; i < results.size(); ++i)
    outputs.push_back(swap_layout(Pack(b, results[i], 0)));
  return outputs;
}

template <Cell kCell, ReadFilter kFilter = FloatFilter>
Values ImportRecurrent(GraphBuilder& /*b*/, OnnxNode& node) {
  return Recurrence(node, kCell, kFilter);
}

}  // namespace

OpRules RecurrentRules() {
  return {
      {"GRU", ImportRecurrent<Cell::kGru>},
      {"LSTM", ImportRecurrent<Cell::kLstm>},
      {"RNN", ImportRecurrent<Cell::kRnn>},
      {"com.microsoft.DynamicQuantizeLSTM", ImportRecurrent<Cell::kLstm, QuantizedFilter>,
       "each row of its input has a range of its own"},
  };
}

}  // namespace aotc::onnx_import
