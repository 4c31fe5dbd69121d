#include "codegen/schedule/allocator.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

namespace aotc::codegen {
namespace {

int Duration(const std::vector<Block>& blocks) {
  int times = 0;
  for (const Block& block : blocks) times = std::max(times, block.last + 1);
  return times;
}

void SortByOffset(std::vector<const Block*>& blocks) {
  std::sort(blocks.begin(), blocks.end(),
            [](const Block* a, const Block* b) { return a->offset < b->offset; });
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
    SortByOffset(neighbours);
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

}  // namespace

int64_t Allocate(std::vector<Block>& blocks) {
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

std::vector<std::vector<const Block*>> BlocksByTime(const std::vector<Block>& blocks) {
  std::vector<std::vector<const Block*>> live(Duration(blocks));
  for (const Block& block : blocks) {
    for (int time = block.first; block.bytes > 0 && time <= block.last; ++time) {
      live[time].push_back(&block);
    }
  }
  for (std::vector<const Block*>& at_once : live) SortByOffset(at_once);
  return live;
}

bool AnyOverlap(const std::vector<Block>& blocks) {
  for (const std::vector<const Block*>& live : BlocksByTime(blocks)) {
    for (size_t i = 1; i < live.size(); ++i) {
      if (live[i - 1]->offset + live[i - 1]->bytes > live[i]->offset) return true;
    }
  }
  return false;
}

}  // namespace aotc::codegen
