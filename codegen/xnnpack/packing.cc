#include "codegen/xnnpack/packing.h"

#include <string_view>

#include "xnnpack/math.h"
#include "xnnpack/pack.h"

namespace aotc {
namespace {

int64_t RoundedUp(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// Rows of a float for each channel, which follow the weights of a panel.
int64_t TrailingRows(const XnnpackKernel& kernel) {
  return kernel.family.starts_with("qd8") ? 2 : kernel.family.starts_with("qs8") ? 1 : 0;
}

// XNNPACK's depthwise packing skips unused taps by the channels present, so those must fill a tile.
Tensor WithWholeTiles(const Tensor& tensor, int64_t tile) {
  TensorType type = tensor.type();
  type.shape[0] = RoundedUp(type.shape[0], tile);
  std::string bytes(tensor.bytes());
  bytes.resize(type.bytes());
  return {type, bytes};
}

void PackDepthwise(const XnnpackKernel& kernel, const XnnpackWeights& weights, char* to) {
  const Tensor filter = WithWholeTiles(weights.filter, kernel.nr),
               bias = WithWholeTiles(weights.bias, kernel.nr);
  const Shape& shape = filter.shape();
  const xnn_qs8_packing_params params = {static_cast<int8_t>(weights.input_zero_point)};
  const size_t extra = 4 * TrailingRows(kernel) * kernel.nr;
  const auto pack = [&]<typename Weight, typename Bias>(auto function, Weight, Bias, auto* packed,
                                                        auto* more) {
    function(kernel.mr, 0, 0, shape[1], shape[2], shape[0], kernel.nr, kernel.nr, 1,
             filter.data<Weight>().data(), bias.data<Bias>().data(), nullptr, packed, extra, extra,
             more);
  };
  if (kernel.family.starts_with("qs8"))
    return pack(xnn_pack_qs8_dwconv_ghw_w, int8_t{}, int32_t{}, to, &params);
  if (kernel.family.starts_with("f16"))
    return pack(xnn_pack_f32_to_f16_dwconv_ghw_w, 0.F, 0.F, reinterpret_cast<xnn_float16*>(to),
                &params);
  pack(xnn_pack_f32_dwconv_ghw_w, 0.F, 0.F, reinterpret_cast<float*>(to), &params);
}

void PackConvolution(const XnnpackKernel& kernel, const XnnpackWeights& weights, char* to) {
  const Shape& shape = weights.filter.shape();
  const bool dynamic = kernel.family.starts_with("qd8");
  // Dynamic range gets each channel's sum, negated, to multiply by the real zero point.
  const xnn_qs8_packing_params params = {
      static_cast<int8_t>(dynamic ? 1 : weights.input_zero_point)};
  const auto pack = [&]<typename Weight, typename Bias>(auto function, Weight, Bias, auto* packed) {
    function(1, shape[0], shape[1], shape[2], kernel.nr, kernel.kr, kernel.sr,
             weights.filter.data<Weight>().data(),
             dynamic ? nullptr : weights.bias.data<Bias>().data(), nullptr, packed,
             4 * TrailingRows(kernel) * kernel.nr, &params);
  };
  if (kernel.family.starts_with("f16"))
    return pack(xnn_pack_f32_to_f16_conv_goki_w, 0.F, 0.F, reinterpret_cast<xnn_float16*>(to));
  if (kernel.family.starts_with("f32"))
    return pack(xnn_pack_f32_conv_goki_w, 0.F, 0.F, reinterpret_cast<float*>(to));
  pack(kernel.unsigned_input ? xnn_pack_qs8_to_qu8_conv_goki_w : xnn_pack_qs8_conv_goki_w, int8_t{},
       int32_t{}, to);
}

}  // namespace

int64_t XnnpackPackedBytes(const XnnpackKernel& kernel, int64_t channels, int64_t terms) {
  const int64_t trailing = 4 * TrailingRows(kernel);
  const int64_t float_bytes = kernel.family.starts_with("f16") ? 2 : 4;
  return RoundedUp(channels, kernel.nr) *
         (trailing > 0 ? 4 + terms + trailing : (1 + terms) * float_bytes);
}

std::string PackForXnnpack(const XnnpackKernel& kernel, const XnnpackWeights& weights) {
  const Shape& shape = weights.filter.shape();
  const bool depthwise = kernel.family.ends_with("dwconv");
  const int64_t terms =
      depthwise ? kernel.mr : shape[1] * RoundedUp(shape[2], int64_t{kernel.kr} * kernel.sr);
  std::string packed(XnnpackPackedBytes(kernel, shape[0], terms), '\0');
  (depthwise ? PackDepthwise : PackConvolution)(kernel, weights, packed.data());

  const int64_t panel_bytes = XnnpackPackedBytes(kernel, 1, terms),
                row_bytes = int64_t{4} * kernel.nr;
  for (int64_t row = 0; row < TrailingRows(kernel); ++row) {
    const std::string_view values = (row == 0 ? weights.scales : weights.bias).bytes();
    for (int64_t panel = 0; panel * kernel.nr < shape[0]; ++panel) {
      values.copy(&packed[(panel + 1) * panel_bytes - (TrailingRows(kernel) - row) * row_bytes],
                  row_bytes, panel * row_bytes);
    }
  }
  return packed;
}

}  // namespace aotc
