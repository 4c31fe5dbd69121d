#include "codegen/lower/xnnpack_conv.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/program/literals.h"
#include "xnnpack/math.h"
#include "xnnpack/pack.h"

namespace aotc::codegen {
namespace {

int64_t PointerBytes(const Target& target) {
  return target.Has(kAarch32) || target.Has(kMicrocontroller) ? 4 : 8;
}

bool IsFp16(const ConvProblem& problem) { return problem.input.dtype == DType::kI16; }

std::string Fp16LimitsLiteral(const OutputStage& stage) {
  const auto bits = [](float x) { return std::bit_cast<uint16_t>(xnn_float16_from_float(x)); };
  return Braces({bits(stage.min), bits(stage.max)});
}

ConvEngine EngineFor(const ConvProblem& problem, const XnnpackKernel& kernel,
                     const Lowering& lowering) {
  const int64_t pixels = problem.output.elements() / problem.output.shape[kChannels];
  return {.header = "runtime/xnnpack_conv.h",
          .stage_type = Runtime(problem.quantized() ? "Int8Limits"
                                : IsFp16(problem)   ? "XnnFp16Params"
                                                    : "FloatLimits"),
          .stage = IsFp16(problem) ? Fp16LimitsLiteral(problem.stage) : problem.LimitsLiteral(),
          .xnnpack = &kernel,
          // Staging also keeps the kernel from reading past the caller's buffer.
          .always_stages = !lowering.MayOverread(problem.input),
          .staged_element_bytes = problem.input.element_bytes(),
          .cycles = static_cast<double>(pixels) * static_cast<double>(problem.filter.size()) /
                    lowering.target().simd.lanes};
}

std::string ParamsType(const ConvProblem& problem, const XnnpackKernel& kernel) {
  if (IsFp16(problem)) return Runtime("XnnFp16Params");
  return Runtime(problem.quantized() ? kernel.params : "XnnFloatParams");
}

// Deals values out to the same place in each panel.
void WriteToPanels(std::string_view values, int64_t row_bytes, int64_t panel_bytes, char* to) {
  for (int64_t panel = 0; panel * row_bytes < std::ssize(values); ++panel) {
    values.copy(to + panel * panel_bytes, row_bytes, panel * row_bytes);
  }
}

// Each panel of `width` channels ends with their scales.
void WriteScales(absl::Span<const float> scales, int64_t width, int64_t panel_bytes, char* packed) {
  WriteToPanels({reinterpret_cast<const char*>(scales.data()), 4 * scales.size()}, 4 * width,
                panel_bytes, packed + panel_bytes - 4 * width);
}

std::vector<int32_t> Int32Bias(const ConvProblem& problem) {
  std::vector<int32_t> bias(problem.bias.size());
  for (size_t i = 0; i < bias.size(); ++i) {
    bias[i] = static_cast<int32_t>(problem.bias.Integer(static_cast<int64_t>(i)));
  }
  return bias;
}

using Kernels = std::vector<const XnnpackKernel*>;

// Best first.
Kernels ExactKernels(std::string_view family, const Tensor& filter, const Target& target) {
  Kernels kernels = XnnpackKernels(family, target);
  if (filter.type().dtype() == DType::kI8 && absl::StrContains(filter.bytes(), '\x80')) {
    std::erase_if(kernels, std::mem_fn(&XnnpackKernel::AddsProductsInInt16));
  }
  return kernels;
}

Kernels ExactKernels(const ConvProblem& problem, std::string_view kind, const Target& target) {
  const std::string_view type = problem.quantized() ? "qs8-qc8w-"
                                : IsFp16(problem)   ? "f16-"
                                                    : "f32-";
  return ExactKernels(absl::StrCat(type, kind), problem.filter, target);
}

// Within a family, kernels for one pixel follow the general one and share its instruction set.
const XnnpackKernel& ForPixels(const Kernels& kernels, int64_t pixels) {
  for (const XnnpackKernel* kernel : kernels) {
    if (pixels == 1 && kernel->mr == 1) return *kernel;
  }
  return *kernels.front();
}

// A bias, `size` weights and for int8 a scale, for each channel of the tile.
int64_t PanelBytes(const ConvProblem& problem, const XnnpackKernel& kernel, int64_t size) {
  return kernel.nr * (problem.quantized() ? 8 + size : (1 + size) * problem.input.element_bytes());
}

}  // namespace

const XnnpackKernel& ChooseIgemm(const ConvProblem& problem, const Target& target) {
  return ForPixels(ExactKernels(problem, "igemm", target),
                   problem.output.shape[kHeight] * problem.output.shape[kWidth]);
}

bool TilesVertically(const ConvProblem& problem, int64_t tile_pixels) {
  const Shape& shape = problem.output.shape;
  return !IsFlat(problem) && shape[kWidth] < std::min<int64_t>(tile_pixels, 4) &&
         shape[kHeight] > shape[kWidth];
}

ConvEngine XnnpackGemmEngine(const ConvProblem& problem, const Lowering& lowering) {
  const XnnpackKernel& kernel = ChooseIgemm(problem, lowering.target());
  ConvEngine engine = EngineFor(problem, kernel, lowering);
  engine.type =
      Runtime("XnnIgemm", {kernel.Symbol(), kernel.mr, kernel.nr, ParamsType(problem, kernel)});
  engine.tile_pixels = kernel.mr;
  engine.merged_cols = CanMergeCols(problem, engine.always_stages);
  engine.vertical = TilesVertically(problem, kernel.mr);
  const int64_t merged = engine.merged_cols ? problem.window.cols.size : 1;
  const int64_t taps = problem.window.taps() / merged;
  const int64_t depth = problem.depth() * merged;
  engine.table_bytes = taps * kernel.mr * PointerBytes(lowering.target());

  const int64_t channels = problem.channels();
  const int64_t padded_depth = taps * RoundUp(depth, int64_t{kernel.kr} * kernel.sr);
  const int64_t panel_bytes = PanelBytes(problem, kernel, padded_depth);
  const int64_t group_bytes =
      RoundUp(CeilDiv(channels, kernel.nr) * panel_bytes, lowering.target().alignment());
  engine.weights.resize(problem.groups * group_bytes);
  const std::vector<int32_t> bias =
      problem.quantized() ? Int32Bias(problem) : std::vector<int32_t>();
  for (int64_t group = 0; group < problem.groups; ++group) {
    char* packed = engine.weights.data() + group * group_bytes;
    const int64_t first = group * channels;
    if (!problem.quantized()) {
      const auto pack = [&](auto function, auto* to) {
        function(1, channels, taps, depth, kernel.nr, kernel.kr, kernel.sr,
                 &problem.filter.data<float>()[first * taps * depth],
                 &problem.bias.data<float>()[first], nullptr, to, 0, nullptr);
      };
      IsFp16(problem)
          ? pack(xnn_pack_f32_to_f16_conv_goki_w, reinterpret_cast<xnn_float16*>(packed))
          : pack(xnn_pack_f32_conv_goki_w, reinterpret_cast<float*>(packed));
      continue;
    }
    const xnn_qs8_packing_params params = {static_cast<int8_t>(problem.input_element.zero_point())};
    const auto pack =
        kernel.unsigned_input ? xnn_pack_qs8_to_qu8_conv_goki_w : xnn_pack_qs8_conv_goki_w;
    pack(1, channels, taps, depth, kernel.nr, kernel.kr, kernel.sr,
         &problem.filter.data<int8_t>()[first * taps * depth], &bias[first], nullptr, packed,
         sizeof(float) * kernel.nr, &params);
    WriteScales(absl::MakeSpan(problem.scales).subspan(first, channels), kernel.nr, panel_bytes,
                packed);
  }
  return engine;
}

std::optional<ConvEngine> XnnpackDepthwiseEngine(const ConvProblem& problem,
                                                 const Lowering& lowering) {
  const auto kernels = ExactKernels(problem, "dwconv", lowering.target());
  const Window2D& window = problem.window;
  const auto found = std::find_if(kernels.begin(), kernels.end(), [&](const XnnpackKernel* kernel) {
    return kernel->mr >= window.taps();
  });
  if (found == kernels.end() || problem.filter_zero_point() != 0) return std::nullopt;

  const XnnpackKernel& kernel = **found;
  const int64_t channels = problem.channels();
  ConvEngine engine = EngineFor(problem, kernel, lowering);
  engine.tile_pixels = std::min<int64_t>(problem.output.shape[kWidth], 8);
  engine.type = Runtime("XnnDepthwise", {kernel.Symbol(), kernel.mr, engine.tile_pixels,
                                         ParamsType(problem, kernel)});
  engine.table_bytes = kernel.mr * engine.tile_pixels * PointerBytes(lowering.target());
  if (window.taps() < kernel.mr) {
    engine.table_bytes += channels * problem.input.element_bytes() + kOverreadBytes;
  }

  const int64_t panel_bytes = PanelBytes(problem, kernel, kernel.mr);
  // XNNPACK's packing skips unused taps by the channels present, not by the tile, so fill the tile.
  const int64_t padded = RoundUp(channels, kernel.nr);
  const auto widened = [&](std::string_view bytes, int64_t element_bytes) {
    std::string result;
    for (size_t row = 0; row < bytes.size(); row += channels * element_bytes) {
      result.append(bytes.substr(row, channels * element_bytes));
      result.append((padded - channels) * element_bytes, '\0');
    }
    return result;
  };
  const std::string filter =
      widened(problem.filter.bytes(), ByteSize(problem.filter.type().dtype()));
  engine.weights.resize(padded / kernel.nr * panel_bytes);
  if (problem.quantized()) {
    std::vector<int32_t> bias = Int32Bias(problem);
    bias.resize(padded);
    const xnn_qs8_packing_params params = {static_cast<int8_t>(problem.input_element.zero_point())};
    const size_t scale_bytes = sizeof(float) * kernel.nr;
    xnn_pack_qs8_dwconv_hwg_w(kernel.mr, 0, 0, window.rows.size, window.cols.size, padded,
                              kernel.nr, kernel.nr, 1,
                              reinterpret_cast<const int8_t*>(filter.data()), bias.data(), nullptr,
                              engine.weights.data(), scale_bytes, scale_bytes, &params);
    WriteScales(problem.scales, kernel.nr, panel_bytes, engine.weights.data());
  } else {
    const std::string bias = widened(problem.bias.bytes(), 4);
    const auto pack = [&](auto function, auto* to) {
      function(kernel.mr, 0, 0, window.rows.size, window.cols.size, padded, kernel.nr, kernel.nr, 1,
               reinterpret_cast<const float*>(filter.data()),
               reinterpret_cast<const float*>(bias.data()), nullptr, to, 0, 0, nullptr);
    };
    char* packed = engine.weights.data();
    IsFp16(problem) ? pack(xnn_pack_f32_to_f16_dwconv_hwg_w, reinterpret_cast<xnn_float16*>(packed))
                    : pack(xnn_pack_f32_dwconv_hwg_w, reinterpret_cast<float*>(packed));
  }
  return engine;
}

const XnnpackKernel& ChooseDynamicRangeKernel(const Tensor& filter, int64_t pixels,
                                              const Target& target) {
  return ForPixels(ExactKernels("qd8-f32-qc8w-gemm", filter, target), pixels);
}

std::string PackDynamicRange(const XnnpackKernel& kernel, std::string_view filter,
                             std::string_view scales, std::string_view bias) {
  const int64_t channels = std::ssize(scales) / 4;
  const int64_t terms = std::ssize(filter) / channels;
  const int64_t row_bytes = int64_t{4} * kernel.nr;
  const int64_t panel_bytes =
      3 * row_bytes + kernel.nr * RoundUp(terms, int64_t{kernel.kr} * kernel.sr);
  std::string packed(CeilDiv(channels, kernel.nr) * panel_bytes, '\0');
  // This leaves each channel's sum, negated, for the kernel to multiply by the real zero point.
  const xnn_qs8_packing_params params = {1};
  xnn_pack_qs8_gemm_goi_w(1, channels, terms, kernel.nr, kernel.kr, kernel.sr,
                          reinterpret_cast<const int8_t*>(filter.data()), nullptr, nullptr,
                          packed.data(), 2 * row_bytes, &params);
  WriteToPanels(scales, row_bytes, panel_bytes, &packed[panel_bytes - 2 * row_bytes]);
  WriteToPanels(bias, row_bytes, panel_bytes, &packed[panel_bytes - row_bytes]);
  return packed;
}

}  // namespace aotc::codegen
