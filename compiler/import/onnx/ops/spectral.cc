// Fourier transforms and their windows. A complex number is a last axis of extent 2.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compiler/import/common/indices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/numerics/fourier.h"
#include "compiler/ops/sequence.h"

namespace aotc::onnx_import {
namespace {

// cos(2 pi turns / length), exactly zero where it should be.
double Cosine(int64_t turns, int64_t length) {
  turns = (turns % length + length) % length;
  return Turn(2 * std::numbers::pi * static_cast<double>(turns) / static_cast<double>(length))
      .real();
}

struct Transform {
  int64_t length;
  bool inverse = false;
  bool onesided = false;

  bool gives_reals() const { return inverse && onesided; }
  int64_t bins() const { return length / 2 + 1; }
  int64_t inputs() const { return gives_reals() ? bins() : length; }
  int64_t outputs() const { return onesided && !inverse ? bins() : length; }

  // What part `from` of input j adds to part `to` of output k.
  double Weight(int64_t k, int64_t to, int64_t j, int64_t from) const {
    const int64_t quarters = 4 * (j * k % length) * (inverse ? 1 : -1) + (from - to) * length;
    // Each bin stands for its mirror image too.
    const int copies = gives_reals() && j != 0 && 2 * j != length ? 2 : 1;
    return copies * Cosine(quarters, 4 * length) / static_cast<double>(inverse ? length : 1);
  }
};

// From [..., n, 1 or 2], as a product with a matrix.
Value TransformByMatrix(GraphBuilder& b, Value x, const Transform& transform) {
  Shape shape = x.shape();
  const int64_t parts = shape.back(), depth = transform.inputs() * parts,
                result_parts = transform.gives_reals() ? 1 : 2;
  const TensorType type = {{}, {transform.outputs() * result_parts, depth}};
  if (!b.Check(Validate(type)) || !b.Spend(type.bytes())) return x;
  Tensor matrix(type);
  for (int64_t i = 0; i < matrix.size(); ++i) {
    const int64_t row = i / depth, col = i % depth;
    matrix.SetStored(
        i, transform.Weight(row / result_parts, row % result_parts, col / parts, col % parts));
  }
  const Value y = b.Add(Dense{}, {ReshapeInferring(b, x, {-1, depth}), b.Constant(matrix),
                                  b.ZeroBias(x, type.shape[0])});
  shape.back() = result_parts;
  shape.end()[-2] = transform.outputs();
  return b.Reshape(y, shape);
}

// From [..., n, 1 or 2].
Value Apply(GraphBuilder& b, Value x, const Transform& transform) {
  if (!b.ok()) return x;
  if (transform.length < 1 || x.shape().back() < 1 || x.shape().back() > 2) {
    return b.Fail(
        Invalid("cannot transform ", ToString(x.shape()), " with a length of ", transform.length));
  }
  std::vector<Padding> fitted(x.shape().size());
  fitted.end()[-2].after = transform.inputs() - x.shape().end()[-2];
  x = PadEdges(b, x, fitted, b.Scalar(0));
  if (!b.ok()) return x;
  if (x.shape().back() == 2 || transform.inverse || !CheckFftLength(transform.length).ok()) {
    return TransformByMatrix(b, x, transform);
  }
  const Value half = b.Add(RealFft{}, {Squeeze(b, x, {-1})});
  if (transform.onesided) return half;
  const int axis = x.type().rank() - 2;
  const Term mirrored(
      b, Reverse(b, b.SliceAxis(half, axis, 1, transform.length - transform.bins()), {axis}));
  return b.Concat({half, mirrored * b.Constant(Tensor::Of({{}, {2}}, {1, -1}))}, axis);
}

Values Dft(GraphBuilder& b, OnnxNode& node) {
  const int64_t axis = node.Has(2) ? ConstantInteger(b, node.Input(2), "the axis")
                                   : node.Integer("axis", node.opset() < 20 ? 1 : -2);
  const Value x = MoveAxis(b, node.Input(), axis, -2);
  if (!node.ok()) return {};
  Transform transform = {x.shape().end()[-2], node.Flag("inverse"), node.Flag("onesided")};
  if (transform.gives_reals()) transform.length = 2 * (transform.length - 1);
  if (node.Has(1)) transform.length = ConstantInteger(b, node.Input(1), "dft_length");
  return {MoveAxis(b, Apply(b, x, transform), -2, axis)};
}

Values Stft(GraphBuilder& b, OnnxNode& node) {
  // Exporters leave out the last axis of a real signal.
  const Value signal =
      node.Input().type().rank() == 2 ? ExpandDims(b, node.Input(), -1) : node.Input(0, 3);
  const int64_t hop = ConstantInteger(b, node.Input(1), "frame_step");
  const int64_t length = node.Has(3) ? ConstantInteger(b, node.Input(3), "frame_length")
                                     : node.Input(2).type().elements();
  if (!node.ok() || hop < 1 || length < 1 || length > signal.shape()[1]) {
    return node.Fail(
        Invalid("frames of ", length, " with a step of ", hop, " do not fit the signal"));
  }
  // Frames are gathered in the largest blocks that tile them all.
  const Shape& shape = signal.shape();
  const int64_t frames = (shape[1] - length) / hop + 1, block = std::gcd(hop, length),
                blocks = shape[1] / block;
  const Value split =
      b.Reshape(b.SliceAxis(signal, 1, 0, blocks * block), {shape[0], blocks, block * shape[2]});
  const int64_t blocks_per_hop = hop / block;
  const Term starts =
      Term(b, Iota(b, frames, DType::kI32, 0, 2)) * static_cast<double>(blocks_per_hop);
  Term x(b, b.Reshape(b.Add(Gather{1}, {split, starts + Iota(b, length / block, DType::kI32)}),
                      {shape[0], frames, length, shape[2]}));
  if (node.Has(2)) x = x * b.Reshape(node.Input(2), {length, 1});
  return {Apply(b, x, {length, false, node.Flag("onesided", true)})};
}

// a0 - a1 cos(t) + a2 cos(2 t)
Values CosineWindow(OnnxNode& node, double a0, double a1, double a2) {
  GraphBuilder& b = node.b();
  const int64_t size = ConstantInteger(b, node.Input(), "the size"),
                period = size - (node.Flag("periodic", true) ? 0 : 1);
  const absl::StatusOr<Encoding> encoding =
      EncodingOf(static_cast<DataType>(node.Integer("output_datatype", 1)));
  if (period < 1) return node.Fail(Invalid("a window cannot have ", size, " elements"));
  if (!b.Check(encoding.status()) || !b.Spend(12 * size)) return {};
  std::vector<double> values;
  for (int64_t i = 0; i < size; ++i)
    values.push_back(a0 - a1 * Cosine(i, period) + a2 * Cosine(2 * i, period));
  return {b.Constant(Tensor::Of({{encoding->dtype}, {size}}, values))};
}

Values HannWindow(GraphBuilder& /*b*/, OnnxNode& node) { return CosineWindow(node, 0.5, 0.5, 0); }
Values HammingWindow(GraphBuilder& /*b*/, OnnxNode& node) {
  if (node.opset() < 29) return CosineWindow(node, 25.0 / 46, 21.0 / 46, 0);
  const float alpha = node.Real("alpha", 0.54F);
  return CosineWindow(node, alpha, node.Real("beta", 0.46F), 0);
}
Values BlackmanWindow(GraphBuilder& /*b*/, OnnxNode& node) {
  return CosineWindow(node, 0.42, 0.5, 0.08);
}

}  // namespace

OpRules SpectralRules() {
  constexpr std::string_view kLimits =
      "constant length; a matrix product unless it is real and forward";
  return {
      {"BlackmanWindow", BlackmanWindow, "constant size"},
      {"DFT", Dft, kLimits},
      {"HammingWindow", HammingWindow, "constant size"},
      {"HannWindow", HannWindow, "constant size"},
      {"STFT", Stft, kLimits},
  };
}

}  // namespace aotc::onnx_import
