// Chooses which consecutive layers run as one striped task, by estimates of time and memory.
#ifndef AOTC_CODEGEN_SCHEDULE_PARTITION_H_
#define AOTC_CODEGEN_SCHEDULE_PARTITION_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/options.h"
#include "codegen/program/program.h"
#include "codegen/schedule/stripes.h"

namespace aotc::codegen {

struct TaskChoice {
  int first = 0;
  int last = 0;
  int64_t stripe_bytes = 0;
  bool parallel = false;
  double cycles = 0;
  int64_t bytes = 0;  // Of the arena while it runs.
};

class Partitioner {
 public:
  Partitioner(const Program& program, const Striper& striper, const CodegenOptions& options);

  // The quickest choices that each take at most `limit`; empty if there are none.
  std::optional<std::vector<TaskChoice>> Fastest(int64_t limit) const;
  // The lowest limit that Fastest can meet.
  int64_t LeastBytes() const;

 private:
  // For each layer, every task that could end with it.
  std::vector<std::vector<TaskChoice>> choices_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_PARTITION_H_
