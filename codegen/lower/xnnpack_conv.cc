#include "codegen/lower/xnnpack_conv.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/program/literals.h"
#include "xnnpack/pack.h"

namespace aotc::codegen {
namespace {

int64_t PointerBytes(const Target& target) {
  return target.Has(kAarch32) || target.Has(kMicrocontroller) ? 4 : 8;
}

ConvEngine EngineFor(const ConvProblem& problem, const XnnpackKernel& kernel,
                     const Lowering& lowering) {
  const int64_t pixels = problem.output.elements() / problem.output.shape[kChannels];
  return {.header = "runtime/xnnpack_conv.h",
          .stage_type = Runtime(problem.quantized() ? "Int8Limits" : "FloatLimits"),
          .stage = problem.LimitsLiteral(),
          .xnnpack = &kernel,
          // Staging also keeps the kernel from reading past the caller's buffer.
          .always_stages = !lowering.MayOverread(problem.input),
          .staged_element_bytes = problem.input.element_bytes(),
          .cycles = static_cast<double>(pixels) * static_cast<double>(problem.filter.size()) /
                    lowering.target().simd.lanes};
}

std::string ParamsType(const ConvProblem& problem, const XnnpackKernel& kernel) {
  return Runtime(problem.quantized() ? kernel.params : "XnnFloatParams");
}

// Each panel of `width` channels ends with their scales.
void WriteScales(absl::Span<const float> scales, int64_t width, int64_t panel_bytes, char* packed) {
  for (size_t first = 0; first < scales.size(); first += width) {
    packed += panel_bytes;
    const absl::Span<const float> panel = scales.subspan(first, width);
    std::memcpy(packed - 4 * width, panel.data(), 4 * panel.size());
  }
}

std::vector<int32_t> Int32Bias(const ConvProblem& problem) {
  std::vector<int32_t> bias(problem.bias.size());
  for (size_t i = 0; i < bias.size(); ++i) {
    bias[i] = static_cast<int32_t>(problem.bias.Integer(static_cast<int64_t>(i)));
  }
  return bias;
}

// Best first.
std::vector<const XnnpackKernel*> ExactKernels(const ConvProblem& problem, std::string_view kind,
                                               const Target& target) {
  auto kernels =
      XnnpackKernels(absl::StrCat(problem.quantized() ? "qs8-qc8w-" : "f32-", kind), target);
  if (problem.quantized() && absl::StrContains(problem.filter.bytes(), '\x80')) {
    std::erase_if(kernels, std::mem_fn(&XnnpackKernel::AddsProductsInInt16));
  }
  return kernels;
}

// Within a family, kernels for one pixel follow the general one and share its instruction set.
const XnnpackKernel& ChooseIgemm(const ConvProblem& problem, const Target& target) {
  const auto kernels = ExactKernels(problem, "igemm", target);
  if (problem.output.shape[kHeight] * problem.output.shape[kWidth] == 1) {
    for (const XnnpackKernel* kernel : kernels) {
      if (kernel->mr == 1) return *kernel;
    }
  }
  return *kernels.front();
}

}  // namespace

ConvEngine XnnpackGemmEngine(const ConvProblem& problem, const Lowering& lowering) {
  const XnnpackKernel& kernel = ChooseIgemm(problem, lowering.target());
  ConvEngine engine = EngineFor(problem, kernel, lowering);
  engine.type =
      Runtime("XnnIgemm", {kernel.Symbol(), kernel.mr, kernel.nr, ParamsType(problem, kernel)});
  engine.tile_pixels = kernel.mr;
  engine.merged_cols = CanMergeCols(problem, engine.always_stages);
  engine.vertical = !IsFlat(problem) && problem.output.shape[kWidth] < std::min(kernel.mr, 4) &&
                    problem.output.shape[kHeight] > problem.output.shape[kWidth];
  const int64_t merged = engine.merged_cols ? problem.window.cols.size : 1;
  const int64_t taps = problem.window.taps() / merged;
  const int64_t depth = problem.depth() * merged;
  engine.table_bytes = taps * kernel.mr * PointerBytes(lowering.target());

  const int64_t channels = problem.channels();
  const int64_t padded_depth = taps * RoundUp(depth, int64_t{kernel.kr} * kernel.sr);
  const int64_t panel_bytes =
      kernel.nr * (problem.quantized() ? 8 + padded_depth : 4 + 4 * padded_depth);
  const int64_t group_bytes =
      RoundUp(CeilDiv(channels, kernel.nr) * panel_bytes, lowering.target().alignment());
  engine.weights.resize(problem.groups * group_bytes);
  const std::vector<int32_t> bias =
      problem.quantized() ? Int32Bias(problem) : std::vector<int32_t>();
  for (int64_t group = 0; group < problem.groups; ++group) {
    char* packed = engine.weights.data() + group * group_bytes;
    const int64_t first = group * channels;
    if (!problem.quantized()) {
      xnn_pack_f32_conv_goki_w(1, channels, taps, depth, kernel.nr, kernel.kr, kernel.sr,
                               &problem.filter.data<float>()[first * taps * depth],
                               &problem.bias.data<float>()[first], nullptr,
                               reinterpret_cast<float*>(packed), 0, nullptr);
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

  const int64_t panel_bytes = kernel.nr * (problem.quantized() ? 8 + kernel.mr : 4 + 4 * kernel.mr);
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
  const std::string filter = widened(problem.filter.bytes(), problem.input.element_bytes());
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
    xnn_pack_f32_dwconv_hwg_w(
        kernel.mr, 0, 0, window.rows.size, window.cols.size, padded, kernel.nr, kernel.nr, 1,
        reinterpret_cast<const float*>(filter.data()), reinterpret_cast<const float*>(bias.data()),
        nullptr, reinterpret_cast<float*>(engine.weights.data()), 0, 0, nullptr);
  }
  return engine;
}

}  // namespace aotc::codegen
