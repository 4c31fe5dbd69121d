// Ops on images. One with an NCHW data_format becomes its NHWC op between two transposes, which the
// layout passes cancel.
#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/blocks.h"
#include "compiler/import/common/operands.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/common/windows.h"
#include "compiler/import/graphdef/rule.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/resize.h"

namespace aotc {
namespace {

class DataFormat {
 public:
  DataFormat(GraphBuilder& b, SourceNode& node, bool allow_volumes = false) : b_(b) {
    constexpr std::string_view kFormats[] = {"NHWC", "NCHW", "NDHWC", "NCDHW"};
    const auto formats = absl::MakeSpan(kFormats, allow_volumes ? 4 : 2);
    channels_first_ = node.Choice("data_format", formats, /*required=*/false) % 2 == 1;
  }

  Value ToChannelsLast(Value x) const { return Move(x, x.type().rank() > 2 ? 1 : 0); }
  Value FromChannelsLast(Value x) const { return Move(x, std::max(x.type().rank() - 2, 0)); }

  // A list with one entry for each axis of an image, in NHWC order. Always of that length.
  template <typename T>
  std::vector<T> InNhwcOrder(std::vector<T> list, std::string_view what) const {
    if (list.size() != 4) b_.Fail(Invalid(what, " must cover 4 axes, not ", list.size()));
    list.resize(4);
    if (channels_first_) std::rotate(list.begin() + 1, list.begin() + 2, list.end());
    return list;
  }

 private:
  // Rotates the axes after the batch to the left.
  Value Move(Value x, int places) const {
    if (!channels_first_ || places == 0) return x;
    std::vector<int64_t> permutation(x.shape().size());
    std::iota(permutation.begin(), permutation.end(), 0);
    std::rotate(permutation.begin() + 1, permutation.begin() + 1 + places, permutation.end());
    return b_.Transpose(x, permutation);
  }

  GraphBuilder& b_;
  bool channels_first_;
};

// Collects a window from lists that cover all four axes.
class WindowReader {
 public:
  WindowReader(GraphBuilder& b, SourceNode& node, const DataFormat& format)
      : b_(b), node_(node), format_(format) {
    kind_ = static_cast<PaddingKind>(node.Choice("padding", {"SAME", "VALID", "EXPLICIT"}, true));
    const auto flat = node.Get<Shape>("explicit_paddings", Shape{});
    if (flat.size() != (kind_ == PaddingKind::kExplicit ? 8 : 0)) {
      b.Fail(Invalid("explicit_paddings must have 8 entries with EXPLICIT padding, else none"));
    } else if (!flat.empty()) {
      std::vector<Padding> pairs;
      for (size_t i = 0; i < flat.size(); i += 2) pairs.push_back({flat[i], flat[i + 1]});
      Set(&WindowAxis::padding, pairs, "explicit_paddings");
    }
  }

  template <typename T>
  void Set(T WindowAxis::*member, std::vector<T> list, std::string_view what) {
    list = format_.InNhwcOrder(std::move(list), what);
    if (list[kBatch] != WindowAxis{}.*member || list[kChannels] != WindowAxis{}.*member) {
      b_.Fail(Unsupported(what, " can apply only to height and width"));
    }
    window_.rows.*member = list[kHeight];
    window_.cols.*member = list[kWidth];
  }

  // The filter is [height, width, ...].
  void ReadConvolution(const Shape& filter) {
    Set(&WindowAxis::stride, node_.Get<Shape>("strides"), "strides");
    Set(&WindowAxis::dilation, node_.Get<Shape>("dilations", Shape(4, 1)), "dilations");
    node_.Ignore("use_cudnn_on_gpu");
    if (filter.size() != 4 || ElementCount(filter) == 0) {
      b_.Fail(Invalid("the filter ", ToString(filter), " must have rank 4 and not be empty"));
      return;
    }
    window_.rows.size = filter[0];
    window_.cols.size = filter[1];
  }

  // Sizes and strides are attributes, or else the second and third inputs.
  void ReadPool() {
    const auto list = [&](std::string_view name, int input) {
      return node_.inputs().size() == 1 ? node_.Get<Shape>(name)
                                        : ConstantIntegers(b_, node_.input(input), name);
    };
    Set(&WindowAxis::size, list("ksize", 1), "ksize");
    Set(&WindowAxis::stride, list("strides", 2), "strides");
  }

  Window2D Over(Value x) const { return ForwardWindow(b_, window_, kind_, x.shape()); }
  Window2D Between(Value x, const Shape& output) const {
    return TransposedWindow(b_, window_, kind_, x.shape(), output);
  }

 private:
  GraphBuilder& b_;
  SourceNode& node_;
  const DataFormat& format_;
  PaddingKind kind_;
  Window2D window_;
};

template <bool kDepthwise>
NodeResults ImportConvolution(GraphBuilder& b, SourceNode& node) {
  const DataFormat format(b, node);
  const Value x = format.ToChannelsLast(node.input());
  const Shape& filter = node.input(1).shape();
  WindowReader reader(b, node, format);
  reader.ReadConvolution(filter);
  const Window2D window = reader.Over(x);
  if (!b.ok()) return x;
  const int64_t depth = x.shape()[kChannels];
  if (kDepthwise ? depth != filter[2] : depth % filter[2] != 0) {
    return b.Fail(Invalid("the filter ", ToString(filter), " does not suit ", depth, " channels"));
  }
  const int64_t channels = kDepthwise ? depth * filter[3] : filter[3];
  const Value weights = kDepthwise ? b.Reshape(node.input(1), {1, filter[0], filter[1], channels})
                                   : b.Transpose(node.input(1), {3, 0, 1, 2});
  const Op op = kDepthwise ? Op(DepthwiseConv2D{window}) : Op(Conv2D{window, depth / filter[2]});
  return format.FromChannelsLast(b.Add(op, {x, weights, b.ZeroBias(x, channels)}));
}

// The filter is that of the forward convolution: [height, width, result channels / groups, depth].
NodeResults ImportConv2DBackpropInput(GraphBuilder& b, SourceNode& node) {
  const DataFormat format(b, node);
  const Value x = format.ToChannelsLast(node.input(2));
  const Shape& filter = node.input(1).shape();
  WindowReader reader(b, node, format);
  reader.ReadConvolution(filter);
  Shape sizes = ConstantIntegers(b, node.input(0), "input_sizes");
  if (!b.ok()) return x;
  sizes = sizes.size() == 2 && x.type().rank() == 4
              ? Shape{x.shape()[kBatch], sizes[0], sizes[1], filter[2]}
              : format.InNhwcOrder(sizes, "input_sizes");
  const TransposedConv2D conv = {reader.Between(x, sizes)};
  if (!b.ok()) return x;
  const int64_t groups = sizes[kChannels] / filter[2];
  if (groups == 0 || sizes[kChannels] % filter[2] != 0 || filter[3] % groups != 0 ||
      filter[3] != x.shape()[kChannels]) {
    return b.Fail(Invalid("the filter ", ToString(filter), " cannot turn ", x.shape()[kChannels],
                          " channels into the ", sizes[kChannels], " of input_sizes"));
  }
  std::vector<Value> parts = SplitEvenly(b, x, kChannels, groups);
  const std::vector<Value> weights =
      SplitEvenly(b, b.Transpose(node.input(1), {2, 0, 1, 3}), kChannels, groups);
  for (size_t i = 0; i < weights.size(); ++i) {
    parts[i] = b.Add(conv, {parts[i], weights[i], b.ZeroBias(x, filter[2])});
  }
  return format.FromChannelsLast(b.Concat(parts, kChannels));
}

template <typename Pool>
NodeResults ImportPool(GraphBuilder& b, SourceNode& node) {
  const DataFormat format(b, node);
  const Value x = format.ToChannelsLast(node.input());
  WindowReader reader(b, node, format);
  reader.ReadPool();
  return format.FromChannelsLast(b.Add(Pool{reader.Over(x)}, {x}));
}

// How far into the flat input the first largest tap of each window is from the window's corner.
Value OffsetOfLargest(GraphBuilder& b, Value x, Value largest, const Window2D& window) {
  const Shape& shape = x.shape();
  constexpr double kEqualsNothing = std::numeric_limits<double>::quiet_NaN();
  x = b.Convert(x, {});
  largest = b.Convert(largest, {});
  if (window.padded()) {
    x = b.Add(
        Pad{{{}, window.rows.padding, window.cols.padding, {}}, PadMode::kConstant, kEqualsNothing},
        {x});
  }
  Value offset;
  for (int64_t tap = window.taps() - 1; tap >= 0; --tap) {
    const int64_t row = tap / window.cols.size, col = tap % window.cols.size;
    const Value here = b.Integers({(row * shape[kWidth] + col) * shape[kChannels]});
    const Value values = b.Slice(x, {0, row, col, 0}, largest.shape(),
                                 {1, window.rows.stride, window.cols.stride, 1});
    const Value wins = b.Binary(BinaryKind::kEqual, values, largest);
    offset = offset ? b.Select(wins, here, offset) : here;
  }
  return offset;
}

NodeResults ImportMaxPoolWithArgmax(GraphBuilder& b, SourceNode& node) {
  constexpr int64_t kMaxTaps = 1024;
  const Value x = node.input();
  const DataFormat format(b, node);
  WindowReader reader(b, node, format);
  reader.ReadPool();
  const Window2D window = reader.Over(x);
  const Value largest = b.Add(MaxPool{window}, {x});
  if (!b.ok()) return x;
  if (window.taps() > kMaxTaps)
    return b.Fail(Unsupported("the window has over ", kMaxTaps, " taps"));

  Shape strides = DenseStrides(x.shape());
  if (!node.Flag("include_batch_in_index")) strides[kBatch] = 0;
  const WindowAxis axes[] = {{}, window.rows, window.cols, {}};
  Value index = OffsetOfLargest(b, x, largest, window);
  for (int axis = kChannels; axis >= kBatch; --axis) {
    Shape along(4, 1), corners;
    along[axis] = largest.shape()[axis];
    if (!b.Spend(along[axis] * 16)) return x;
    for (int64_t i = 0; i < along[axis]; ++i) {
      corners.push_back(axes[axis].InputIndex(i, 0) * strides[axis]);
    }
    index = b.Binary(BinaryKind::kAdd, index, b.Reshape(b.Integers(corners), along));
  }
  return std::vector{largest, b.Convert(index, {node.Type("Targmax", DType::kI64)})};
}

Value PerChannel(GraphBuilder& b, Value vector, Value x, std::string_view what) {
  if (x.shape().empty() || vector.shape() != Shape{x.shape().back()}) {
    return b.Fail(Invalid(what, " has shape ", ToString(vector.shape()),
                          ", which is not one value for each channel"));
  }
  return vector;
}

NodeResults ImportBiasAdd(GraphBuilder& b, SourceNode& node) {
  const DataFormat format(b, node);
  const Value x = format.ToChannelsLast(node.input());
  return format.FromChannelsLast(
      b.Binary(BinaryKind::kAdd, x, PerChannel(b, node.input(1), x, "the bias")));
}

// (x - mean) * factor + offset. The mean comes off first, as in TensorFlow, since it may be far
// larger than what is left. With constant statistics, a convolution before it absorbs all three.
NodeResults ImportFusedBatchNorm(GraphBuilder& b, SourceNode& node) {
  using enum BinaryKind;
  node.Ignore("exponential_avg_factor");  // Only for the results that are not imported.
  const DataFormat format(b, node, /*allow_volumes=*/true);
  const Value x = format.ToChannelsLast(node.input());
  const Value scale = PerChannel(b, node.input(1), x, "the scale");
  const Value offset = PerChannel(b, node.input(2), x, "the offset");
  if (!b.ok()) return x;
  Value mean = node.input(3), variance = node.input(4);
  if (node.Flag("is_training", true)) {
    std::vector<int64_t> pixels(x.shape().size() - 1);
    std::iota(pixels.begin(), pixels.end(), 0);
    mean = ReduceAxes(b, ReduceKind::kMean, x, pixels, false);
    variance =
        ReduceAxes(b, ReduceKind::kMean, b.Binary(kSquaredDifference, x, mean), pixels, false);
  }
  const Value epsilon = b.Scalar(node.Get<float>("epsilon", 0.0001f));
  const Value spread = b.Binary(kAdd, PerChannel(b, variance, x, "the variance"), epsilon);
  const Value factor = b.Binary(kMul, b.Unary(UnaryKind::kRsqrt, spread), scale);
  const Value centered = b.Binary(kSub, x, PerChannel(b, mean, x, "the mean"));
  return format.FromChannelsLast(b.Binary(kAdd, b.Binary(kMul, centered, factor), offset));
}

template <ResizeMethod kMethod>
NodeResults ImportResize(GraphBuilder& b, SourceNode& node) {
  const Shape size = ConstantIntegers(b, node.input(1), "the size");
  if (size.size() != 2) return b.Fail(Invalid("the size must be a height and a width"));
  const Resize resize = {kMethod, size[0], size[1], node.Flag("align_corners"),
                         node.Flag("half_pixel_centers")};
  if (resize.align_corners && resize.half_pixel_centers) {
    return b.Fail(Invalid("align_corners and half_pixel_centers exclude each other"));
  }
  // Bilinear resizing gives float32, whatever it reads.
  return b.Add(resize,
               {kMethod == ResizeMethod::kBilinear ? b.Convert(node.input(), {}) : node.input()});
}

template <auto kMove>
NodeResults ImportDepthMove(GraphBuilder& b, SourceNode& node) {
  const DataFormat format(b, node);
  return format.FromChannelsLast(
      kMove(b, format.ToChannelsLast(node.input()), node.Integer("block_size")));
}

// The block is the middle input, or a square that an attribute gives.
template <auto kMove>
NodeResults ImportBatchMove(GraphBuilder& b, SourceNode& node) {
  const Shape block = node.inputs().size() == 3 ? ConstantIntegers(b, node.input(1), "the block")
                                                : Shape(2, node.Integer("block_size"));
  return kMove(b, node.input(), block,
               ConstantPaddings(b, node.inputs().back(), "the paddings or crops"));
}

constexpr std::string_view kSpatialWindow = "float32; windows over height and width";
constexpr std::string_view kFirstResult = "the first result only";
constexpr std::string_view kConstantBlock = "constant block and edges; at most 3 spatial axes";

constexpr NodeRule kRules[] = {
    {"Conv2D", 2, ImportConvolution<false>, "float32"},
    {"DepthwiseConv2dNative", 2, ImportConvolution<true>, "float32"},
    {"Conv2DBackpropInput", 3, ImportConv2DBackpropInput, "float32; constant input_sizes"},
    {"AvgPool", 1, ImportPool<AveragePool>, kSpatialWindow},
    {"MaxPool", 1, ImportPool<MaxPool>, kSpatialWindow},
    {"MaxPoolV2", 3, ImportPool<MaxPool>, kSpatialWindow},
    {"MaxPoolWithArgmax", 1, ImportMaxPoolWithArgmax, "float32; at most 1024 taps"},
    {"BiasAdd", 2, ImportBiasAdd},
    {"BiasAddV1", 2, ImportBiasAdd},
    {"FusedBatchNorm", 5, ImportFusedBatchNorm, kFirstResult},
    {"FusedBatchNormV2", 5, ImportFusedBatchNorm, kFirstResult},
    {"FusedBatchNormV3", 5, ImportFusedBatchNorm, kFirstResult},
    {"ResizeBilinear", 2, ImportResize<ResizeMethod::kBilinear>, "constant size"},
    {"ResizeNearestNeighbor", 2, ImportResize<ResizeMethod::kNearest>, "constant size"},
    {"DepthToSpace", 1, ImportDepthMove<DepthToSpace>},
    {"SpaceToDepth", 1, ImportDepthMove<SpaceToDepth>},
    {"SpaceToBatch", 2, ImportBatchMove<SpaceToBatch>, "constant paddings"},
    {"BatchToSpace", 2, ImportBatchMove<BatchToSpace>, "constant crops"},
    {"SpaceToBatchND", 3, ImportBatchMove<SpaceToBatch>, kConstantBlock},
    {"BatchToSpaceND", 3, ImportBatchMove<BatchToSpace>, kConstantBlock},
};

}  // namespace

absl::Span<const NodeRule> ImageRules() { return kRules; }

}  // namespace aotc
