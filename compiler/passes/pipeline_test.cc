#include "compiler/passes/pipeline.h"

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "compiler/ops/movement.h"
#include "compiler/passes/framework/driver.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/test_support.h"
#include "gmock/gmock.h"

namespace aotc {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

constexpr std::string_view kAddThenRelu = R"(
  %x = input f32[4]
  %a = binary %x, %x kind=add
  %y = clamp %a min=0
  return %y
)";

absl::StatusOr<FiredCounts> OptimizeText(std::string_view text, const PipelineOptions& options) {
  Graph graph = Parse(text);
  return Optimize(graph, options);
}

TEST(Pipeline, CountsWhatFiredAndDumpsStages) {
  std::vector<std::string> stages;
  const auto dump = [&](std::string_view stage, const Graph&) { stages.emplace_back(stage); };
  EXPECT_THAT(*OptimizeText(kAddThenRelu, {.dump = dump}), ElementsAre(Pair("fuse-clamp", 1)));
  EXPECT_THAT(stages, AllOf(Contains("canonicalize"), Contains("fuse")));
}

TEST(Pipeline, SwitchesPassesByName) {
  EXPECT_THAT(*OptimizeText(kAddThenRelu, {.disabled = {"fuse-clamp"}}),
              ElementsAre(Pair("fuse-elementwise", 1)));
  constexpr std::string_view kImage = "%x = input f32[1,3,4,5]\nreturn %x";
  EXPECT_THAT(*OptimizeText(kImage, {}), IsEmpty());
  EXPECT_THAT(*OptimizeText(kImage, {.enabled = {"nhwc-inputs", "nhwc-outputs"}}),
              ElementsAre(Pair("nhwc-inputs", 1), Pair("nhwc-outputs", 1)));
}

TEST(Pipeline, RefusesBadNames) {
  const auto error = [](const PipelineOptions& options) {
    return std::string(OptimizeText(kAddThenRelu, options).status().message());
  };
  EXPECT_THAT(error({.enabled = {"fuse-clam"}}), HasSubstr("Did you mean \"fuse-clamp\""));
  EXPECT_THAT(error({.disabled = {"fold-constants"}}), HasSubstr("cannot be disabled"));
  EXPECT_THAT(error({.disabled = {"fold-pad"}, .enabled = {"fold-pad"}}), HasSubstr("both"));
}

TEST(Pipeline, CombinesOnlyEnoughBranches) {
  constexpr std::string_view kTwoBranches = R"(
    %x = input f32[1,8]
    %v = const f32[2,8] random(1)
    %w = const f32[2,8] random(2)
    %b = const f32[2] {0}
    %y = dense %x, %v, %b
    %z = dense %x, %w, %b
    return %y, %z
  )";
  EXPECT_THAT(*OptimizeText(kTwoBranches, {}), ElementsAre(Pair("combine-parallel", 1)));
  EXPECT_THAT(*OptimizeText(kTwoBranches, {.min_parallel_branches = 3}), IsEmpty());
}

struct Call {
  static constexpr std::string_view kName = "call";
  std::shared_ptr<const Graph> body;

  void Fields(FieldVisitor& visit) { visit("body", &body); }
  absl::StatusOr<TensorType> Infer(InputTypes in) const { return in[0]; }
};

TEST(Pipeline, OptimizesNestedGraphs) {
  Graph graph;
  const Value x = graph.AddInput("x", {{}, {4}});
  graph.AddOutput("y",
                  (*graph.Add(Call{std::make_shared<Graph>(Parse(kAddThenRelu))}, {x}))->result());
  EXPECT_THAT(*Optimize(graph, {}), ElementsAre(Pair("fuse-clamp", 1)));
  EXPECT_EQ(CountOps(*Match<Call>(graph.outputs()[0]->input())->body, "clamp"), 0);
}

std::string FailureOf(const Pass& pass) {
  Graph graph = Parse(kAddThenRelu);
  FiredCounts fired;
  return std::string(RunStage({"test", Stage::kUntilStable, {&pass}}, graph, {}, fired).message());
}

TEST(Driver, NamesAPassThatNeverSettles) {
  const auto copy = [](Node* node, Rewriter& rewriter) {
    return Match<Clamp>(node) ? rewriter.Replace(node, node->op(), node->inputs()) : NoMatch();
  };
  EXPECT_THAT(FailureOf({"copy", PassKind::kDefault, "", copy}), HasSubstr("copy did not settle"));
  EXPECT_THAT(
      FailureOf({"spin", PassKind::kDefault, "", nullptr, [](Rewriter&) -> int64_t { return 1; }}),
      HasSubstr("spin did not settle"));
}

TEST(Driver, NamesAPassThatChangesAType) {
  const auto reshape = [](Node* node, Rewriter& rewriter) {
    return Match<Clamp>(node) ? rewriter.Replace(node, Reshape{{2, 2}}, node->inputs()) : NoMatch();
  };
  EXPECT_THAT(FailureOf({"wrong", PassKind::kDefault, "", reshape}),
              HasSubstr("pass wrong failed at \"y\""));
}

// A residual network in NCHW, with 10 nodes to a block.
Graph ResidualNetwork(int blocks) {
  std::string text = R"(
    %x0 = input f32[1,4,3,3]
    %w = const f32[4,3,3,4] random(1)
    %b = const f32[4] random(2)
  )";
  for (int i = 0; i < blocks; ++i) {
    absl::SubstituteAndAppend(&text, R"(
      %s$0 = const f32[1,4,1,1] random($0)
      %p$0 = pad %x$0 amounts=[0:0,0:0,1:1,1:1]
      %i$0 = transpose %p$0 permutation=[0,2,3,1]
      %c$0 = conv2d %i$0, %w, %b window=[3,3]
      %o$0 = transpose %c$0 permutation=[0,3,1,2]
      %m$0 = binary %o$0, %s$0 kind=mul
      %g$0 = unary %m$0 kind=sigmoid
      %h$0 = binary %m$0, %g$0 kind=mul
      %a$0 = binary %h$0, %x$0 kind=add
      %x$1 = clamp %a$0 min=0
    )",
                              i, i + 1);
  }
  return Parse(absl::StrCat(text, "return %x", blocks));
}

TEST(Pipeline, WorkGrowsLinearlyUpToTwentyThousandNodes) {
  const auto nodes_made = [](int blocks) {
    Graph graph = ResidualNetwork(blocks);
    EXPECT_TRUE(Optimize(graph, {}).ok());
    EXPECT_EQ(CountOps(graph, "transpose"), 2);
    EXPECT_EQ(CountOps(graph, "unary"), blocks);
    EXPECT_EQ(CountOps(graph, "binary"), blocks);
    EXPECT_EQ(CountOps(graph, "pad") + CountOps(graph, "clamp"), 0);
    return graph.id_limit();
  };
  EXPECT_LE(nodes_made(2000), 10 * nodes_made(200));
}

}  // namespace
}  // namespace aotc
