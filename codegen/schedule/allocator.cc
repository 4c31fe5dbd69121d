#include "codegen/schedule/allocator.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace aotc::codegen {
namespace {

int Duration(const std::vector<Block>& blocks) {
  int times = 0;
  for (const Block& block : blocks) times = std::max(times, block.last + 1);
  return times;
}

// Each block goes as low as it can.
// With `hug_ceiling`, a block that cannot sit at 0 goes right under the ceiling if it can. A chain
// of layers then alternates between the two ends, and leaves the middle in one piece.
int64_t Place(std::vector<Block>& blocks, const std::vector<size_t>& order, int64_t ceiling,
              bool hug_ceiling) {
  std::vector<std::vector<const Block*>> live(Duration(blocks));
  std::vector<std::vector<const Block*>> born(live.size());
  int64_t top = 0;
  for (const size_t index : order) {
    Block& block = blocks[index];
    std::vector<const Block*> neighbours = live[block.first];
    for (int time = block.first + 1; time <= block.last; ++time) {
      neighbours.insert(neighbours.end(), born[time].begin(), born[time].end());
    }
    std::sort(neighbours.begin(), neighbours.end(),
              [](const Block* a, const Block* b) { return a->offset < b->offset; });
    block.offset = 0;
    for (const Block* other : neighbours) {
      if (other->offset >= block.offset + block.bytes) break;
      block.offset = std::max(block.offset, other->offset + other->bytes);
    }
    if (hug_ceiling && block.offset > 0 && !neighbours.empty()) {
      int64_t highest = 0;
      for (const Block* other : neighbours)
        highest = std::max(highest, other->offset + other->bytes);
      if (highest + block.bytes <= ceiling) block.offset = ceiling - block.bytes;
    }
    top = std::max(top, block.offset + block.bytes);
    born[block.first].push_back(&block);
    for (int time = block.first; time <= block.last; ++time) live[time].push_back(&block);
  }
  return top;
}

int64_t PlaceInBestOrder(std::vector<Block>& blocks) {
  std::vector<int64_t> load(Duration(blocks) + 1);
  for (const Block& block : blocks) {
    load[block.first] += block.bytes;
    load[block.last + 1] -= block.bytes;
  }
  std::partial_sum(load.begin(), load.end(), load.begin());
  const int64_t peak = *std::max_element(load.begin(), load.end());

  using Priority = std::function<double(const Block&)>;
  const auto size = [](const Block& block) { return static_cast<double>(block.bytes); };
  const auto pressure = [&](const Block& block) {
    return static_cast<double>(*std::max_element(&load[block.first], &load[block.last] + 1));
  };
  const Priority priorities[] = {
      size,
      [&](const Block& block) { return size(block) * (block.last - block.first + 1); },
      [&](const Block& block) { return pressure(block) + 1e-3 * (block.last - block.first); },
      [&](const Block& block) { return -block.first + 1e-6 * block.last; },
      [&](const Block& block) { return block.last - 1e-6 * block.first; },
  };
  std::vector<Block> best;
  int64_t best_top = std::numeric_limits<int64_t>::max();
  for (const Priority& priority : priorities) {
    std::vector<double> keys(blocks.size());
    std::transform(blocks.begin(), blocks.end(), keys.begin(), priority);
    std::vector<size_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return keys[a] > keys[b]; });
    for (const bool hug_ceiling : {false, true}) {
      if (best_top == peak) break;
      if (const int64_t top = Place(blocks, order, peak, hug_ceiling); top < best_top) {
        best_top = top;
        best = blocks;
      }
    }
  }
  blocks = best;
  return best_top;
}

// The blocks that take any room, in the order in which they start.
std::vector<const Block*> ByFirstTime(const std::vector<Block>& blocks) {
  std::vector<const Block*> sorted;
  for (const Block& block : blocks) {
    if (block.bytes > 0) sorted.push_back(&block);
  }
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const Block* a, const Block* b) { return a->first < b->first; });
  return sorted;
}

}  // namespace

int64_t Allocate(std::vector<Block>& blocks) {
  // Placing a block takes time and memory in proportion to its life. Where thousands live for
  // thousands of layers, the longest lives get places of their own above the rest.
  constexpr int64_t kMostBlockTimes = 1 << 21;
  const auto life = [](const Block* block) { return block->last - block->first; };
  std::vector<Block*> apart;
  int64_t block_times = 0;
  for (Block& block : blocks) block_times += life(apart.emplace_back(&block));
  std::stable_sort(apart.begin(), apart.end(),
                   [&](const Block* a, const Block* b) { return life(a) > life(b); });

  std::vector<Block> shared = blocks;
  size_t count = 0;
  for (; block_times > kMostBlockTimes; block_times -= life(apart[count++])) {
    const int time = apart[count]->first;
    shared[apart[count] - blocks.data()] = {0, time, time};
  }
  apart.resize(count);

  int64_t top = PlaceInBestOrder(shared);
  for (size_t i = 0; i < blocks.size(); ++i) blocks[i].offset = shared[i].offset;
  for (Block* block : apart) block->offset = std::exchange(top, top + block->bytes);
  return top;
}

void ForEachTime(const std::vector<Block>& blocks,
                 const std::function<void(int, const LiveBlocks&)>& visit) {
  const std::vector<const Block*> waiting = ByFirstTime(blocks);
  std::vector<std::vector<LiveBlocks::iterator>> ending(Duration(blocks));
  LiveBlocks live;
  auto next = waiting.begin();
  for (int time = 0; time < std::ssize(ending); ++time) {
    for (; next != waiting.end() && (*next)->first == time; ++next) {
      ending[(*next)->last].push_back(live.emplace((*next)->offset, *next));
    }
    visit(time, live);
    for (const LiveBlocks::iterator ended : ending[time]) live.erase(ended);
  }
}

bool AnyOverlap(const std::vector<Block>& blocks) {
  std::map<int64_t, const Block*> latest;  // In each place, by the place's end.
  for (const Block* block : ByFirstTime(blocks)) {
    const int64_t end = block->offset + block->bytes;
    for (auto other = latest.upper_bound(block->offset);
         other != latest.end() && other->second->offset < end; other = latest.erase(other)) {
      if (other->second->last >= block->first) return true;
    }
    latest[end] = block;
  }
  return false;
}

}  // namespace aotc::codegen
