#include "codegen/program/view.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "codegen/program/program.h"
#include "gtest/gtest.h"

namespace aotc::codegen {
namespace {

// In bytes, in row-major order.
std::vector<int64_t> Addresses(const View& view) {
  std::vector<int64_t> addresses;
  for (int64_t element = 0; element < view.elements(); ++element) {
    int64_t address = view.offset;
    int64_t rest = element;
    for (int axis = view.rank() - 1; axis >= 0; rest /= view.shape[axis--]) {
      address += rest % view.shape[axis] * view.strides[axis] * view.element_bytes();
    }
    addresses.push_back(address);
  }
  return addresses;
}

View RandomView(std::mt19937& random) {
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  Shape shape(1 + below(4));
  for (int64_t& extent : shape) extent = 1 + below(6);
  View view = View::Dense(0, DType::kI16, shape);
  for (int64_t edits = below(3); edits > 0; --edits) {
    const auto axis = static_cast<int>(below(view.rank()));
    const int64_t extent = view.shape[axis];
    std::vector<int64_t> permutation(view.rank());
    std::iota(permutation.begin(), permutation.end(), 0);
    std::swap(permutation[0], permutation[axis]);
    Shape wider = view.shape;
    wider[axis] = extent == 1 ? 3 : extent;
    const View edited[] = {view.Sliced(axis, extent / 3, CeilDiv(extent, 3), 1 + below(2)),
                           view.Sliced(axis, extent - 1, extent, -1), view.Transposed(permutation),
                           view.BroadcastTo(wider)};
    view = edited[below(4)];
  }
  return view;
}

TEST(View, SlicesTransposesAndBroadcasts) {
  const View view = View::Dense(0, DType::kI16, {2, 3});
  using Bytes = std::vector<int64_t>;
  EXPECT_EQ(Addresses(view.Sliced(1, 2, 2, -2)), (Bytes{4, 0, 10, 6}));
  EXPECT_EQ(Addresses(view.Transposed({1, 0})), (Bytes{0, 6, 2, 8, 4, 10}));
  EXPECT_EQ(Addresses(view.Sliced(1, 1, 1).BroadcastTo({2, 2})), (Bytes{2, 2, 8, 8}));
  EXPECT_TRUE(view.Sliced(0, 1, 1).dense());
  EXPECT_EQ(view.Sliced(1, 0, 2).run(), 2);
  EXPECT_FALSE(view.Sliced(1, 0, 2).Reshaped({4}));
}

TEST(View, ReshapingAndMergingKeepTheOrderOfElements) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const View view = RandomView(random);
    Shape shape;
    for (int64_t left = view.elements(); left > 1; left /= shape.back()) {
      shape.push_back(std::gcd(left, static_cast<int64_t>(1 + random() % 12)));
    }
    const std::optional<View> reshaped = view.Reshaped(shape);
    ASSERT_TRUE(reshaped || !view.dense());
    ASSERT_EQ(Addresses(reshaped.value_or(view)), Addresses(view));

    const View dense = View::Dense(1, DType::kF32, view.shape);
    std::vector<View> merged = {view, dense};
    MergeAxes(merged);
    ASSERT_EQ(Addresses(merged[0]), Addresses(view));
    ASSERT_EQ(Addresses(merged[1]), Addresses(dense));
  }
}

TEST(Operand, AFootprintRunsFromTheLowestByteOfItsRowsToTheHighest) {
  std::mt19937 random(2);
  for (int round = 0; round < 3000; ++round) {
    const View view = RandomView(random);
    const auto axis = static_cast<int>(random() % view.rank());
    const auto begin = static_cast<int64_t>(random() % view.shape[axis]);
    const auto count = 1 + static_cast<int64_t>(random() % (view.shape[axis] - begin));
    const std::vector<int64_t> addresses = Addresses(view.Sliced(axis, begin, count));
    const auto [low, high] = std::minmax_element(addresses.begin(), addresses.end());
    ASSERT_EQ(Operand::Read(view, axis).Footprint({begin, begin + count}),
              (Range{*low, *high + 2}));
  }
}

}  // namespace
}  // namespace aotc::codegen
