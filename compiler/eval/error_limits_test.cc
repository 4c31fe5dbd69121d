#include "compiler/eval/error_limits.h"

#include <cmath>
#include <string>
#include <vector>

#include "compiler/eval/evaluator.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

// Whether `found` passes as the result of a graph that takes %x and computes %y.
bool Passes(const std::string& body, const std::vector<double>& x, const std::vector<double>& found,
            const ElementType& element = {}, const Tolerance& tolerance = {}) {
  const TensorType type = {element, {std::ssize(x)}};
  const Graph graph =
      ParseGraph("%x = input " + ToString(type) + "\n" + body + "\nreturn %y", AllOps()).value();
  const Samples inputs = {{Tensor::Of(type, x)}};
  const Samples reference = {Evaluate(graph, inputs[0]).value()};
  const Samples results = {{Tensor::Of(reference[0][0].type(), found)}};
  ErrorLimits limits(reference, tolerance);
  EXPECT_TRUE(limits.WidenToCover(graph, inputs, results, reference).ok());
  return limits.Misses(0, 0, results[0][0], reference[0][0]).empty();
}

constexpr char kNegation[] = "%y = unary %x kind=neg";
constexpr char kSum[] = "%y = reduce %x kind=sum axes=[0]";

TEST(ErrorLimits, ALargeNeighbourExcusesNothing) {
  EXPECT_TRUE(Passes(kNegation, {-1e6, -1}, {1e6 + 1, 1}));
  EXPECT_FALSE(Passes(kNegation, {-1e6, -1}, {1e6, 1.001}));
  EXPECT_FALSE(Passes(kNegation, {-1e6, 0}, {1e6, 1e-9}));
  EXPECT_TRUE(Passes(kNegation, {-1e6, 0}, {1e6, 99}, {}, {.of_largest = true}));
  EXPECT_FALSE(Passes(kNegation, {-1e6, 0}, {1e6, 101}, {}, {.of_largest = true}));
}

TEST(ErrorLimits, FollowTheTermsOfASum) {
  EXPECT_TRUE(Passes(kSum, {1e6, -1e6, 1}, {1.5}));
  EXPECT_FALSE(Passes(kSum, {1e6, -1e6, 1}, {100}));
  EXPECT_FALSE(Passes(kSum, {0, 0, 0}, {-1e-9}));
  EXPECT_TRUE(Passes(kSum, {1e6, -1e6, 1}, {100}, {}, {.relative = 1e-2}));
}

TEST(ErrorLimits, AConstantThatCancelsAnInputExcusesNothing) {
  const std::string centered = "%c = const f32[1] {1e5}\n%y = binary %x, %c kind=sub";
  EXPECT_TRUE(Passes(centered, {100001}, {1.00001}));
  EXPECT_FALSE(Passes(centered, {100001}, {1.008}));
}

TEST(ErrorLimits, GrowWhereTheModelMagnifiesRounding) {
  const std::string steep = "%s = unary %x kind=square\n%y = unary %s kind=exp";
  EXPECT_TRUE(Passes(steep, {8}, {std::exp(64) * 1.001}));
  EXPECT_FALSE(Passes(steep, {0.1}, {std::exp(0.01) * 1.001}));
}

TEST(ErrorLimits, AThresholdMayFallEitherWayOnlyNearIt) {
  const std::string stair = "%s = unary %x kind=sqrt\n%y = unary %s kind=floor";
  EXPECT_TRUE(Passes(stair, {4}, {1}));
  EXPECT_FALSE(Passes(stair, {5}, {1}));
}

TEST(ErrorLimits, NanPassesOnlyWhereTheModelHasNoResult) {
  const std::string root = "%s = unary %x kind=sqrt\n%y = clamp %s min=0";
  EXPECT_TRUE(Passes(root, {-1, 4}, {0, 2}));
  EXPECT_FALSE(Passes(root, {0, 4}, {NAN, 2}));
  EXPECT_FALSE(Passes(kNegation, {INFINITY}, {INFINITY}));
}

TEST(ErrorLimits, OnlyQuantizedIntegersGetAStep) {
  const std::string copy = "%y = reshape %x shape=[2]";
  const ElementType quantized = ElementType::Quantized(DType::kI8, 0.5F, 0);
  EXPECT_TRUE(Passes(copy, {0, 4}, {-1, 5}, quantized));
  EXPECT_FALSE(Passes(copy, {0, 4}, {-1, 5}, quantized, {.steps = 0}));
  EXPECT_FALSE(Passes(copy, {127, 5}, {-128, 5}, quantized));
  EXPECT_FALSE(Passes(copy, {1, 4}, {1, 5}, {DType::kI32}));
}

}  // namespace
}  // namespace aotc
