#include "compiler/driver/comparison.h"

#include <cmath>
#include <vector>

#include "gtest/gtest.h"

namespace aotc {
namespace {

bool Tolerable(const ElementType& element, const std::vector<double>& found,
               const std::vector<double>& expected) {
  const TensorType type = {element, {std::ssize(found)}};
  return Compare({{Tensor::Of(type, found)}}, {{Tensor::Of(type, expected)}}, 0, {}).tolerable;
}

TEST(Compare, FloatErrorIsRelative) {
  EXPECT_TRUE(Tolerable({}, {1000, 0.05}, {1000, 0}));
  EXPECT_FALSE(Tolerable({}, {1000, 0.2}, {1000, 0}));
  EXPECT_FALSE(Tolerable({}, {1e-9, 0}, {0, 0}));
}

TEST(Compare, NanAndInfinityMustBeInTheSamePlaces) {
  EXPECT_TRUE(Tolerable({}, {NAN, INFINITY, 1}, {NAN, INFINITY, 1}));
  EXPECT_FALSE(Tolerable({}, {NAN, 1}, {1, 1}));
  EXPECT_FALSE(Tolerable({}, {INFINITY, 1}, {-INFINITY, 1}));
}

TEST(Compare, OnlyQuantizedIntegersGetAStep) {
  const ElementType quantized = ElementType::Quantized(DType::kI8, 0.5F, 0);
  EXPECT_TRUE(Tolerable(quantized, {-1, 5}, {0, 4}));
  EXPECT_FALSE(Tolerable(quantized, {-128, 5}, {127, 5}));
  EXPECT_FALSE(Tolerable({DType::kI32}, {1, 5}, {1, 4}));
}

}  // namespace
}  // namespace aotc
