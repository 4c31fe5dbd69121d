#include "codegen/schedule/partition.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace aotc::codegen {

std::optional<Partition> Partitioner::Fastest(int64_t limit) const {
  // By the number of layers covered.
  std::vector<double> cycles(choices_.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<const TaskChoice*> final_choice(cycles.size());
  cycles[0] = 0;
  for (size_t end = 1; end < cycles.size(); ++end) {
    for (const TaskChoice& choice : choices_[end - 1]) {
      if (choice.bytes > limit || cycles[choice.first] + choice.cycles >= cycles[end]) continue;
      cycles[end] = cycles[choice.first] + choice.cycles;
      final_choice[end] = &choice;
    }
  }
  Partition partition = {.cycles = cycles.back()};
  for (size_t end = choices_.size(); end > 0; end = partition.tasks.back().first) {
    if (!final_choice[end]) return std::nullopt;
    partition.tasks.push_back(*final_choice[end]);
    partition.bytes = std::max(partition.bytes, final_choice[end]->bytes);
  }
  std::reverse(partition.tasks.begin(), partition.tasks.end());
  return partition;
}

int64_t Partitioner::LeastBytes() const {
  std::vector<int64_t> least(choices_.size() + 1, std::numeric_limits<int64_t>::max());
  least[0] = 0;
  for (size_t end = 1; end < least.size(); ++end) {
    for (const TaskChoice& choice : choices_[end - 1]) {
      least[end] = std::min(least[end], std::max(least[choice.first], choice.bytes));
    }
  }
  return least.back();
}

std::optional<Partition> Partitioner::BestValue(int64_t limit, int64_t other_bytes,
                                                double exponent) const {
  const auto price = [&](double cycles, int64_t bytes) {
    return cycles * std::pow(static_cast<double>(bytes + other_bytes + 1), exponent);
  };
  const int64_t least = LeastBytes();
  std::optional<Partition> best = Fastest(limit);
  for (std::optional<Partition> next = best; next;) {
    if (price(next->cycles, least) >= price(best->cycles, best->bytes)) break;
    next = Fastest(next->bytes - 1 - (next->bytes + other_bytes) / 32);
    if (next && price(next->cycles, next->bytes) < price(best->cycles, best->bytes)) best = next;
  }
  return best;
}

}  // namespace aotc::codegen
