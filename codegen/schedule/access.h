// Which bytes each layer touches as it goes, tabulated so that schedules are cheap to try.
#ifndef AOTC_CODEGEN_SCHEDULE_ACCESS_H_
#define AOTC_CODEGEN_SCHEDULE_ACCESS_H_

#include <cstdint>
#include <vector>

#include "codegen/program/program.h"

namespace aotc::codegen {

// All of a layer's reads, or all of its writes, of one buffer.
struct Access {
  int buffer;
  bool writes;
  std::vector<int64_t> from;  // By step: no later step touches a lower byte.
  std::vector<int64_t> upto;  // By step: no earlier step touches this byte or a higher one.

  Range Bytes(Range steps) const { return {from[steps.begin], upto[steps.end]}; }
};

// A layer's rows in steps: the finest cuts that a schedule makes.
struct LayerAccess {
  int64_t rows = 1;
  int64_t step_rows = 1;
  int64_t steps = 1;
  int64_t step_bytes = 1;  // How far its fastest operand moves in a step.
  int64_t weight_bytes = 0;
  // It makes a check or runs other code, so it must run exactly once, whatever reads its result.
  bool may_fail = false;
  std::vector<Access> accesses;  // Weights are left out.

  Range Rows(Range range) const {
    return Range{range.begin * step_rows, range.end * step_rows}.Within(rows);
  }
  const Access& WriteOf(int buffer) const;
};

// The layers that touch a buffer, in order.
struct BufferUse {
  std::vector<int> writers;
  std::vector<int> readers;
  // A port in the arena is in use from before the first layer, at -1, or until after the last.
  int first = -1;
  int last = -1;  // -1 if no layer uses it.
  // A write may replace a value, so it must wait for all that comes before it. The writers of any
  // other buffer fill separate parts of it.
  bool rewritten = false;
};

std::vector<BufferUse> FindUses(const Program& program);

class AccessTable {
 public:
  AccessTable(const Program& program, int64_t alignment);

  const Program& program() const { return program_; }
  int64_t alignment() const { return alignment_; }
  int layer_count() const { return static_cast<int>(layers_.size()); }
  const LayerAccess& layer(int index) const { return layers_[index]; }
  const BufferUse& use(int buffer) const { return uses_[buffer]; }

  bool InArena(int buffer) const { return program_.buffers[buffer].storage == Storage::kArena; }
  int64_t Bytes(int buffer) const { return RoundUp(program_.buffers[buffer].bytes, alignment_); }
  // Whether only layers [first, last] use this arena buffer.
  bool IsInternal(int buffer, int first, int last) const {
    return InArena(buffer) && uses_[buffer].first >= first && uses_[buffer].last <= last;
  }

  // The largest arena buffer that layer `first` reads and nothing after `last` does, or -1.
  int DyingInput(int first, int last) const;
  // The largest arena buffer that layer `last` leaves and nothing before `first` touches, or -1.
  int NewResult(int first, int last) const;
  // The buffer that a layer's result may overwrite element by element, or -1.
  int InPlaceInput(int index) const;

 private:
  const Program& program_;
  int64_t alignment_;
  std::vector<BufferUse> uses_;
  std::vector<LayerAccess> layers_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_ACCESS_H_
