// Runs scalar models of the int8 kernels, XNNPACK's and ours, on the weights packed for each
// target, so that packing is tested for CPUs that neither this machine nor QEMU has.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/codegen.h"
#include "codegen/xnnpack/kernel_table.h"
#include "compiler/eval/evaluator.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

constexpr int kChannels = 37;
constexpr int kOutputZeroPoint = 5;

struct Compiled {
  XnnpackKernel kernel;  // For one of ours, only nr, kr and unsigned_input.
  bool scales_first;
  std::string weights;
  std::vector<int8_t> input;
  std::vector<int8_t> expected;
};

std::vector<int8_t> Values(const Tensor& tensor) {
  return {tensor.data<int8_t>().begin(), tensor.data<int8_t>().end()};
}

XnnpackKernel XnnpackKernelOf(const GeneratedModel& model) {
  const absl::Span<const XnnpackKernel> rows = AllXnnpackKernels();
  const auto kernel = std::find_if(rows.begin(), rows.end(), [&](const XnnpackKernel& row) {
    return absl::StrContains(model.source, row.Symbol() + ";");
  });
  CHECK(kernel != rows.end());
  return *kernel;
}

// The tile's width in vectors is a template argument in the source.
XnnpackKernel OwnKernel(const GeneratedModel& model, const Target& target) {
  constexpr std::string_view kLabel = "/*vectors=*/";
  const size_t label = model.source.find(kLabel);
  CHECK(label != std::string::npos);
  return {.nr = (model.source[label + kLabel.size()] - '0') * target.isa.simd.lanes,
          .kr = target.isa.simd.dot_depth,
          .unsigned_input = target.isa.simd.dot_unsigned};
}

// Each target with XNNPACK's kernels, and each x86 one with ours.
std::vector<std::pair<Target, bool>> TargetsAndOwners() {
  std::vector<std::pair<Target, bool>> all;
  for (const Target& target : AllTargets()) {
    all.emplace_back(target, false);
    if (target.Has(kSse2)) all.emplace_back(target, true);
  }
  return all;
}

// `filter_axis` is that of the filter's output channels, which each get their own scale.
Compiled Compile(const Target& target, std::string_view op, std::string_view input_shape,
                 std::string_view filter_shape, int filter_axis, bool ours) {
  std::string scales;
  for (int i = 0; i < kChannels; ++i) absl::StrAppend(&scales, i ? "," : "", 0.002 + 1e-4 * i);
  const std::string text =
      absl::StrCat("%x = input i8(0.25,-9)", input_shape, "\n%w = const i8([", scales, "]@",
                   filter_axis, ",0)", filter_shape, " random(1)\n%b = const i32[", kChannels,
                   "] random(2)\n%y = ", op, " type=i8(0.5,", kOutputZeroPoint, ")\nreturn %y");
  const absl::StatusOr<Graph> graph = ParseGraph(text, AllOps());
  CHECK_OK(graph);
  CodegenOptions options = {.name = "m", .target = &target, .prefer_xnnpack = !ours};
  auto model = GenerateCode(*graph, options);
  CHECK_OK(model);
  const auto has_plain_panels = [](const std::string& kernel) {
    return !absl::StartsWith(kernel, "xnn") && !absl::StartsWith(kernel, "depthwise_tile");
  };
  if (const LayerReport& layer = model->layers[0]; ours) {
    options.tuning[layer.tuning_key] = *std::ranges::find_if(layer.candidates, has_plain_panels);
    model = GenerateCode(*graph, options);
    CHECK_OK(model);
  }

  Tensor input(model->inputs[0].type);
  for (int64_t i = 0; i < input.size(); ++i) input.mutable_bytes()[i] = static_cast<char>(i * 89);
  return {ours ? OwnKernel(*model, target) : XnnpackKernelOf(*model), ours, model->weights,
          Values(input), Values(Evaluate(*graph, {input})->front())};
}

template <typename T>
T Read(const char* values, int index) {
  T value;
  std::memcpy(&value, values + index * sizeof value, sizeof value);
  return value;
}

// A panel holds nr biases, `size` weights for each of nr channels, and nr scales. Ours have
// the scales ahead of the weights.
template <typename SumOfProducts>
void AppendPixel(const Compiled& layer, int size, SumOfProducts sum_of_products,
                 std::vector<int8_t>& outputs) {
  const int nr = layer.kernel.nr;
  for (int channel = 0; channel < kChannels; ++channel) {
    const char* panel = layer.weights.data() + ptrdiff_t{channel / nr} * nr * (8 + size);
    const char* weights = panel + ptrdiff_t{nr} * (layer.scales_first ? 8 : 4);
    const char* scales = panel + ptrdiff_t{nr} * (layer.scales_first ? 4 : 4 + size);
    const int lane = channel % nr;
    const int32_t sum = Read<int32_t>(panel, lane) + sum_of_products(channel, lane, weights);
    const float scaled = static_cast<float>(sum) * Read<float>(scales, lane);
    outputs.push_back(
        static_cast<int8_t>(std::clamp(std::nearbyint(scaled) + kOutputZeroPoint, -128.F, 127.F)));
  }
}

TEST(Packing, Gemm) {
  constexpr int kDepth = 29;
  for (const auto& [target, ours] : TargetsAndOwners()) {
    for (const int pixels : {1, 3}) {
      const Compiled layer = Compile(target, "dense %x, %w, %b", absl::StrCat("[", pixels, ",29]"),
                                     "[37,29]", /*filter_axis=*/0, ours);
      const XnnpackKernel& kernel = layer.kernel;
      const int kr = kernel.kr;
      std::vector<int8_t> outputs;
      for (int pixel = 0; pixel < pixels; ++pixel) {
        const int size = (kDepth + kr - 1) / kr * kr;
        const auto sum_of_products = [&](int /*channel*/, int lane, const char* weights) {
          int32_t sum = 0;
          for (int k = 0; k < size; ++k) {  // Past the depth, the kernel reads whatever is there.
            const int input = k < kDepth ? layer.input[pixel * kDepth + k] : 77;
            sum += (input + (kernel.unsigned_input ? 128 : 0)) *
                   Read<int8_t>(weights, (k / kr * kernel.nr + lane) * kr + k % kr);
          }
          return sum;
        };
        AppendPixel(layer, size, sum_of_products, outputs);
      }
      EXPECT_EQ(outputs, layer.expected) << target.name << (ours ? ", ours" : "");
    }
  }
}

TEST(Packing, Depthwise) {
  for (const auto& [target, ours] : TargetsAndOwners()) {
    for (const auto& window : {std::pair(2, 3), std::pair(3, 3), std::pair(5, 5)}) {
      const int rows = window.first, cols = window.second;
      const std::string shape = absl::StrCat("[1,", rows, ",", cols, ",37]");
      const Compiled layer = Compile(
          target, absl::StrCat("depthwise_conv2d %x, %w, %b window=[", rows, ",", cols, "]"), shape,
          shape, /*filter_axis=*/3, ours);
      const XnnpackKernel& kernel = layer.kernel;
      // Ours interleave kr rows in each lane. XNNPACK's go column by column.
      const int kr = kernel.kr;
      const int all_rows = (rows + kr - 1) / kr * kr;
      const auto sum_of_products = [&](int channel, int lane, const char* weights) {
        int32_t sum = 0;
        for (int tap = 0; tap < all_rows * cols; ++tap) {
          const int row = tap % all_rows, col = tap / all_rows;
          const int input = row < rows ? layer.input[(row * cols + col) * kChannels + channel] : 77;
          const int step = layer.scales_first ? row / kr * cols + col : tap;
          sum += (input + (kernel.unsigned_input ? 128 : 0)) *
                 Read<int8_t>(weights, (step * kernel.nr + lane) * kr + row % kr);
        }
        return sum;
      };
      std::vector<int8_t> outputs;
      AppendPixel(layer, ours ? all_rows * cols : kernel.mr, sum_of_products, outputs);
      EXPECT_EQ(outputs, layer.expected) << target.name << (ours ? ", ours" : "");
    }
  }
}

}  // namespace
}  // namespace aotc
