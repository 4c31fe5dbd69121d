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

TEST(EvaluatorTest, RefusesWrongInputs) {
  EXPECT_THAT(Evaluate(Delay(), {}).status().message(), testing::HasSubstr("1 inputs"));
  EXPECT_THAT(Evaluate(Delay(), {Tensor({{}, {2}})}).status().message(),
              testing::HasSubstr("must be f32[]"));
}

}  // namespace
}  // namespace aotc
