// What a schedule adds to the layers' own estimates, in cycles. Only the ratios matter.
#ifndef AOTC_CODEGEN_SCHEDULE_COST_MODEL_H_
#define AOTC_CODEGEN_SCHEDULE_COST_MODEL_H_

#include <cstdint>

#include "codegen/program/program.h"
#include "codegen/schedule/access.h"
#include "codegen/schedule/line_buffers.h"
#include "codegen/target/target.h"

namespace aotc::codegen {

class CostModel {
 public:
  explicit CostModel(const Target& target);

  // One call of a layer: finding its operands, and a last tile that is partly empty.
  double WorkItem(const Layer& layer) const;
  // Touching bytes again after `distance` others have passed through the caches.
  double Reuse(int64_t bytes, int64_t distance) const;
  double LineMoves(Occupancy::Traffic traffic) const;
  // Starting threads and waiting for them, when they touch this many bytes between them.
  double Barrier(int64_t touched_bytes) const;
  // The fraction by which a layer slows down with less scratch than it can use.
  static double Cramped(int64_t scratch, int64_t least, int64_t useful);

 private:
  const Core& core_;
  double copied_bytes_per_cycle_;
  double idle_pixels_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_COST_MODEL_H_
