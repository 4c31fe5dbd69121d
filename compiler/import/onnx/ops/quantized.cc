// Quantized ops. ONNX's integers are plain, and each op brings their scales. Most ops come out as
// dequantize, float op, quantize, which the pass fuse-qdq turns into one op on integers.
#include <algorithm>
#include <cmath>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/indices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/integer_sums.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ir/boundary.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/resize.h"

namespace aotc::onnx_import {
namespace {

// x as this type, by redoing the moves that led to it from an input or a value that had a scale. No
// value if it has another origin. A change of type in the middle of a model would cost a copy.
Value Retyped(GraphBuilder& b, Value x, const ElementType& type, int& budget) {
  const Node& node = *x.node;
  if (--budget < 0 || x.type().dtype() != type.dtype) return {};
  if (x.type().element == type) return x;
  if (node.As<Input>()) return b.Bitcast(x, type);
  if (node.As<Bitcast>()) return Retyped(b, node.input(), type, budget);
  const bool moves = node.As<Reshape>() || node.As<Transpose>() || node.As<Slice>() ||
                     node.As<Concat>() || node.As<Pad>() || node.As<MaxPool>() || node.As<Resize>();
  if (!moves) return {};
  Values inputs = node.inputs();
  for (Value& input : inputs) {
    input = Retyped(b, input, type, budget);
    if (!input) return {};
  }
  return b.Add(node.op(), inputs);
}

// The scales and zero points of a tensor: one for all, for each index of an axis, or for each block
// along an axis.
struct Scales {
  // From this input of the node, and the next.
  static Scales Read(OnnxNode& node, int input, int64_t axis = 1) {
    return {node.Input(input), node.Optional(input + 1), axis};
  }

  // In a shape that broadcasts over x.
  Term Over(GraphBuilder& b, Value values, Value x) const {
    values = b.Convert(values, {});
    if (values.type().elements() == 1) return {b, b.Reshape(values, {})};
    if (block == 0 && values.type().rank() > 1) return {b, values};
    const int index = NormalizeAxis(b, axis, x.type().rank());
    if (!b.ok()) return {b, x};
    if (block != 0) {
      const Term blocks =
          Term(b, Iota(b, x.shape()[index], DType::kI32)) / static_cast<double>(block);
      return {b, GatherAlong(b, values, blocks, index, 0)};
    }
    Shape shape(x.shape().size(), 1);
    shape[index] = x.shape()[index];
    return {b, b.Reshape(values, shape)};
  }

  // The type that holds them, if one can.
  std::optional<ElementType> Type(DType dtype, const Shape& shape) const {
    const Tensor *scales = scale.constant(), *zeros = zero ? zero.constant() : nullptr;
    if (!scales || scales->size() == 0 || ByteSize(dtype) > 2 ||
        (zero && !(zeros && zeros->IsSplat())))
      return std::nullopt;
    ElementType type = ElementType::Quantized(dtype, static_cast<float>(scales->Stored(0)),
                                              zeros ? static_cast<int32_t>(zeros->Integer(0)) : 0);
    if (!scales->IsSplat()) {
      if (block != 0 || scales->type() != TensorType{{}, {scales->size()}}) return std::nullopt;
      type.quantization.scales.assign(scales->data<float>().begin(), scales->data<float>().end());
      type.quantization.axis = static_cast<int>(axis < 0 ? axis + std::ssize(shape) : axis);
    }
    return Validate({type, shape}).ok() ? std::optional(type) : std::nullopt;
  }

  Value scale;
  Value zero;  // May be absent.
  int64_t axis = 1;
  int64_t block = 0;
};

// Kernels take no uint16. It is held as an i32, which is this much more than an i16 that they take.
constexpr double kUint16Offset = 32768;

Scales ForInt16(GraphBuilder& b, Scales scales) {
  const Term zero(b, scales.zero ? scales.zero : b.Integers({0}));
  scales.zero = (zero - kUint16Offset).As(DType::kI16);
  return scales;
}

// The i16 behind a uint16 that Quantize made. No value if x has another origin.
Value AsInt16(Value x) {
  const auto* sum = x.node->As<Binary>();
  if (!sum || sum->kind != BinaryKind::kAdd || !x.node->input().node->As<Convert>()) return {};
  const Value narrow = x.node->input().node->input();
  const Tensor* offset = x.node->input(1).constant();
  const bool fits = narrow.type().element == ElementType{DType::kI16} && offset &&
                    offset->size() == 1 && offset->Stored(0) == kUint16Offset;
  return fits ? narrow : Value{};
}

Value Dequantize(OnnxNode& node, Value x, const Scales& scales) {
  GraphBuilder& b = node.b();
  if (!IsPlainInteger(x.type().element)) return b.Fail(UnsupportedType("it", x.type().element));
  if (const Value narrow = AsInt16(x); narrow && node.InputType(0) == DataType::kUint16)
    return Dequantize(node, narrow, ForInt16(b, scales));
  const std::optional<ElementType> type = scales.Type(x.type().dtype(), x.shape());
  if (type && x.constant()) {
    const Tensor stored = x.constant()->WithType({*type, x.shape()});
    const Value real = b.Convert(b.Constant(stored), {});
    if (real.constant())
      node.session().dequantized.insert(
          {real.constant()->bytes().data(), {*real.constant(), stored}});
    return real;
  }
  if (type && !type->quantization.per_channel()) return b.Convert(AsQuantized(b, x, *type), {});
  Term real = Term(b, x).As(DType::kF32);
  if (scales.zero) real = real - scales.Over(b, scales.zero, x);
  return real * scales.Over(b, scales.scale, x);
}

Value Quantize(OnnxNode& node, Value x, const Scales& scales, DataType result) {
  GraphBuilder& b = node.b();
  const absl::StatusOr<Encoding> encoding = EncodingOf(result);
  if (!b.Check(encoding.status())) return x;
  if (!IsInteger(encoding->dtype) || encoding->bits > 16)
    return b.Fail(Unsupported("it cannot give ", TypeName(result)));
  if (result == DataType::kUint16 && !x.constant()) {
    const Term narrow(b, Quantize(node, x, ForInt16(b, scales), DataType::kInt16));
    node.set_result_type(result);
    return narrow.As(DType::kI32) + kUint16Offset;
  }
  node.set_result_type(result);
  x = b.Convert(x, {});
  const std::optional<ElementType> type = scales.Type(encoding->dtype, x.shape());
  // Weights take the division, which rounds exactly as ONNX says.
  if (type && !type->quantization.per_channel() && encoding->native() && !x.constant()) {
    return b.Bitcast(b.Convert(x, *type), {encoding->dtype});
  }
  Term steps = (Term(b, x) / scales.Over(b, scales.scale, x)).Apply(UnaryKind::kRound);
  if (scales.zero) steps = steps + scales.Over(b, scales.zero, x);
  return steps
      .Between(static_cast<float>(encoding->lowest()), static_cast<float>(encoding->highest()))
      .As(encoding->dtype);
}

Scales ScalesOfLinearOp(OnnxNode& node) {
  Scales scales = Scales::Read(node, 1, node.Integer("axis", 1));
  scales.block = node.Integer("block_size", 0);
  if (scales.block < 0) node.Fail(Invalid("block_size is negative"));
  return scales;
}

Values DequantizeLinear(GraphBuilder& /*b*/, OnnxNode& node) {
  node.Ignore({"output_dtype"});
  return {Dequantize(node, node.Input(), ScalesOfLinearOp(node))};
}

Values QuantizeLinear(GraphBuilder& /*b*/, OnnxNode& node) {
  node.Ignore({"saturate", "precision"});
  auto type = static_cast<DataType>(node.Integer("output_dtype", 0));
  if (type == DataType::kUndefined) type = node.Has(2) ? node.InputType(2) : DataType::kUint8;
  return {Quantize(node, node.Input(), ScalesOfLinearOp(node), type)};
}

// The real values of this input, whose scale and zero point follow it.
Value RealInput(OnnxNode& node, int input, int64_t axis = 1) {
  return Dequantize(node, node.Input(input), Scales::Read(node, input + 1, axis));
}

Value RealWeights(OnnxNode& node, int input, int64_t axis, Value other) {
  return node.AsWeights(RealInput(node, input, axis), other);
}

// Without a zero point, the result has the type of input `like`.
Values QuantizedResult(OnnxNode& node, Value y, int scale, int like = 0) {
  return {Quantize(node, y, Scales::Read(node, scale),
                   node.InputType(node.Has(scale + 1) ? scale + 1 : like))};
}

// A bias is in units of the sum.
Value RealBias(OnnxNode& node, int input) {
  if (!node.Has(input)) return {};
  return Term(node.b(), node.Input(input)).As(DType::kF32) *
         (Term(node.b(), node.Input(1)) * node.Input(4));
}

Values QLinearConv(GraphBuilder& /*b*/, OnnxNode& node) {
  const Value x = RealInput(node, 0), filter = RealWeights(node, 3, 0, x);
  return QuantizedResult(node, Convolve(node, x, filter, RealBias(node, 8)), 6);
}

Values QLinearMatMul(GraphBuilder& b, OnnxNode& node) {
  const Value left = RealInput(node, 0, -2);
  return QuantizedResult(node, MatrixProduct(b, left, RealWeights(node, 3, -1, left)), 6);
}

Values QGemm(GraphBuilder& b, OnnxNode& node) {
  const Value a = RealInput(node, 0),
              weights = RealWeights(node, 3, node.Flag("transB") ? 0 : 1, a);
  const Value bias = node.Has(6) ? Term(b, RealBias(node, 6)) * node.Real("alpha", 1) : Value{};
  const Value y = Gemm(node, a, weights, bias);
  return node.Has(7) ? QuantizedResult(node, y, 7) : Values{y};
}

template <BinaryKind kKind>
Values QLinearBinary(GraphBuilder& b, OnnxNode& node) {
  const Value first = RealWeights(node, 0, 1, node.Input(3)),
              second = RealWeights(node, 3, 1, node.Input(0));
  return QuantizedResult(node, b.Binary(kKind, first, second), 6);
}

Values QLinearSigmoid(GraphBuilder& b, OnnxNode& node) {
  return QuantizedResult(node, b.Unary(UnaryKind::kSigmoid, RealInput(node, 0)), 3);
}

Values QLinearLeakyRelu(GraphBuilder& b, OnnxNode& node) {
  return QuantizedResult(
      node, b.Add(Unary{UnaryKind::kLeakyRelu, node.Real("alpha", 0.01F)}, {RealInput(node, 0)}),
      3);
}

Values QLinearSoftmax(GraphBuilder& b, OnnxNode& node) {
  return QuantizedResult(
      node, SoftmaxAlong(b, RealInput(node, 0), node.Integer("axis", -1), node.Integer("opset")),
      3);
}

template <bool kGlobal>
Values QLinearAveragePool(GraphBuilder& b, OnnxNode& node) {
  const bool channels_last = node.Flag("channels_last");
  Value x = RealInput(node, 0);
  if (channels_last) x = FromChannelsLast(b, x);
  x = kGlobal ? GlobalAverage(b, x) : AveragePooling(node, x);
  return QuantizedResult(node, channels_last ? ToChannelsLast(b, x) : x, 3);
}

Values QLinearConcat(GraphBuilder& b, OnnxNode& node) {
  Values parts;
  for (int i = 2; i < node.input_count(); i += 3) parts.push_back(RealInput(node, i));
  return QuantizedResult(node, Concatenate(b, parts, node.Integer("axis")), 0, 2);
}

Values QLinearWhere(GraphBuilder& b, OnnxNode& node) {
  const Value if_true = RealInput(node, 1), if_false = RealInput(node, 4);
  return QuantizedResult(node, b.Select(node.Input(), if_true, if_false), 7, 1);
}

// The u8 values, their scale and their zero point.
Values QuantizeDynamically(GraphBuilder& b, Value input) {
  const Term x(b, input);
  const Value flat = b.Reshape(x, {x.type().elements()});
  const Term low = x.Like(ReduceAxes(b, ReduceKind::kMin, flat, {0}, /*keep_dims=*/false)).Min(0);
  const Term high = x.Like(ReduceAxes(b, ReduceKind::kMax, flat, {0}, /*keep_dims=*/false)).Max(0);
  const Term scale = high.Equals(low).Choose(x.Like(1), (high - low) / 255);
  const Term zero = (-low / scale).Between(0, 255).Apply(UnaryKind::kRound);
  // In the type that the sums take, so that only this one conversion remains.
  const Term centered = (x / scale).Apply(UnaryKind::kRound) + (zero - 128);
  const Value values = b.Convert(centered, ElementType::Quantized(DType::kU8, 1, 128));
  return {b.Bitcast(values, {DType::kU8}), scale, zero.As(DType::kU8)};
}

Values DynamicQuantizeLinear(GraphBuilder& b, OnnxNode& node) {
  return QuantizeDynamically(b, node.Input());
}

Values MatMulInteger(GraphBuilder& b, OnnxNode& node) {
  const Value left = node.Input(0), right = node.Input(1);
  const Value left_zero = ZeroPointOf(node, 2, left);
  return {IntegerMatrixProduct(b, left, right, left_zero, ZeroPointOf(node, 3, right))};
}

Values DynamicQuantizeMatMul(GraphBuilder& b, OnnxNode& node) {
  return {ScaledProduct(node, QuantizeDynamically(b, node.Input()), 2, 3, 4)};
}

Values MatMulIntegerToFloat(GraphBuilder& b, OnnxNode& node) {
  return {ScaledProduct(
      node, {node.Input(), b.Reshape(node.Input(2), {}), ZeroPointOf(node, 4, node.Input())}, 3, 5,
      6)};
}

// The first `count` fields of each row of bytes, which fill from their low end.
Value UnpackRows(GraphBuilder& b, Value bytes, int64_t rows, int64_t bits, int64_t count) {
  const Term words = Term(b, ReshapeInferring(b, bytes, {rows, -1, 1})).As(DType::kI16);
  const Term shifts =
      Term(b, Iota(b, 8 / bits, DType::kI32)).As(DType::kI16) * static_cast<double>(bits);
  const Term fields =
      words.Apply(BinaryKind::kShiftRight, shifts).Apply(BinaryKind::kFloorMod, 1 << bits);
  return b.SliceAxis(ReshapeInferring(b, fields, {rows, -1}), 1, 0, count);
}

// Weights in blocks along the depth, and float activations.
Values MatMulNBits(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"accuracy_level"});
  const int64_t depth = node.Integer("K"), channels = node.Integer("N"),
                bits = node.Integer("bits", 4);
  const int64_t block = node.Integer("block_size");
  if ((bits != 2 && bits != 4 && bits != 8) || block < 1)
    return node.Fail(Unsupported("it needs blocks of 2, 4 or 8 bits"));
  const int64_t blocks = (depth + block - 1) / block;
  Value zeros = node.Has(3) ? node.Input(3) : b.Scalar(static_cast<float>(1 << (bits - 1)));
  if (node.Has(3)) {
    zeros = IsFloat(zeros.type().element) ? b.Reshape(zeros, {channels, blocks})
                                          : UnpackRows(b, zeros, channels, bits, blocks);
  }
  const Scales scales = {b.Reshape(node.Input(2), {channels, blocks}), zeros, 1, block};
  const Value filter =
      Dequantize(node, UnpackRows(b, node.Input(1), channels, bits, depth), scales);
  const Value y = MatMul(b, b.WithRank(node.Input(), 2), filter, false, true);
  const Term result(b, node.Input().type().rank() == 1 ? Squeeze(b, y, {0}) : y);
  return {node.Has(5) ? result + node.Input(5) : result};
}

// A table in blocks. One of bytes has its fields packed along the rows.
Values GatherBlockQuantized(GraphBuilder& b, OnnxNode& node) {
  Value table = node.Input();
  Scales scales = Scales::Read(node, 2, node.Integer("quantize_axis", 1));
  scales.block = node.Integer("block_size", 128);
  const int64_t bits = node.Integer("bits", 4);
  if ((bits != 2 && bits != 4 && bits != 8) || scales.block < 1)
    return node.Fail(Unsupported("it needs blocks of 2, 4 or 8 bits"));
  if (node.InputType(0) == DataType::kUint8) {
    const Value bytes = node.Input(0, 2), factors = node.Input(2, 2);
    if (!node.ok()) return {};
    const int64_t rows = bytes.shape()[0];
    table = UnpackRows(b, bytes, rows, bits, bytes.shape()[1] * 8 / bits);
    scales.zero = scales.zero ? UnpackRows(b, scales.zero, rows, bits, factors.shape()[1])
                              : b.Scalar(static_cast<float>(1 << (bits - 1)));
  }
  table = Dequantize(node, table, scales);
  return {GatherFromEitherEnd(b, table, node.Input(1), node.Integer("gather_axis", 0))};
}

}  // namespace

Value Dequantized(OnnxNode& node, int input, int scale, int zero) {
  return Dequantize(node, node.Input(input), {node.Input(scale), node.Optional(zero)});
}

Value ScaledProduct(OnnxNode& node, const Values& left, int scale, int zero, int bias) {
  GraphBuilder& b = node.b();
  const Term sums(b, IntegerMatrixProduct(b, left[0], node.Input(1), left[2],
                                          ZeroPointOf(node, zero, node.Input(1))));
  const Term y = sums.As(DType::kF32) * (Term(b, left[1]) * node.Input(scale));
  return node.Has(bias) ? y + node.Input(bias) : y;
}

Value AsQuantized(GraphBuilder& b, Value x, const ElementType& type) {
  int budget = 32;
  const Value retyped = Retyped(b, x, type, budget);
  return retyped ? retyped : b.Bitcast(x, type);
}

OpRules QuantizedRules() {
  return {
      {"DequantizeLinear", DequantizeLinear, "from integers"},
      {"DynamicQuantizeLinear", DynamicQuantizeLinear},
      {"MatMulInteger", MatMulInteger},
      {"QLinearConv", QLinearConv},
      {"QLinearMatMul", QLinearMatMul},
      {"QuantizeLinear", QuantizeLinear, "to integers"},
      {"com.microsoft.DequantizeLinear", DequantizeLinear},
      {"com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul},
      {"com.microsoft.GatherBlockQuantized", GatherBlockQuantized, "the table becomes float32"},
      {"com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat},
      {"com.microsoft.MatMulNBits", MatMulNBits, "computed in float32; no g_idx"},
      {"com.microsoft.QGemm", QGemm},
      {"com.microsoft.QLinearAdd", QLinearBinary<BinaryKind::kAdd>},
      {"com.microsoft.QLinearAveragePool", QLinearAveragePool<false>},
      {"com.microsoft.QLinearConcat", QLinearConcat},
      {"com.microsoft.QLinearGlobalAveragePool", QLinearAveragePool<true>},
      {"com.microsoft.QLinearLeakyRelu", QLinearLeakyRelu},
      {"com.microsoft.QLinearMul", QLinearBinary<BinaryKind::kMul>},
      {"com.microsoft.QLinearSigmoid", QLinearSigmoid},
      {"com.microsoft.QLinearSoftmax", QLinearSoftmax},
      {"com.microsoft.QLinearWhere", QLinearWhere},
      {"com.microsoft.QuantizeLinear", QuantizeLinear},
  };
}

}  // namespace aotc::onnx_import
