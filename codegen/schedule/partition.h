// Covers the layers with tasks, by dynamic programming over their estimates.
#ifndef AOTC_CODEGEN_SCHEDULE_PARTITION_H_
#define AOTC_CODEGEN_SCHEDULE_PARTITION_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/schedule/task.h"

namespace aotc::codegen {

struct Partition {
  std::vector<TaskChoice> tasks;
  double cycles = 0;
  int64_t bytes = 0;  // Of the fullest task.
};

class Partitioner {
 public:
  // For each layer, every task that could end with it.
  explicit Partitioner(std::vector<std::vector<TaskChoice>> choices)
      : choices_(std::move(choices)) {}

  // The quickest whose tasks each take at most `limit`; empty if there is none.
  std::optional<Partition> Fastest(int64_t limit) const;
  // The lowest limit that Fastest can meet.
  int64_t LeastBytes() const;
  // Within `limit`, about the one with the lowest cycles * (bytes + other_bytes) ^ exponent.
  std::optional<Partition> BestValue(int64_t limit, int64_t other_bytes, double exponent) const;

 private:
  std::vector<std::vector<TaskChoice>> choices_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_PARTITION_H_
