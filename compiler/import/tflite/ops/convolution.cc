// Ops with filters or windows, and resizing.
#include "compiler/ops/convolution.h"

#include <algorithm>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/common/windows.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/import/tflite/ops/paddings.h"
#include "compiler/import/tflite/weights/blockwise.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/dense_sums.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/resize.h"

namespace aotc::tflite_import {
namespace {

template <typename Options>
Window2D ConvolutionWindow(OpContext& op, const Options& options, Value x, Value filter) {
  const Window2D window = {
      {filter.shape()[kHeight], options.stride_h(), options.dilation_h_factor()},
      {filter.shape()[kWidth], options.stride_w(), options.dilation_w_factor()}};
  return ForwardWindow(op.b(), window, KindOf(op, options.padding()), x.shape());
}

// The type of an int16x8 bias decides how the sum is rounded. `stated` is for one that is left out.
Value Bias(OpContext& op, int index, Value x, int64_t channels, tflite::TensorType stated = {}) {
  GraphBuilder& b = op.b();
  if (!op.Has(index)) {
    const bool wide = x.type().dtype() == DType::kI16 && stated != tflite::TensorType::INT32;
    return wide ? b.Splat({{DType::kI64}, {channels}}, 0) : b.ZeroBias(x, channels);
  }
  const Value bias = op.Input(index);
  return b.Reshape(bias, {bias.type().elements()});
}

ResultSpec ProductSpec(OpContext& op, Value x, tflite::ActivationFunctionType activation = {}) {
  ResultSpec spec = op.SpecFor(x, activation);
  if (op.session().options.tflite_micro_rounding && x.type().quantized())
    spec.rounding = Rounding::kFixedPoint;
  return spec;
}

bool IsDynamicRange(Value x, Value filter) {
  return !x.type().quantized() && filter.type().quantized();
}

Results Convolution(OpContext& op) {
  const auto& options = op.Options<tflite::Conv2DOptions>();
  const Value x = op.Input(0, 4), filter = op.Input(1, 4);
  if (!op.ok()) return {};
  const Conv2D conv = {
      .window = ConvolutionWindow(op, options, x, filter),
      .groups = std::max<int64_t>(
          x.shape()[kChannels] / std::max<int64_t>(filter.shape()[kChannels], 1), 1),
      .output = ProductSpec(op, x, options.fused_activation_function()),
      // LiteRT's choice of kernel, which the file does not record.
      .symmetric = IsDynamicRange(x, filter) && !filter.type().element.quantization.per_channel()};
  return {op.b().Add(
      conv, {x, filter, Bias(op, 2, x, filter.shape()[0], options.quantized_bias_type())})};
}

// As in LiteRT, the shapes decide the multiplier: some converters wrote a wrong depth_multiplier.
Results DepthwiseConvolution(OpContext& op) {
  const auto& options = op.Options<tflite::DepthwiseConv2DOptions>();
  const Value x = op.Input(0, 4), filter = op.Input(1, 4);
  if (!op.ok()) return {};
  const DepthwiseConv2D conv = {ConvolutionWindow(op, options, x, filter),
                                ProductSpec(op, x, options.fused_activation_function())};
  return {op.b().Add(conv, {x, filter, Bias(op, 2, x, filter.shape()[kChannels])})};
}

Results TransposedConvolution(OpContext& op) {
  const auto& options = op.Options<tflite::TransposeConvOptions>();
  const Shape shape = op.ShapeOperand(0);
  const Value x = op.Input(2, 4), filter = op.Input(1, 4);
  if (!op.ok()) return {};
  const Window2D window = {{filter.shape()[kHeight], options.stride_h()},
                           {filter.shape()[kWidth], options.stride_w()}};
  const TransposedConv2D conv = {
      TransposedWindow(op.b(), window, KindOf(op, options.padding()), x.shape(), shape),
      ProductSpec(op, x, options.fused_activation_function())};
  const Value y = op.b().Add(
      conv, {x, filter, Bias(op, 3, x, filter.shape()[0], options.quantized_bias_type())});
  if (y.shape() == shape) return {y};
  return op.Fail(Invalid("it asks for shape ", ToString(shape), ", but its input and filter give ",
                         ToString(y.shape())));
}

Results FullyConnected(OpContext& op) {
  GraphBuilder& b = op.b();
  const auto& options = op.Options<tflite::FullyConnectedOptions>();
  if (options.weights_format() != tflite::FullyConnectedOptionsWeightsFormat::DEFAULT) {
    return op.Fail(
        Unsupported("shuffled weights are not supported. Convert the model without them"));
  }
  if (tflite::Count(options.quant_spec()) > 0) {
    return op.Fail(Unsupported("quant_spec is not supported. Quantize the model per channel"));
  }
  Value x = op.Input(0);
  const ResultSpec spec = op.SpecFor(x, options.fused_activation_function());
  if (const Value y = MatchBlockwiseDense(op, x, spec, options.keep_num_dims())) return {y};
  const Value filter = op.Input(1, 2);
  if (!op.ok()) return {};
  if (!options.keep_num_dims()) x = ReshapeInferring(b, x, {-1, filter.shape()[1]});
  const Value bias = Bias(op, 2, x, filter.shape()[0], options.quantized_bias_type());
  const BinaryCodes& codes = op.session().binary_codes;
  if (const Value y = codes.Dense(b, x, filter, bias, spec)) return {y};
  if (x.constant() != nullptr && x.type().rank() == 2) {  // The weights may be on the left.
    if (const Value y = codes.Dense(b, filter, x, b.ZeroBias(x, x.shape()[0]), {})) {
      return {b.Binary(BinaryKind::kAdd, b.Transpose(y, {1, 0}), bias, spec)};
    }
  }
  const Dense dense = {ProductSpec(op, x, options.fused_activation_function()),
                       IsDynamicRange(x, filter) && !options.asymmetric_quantize_inputs()};
  return {b.Add(dense, {x, filter, bias})};
}

// Dynamic range and scales for each channel need a Dense for each matrix of the weights. These have
// at most one batch axis that is longer than 1, and x has at least their rank.
Value DenseByMatrix(GraphBuilder& b, const Dense& dense, Value x, Value weights, bool transposed) {
  const Shape& shape = weights.shape();
  const int rank = weights.type().rank();
  const int axis = static_cast<int>(
      std::find_if(shape.begin(), shape.end() - 2, [](int64_t n) { return n > 1; }) -
      shape.begin());
  ElementType element = weights.type().element;
  if (element.quantization.per_channel()) element.quantization.axis -= rank - 2;
  const Value plain = b.Bitcast(weights, {DType::kI8});
  const auto product = [&](Value rows, Value matrix) {
    matrix = b.Bitcast(b.Reshape(matrix, {shape[rank - 2], shape[rank - 1]}), element);
    if (!transposed) matrix = b.Transpose(matrix, {1, 0});
    if (!b.ok()) return rows;
    // In fixed point, the bias's type is also that of the sums.
    const bool wide = x.type().dtype() == DType::kI16 && dense.output.rounding != Rounding::kFloat;
    const int64_t channels = matrix.shape()[0];
    return b.Add(dense, {rows, matrix,
                         wide ? b.Splat({{DType::kI64}, {channels}}, 0) : b.ZeroBias(x, channels)});
  };
  if (axis == rank - 2) return product(x, plain);
  const int own_axis = axis + x.type().rank() - rank;
  std::vector<Value> parts;
  for (int64_t i = 0; i < shape[axis]; ++i) {
    const Value rows = x.shape()[own_axis] == 1 ? x : b.SliceAxis(x, own_axis, i, 1);
    parts.push_back(product(rows, b.SliceAxis(plain, axis, i, 1)));
  }
  return b.Concat(parts, own_axis);
}

// Whether a BATCH_MATMUL's right side is int8 weights that DenseByMatrix takes.
bool AreDenseWeights(Value x, Value y) {
  constexpr int64_t kMostMatrices = 64;
  const TensorType& type = y.type();
  const int rank = type.rank();
  if (!y.constant() || !type.quantized() || type.dtype() != DType::kI8 || rank < 2 ||
      x.type().rank() < 2 || type.elements() == 0) {
    return false;
  }
  const Quantization& quantization = type.element.quantization;
  if (quantization.per_channel() && quantization.axis < rank - 2) return false;
  const int64_t matrices = ElementCount({type.shape.begin(), type.shape.end() - 2});
  if (matrices == 1) return true;
  const auto batch = std::find(type.shape.begin(), type.shape.end() - 2, matrices);
  const int64_t from_end = type.shape.end() - batch;
  const int64_t own = from_end <= x.type().rank() ? x.shape().end()[-from_end] : 1;
  return (IsDynamicRange(x, y) || quantization.per_channel()) && matrices <= kMostMatrices &&
         from_end > 2 && (own == 1 || own == matrices);
}

// int8 matrices with an int32 result. LiteRT multiplies them as they are stored.
Value IntegerMatMul(GraphBuilder& b, Value left, Value right, bool transpose_left,
                    bool transpose_right) {
  constexpr int64_t kMostMatrices = 4096;  // Each is a layer of its own.
  const int rank = std::max(left.type().rank(), right.type().rank());
  if (left.type().rank() < 2 || right.type().rank() < 2)
    return b.Fail(Invalid("it takes two matrices"));
  const auto with_depth_last = [&](Value x, bool swap) {
    x = b.Bitcast(x, {DType::kI8});
    return b.WithRank(swap ? SwapLastAxes(b, x) : x, rank);
  };
  left = with_depth_last(left, transpose_left);
  right = with_depth_last(right, !transpose_right);
  const absl::StatusOr<TensorType> real =
      BatchMatMul{}.Infer({TensorType{{}, left.shape()}, TensorType{{}, right.shape()}});
  if (!b.Check(real.status()) || !b.Check(Validate(*real))) return left;
  const Shape batch(real->shape.begin(), real->shape.end() - 2);
  const int64_t depth = left.shape().back();
  // One matrix on the right serves all the rows at once.
  const bool shared = ElementCount({right.shape().begin(), right.shape().end() - 2}) == 1;
  const int64_t count = shared ? 1 : ElementCount(batch);
  if (count > kMostMatrices) {
    return b.Fail(Unsupported("an int32 result can have at most ", kMostMatrices, " matrices"));
  }
  const auto matrices = [&](Value x) {
    Shape shape = batch;
    shape.insert(shape.end(), x.shape().end() - 2, x.shape().end());
    return Unpack(b, ReshapeInferring(b, shared ? x : b.Broadcast(x, shape), {count, -1, depth}),
                  0);
  };
  std::vector<Value> parts = matrices(left);
  const std::vector<Value> filters = matrices(right);
  for (size_t i = 0; b.ok() && i < parts.size(); ++i)
    parts[i] = b.Add(DenseSums{}, {parts[i], filters[i]});
  return b.Reshape(b.Concat(parts, 0), real->shape);
}

Results MatrixProduct(OpContext& op) {
  GraphBuilder& b = op.b();
  const auto& options = op.Options<tflite::BatchMatMulOptions>();
  Value x = op.Input(0);
  const Value y = op.Input(1);
  if (x.type().dtype() == DType::kI8 && y.type().dtype() == DType::kI8 &&
      op.Declared().dtype() == DType::kI32) {
    return {
        b.Bitcast(IntegerMatMul(b, x, y, options.adj_x(), options.adj_y()), op.Declared().element)};
  }
  if (!AreDenseWeights(x, y)) {
    const Value right = IsDynamicRange(x, y) ? b.Convert(y, {}) : y;
    return {MatMul(b, x, right, options.adj_x(), options.adj_y(), ProductSpec(op, x))};
  }
  x = b.WithRank(options.adj_x() ? SwapLastAxes(b, x) : x, y.type().rank());
  if (!op.ok()) return {};
  const Dense dense = {ProductSpec(op, x),
                       IsDynamicRange(x, y) && !options.asymmetric_quantize_inputs()};
  return {DenseByMatrix(b, dense, x, y, options.adj_y())};
}

// For ops that LiteRT runs on the stored values, which therefore need no scale.
Value Image(OpContext& op) {
  const Value x = op.Input(0, 4);
  const ElementType& element = x.type().element;
  if (!IsPlainInteger(element) || ByteSize(element.dtype) > 2) return x;
  return op.b().Bitcast(x, ElementType::Quantized(element.dtype, 1, 0));
}

template <typename Pool>
Value AddPool(OpContext& op, Value x) {
  const auto& options = op.Options<tflite::Pool2DOptions>();
  const Window2D window = {{options.filter_height(), options.stride_h()},
                           {options.filter_width(), options.stride_w()}};
  return op.b().Add(Pool{ForwardWindow(op.b(), window, KindOf(op, options.padding()), x.shape())},
                    {x});
}

Results ActivatePool(OpContext& op, Value y) {
  if (!op.Declared().quantized()) y = op.b().Bitcast(y, {y.type().dtype()});
  return {op.b().Clamp(
      y, op.SpecFor(y, op.Options<tflite::Pool2DOptions>().fused_activation_function()))};
}

template <typename Pool>
Results Pooling(OpContext& op) {
  return ActivatePool(op, AddPool<Pool>(op, Image(op)));
}

Results L2Pool(OpContext& op) {
  GraphBuilder& b = op.b();
  const Value x = op.Input(0, 4);
  if (!IsFloat(x.type().element)) return op.Fail(UnsupportedType("it", x.type().element));
  const Value mean = AddPool<AveragePool>(op, b.Unary(UnaryKind::kSquare, x));
  return ActivatePool(op, b.Unary(UnaryKind::kSqrt, mean));
}

template <ResizeMethod kMethod, typename Options>
Results Resizing(OpContext& op) {
  const auto& options = op.Options<Options>();
  const std::vector<int64_t> size = op.Integers(1, "the size");
  if (size.size() != 2) return op.Fail(Invalid("the size must have 2 entries, not ", size.size()));
  const Value x = kMethod == ResizeMethod::kBilinear ? Image(op) : op.Input(0, 4);
  const Resize resize = {kMethod,
                         size[0],
                         size[1],
                         options.align_corners(),
                         options.half_pixel_centers(),
                         kMethod == ResizeMethod::kBilinear && x.type().dtype() == DType::kI16};
  return {op.b().Add(resize, {x})};
}

}  // namespace

OpRules ConvolutionRules() {
  return {
      {"AVERAGE_POOL_2D", Pooling<AveragePool>},
      {"BATCH_MATMUL", MatrixProduct},
      {"CONV_2D", Convolution},
      {"DEPTHWISE_CONV_2D", DepthwiseConvolution},
      {"FULLY_CONNECTED", FullyConnected, "no shuffled weights"},
      {"L2_POOL_2D", L2Pool, "float32"},
      {"MAX_POOL_2D", Pooling<MaxPool>},
      {"RESIZE_BILINEAR", Resizing<ResizeMethod::kBilinear, tflite::ResizeBilinearOptions>,
       "constant size"},
      {"RESIZE_NEAREST_NEIGHBOR",
       Resizing<ResizeMethod::kNearest, tflite::ResizeNearestNeighborOptions>, "constant size"},
      {"TRANSPOSE_CONV", TransposedConvolution},
  };
}

}  // namespace aotc::tflite_import
