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
  // About the lowest limit that it can meet in this time, given a limit at which it does.
  int64_t LeastBytesWithin(double cycles, int64_t enough) const;

 private:
  std::vector<std::vector<TaskChoice>> choices_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_PARTITION_H_
