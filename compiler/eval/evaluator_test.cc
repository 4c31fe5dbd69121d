#include "compiler/eval/evaluator.h"

#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

// The read comes after the write on purpose.
Graph Delay() {
  return *ParseGraph(R"(
    %x = input f32[]
    write_state %x variable="last"
    %last = read_state variable="last" initial=f32[] {10}
    %sum = binary %x, %last kind=add
    return %sum, %x)",
                     AllOps());
}

TEST(EvaluatorTest, ReadsStateAsItStoodWhenTheRunBegan) {
  const Graph graph = Delay();
  State state;
  EXPECT_EQ(Evaluate(graph, {Tensor::Of({}, {1})}, &state)->at(0).Stored(0), 11);
  const std::vector<Tensor> second = *Evaluate(graph, {Tensor::Of({}, {2})}, &state);
  EXPECT_EQ(second[0].Stored(0), 3);
  EXPECT_EQ(second[1].Stored(0), 2);
}

TEST(EvaluatorTest, ShowsEachNodeToTheObserver) {
  std::vector<double> seen;
  const auto observe = [&](const Node& /*node*/, absl::Span<const Tensor> results) {
    for (const Tensor& result : results) seen.push_back(result.Stored(0));
  };
  ASSERT_TRUE(Evaluate(Delay(), {Tensor::Of({}, {1})}, nullptr, observe).ok());
  EXPECT_THAT(seen, testing::ElementsAre(1, 10, 11));
}

TEST(EvaluatorTest, RunsLoopsAndBranches) {
  const absl::StatusOr<Graph> parsed = ParseGraph(R"(
    %c = input bool[]
    %x = input f32[]
    %power = loop %x, %x trips=3 body={
      %so_far = input f32[]
      %base = input f32[]
      %next = binary %so_far, %base kind=mul
      return %next
    }
    %y = if %c, %power then={
      %a = input f32[]
      return %a
    } else={
      %a = input f32[]
      %b = unary %a kind=neg
      return %b
    }
    return %y)",
                                                  AllOps());
  ASSERT_TRUE(parsed.ok()) << parsed.status();
  const Graph graph = *ParseGraph(ToText(*parsed), AllOps());
  const auto run = [&](double condition) {
    return Evaluate(graph, {Tensor::Of({{DType::kBool}, {}}, {condition}), Tensor::Of({}, {3})})
        ->at(0)
        .Stored(0);
  };
  EXPECT_EQ(run(1), 81);
  EXPECT_EQ(run(0), -81);
}

TEST(EvaluatorTest, RefusesWrongInputs) {
  EXPECT_THAT(Evaluate(Delay(), {}).status().message(), testing::HasSubstr("1 inputs"));
  EXPECT_THAT(Evaluate(Delay(), {Tensor({{}, {2}})}).status().message(),
              testing::HasSubstr("must be f32[]"));
}

}  // namespace
}  // namespace aotc
