// Builds the loops of runtime/kernels/elementwise/map.h for views of one shape.
#ifndef AOTC_CODEGEN_LOWER_CORE_LOOP_NEST_H_
#define AOTC_CODEGEN_LOWER_CORE_LOOP_NEST_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/program/program.h"

namespace aotc::codegen {

// A kernel for rt::Map.
struct MapKernel {
  Literal type;
  Literal value;
  std::vector<std::string_view> pointees = {};  // Empty: those of the views.
};

class LoopNest {
 public:
  // The result comes last. Its innermost axis forms the runs.
  explicit LoopNest(std::vector<View> views);
  // For a kernel that itself covers axis `inner` of views that are already merged, and whose runs
  // go along `run_axis`.
  LoopNest(std::vector<View> views, int run_axis, int inner);

  // The distance between neighbours in a run.
  int64_t step(int operand) const { return views_[operand].strides[axes_.back()]; }
  int64_t run_length() const { return views_[0].shape[axes_.back()]; }
  int rank() const { return static_cast<int>(axes_.size()); }
  int64_t grain() const { return grain_; }

  // From now on, Map gives strides in bytes.
  void CountInBytes() { in_bytes_ = true; }

  Call Map(const MapKernel& kernel) const;

 private:
  std::vector<View> views_;
  std::vector<int> axes_;  // Outermost first. The first counts the rows.
  int64_t grain_ = 1;
  bool elementwise_ = false;
  bool in_bytes_ = false;
  bool rows_are_runs_ = false;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CORE_LOOP_NEST_H_
