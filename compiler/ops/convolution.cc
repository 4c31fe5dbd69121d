#include "compiler/ops/convolution.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/regions.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/numerics/dynamic_range.h"
#include "compiler/ops/numerics/int16_math.h"

namespace aotc {
namespace {

absl::Status CheckFilter(const TensorType& filter, int rank, int channel_axis) {
  if (filter.rank() != rank) {
    return Invalid("the filter ", ToString(filter.shape), " must have rank ", rank);
  }
  const Quantization& quantization = filter.element.quantization;
  if (quantization.per_channel() && quantization.axis != channel_axis) {
    return Unsupported("the filter's scales must run along its output channels");
  }
  return absl::OkStatus();
}

// Checks the table in the header, and that filter and bias agree on the channels.
absl::StatusOr<ElementType> InferElement(InputTypes in, const ResultSpec& output, int filter_rank,
                                         int channel_axis) {
  AOTC_RETURN_IF_ERROR(CheckInputCount(in, 3));
  AOTC_RETURN_IF_ERROR(CheckInputs(in.first(1), 1));
  AOTC_RETURN_IF_ERROR(CheckFilter(in[1], filter_rank, channel_axis));
  AOTC_RETURN_IF_ERROR(CheckLimits(output));
  const ElementType &x = in[0].element, &filter = in[1].element, &bias = in[2].element;
  const bool i8_filter = filter.quantized() && filter.dtype == DType::kI8;
  const bool i16_matrix = filter.quantized() && filter.dtype == DType::kI16 && filter_rank == 2;
  const bool i32_bias = bias == ElementType{DType::kI32};
  const bool legal = IsHalf(x)         ? IsFloat(filter) && IsFloat(bias)
                     : IsFloat(x)      ? (IsFloat(filter) || i8_filter) && IsFloat(bias)
                     : IsQuantized8(x) ? IsQuantized8(filter) && i32_bias
                                       : IsReal(x) && (i8_filter || i16_matrix) &&
                                             (i32_bias || bias == ElementType{DType::kI64});
  if (!legal) {
    return Unsupported("an input of ", ToString(x), " cannot take a filter of ", ToString(filter),
                       " and a bias of ", ToString(bias));
  }
  if (in[2].shape != Shape{in[1].shape[channel_axis]}) {
    return Invalid("the bias has shape ", ToString(in[2].shape), ", but the filter has ",
                   in[1].shape[channel_axis], " output channels");
  }
  return ResultElement(x, output.type);
}

absl::StatusOr<ElementType> InferWindowed(InputTypes in, const Window2D& window,
                                          const ResultSpec& output, int channel_axis) {
  AOTC_ASSIGN_OR_RETURN(ElementType element, InferElement(in, output, 4, channel_axis));
  if (in[0].rank() != 4) return Invalid("the input ", ToString(in[0].shape), " must have rank 4");
  if (in[1].shape[kHeight] != window.rows.size || in[1].shape[kWidth] != window.cols.size) {
    return Invalid("the filter ", ToString(in[1].shape), " does not match the window [",
                   window.rows.size, ",", window.cols.size, "]");
  }
  return element;
}

absl::Status CheckTransposedLimits(Window2D window, const Shape& result) {
  constexpr int64_t kMaxPhases = 4096;  // Each is compiled as a convolution of its own.
  if (window.rows.stride * window.cols.stride > kMaxPhases) {
    return Unsupported("the strides ", window.rows.stride, " and ", window.cols.stride,
                       " multiply to more than the limit of ", kMaxPhases);
  }
  for (Padding* padding : {&window.rows.padding, &window.cols.padding}) {
    *padding = {std::abs(padding->before), std::abs(padding->after)};
  }
  const absl::Status reach = window.OutputShape(result).status();
  return absl::IsUnimplemented(reach) ? reach : absl::OkStatus();
}

absl::Status DepthMismatch(InputTypes in) {
  return Invalid("the channels of the input ", ToString(in[0].shape), " do not match the filter ",
                 ToString(in[1].shape));
}

// Every type's operands are exact as floats, and their products exact as doubles. So one loop gives
// exact integer sums and accurate float sums. Independent lanes let the compiler vectorize it.
double Dot(const float* a, const float* b, int64_t size) {
  constexpr int kLanes = 8;
  double lanes[kLanes] = {};
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) {
      lanes[lane] += static_cast<double>(a[i + lane]) * b[i + lane];
    }
  }
  double sum = 0;
  for (; i < size; ++i) sum += static_cast<double>(a[i]) * b[i];
  for (const double lane : lanes) sum += lane;
  return sum;
}

// Holds the operands, and turns each pixel's sums into results, in the order of the output.
class SumsOfProducts {
 public:
  SumsOfProducts(InputTensors in, const ResultSpec& output, const Tensor& out, int64_t batch_items,
                 bool symmetric = false)
      : output_(output),
        x_(CenteredValues(in[0])),
        filter_(CenteredValues(in[1])),
        sums_(out.shape().back()),
        bias_(sums_.size()),
        quantized_(out.type().quantized()),
        wraps_(IsQuantized8(in[0].type().element) && IsQuantized8(in[1].type().element)),
        plain_(IsPlainInteger(out.type().element)),
        results_per_item_(out.size() / batch_items) {
    results_.reserve(out.size());
    for (int64_t o = 0; in.size() > 2 && o < std::ssize(bias_); ++o) bias_[o] = in[2].Stored(o);
    if (plain_ || !in[1].type().quantized()) return;
    for (int64_t o = 0; o < std::ssize(sums_); ++o) {
      const float scale = in[1].type().element.quantization.scale(o);
      scales_.push_back(
          quantized_ ? ProductScale(in[0].type().element.scale(), scale, out.type().element.scale())
                     : scale);
      if (in.size() > 2
              ? in[2].type().dtype() == DType::kI64
              : output.rounding != Rounding::kFloat && in[0].type().dtype() == DType::kI16) {
        wide_scales_.push_back(
            WideSumScale::Of(in[0].type().element.scale(), scale, out.type().element.scale()));
      } else if (quantized_ && output.rounding != Rounding::kFloat) {
        fixed_scales_.push_back(
            FixedProductScale(in[0].type().element.scale(), scale, out.type().element.scale()));
      }
    }
    const size_t item_size = x_.size() / batch_items;
    for (int64_t item = 0; !quantized_ && item < batch_items; ++item) {
      item_scales_.push_back(
          QuantizeDynamically({x_.data() + item * item_size, item_size}, symmetric));
    }
  }

  const float* x() const { return x_.data(); }
  const float* filter() const { return filter_.data(); }
  double* sums() { return sums_.data(); }

  // Adds the products of `size` inputs with each of these channels' rows of the filter.
  void Accumulate(int64_t x_offset, int64_t filter_offset, int64_t filter_stride, int64_t size,
                  Range channels) {
    for (int64_t o = channels.begin; o < channels.end; ++o) {
      sums_[o] += Dot(x() + x_offset, filter() + filter_offset + o * filter_stride, size);
    }
  }

  void FinishPixel() {
    for (size_t o = 0; o < sums_.size(); ++o) {
      if (plain_) {
        integers_.push_back(static_cast<int64_t>(sums_[o]));
      } else {
        results_.push_back(Result(o));
      }
      sums_[o] = 0;
    }
  }

  void Store(Tensor& out) const {
    if (plain_) return out.SetIntegers(integers_);
    quantized_ ? StoreSteps(results_, output_, out) : StoreReals(results_, output_, out);
  }

 private:
  float Result(size_t o) const {
    if (!item_scales_.empty()) {
      const float item_scale = item_scales_[results_.size() / results_per_item_];
      return static_cast<float>(sums_[o]) * item_scale * scales_[o] + static_cast<float>(bias_[o]);
    }
    double sum = sums_[o] + bias_[o];
    if (!wide_scales_.empty()) {
      return static_cast<float>(
          std::floor(std::ldexp(sum * wide_scales_[o].multiplier, -wide_scales_[o].shift) + 0.5));
    }
    if (!fixed_scales_.empty()) {
      return static_cast<float>(fixed_scales_[o].Apply(static_cast<int64_t>(sum)));
    }
    if (wraps_) sum = static_cast<int32_t>(static_cast<int64_t>(sum));
    return quantized_ ? static_cast<float>(sum) * scales_[o] : static_cast<float>(sum);
  }

  ResultSpec output_;
  std::vector<float> x_;
  std::vector<float> filter_;
  std::vector<double> sums_;
  std::vector<double> bias_;
  std::vector<float> scales_;       // By channel.
  std::vector<float> item_scales_;  // For dynamic range.
  std::vector<WideSumScale> wide_scales_;
  std::vector<FixedPointScale> fixed_scales_;
  std::vector<float> results_;
  std::vector<int64_t> integers_;
  bool quantized_;
  bool wraps_;  // The accumulator has 32 bits.
  bool plain_;  // The results are the sums themselves.
  size_t results_per_item_;
};

struct Tap {
  int64_t index;  // In the window.
  int64_t input;
};
using TapsByOutput = std::vector<std::vector<Tap>>;

TapsByOutput ForwardTaps(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  TapsByOutput taps(outputs);
  for (int64_t output = 0; output < outputs; ++output) {
    const Range inside = axis.TapsWithin(output, inputs);
    for (int64_t tap = inside.begin; tap < inside.end; ++tap) {
      taps[output].push_back({tap, axis.InputIndex(output, tap)});
    }
  }
  return taps;
}

TapsByOutput TransposedTaps(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  TapsByOutput taps(outputs);
  for (int64_t input = 0; input < inputs; ++input) {
    const Range inside = axis.TapsWithin(input, outputs);
    for (int64_t tap = inside.begin; tap < inside.end; ++tap) {
      taps[axis.InputIndex(input, tap)].push_back({tap, input});
    }
  }
  return taps;
}

// Calls accumulate(sums, input pixel, tap) for each tap of each output pixel.
template <typename Accumulate>
void Convolve(InputTensors in, const Window2D& window, decltype(ForwardTaps) make_taps,
              const ResultSpec& output, Tensor& out, Accumulate accumulate,
              bool symmetric = false) {
  const Shape& shape = in[0].shape();
  const TapsByOutput rows = make_taps(window.rows, shape[kHeight], out.shape()[kHeight]);
  const TapsByOutput cols = make_taps(window.cols, shape[kWidth], out.shape()[kWidth]);
  SumsOfProducts sums(in, output, out, shape[kBatch], symmetric);
  for (int64_t n = 0; n < shape[kBatch]; ++n) {
    for (const std::vector<Tap>& row_taps : rows) {
      for (const std::vector<Tap>& col_taps : cols) {
        for (const Tap row : row_taps) {
          for (const Tap col : col_taps) {
            accumulate(sums, (n * shape[kHeight] + row.input) * shape[kWidth] + col.input,
                       row.index * window.cols.size + col.index);
          }
        }
        sums.FinishPixel();
      }
    }
  }
  sums.Store(out);
}

void ConvolveGroups(InputTensors in, const Window2D& window, decltype(ForwardTaps) make_taps,
                    int64_t groups, const ResultSpec& output, Tensor& out, bool symmetric = false) {
  const int64_t depth = in[1].shape()[kChannels], per_group = in[1].shape()[0] / groups;
  Convolve(
      in, window, make_taps, output, out,
      [&](SumsOfProducts& sums, int64_t pixel, int64_t tap) {
        for (int64_t group = 0; group < groups; ++group) {
          sums.Accumulate((pixel * groups + group) * depth, tap * depth, window.taps() * depth,
                          depth, {group * per_group, (group + 1) * per_group});
        }
      },
      symmetric);
}

}  // namespace

void Conv2D::Fields(FieldVisitor& visit) {
  window.Fields(visit);
  visit("groups", &groups);
  output.Fields(visit);
  visit("symmetric", &symmetric);
}

absl::StatusOr<TensorType> Conv2D::Infer(InputTypes in) const {
  AOTC_ASSIGN_OR_RETURN(ElementType element, InferWindowed(in, window, output, 0));
  AOTC_ASSIGN_OR_RETURN(Shape shape, window.OutputShape(in[0].shape));
  const Shape& filter = in[1].shape;
  if (groups < 1 || filter[0] % groups != 0 || shape[kChannels] % groups != 0) {
    return Invalid(groups, " groups do not divide ", shape[kChannels], " input and ", filter[0],
                   " output channels");
  }
  if (shape[kChannels] / groups != filter[kChannels]) return DepthMismatch(in);
  shape[kChannels] = filter[0];
  return TensorType{element, shape};
}

Region Conv2D::InputRegion(InputTypes in, int input, int axis) const {
  // Dynamic range takes its scale from a whole batch item.
  if (input > 0 || (in[1].quantized() && !in[0].quantized() && axis != kBatch)) return std::nullopt;
  return WindowRegion(window, axis, /*mixes_channels=*/true);
}

void Conv2D::Evaluate(InputTensors in, Tensor& out) const {
  ConvolveGroups(in, window, ForwardTaps, groups, output, out, symmetric);
}

int64_t Conv2D::Macs(InputTypes in, const TensorType& out) const {
  return out.elements() * window.taps() * in[1].shape[kChannels];
}

void ConvSums::Fields(FieldVisitor& visit) {
  window.Fields(visit);
  visit("groups", &groups);
}

absl::StatusOr<TensorType> ConvSums::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 2));
  AOTC_RETURN_IF_ERROR(CheckFilter(in[1], 4, 0));
  for (const TensorType& operand : in) {
    if (!operand.quantized() || ByteSize(operand.dtype()) > 2)
      return UnsupportedType(kName, operand.element);
  }
  const Shape bias = {in[1].shape[0]};
  AOTC_ASSIGN_OR_RETURN(
      const TensorType type,
      Conv2D{window, groups}.Infer({{{}, in[0].shape}, {{}, in[1].shape}, {{}, bias}}));
  return TensorType{{DType::kI32}, type.shape};
}

void ConvSums::Evaluate(InputTensors in, Tensor& out) const {
  ConvolveGroups(in, window, ForwardTaps, groups, {}, out);
}

int64_t ConvSums::Macs(InputTypes in, const TensorType& out) const {
  return Conv2D{window, groups}.Macs(in, out);
}

void DepthwiseConv2D::Fields(FieldVisitor& visit) {
  window.Fields(visit);
  output.Fields(visit);
}

absl::StatusOr<TensorType> DepthwiseConv2D::Infer(InputTypes in) const {
  AOTC_ASSIGN_OR_RETURN(ElementType element, InferWindowed(in, window, output, kChannels));
  AOTC_ASSIGN_OR_RETURN(Shape shape, window.OutputShape(in[0].shape));
  const int64_t inputs = shape[kChannels], outputs = in[1].shape[kChannels];
  if (in[1].shape[0] != 1 || (outputs > 0 && (inputs == 0 || outputs % inputs != 0))) {
    return DepthMismatch(in);
  }
  shape[kChannels] = outputs;
  return TensorType{element, shape};
}

Region DepthwiseConv2D::InputRegion(InputTypes in, int input, int axis) const {
  if (input > 0 || (in[1].quantized() && !in[0].quantized() && axis != kBatch)) return std::nullopt;
  if (axis == kChannels) return IndexMap::Shared(in[1].shape[kChannels] / in[0].shape[kChannels]);
  return WindowRegion(window, axis, /*mixes_channels=*/false);
}

void DepthwiseConv2D::Evaluate(InputTensors in, Tensor& out) const {
  const int64_t depth = in[0].shape()[kChannels], multiplier = out.shape()[kChannels] / depth;
  Convolve(in, window, ForwardTaps, output, out,
           [&](SumsOfProducts& sums, int64_t pixel, int64_t tap) {
             const float* x = sums.x() + pixel * depth;
             const float* filter = sums.filter() + tap * depth * multiplier;
             for (int64_t copy = 0; copy < multiplier; ++copy) {
               for (int64_t c = 0, o = copy; c < depth; ++c, o += multiplier) {
                 sums.sums()[o] += static_cast<double>(x[c]) * filter[o];
               }
             }
           });
}

int64_t DepthwiseConv2D::Macs(InputTypes /*in*/, const TensorType& out) const {
  return out.elements() * window.taps();
}

void TransposedConv2D::Fields(FieldVisitor& visit) {
  window.Fields(visit);
  output.Fields(visit);
}

absl::StatusOr<TensorType> TransposedConv2D::Infer(InputTypes in) const {
  AOTC_ASSIGN_OR_RETURN(ElementType element, InferWindowed(in, window, output, 0));
  AOTC_RETURN_IF_ERROR(window.rows.Check());
  AOTC_RETURN_IF_ERROR(window.cols.Check());
  const Shape& x = in[0].shape;
  if (x[kChannels] != in[1].shape[kChannels]) return DepthMismatch(in);
  const TensorType result = {element,
                             {x[kBatch], window.rows.TransposedExtent(x[kHeight]),
                              window.cols.TransposedExtent(x[kWidth]), in[1].shape[0]}};
  AOTC_RETURN_IF_ERROR(Validate(result));
  AOTC_RETURN_IF_ERROR(CheckTransposedLimits(window, result.shape));
  return result;
}

Region TransposedConv2D::InputRegion(InputTypes in, int input, int axis) const {
  if (axis == kBatch && input == 0) return IndexMap{};
  if (input > 0 || axis == kChannels || (in[1].quantized() && !in[0].quantized()))
    return std::nullopt;
  // Each input adds to the results that a convolution's window would read for it.
  const WindowAxis& along = axis == kHeight ? window.rows : window.cols;
  const Range reach = along.InputRange({0, 1});
  return IndexMap{.first = along.stride - reach.end, .last = -reach.begin, .divisor = along.stride};
}

void TransposedConv2D::Evaluate(InputTensors in, Tensor& out) const {
  ConvolveGroups(in, window, TransposedTaps, 1, output, out);
}

int64_t TransposedConv2D::Macs(InputTypes in, const TensorType& out) const {
  return in[0].elements() * window.taps() * out.shape[kChannels];
}

void Dense::Fields(FieldVisitor& visit) {
  output.Fields(visit);
  visit("symmetric", &symmetric);
}

absl::StatusOr<TensorType> Dense::Infer(InputTypes in) const {
  AOTC_ASSIGN_OR_RETURN(ElementType element, InferElement(in, output, 2, 0));
  Shape shape = in[0].shape;
  if (shape.empty() || shape.back() != in[1].shape[1]) return DepthMismatch(in);
  shape.back() = in[1].shape[0];
  return TensorType{element, shape};
}

Region Dense::InputRegion(InputTypes in, int input, int axis) const {
  return input > 0 || axis + 1 == in[0].rank() ? std::nullopt : Region(IndexMap{});
}

void Dense::Evaluate(InputTensors in, Tensor& out) const {
  const int64_t channels = in[1].shape()[0], depth = in[1].shape()[1], rows = out.size() / channels;
  SumsOfProducts sums(in, output, out, rows, symmetric);
  for (int64_t row = 0; row < rows; ++row) {
    sums.Accumulate(row * depth, 0, depth, depth, {0, channels});
    sums.FinishPixel();
  }
  sums.Store(out);
}

int64_t Dense::Macs(InputTypes in, const TensorType& out) const {
  return out.elements() * in[1].shape[1];
}

void BatchMatMul::Fields(FieldVisitor& visit) { output.Fields(visit); }

absl::StatusOr<TensorType> BatchMatMul::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 2));
  AOTC_RETURN_IF_ERROR(CheckLimits(output));
  const TensorType &a = in[0], &b = in[1];
  if (!IsReal(a.element) || !IsReal(b.element) || a.quantized() != b.quantized()) {
    return Unsupported("cannot multiply matrices of ", ToString(a.element), " and ",
                       ToString(b.element));
  }
  if (a.rank() < 2 || a.rank() != b.rank() || a.shape.back() != b.shape.back()) {
    return Invalid("matrices ", ToString(a.shape), " and ", ToString(b.shape),
                   " must have one rank and one depth");
  }
  AOTC_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes({a.shape.begin(), a.shape.end() - 2},
                                                     {b.shape.begin(), b.shape.end() - 2}));
  shape.insert(shape.end(), {a.shape[a.rank() - 2], b.shape[b.rank() - 2]});
  AOTC_ASSIGN_OR_RETURN(ElementType element, ResultElement(a.element, output.type));
  return TensorType{element, shape};
}

void BatchMatMul::Evaluate(InputTensors in, Tensor& out) const {
  const Shape& shape = out.shape();
  const int rank = out.type().rank();
  const int64_t rows = shape[rank - 2], channels = shape[rank - 1], depth = in[0].shape().back();
  // The matrix of an operand that a matrix of the result reads.
  const auto source = [&](const Shape& operand, int64_t matrix) {
    int64_t index = 0, stride = 1;
    for (int axis = rank - 3; axis >= 0; --axis) {
      index += matrix % shape[axis] % operand[axis] * stride;
      matrix /= shape[axis];
      stride *= operand[axis];
    }
    return index;
  };
  SumsOfProducts sums(in, output, out, 1);
  for (int64_t matrix = 0; matrix < out.size() / (rows * channels); ++matrix) {
    const int64_t a = source(in[0].shape(), matrix), b = source(in[1].shape(), matrix);
    for (int64_t row = 0; row < rows; ++row) {
      sums.Accumulate((a * rows + row) * depth, b * channels * depth, depth, depth, {0, channels});
      sums.FinishPixel();
    }
  }
  sums.Store(out);
}

int64_t BatchMatMul::Macs(InputTypes in, const TensorType& out) const {
  return out.elements() * in[0].shape.back();
}

}  // namespace aotc
