// A graph may have f16 layers that compute-in-fp16 would not have made.
#include <string_view>

#include "absl/strings/str_cat.h"
#include "codegen/codegen.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

absl::Status Generate(std::string_view layer, const Target& target) {
  constexpr std::string_view kOperands = R"(
    %x = input f16[1,7,7,8]
    %late_filter = input f32[8,1,1,8]
    %late_bias = input f32[8]
    %filter = const f32[8,1,1,8] random(1)
    %taps = const f32[1,7,7,8] random(2)
    %bias = const f32[8] random(3)
    %y = )";
  const Graph graph = ParseGraph(absl::StrCat(kOperands, layer, "\nreturn %y"), AllOps()).value();
  return GenerateCode(graph, {.name = "m", .target = &target}).status();
}

void ExpectNoKernel(std::string_view layer, const Target& target) {
  const absl::Status status = Generate(layer, target);
  EXPECT_NE(status.message().find("there is no kernel from (f16"), std::string_view::npos)
      << layer << " on " << target.name << ": " << status;
}

TEST(HalfPrecision, NeedsItsArithmetic) {
  for (const std::string_view layer : {"conv2d %x, %filter, %bias", "binary %x, %x kind=add"}) {
    for (const Target& target : AllTargets()) {
      ExpectNoKernel(layer, target);
      if (const Target* fp16 = WithFp16Arithmetic(target)) {
        EXPECT_EQ(Generate(layer, *fp16), absl::OkStatus()) << layer << " on " << target.name;
      }
    }
  }
}

TEST(HalfPrecision, IsRefusedWhereXnnpackHasNoKernel) {
  for (const std::string_view layer :
       {"conv2d %x, %late_filter, %bias", "conv2d %x, %filter, %late_bias",
        "depthwise_conv2d %x, %taps, %bias window=[7,7]"}) {
    ExpectNoKernel(layer, *WithFp16Arithmetic(*FindTarget("cortex-a76")));
  }
}

}  // namespace
}  // namespace aotc
