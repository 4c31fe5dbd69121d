#include "codegen/schedule/allocator.h"

#include <algorithm>
#include <random>

#include "gtest/gtest.h"

namespace aotc::codegen {
namespace {

bool Collide(const Block& a, const Block& b) {
  return std::max(a.first, b.first) <= std::min(a.last, b.last) &&
         std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
}

TEST(Allocate, KeepsLiveBlocksApartAndStaysNearThePeak) {
  std::mt19937 random(1);
  int64_t tops = 0;
  int64_t peaks = 0;
  for (int round = 0; round < 500; ++round) {
    std::vector<Block> blocks(1 + random() % 30);
    std::vector<int64_t> load(30);
    for (Block& block : blocks) {
      const auto first = static_cast<int>(random() % 20);
      block = {16 * static_cast<int64_t>(random() % 50), first,
               first + static_cast<int>(random() % 6)};
      for (int time = block.first; time <= block.last; ++time) load[time] += block.bytes;
    }
    const int64_t top = Allocate(blocks);
    for (size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_EQ(blocks[i].offset % 16, 0);
      ASSERT_LE(blocks[i].offset + blocks[i].bytes, top);
      for (size_t j = 0; j < i; ++j) ASSERT_FALSE(Collide(blocks[i], blocks[j]));
    }
    ASSERT_FALSE(AnyOverlap(blocks));
    tops += top;
    peaks += *std::max_element(load.begin(), load.end());
  }
  EXPECT_LT(tops, peaks * 103 / 100);
}

TEST(Allocate, FitsAChainInItsLargestPair) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    std::vector<Block> blocks;
    int64_t pair = 0;
    for (int time = 0; time < 12; ++time) {
      blocks.push_back({1 + static_cast<int64_t>(random() % 100), time, time + 1});
      if (time > 0) pair = std::max(pair, blocks[time - 1].bytes + blocks[time].bytes);
    }
    ASSERT_EQ(Allocate(blocks), pair);
  }
}

TEST(Allocate, StacksThousandsOfNestedLives) {
  constexpr int kBlocks = 3000;
  std::vector<Block> blocks(kBlocks);
  for (int i = 0; i < kBlocks; ++i) blocks[i] = {16, i, 2 * kBlocks - i};
  EXPECT_EQ(Allocate(blocks), 16 * kBlocks);
  EXPECT_FALSE(AnyOverlap(blocks));
}

TEST(AnyOverlap, AgreesWithComparingEveryPair) {
  std::mt19937 random(3);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (int round = 0; round < 5000; ++round) {
    std::vector<Block> blocks;
    bool collide = false;
    while (blocks.size() < 7) {
      const int first = below(8);
      const Block added = {below(9), first, first + below(4), below(30)};
      for (const Block& block : blocks) collide |= Collide(block, added);
      blocks.push_back(added);
    }
    ASSERT_EQ(AnyOverlap(blocks), collide);
  }
}

TEST(AnyOverlap, NeedsBothTheSameTimeAndTheSamePlace) {
  EXPECT_TRUE(AnyOverlap({{8, 0, 1, 0}, {8, 1, 2, 7}}));
  EXPECT_FALSE(AnyOverlap({{8, 0, 1, 0}, {8, 1, 2, 8}}));
  EXPECT_FALSE(AnyOverlap({{8, 0, 1, 0}, {8, 2, 2, 7}}));
}

}  // namespace
}  // namespace aotc::codegen
