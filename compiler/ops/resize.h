// Resizes the height and width of an image and keeps its element type.
#ifndef AOTC_COMPILER_OPS_RESIZE_H_
#define AOTC_COMPILER_OPS_RESIZE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"

namespace aotc {

enum class ResizeMethod { kNearest, kBilinear };

// Where one output row or column comes from: low * (1 - weight) + high * weight.
struct ResizeTap {
  int32_t low;
  int32_t high;  // For kNearest, the same as low.
  float weight;
};

// Quantized bilinear resizing rounds each weight to this many bits, and interpolates exactly. In 8
// bits halves then round up, as in XNNPACK, and in 16 bits away from zero, as in LiteRT.
inline int ResizeWeightBits(DType dtype) { return dtype == DType::kI16 ? 10 : 11; }

struct Resize {
  static constexpr std::string_view kName = "resize";
  ResizeMethod method = ResizeMethod::kNearest;
  int64_t height = 1;
  int64_t width = 1;
  bool align_corners = false;
  bool half_pixel_centers = false;
  // For kBilinear: the distance between outputs is rounded to 1024ths, as LiteRT does for int16.
  bool coarse_steps = false;

  // TensorFlow's conventions, in fp32 as it computes them.
  std::vector<ResizeTap> Taps(int64_t input_extent, int64_t output_extent) const;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_RESIZE_H_
