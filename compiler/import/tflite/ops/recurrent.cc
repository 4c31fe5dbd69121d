// RNN and SVDF.
#include <cmath>
#include <vector>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/import/tflite/ops/recurrence.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/dense_sums.h"

namespace aotc::tflite_import {
namespace {

using Values = std::vector<Value>;

// The operands from `first` on are the filter, the recurrent filter, the bias and the state.
template <typename Options>
Value RunRnn(OpContext& op, const Options& options, Value x, int first = 1) {
  const bool symmetric = !options.asymmetric_quantize_inputs();
  if (!IsFloat(x.type().element)) return op.b().Fail(UnsupportedType("it", x.type().element));
  const Value items = Project(op.b(), x, op.Input(first), op.Input(first + 2), symmetric);
  Values state = {op.Input(first + 3, 2)};
  const Value y = Scan(op.b(), items, state, {op.Input(first + 1)},
                       [&](GraphBuilder& b, Value item, const Values& hidden, const Values& fixed) {
                         const Value recurrent = Project(b, hidden[0], fixed[0], {}, symmetric);
                         const Value sum = b.Binary(BinaryKind::kAdd, item, recurrent);
                         return Values{Activate(b, sum, options.fused_activation_function())};
                       });
  op.Update(first + 3, state[0]);
  return y;
}

Results Rnn(OpContext& op) {
  return OverSequence(op, SequenceLayout::kOneStep,
                      [&](Value x) { return RunRnn(op, op.Options<tflite::RNNOptions>(), x); });
}

Results SequenceRnn(OpContext& op) {
  const auto& options = op.Options<tflite::SequenceRNNOptions>();
  return OverSequence(op, LayoutOf(options.time_major()),
                      [&](Value x) { return RunRnn(op, options, x); });
}

Results BidirectionalRnn(OpContext& op) {
  const auto& options = op.Options<tflite::BidirectionalSequenceRNNOptions>();
  return BothWays(op, LayoutOf(options.time_major()), options.merge_outputs(),
                  [&](Value x, bool backward) { return RunRnn(op, options, x, backward ? 5 : 1); });
}

// Sums times a scale, in fixed point as LiteRT does it.
Value Rescaled(GraphBuilder& b, Value sums, float factor, const ElementType& type) {
  const FixedPointScale scale = FixedPointScale::Of(factor);
  if (scale.shift > 0) {  // Larger sums saturate too, but the shift would wrap them.
    const float most = std::ldexp(1.0F, 30 - scale.shift);
    sums = b.Clamp(sums, {.min = -most, .max = most});
  }
  return b.Add(Rescale{scale.multiplier, scale.shift, type}, {sums});
}

// The newest column of an SVDF's memory, in the state's type.
Value SvdfFeatures(OpContext& op, Value x, const ElementType& state, bool symmetric) {
  GraphBuilder& b = op.b();
  const Value filter = op.Input(1, 2);
  if (!x.type().quantized() || !op.ok()) return Project(b, x, filter, {}, symmetric);
  if (state.dtype == DType::kI16 && filter.type().quantized()) {
    const float scale =
        ProductScale(x.type().element.scale(), filter.type().element.scale(), state.scale());
    return Rescaled(b, b.Add(DenseSums{}, {x, filter}), scale, state);
  }
  return b.Add(Dense{{state}}, {x, filter, b.ZeroBias(x, filter.shape()[0])});
}

// A dense layer, and then a depthwise convolution over its last results. The state is laid out as
// [batch, memory, filters], not as in the file, so that a step shifts it in one piece.
Results Svdf(OpContext& op) {
  GraphBuilder& b = op.b();
  const auto& options = op.Options<tflite::SVDFOptions>();
  const Value x = op.Input(0, 2), weights = op.Input(2, 2), state = op.Input(4);
  if (!op.ok()) return {};
  const int64_t batch = x.shape()[0], filters = weights.shape()[0], memory = weights.shape()[1];
  const int64_t rank = options.rank();
  if (rank < 1 || filters % rank != 0) {
    return op.Fail(Invalid("rank ", rank, " does not divide ", filters, " filters"));
  }
  const bool quantized = x.type().quantized();
  if (quantized && (!state.type().quantized() || !weights.type().quantized())) {
    return op.Fail(Invalid("a quantized input needs quantized weights and state"));
  }
  const Value newest =
      SvdfFeatures(op, x, state.type().element, !options.asymmetric_quantize_inputs());
  const Value older =
      b.SliceAxis(b.Reshape(state, {batch, memory, 1, filters}), kHeight, 1, memory - 1);
  Value history = b.Reshape(newest, {batch, 1, 1, filters});
  if (memory > 1) history = b.Concat({older, history}, kHeight);
  op.Update(4, history);

  Value y;
  if (quantized) {
    y = b.Add(ConvSums{{.cols = {memory}}, filters},
              {b.Reshape(history, {batch, 1, memory, filters}),
               b.Reshape(weights, {filters, 1, memory, 1})});
  } else {
    const Value taps = b.Reshape(b.Transpose(weights, {1, 0}), {1, memory, 1, filters});
    y = b.Add(DepthwiseConv2D{{.rows = {memory}}},
              {history, b.Convert(taps, {}), b.ZeroBias(x, filters)});
  }
  if (rank > 1)
    y = ReduceAxes(b, ReduceKind::kSum, b.Reshape(y, {batch, filters / rank, rank}), {2}, true);
  y = b.Reshape(y, {batch, filters / rank});
  if (op.Has(3)) y = b.Binary(BinaryKind::kAdd, y, op.Input(3, 1));
  if (!quantized) return {Activate(b, y, options.fused_activation_function())};
  // LiteRT and tflite-micro leave a quantized SVDF's ReLU to the range of its output type.
  if (options.fused_activation_function() > tflite::ActivationFunctionType::RELU) {
    return op.Fail(Unsupported("the only activation of a quantized SVDF is RELU"));
  }
  const ElementType result = op.Declared().element;
  if (!result.quantized()) return op.Fail(Invalid("its result has no scale"));
  const float scale =
      ProductScale(state.type().element.scale(), weights.type().element.scale(), result.scale());
  return {Rescaled(b, y, scale, result)};
}

}  // namespace

OpRules RecurrentRules() {
  constexpr std::string_view kFloat = "float32 or dynamic range";
  return {
      {"BIDIRECTIONAL_SEQUENCE_RNN", BidirectionalRnn,
       "float32 or dynamic range; no auxiliary input"},
      {"RNN", Rnn, kFloat},
      {"SVDF", Svdf},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", SequenceRnn, kFloat},
  };
}

}  // namespace aotc::tflite_import
