// Interleaves consecutive layers so that the tensors between them exist only a few rows at a time.
#ifndef AOTC_CODEGEN_SCHEDULE_STRIPES_H_
#define AOTC_CODEGEN_SCHEDULE_STRIPES_H_

#include <cstdint>
#include <vector>

#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

// The layers that touch each buffer, in order.
struct BufferUse {
  std::vector<int> writers;
  std::vector<int> readers;
  int first = -1;
  int last = -1;
};

class Striper {
 public:
  Striper(const Program& program, int64_t alignment);

  const BufferUse& use(int buffer) const { return uses_[buffer]; }
  // Whether only layers [first, last] use this arena buffer.
  bool IsInternal(int buffer, int first, int last) const;

  // The most rows of a layer in one piece, if a piece should touch about `stripe_bytes`.
  int64_t StripeRows(int layer, int64_t stripe_bytes) const;

  // Rows are shared between parts in the ratio of `shares`. Each part works out again the rows
  // that it has in common with its neighbours, so parts never wait for one another. With several
  // parts, no layer may be in_order, and none may read what another leaves for later tasks.
  Task Build(int first, int last, int64_t stripe_bytes, const std::vector<int64_t>& shares) const;

 private:
  class Run;

  const Program& program_;
  int64_t alignment_;
  std::vector<BufferUse> uses_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_STRIPES_H_
