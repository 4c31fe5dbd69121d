#include "compiler/ops/resize.h"

#include <algorithm>
#include <cmath>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/movement.h"

namespace aotc {
namespace {

Tensor NearestAlong(const Tensor& x, int axis, const std::vector<ResizeTap>& taps) {
  Tensor indices({{DType::kI32}, {std::ssize(taps)}});
  std::transform(taps.begin(), taps.end(), indices.mutable_data<int32_t>().begin(),
                 [](const ResizeTap& tap) { return tap.low; });
  Shape shape = x.shape();
  shape[axis] = std::ssize(taps);
  Tensor out(x.type().WithShape(shape));
  Gather{axis}.Evaluate({x, indices}, out);
  return out;
}

// Mixes along the width, and then along the height.
template <typename T, typename Mix>
std::vector<T> Interpolate(const std::vector<T>& x, const Shape& shape,
                           const std::vector<ResizeTap>& rows, const std::vector<ResizeTap>& cols,
                           Mix mix) {
  const int64_t depth = shape[kChannels];
  std::vector<T> results;
  for (int64_t n = 0; n < shape[kBatch]; ++n) {
    for (const ResizeTap& row : rows) {
      const T* top = &x[(n * shape[kHeight] + row.low) * shape[kWidth] * depth];
      const T* bottom = &x[(n * shape[kHeight] + row.high) * shape[kWidth] * depth];
      for (const ResizeTap& col : cols) {
        for (int64_t c = 0; c < depth; ++c) {
          const int64_t left = col.low * depth + c, right = col.high * depth + c;
          results.push_back(mix(mix(top[left], top[right], col.weight),
                                mix(bottom[left], bottom[right], col.weight), row.weight));
        }
      }
    }
  }
  return results;
}

}  // namespace

std::vector<ResizeTap> Resize::Taps(int64_t input_extent, int64_t output_extent) const {
  const int64_t corner = align_corners && output_extent > 1 ? 1 : 0;
  const float scale =
      static_cast<float>(input_extent - corner) / static_cast<float>(output_extent - corner);
  const auto inside = [&](float position) {
    return static_cast<int32_t>(
        std::clamp<int64_t>(static_cast<int64_t>(position), 0, input_extent - 1));
  };
  const float offset = half_pixel_centers ? 0.5f : 0;
  constexpr int64_t kParts = 1024;
  const int64_t spans = output_extent - corner;
  const int64_t step = (kParts * (input_extent - corner) + spans / 2) / spans;
  const int64_t start = half_pixel_centers ? step / 2 - kParts / 2 : 0;
  std::vector<ResizeTap> taps;
  for (int64_t i = 0; i < output_extent; ++i) {
    const float center = (static_cast<float>(i) + offset) * scale;
    if (method == ResizeMethod::kNearest) {
      const int32_t nearest = inside(align_corners ? std::round(center) : std::floor(center));
      taps.push_back({nearest, nearest, 0});
    } else {
      const float position =
          coarse_steps ? static_cast<float>(start + i * step) / kParts : center - offset;
      const int32_t low = inside(std::floor(position)), high = inside(std::ceil(position));
      taps.push_back({low, high, low == high ? 0 : position - std::floor(position)});
    }
  }
  return taps;
}

void Resize::Fields(FieldVisitor& visit) {
  static constexpr std::string_view kMethods[] = {"nearest", "bilinear"};
  visit.Enum("method", method, kMethods);
  visit("height", &height);
  visit("width", &width);
  visit("align_corners", &align_corners);
  visit("half_pixel_centers", &half_pixel_centers);
  visit("coarse_steps", &coarse_steps);
}

absl::StatusOr<TensorType> Resize::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  constexpr int64_t kMaxExtent = int64_t{1} << 22;  // Each row and column has a table entry.
  if (std::max(height, width) > kMaxExtent) {
    return Unsupported("a size of ", height, " by ", width, " is above the limit of ", kMaxExtent,
                       " along one axis");
  }
  const Shape& x = in[0].shape;
  if (x.size() != 4 || std::min({x[kHeight], x[kWidth], height, width}) < 1) {
    return Invalid("cannot resize ", ToString(x), " to an image of ", height, " by ", width);
  }
  if (method == ResizeMethod::kBilinear && !IsReal(in[0].element)) {
    return UnsupportedType("bilinear resizing", in[0].element);
  }
  return in[0].WithShape({x[kBatch], height, width, x[kChannels]});
}

Region Resize::InputRegion(InputTypes in, int /*input*/, int axis) const {
  if (axis != kHeight && axis != kWidth) return IndexMap{};
  std::vector<Range> table;
  for (const ResizeTap& tap : Taps(in[0].shape[axis], axis == kHeight ? height : width))
    table.push_back({tap.low, int64_t{tap.high} + 1});
  return IndexMap{.table = std::make_shared<const std::vector<Range>>(std::move(table))};
}

void Resize::Evaluate(InputTensors in, Tensor& out) const {
  const Shape& shape = in[0].shape();
  const std::vector<ResizeTap> rows = Taps(shape[kHeight], height);
  const std::vector<ResizeTap> cols = Taps(shape[kWidth], width);
  if (method == ResizeMethod::kNearest) {
    // The axis that shrinks goes first, so that nothing is larger than both input and result.
    out = height < shape[kHeight] ? NearestAlong(NearestAlong(in[0], kHeight, rows), kWidth, cols)
                                  : NearestAlong(NearestAlong(in[0], kWidth, cols), kHeight, rows);
  } else if (out.type().quantized()) {
    const int bits = ResizeWeightBits(out.type().dtype());
    const int64_t one = int64_t{1} << bits;
    std::vector<int64_t> results =
        Interpolate(in[0].Integers(), shape, rows, cols, [&](int64_t a, int64_t b, float weight) {
          return a * one + (b - a) * std::lrint(std::ldexp(weight, bits));
        });
    const bool away_from_zero = out.type().dtype() == DType::kI16;
    for (int64_t& result : results) {
      result = (result + one * one / 2 - (away_from_zero && result < 0 ? 1 : 0)) >> (2 * bits);
    }
    out.SetIntegers(results);
  } else {
    StoreReals(Interpolate(RealValues(in[0]), shape, rows, cols,
                           [](double a, double b, double weight) {
                             return static_cast<float>(a * (1 - weight) + b * weight);
                           }),
               {}, out);
  }
}

}  // namespace aotc
