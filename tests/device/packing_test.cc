// Runs scalar models of XNNPACK's int8 kernels on the weights packed for each target, so that
// packing is tested for CPUs that neither this machine nor QEMU has.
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
#include "codegen/kernel_table.h"
#include "compiler/eval/evaluator.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

constexpr int kChannels = 37;
constexpr int kOutputZeroPoint = 5;

struct Compiled {
  XnnpackKernel kernel;
  std::string weights;
  std::vector<int8_t> input;
  std::vector<int8_t> expected;
};

std::vector<int8_t> Values(const Tensor& tensor) {
  return {tensor.data<int8_t>().begin(), tensor.data<int8_t>().end()};
}

// `filter_axis` is that of the filter's output channels, which each get their own scale.
Compiled Compile(const Target& target, std::string_view op, std::string_view input_shape,
                 std::string_view filter_shape, int filter_axis) {
  std::string scales;
  for (int i = 0; i < kChannels; ++i) absl::StrAppend(&scales, i ? "," : "", 0.002 + 1e-4 * i);
  const std::string text =
      absl::StrCat("%x = input i8(0.25,-9)", input_shape, "\n%w = const i8([", scales, "]@",
                   filter_axis, ",0)", filter_shape, " random(1)\n%b = const i32[", kChannels,
                   "] random(2)\n%y = ", op, " type=i8(0.5,", kOutputZeroPoint, ")\nreturn %y");
  const absl::StatusOr<Graph> graph = ParseGraph(text, AllOps());
  CHECK_OK(graph);
  const auto model = GenerateCode(*graph, {.name = "m", .target = &target, .prefer_xnnpack = true});
  CHECK_OK(model);

  Tensor input(model->inputs[0].type);
  for (int64_t i = 0; i < input.size(); ++i) input.mutable_bytes()[i] = static_cast<char>(i * 89);
  const absl::Span<const XnnpackKernel> rows = AllXnnpackKernels();
  const auto kernel = std::find_if(rows.begin(), rows.end(), [&](const XnnpackKernel& row) {
    return absl::StrContains(model->source, row.Symbol() + ";");
  });
  CHECK(kernel != rows.end());
  return {*kernel, model->weights, Values(input), Values(Evaluate(*graph, {input})->front())};
}

template <typename T>
T Read(const char* values, int index) {
  T value;
  std::memcpy(&value, values + index * sizeof value, sizeof value);
  return value;
}

// A panel holds nr biases, `size` weights for each of nr channels, and nr scales.
template <typename SumOfProducts>
void AppendPixel(const Compiled& layer, int size, SumOfProducts sum_of_products,
                 std::vector<int8_t>& outputs) {
  const int nr = layer.kernel.nr;
  for (int channel = 0; channel < kChannels; ++channel) {
    const char* panel = layer.weights.data() + ptrdiff_t{channel / nr} * nr * (8 + size);
    const char* weights = panel + ptrdiff_t{4} * nr;
    const int lane = channel % nr;
    const int32_t sum = Read<int32_t>(panel, lane) + sum_of_products(channel, lane, weights);
    const float scaled =
        static_cast<float>(sum) * Read<float>(weights + ptrdiff_t{nr} * size, lane);
    outputs.push_back(
        static_cast<int8_t>(std::clamp(std::nearbyint(scaled) + kOutputZeroPoint, -128.F, 127.F)));
  }
}

TEST(Packing, Gemm) {
  constexpr int kDepth = 29;
  for (const Target& target : AllTargets()) {
    for (const int pixels : {1, 3}) {
      const Compiled layer = Compile(target, "dense %x, %w, %b", absl::StrCat("[", pixels, ",29]"),
                                     "[37,29]", /*filter_axis=*/0);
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
      EXPECT_EQ(outputs, layer.expected) << kernel.Symbol();
    }
  }
}

TEST(Packing, Depthwise) {
  for (const Target& target : AllTargets()) {
    for (const auto& window : {std::pair(2, 3), std::pair(3, 3), std::pair(5, 5)}) {
      const int rows = window.first, cols = window.second;
      const std::string shape = absl::StrCat("[1,", rows, ",", cols, ",37]");
      const Compiled layer = Compile(
          target, absl::StrCat("depthwise_conv2d %x, %w, %b window=[", rows, ",", cols, "]"), shape,
          shape, /*filter_axis=*/3);
      const auto sum_of_products = [&](int channel, int lane, const char* weights) {
        int32_t sum = 0;
        for (int tap = 0; tap < rows * cols; ++tap) {  // Column by column.
          sum += layer.input[(tap % rows * cols + tap / rows) * kChannels + channel] *
                 Read<int8_t>(weights, tap * layer.kernel.nr + lane);
        }
        return sum;
      };
      std::vector<int8_t> outputs;
      AppendPixel(layer, layer.kernel.mr, sum_of_products, outputs);
      EXPECT_EQ(outputs, layer.expected) << layer.kernel.Symbol();
    }
  }
}

}  // namespace
}  // namespace aotc
