// Line buffers hold the few rows of a tensor that are in use. Those of a task share one pool, in
// which they slide to make room for one another, so the pool need hold only what is live at once.
#ifndef AOTC_CODEGEN_SCHEDULE_LINE_BUFFERS_H_
#define AOTC_CODEGEN_SCHEDULE_LINE_BUFFERS_H_

#include <cstdint>
#include <map>
#include <vector>

#include "codegen/schedule/access.h"
#include "codegen/schedule/schedule.h"
#include "codegen/schedule/stripes.h"

namespace aotc::codegen {

// What of one buffer must be kept while stripes run.
class Occupancy {
 public:
  struct Touch {
    size_t time;  // The index of the stripe.
    Range live;   // From the lowest byte still to be used, to the highest used so far. Aligned.
  };

  void Add(size_t time, Range bytes);
  void Finish(int64_t alignment);
  // For a buffer that is there whole before the first stripe.
  void Enter(int64_t bytes);
  // For one that must be there whole after the last.
  void Leave();

  const std::vector<Touch>& touches() const { return touches_; }
  bool enters() const { return initial_.size() > 0; }
  bool leaves() const { return leaves_; }
  // What is kept once this many touches are over.
  Range After(size_t count) const;
  int64_t Peak() const;
  // Adds what it holds at each time.
  void AddTo(std::vector<int64_t>& load) const;

  struct Traffic {
    int64_t line_moves = 0;
    int64_t bytes = 0;
  };
  // What it takes to keep it in a place of its own, as large as its peak.
  Traffic LineMovesAlone() const;

 private:
  std::vector<Touch> touches_;
  Range initial_;
  bool leaves_ = false;
};

// By buffer, for those in the arena.
std::map<int, Occupancy> FindOccupancies(const AccessTable& table,
                                         const std::vector<Stripe>& stripes);

// The line moves ahead of each of `times` stripes. `pool_bytes` must be at least the highest load.
// A buffer that enters starts at the top of the pool, and one that leaves ends at the bottom.
std::vector<std::vector<LineMove>> PlanLineMoves(const std::vector<Occupancy>& lines, size_t times,
                                                 int64_t pool_bytes);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_LINE_BUFFERS_H_
