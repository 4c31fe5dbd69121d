// Each op on constants, against values worked out by hand.
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "compiler/ops/common/builder.h"
#include "compiler/ops/common/folding.h"
#include "compiler/ops/numerics/quantized_math.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

using ::testing::HasSubstr;

// Applies `op attributes` to constants. Gives the result as text, or else the error.
std::string Apply(std::string_view op, std::initializer_list<std::string_view> constants,
                  std::string_view attributes = "") {
  std::string text, operands;
  int count = 0;
  for (const std::string_view constant : constants) {
    absl::StrAppend(&text, "%", count, " = const ", constant, "\n");
    absl::StrAppend(&operands, count > 0 ? ", %" : " %", count);
    ++count;
  }
  const absl::StatusOr<Graph> graph =
      ParseGraph(absl::StrCat(text, "%y = ", op, operands, " ", attributes), AllOps());
  if (!graph.ok()) return std::string(graph.status().message());

  const Node& node = graph->nodes().back();
  std::vector<Tensor> in;
  for (const Value input : node.inputs()) in.push_back(*input.constant());
  Tensor out(node.type());
  node.op().Evaluate(in, {&out, 1});
  Graph result;
  result.AddConstant(out);
  const std::string printed = ToText(result);
  return std::string(absl::StripSuffix(absl::StripPrefix(printed, "%0 = const "), "\nreturn\n"));
}

constexpr std::string_view kImage = "f32[1,3,3,1] {1,2,3,4,5,6,7,8,9}";
constexpr std::string_view kMatrix = "i32[2,3] {1,2,3,4,5,6}";

TEST(ConvolutionTest, SlidesItsWindow) {
  const auto conv = [](std::string_view attributes) {
    return Apply("conv2d", {kImage, "f32[1,2,2,1] {1,2,3,4}", "f32[1] {100}"},
                 absl::StrCat("window=[2,2] ", attributes));
  };
  EXPECT_EQ(conv(""), "f32[1,2,2,1] {137,147,167,177}");
  EXPECT_EQ(conv("dilation=[2,2]"), "f32[1,1,1,1] {164}");
  EXPECT_EQ(conv("stride=[2,2] padding=[1:0,0:1]"), "f32[1,2,2,1] {111,109,167,133}");
  EXPECT_EQ(conv("min=140 max=170"), "f32[1,2,2,1] {140,147,167,170}");
  EXPECT_THAT(conv("dilation=[3,1]"), HasSubstr("does not fit"));
  EXPECT_THAT(conv("stride=[0,1]"), HasSubstr("from 1 to"));
  EXPECT_THAT(conv("padding=[-1:0,0:0]"), HasSubstr("negative"));
  EXPECT_THAT(conv("groups=2"), HasSubstr("groups"));
}

TEST(ConvolutionTest, KeepsGroupsAndChannelsApart) {
  EXPECT_EQ(Apply("conv2d", {"f32[1,1,1,4] {1,2,3,4}", "f32[2,1,1,2] {1,10,1,10}", "f32[2] {0}"},
                  "groups=2"),
            "f32[1,1,1,2] {21,43}");
  EXPECT_EQ(
      Apply("depthwise_conv2d", {"f32[1,1,1,2] {1,10}", "f32[1,1,1,4] {1,2,3,4}", "f32[4] {0}"}),
      "f32[1,1,1,4] {1,2,30,40}");
}

TEST(ConvolutionTest, PadsWithTheZeroPoint) {
  // ((7 - 5) * (130 - 128) + 6) * 0.5 * 0.25 / 0.25 = 5, and the bias alone gives 3.
  EXPECT_EQ(Apply("conv2d", {"u8(0.5,5)[1,1,1,1] {7}", "u8(0.25,128)[1,1,1,1] {130}", "i32[1] {6}"},
                  "padding=[0:0,1:0] type=u8(0.25,10)"),
            "u8(0.25,10)[1,1,2,1] {13,15}");
}

TEST(ConvolutionTest, TransposedLeavesTheBiasWhereNoTapReaches) {
  EXPECT_EQ(
      Apply("transposed_conv2d", {"f32[1,1,2,1] {1,10}", "f32[1,1,3,1] {1,2,3}", "f32[1] {0.5}"},
            "window=[1,3] stride=[1,2] padding=[0:0,1:-1]"),
      "f32[1,1,5,1] {2.5,13.5,20.5,30.5,0.5}");
}

TEST(DenseTest, RoundsTiesToEvenWithEachChannelsScale) {
  EXPECT_EQ(Apply("dense",
                  {"i8(1,0)[1] {1}", "i8([0.5,0.5,0.25,9]@0,0)[4,1] {5,7,-10,99}", "i32[4] {0}"}),
            "i8(1,0)[4] {2,4,-2,127}");
}

TEST(DenseTest, SumsWithoutLoss) {
  EXPECT_EQ(Apply("dense", {"f32[3] {1e10,1,-1e10}", "f32[1,3] {1}", "f32[1] {0}"}), "f32[1] {1}");
  // 2^14 * 2^6 * 2^12 is past 32 bits.
  EXPECT_EQ(Apply("dense", {"i16(1,0)[4096] {16384}", "i8(1,0)[1,4096] {64}", "i64[1] {0}"},
                  "type=i16(1048576,0)"),
            "i16(1048576,0)[1] {4096}");
}

TEST(DenseTest, QuantizesEachRowFromItsOwnRange) {
  EXPECT_EQ(Apply("dense", {"f32[2,2] {255,1.25,510,2.5}", "i8(0.5,0)[1,2] {0,4}", "f32[1] {1}"}),
            "f32[2,1] {3,5}");
}

TEST(DenseTest, RefusesMixedTypes) {
  EXPECT_THAT(Apply("dense", {"i8(1,0)[1] {1}", "f32[1,1] {1}", "i32[1] {0}"}),
              HasSubstr("cannot take"));
  EXPECT_THAT(Apply("dense", {"f32[1] {1}", "f32[2,1] {1}", "f32[1] {0}"}), HasSubstr("bias"));
}

TEST(BatchMatMulTest, BroadcastsLeadingAxes) {
  EXPECT_EQ(Apply("batch_matmul", {"f32[2,1,1,2] {1,2,3,4}", "f32[1,2,1,2] {1,10,1,100}"}),
            "f32[2,2,1,1] {21,201,43,403}");
}

TEST(ElementwiseTest, Unary) {
  EXPECT_EQ(Apply("unary", {"f32[3] {-4,1.5,4}"}, "kind=hard_swish"), "f32[3] {-0,1.125,4}");
  EXPECT_EQ(Apply("unary", {"f32[3] {0.5,1.5,-2.5}"}, "kind=round"), "f32[3] {0,2,-2}");
  EXPECT_EQ(Apply("unary", {"i8(1,3)[2] {3,127}"}, "kind=sigmoid type=i8(0.00390625,-128)"),
            "i8(0.00390625,-128)[2] {0,127}");
  EXPECT_THAT(Apply("unary", {kMatrix}, "kind=exp"), HasSubstr("does not take i32"));
}

TEST(ElementwiseTest, PlainIntegersWrapAndSurviveAnyDivisor) {
  EXPECT_EQ(Apply("binary", {"i32[1] {2147483647}", "i32[1] {1}"}), "i32[1] {-2147483648}");
  EXPECT_EQ(
      Apply("binary", {"i64[3] {7,-7,-9223372036854775808}", "i64[3] {0,2,-1}"}, "kind=floor_div"),
      "i64[3] {0,-4,-9223372036854775808}");
  EXPECT_EQ(Apply("clamp", {"i64[2] {-5,9000000000}"}, "min=0"), "i64[2] {0,9000000000}");
}

TEST(ElementwiseTest, EightBitAddRoundsHalvesUpAndMulToEven) {
  const auto operands = {std::string_view("i8(0.5,1)[3] {4,-4,127}"), {"i8(1,0)[1] {1}"}};
  EXPECT_EQ(Apply("binary", operands, "type=i8(1,0) max=50"), "i8(1,0)[3] {3,-1,50}");
  EXPECT_EQ(Apply("binary", operands, "kind=mul type=i8(1,0)"), "i8(1,0)[3] {2,-2,63}");
  EXPECT_THAT(Apply("binary", operands, "type=i8(1e-6,0)"), HasSubstr("too fine"));
}

TEST(ElementwiseTest, Convert) {
  EXPECT_EQ(Apply("convert", {"f32[3] {1.25,1.75,-99}"}, "type=i8(0.5,1)"),
            "i8(0.5,1)[3] {3,5,-128}");
  EXPECT_EQ(Apply("convert", {"i8([1,2]@1,0)[2,2] {1,2,3,4}"}), "f32[2,2] {1,4,3,8}");
  EXPECT_EQ(Apply("convert", {"u8(1,128)[2] {133,0}"}, "type=i8(2,0)"), "i8(2,0)[2] {2,-64}");
  EXPECT_EQ(Apply("convert", {"f32[3] {-1.9,1e20,nan}"}, "type=i16"), "i16[3] {-1,32767,0}");
}

TEST(ElementwiseTest, Select) {
  EXPECT_EQ(Apply("select", {"bool[2,1] {0,1}", kMatrix, "i32[1,1] {9}"}),
            "i32[2,3] {9,9,9,4,5,6}");
}

TEST(QuantizedMathTest, Constants) {
  const StoredRange range =
      ResultSpec{.min = -0.25, .max = 600}.Limits(ElementType::Quantized(DType::kI8, 0.5, 3));
  EXPECT_EQ(range.min, 2);
  EXPECT_EQ(range.max, 127);
  EXPECT_EQ(SoftmaxTable(1, 1, 255)[0], 1 << 23);
  EXPECT_EQ(SoftmaxTable(1, 1, 256)[0], 1 << 22);
}

TEST(MovementTest, MovesElements) {
  EXPECT_EQ(Apply("transpose", {kMatrix}, "permutation=[1,0]"), "i32[3,2] {1,4,2,5,3,6}");
  EXPECT_EQ(Apply("transpose", {"i8([1,2]@0,0)[2,1] {3,4}"}, "permutation=[1,0]"),
            "i8([1,2]@1,0)[1,2] {3,4}");
  EXPECT_EQ(Apply("slice", {kMatrix}, "begin=[1,2] shape=[2,2] step=[-1,-2]"),
            "i32[2,2] {6,4,3,1}");
  EXPECT_EQ(Apply("concat", {kMatrix, "i32[2,1] {7,8}"}, "axis=1"), "i32[2,4] {1,2,3,7,4,5,6,8}");
  EXPECT_EQ(Apply("pad", {"i32[3] {1,2,3}"}, "amounts=[1:2] value=9"), "i32[6] {9,1,2,3,9,9}");
  EXPECT_EQ(Apply("pad", {"i32[3] {1,2,3}"}, "amounts=[1:2] mode=reflect"), "i32[6] {2,1,2,3,2,1}");
  EXPECT_EQ(Apply("pad", {"i32[3] {1,2,3}"}, "amounts=[1:2] mode=symmetric"),
            "i32[6] {1,1,2,3,3,2}");
  EXPECT_EQ(Apply("gather", {kMatrix, "i32[2] {-4,99}"}, "axis=1 batch_dims=1"), "i32[2] {1,6}");
}

TEST(MovementTest, RefusesWhatLeavesTheTensor) {
  EXPECT_THAT(Apply("slice", {kMatrix}, "begin=[0,1] shape=[1,2] step=[1,2]"), HasSubstr("leaves"));
  EXPECT_THAT(Apply("transpose", {kMatrix}, "permutation=[1,1]"), HasSubstr("not a permutation"));
  EXPECT_THAT(Apply("reshape", {kMatrix}, "shape=[4294967296,4294967296]"), HasSubstr("limit"));
  EXPECT_THAT(Apply("pad", {kMatrix}, "amounts=[2:0,0:0] mode=reflect"), HasSubstr("from 0 to 1"));
  EXPECT_THAT(Apply("concat", {}), HasSubstr("expected 1 input"));
}

TEST(PoolingTest, LeavesPaddingOut) {
  constexpr std::string_view kWindow = "window=[2,2] stride=[2,2] padding=[0:1,0:1]";
  EXPECT_EQ(Apply("average_pool", {kImage}, kWindow), "f32[1,2,2,1] {3,4.5,7.5,9}");
  EXPECT_EQ(Apply("max_pool", {"i8(1,5)[1,1,1,1] {-7}"}, kWindow), "i8(1,5)[1,1,1,1] {-7}");
  EXPECT_THAT(Apply("max_pool", {kImage}, "padding=[1:0,0:0]"), HasSubstr("nothing but padding"));
}

TEST(PoolingTest, RoundsTiesAwayFromThePivot) {
  constexpr std::string_view kPairs = "i8(1,9)[1,1,2,2] {-3,2,-4,3}";
  EXPECT_EQ(Apply("average_pool", {kPairs}, "window=[1,2]"), "i8(1,9)[1,1,1,2] {-4,3}");
  EXPECT_EQ(Apply("average_pool", {kPairs}, "window=[1,2] ties_away_from=-128"),
            "i8(1,9)[1,1,1,2] {-3,3}");
}

TEST(ReductionTest, Reduces) {
  EXPECT_EQ(Apply("reduce", {kMatrix}, "kind=product axes=[0]"), "i32[1,3] {4,10,18}");
  EXPECT_EQ(Apply("reduce", {"i8(1,1)[2] {3,4}"}, "kind=mean axes=[0] type=i8(0.5,-1)"),
            "i8(0.5,-1)[1] {4}");
  EXPECT_EQ(Apply("arg_max", {"f32[4] {1,7,7,0}"}), "i32[1] {1}");
  EXPECT_EQ(Apply("softmax", {"f32[3] {1000,1000,0}"}), "f32[3] {0.5,0.5,0}");
  // e^-ln(3) leaves shares of a quarter and three quarters.
  EXPECT_EQ(Apply("softmax", {"i8(1.0986123,0)[2] {4,5}"}, "type=i8(0.00390625,-128)"),
            "i8(0.00390625,-128)[2] {-64,64}");
}

TEST(ResizeTest, FollowsEachConvention) {
  const auto widen = [](std::string_view row, std::string_view attributes) {
    return Apply("resize", {row}, absl::StrCat("width=4 ", attributes));
  };
  EXPECT_EQ(widen("f32[1,1,2,1] {0,12}", ""), "f32[1,1,4,1] {0,0,12,12}");
  EXPECT_EQ(widen("f32[1,1,2,1] {0,12}", "method=bilinear"), "f32[1,1,4,1] {0,6,12,12}");
  EXPECT_EQ(widen("f32[1,1,2,1] {0,12}", "method=bilinear align_corners=true"),
            "f32[1,1,4,1] {0,4,8,12}");
  EXPECT_EQ(widen("i8(1,0)[1,1,2,1] {-2,0}", "method=bilinear half_pixel_centers=true"),
            "i8(1,0)[1,1,4,1] {-2,-1,0,0}");
}

TEST(EmptyTensorTest, IsHarmless) {
  EXPECT_EQ(Apply("dense", {"f32[1,0] {}", "f32[2,0] {}", "f32[2] {3,4}"}), "f32[1,2] {3,4}");
  EXPECT_EQ(Apply("reduce", {"f32[0] {}"}, "kind=max axes=[0]"), "f32[1] {-inf}");
  EXPECT_EQ(Apply("pad", {"i32[0] {}"}, "amounts=[1:1] value=7"), "i32[2] {7}");
  EXPECT_EQ(Apply("softmax", {"f32[2,0] {}"}), "f32[2,0] {}");
}

TEST(BuilderTest, AddsNothingForAnIdentity) {
  Graph graph;
  GraphBuilder b(graph);
  const Value x = graph.AddInput("x", {{}, {2, 3}});
  EXPECT_EQ(b.Convert(b.Transpose(b.Slice(b.Reshape(x, {2, 3}), {0, 0}, {2, 3}), {0, 1}), {}), x);
}

TEST(BuilderTest, KeepsTheFirstError) {
  Graph graph;
  GraphBuilder b(graph);
  const Value x = graph.AddInput("x", {{}, {2, 3}});
  const Value y = b.Transpose(b.Unary(UnaryKind::kAbs, b.Reshape(x, {5})), {9});
  EXPECT_THAT(b.Finish(y).status().message(), HasSubstr("cannot reshape"));
  EXPECT_EQ(graph.nodes().size(), 1);
}

TEST(BuilderTest, FoldsConstantsUnlessTheyGrowTooMuch) {
  Graph graph;
  GraphBuilder b(graph);
  FoldingBudget budget(0);
  b.FoldConstants(&budget);
  const Value sum = b.Binary(BinaryKind::kAdd, b.Integers({1, 2}), b.Integers({10}));
  ASSERT_NE(sum.constant(), nullptr);
  EXPECT_THAT(sum.constant()->Integers(), testing::ElementsAre(11, 12));
  EXPECT_EQ(b.Broadcast(sum, {1 << 20, 2}).constant(), nullptr);
}

}  // namespace
}  // namespace aotc
