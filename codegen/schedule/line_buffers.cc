#include "codegen/schedule/line_buffers.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

namespace aotc::codegen {
namespace {

class Pool {
 public:
  Pool(const std::vector<Occupancy>& lines, int64_t bytes) : lines_(lines), bytes_(bytes) {
    int64_t top = 0;
    for (const Occupancy& line : lines) {
      Slot& slot = slots_.emplace_back(Slot{line.After(0), std::nullopt, top, line.Peak()});
      if (line.enters()) slot.origin = bytes - slot.live.end;
      top += slot.peak;
      apart_ &= !line.enters() && !line.leaves();
    }
    apart_ &= top <= bytes;
  }

  // Makes room for a line buffer to hold `wanted`, which includes what it holds now.
  void Grow(int line, Range wanted, std::vector<LineMove>& line_moves) {
    Slot& slot = slots_[line];
    if (slot.live.size() == 0) slot.live = {wanted.begin, wanted.begin};
    if (apart_) {
      if (!slot.origin || *slot.origin + wanted.end > slot.home + slot.peak) {
        Move(line, slot.home, line_moves);
      }
    } else {
      if (lines_[line].leaves() && !slot.origin) Move(line, 0, line_moves);
      Fit(line, wanted.size(), line_moves);
    }
    slot.live = wanted;
  }

  void Shrink(int line, Range kept) { slots_[line].live = kept; }

 private:
  struct Slot {
    Range live;
    std::optional<int64_t> origin;  // Where byte 0 would be.
    int64_t home;                   // Its own place, if each has one.
    int64_t peak;

    int64_t low() const { return *origin + live.begin; }
    int64_t high() const { return *origin + live.end; }
  };

  void Move(int line, int64_t to, std::vector<LineMove>& line_moves) {
    Slot& slot = slots_[line];
    if (slot.origin && slot.low() == to) return;
    line_moves.push_back({line, slot.live.size() > 0 ? slot.low() : to, to, slot.live});
    slot.origin = to - slot.live.begin;
  }

  void Fit(int line, int64_t bytes, std::vector<LineMove>& line_moves) {
    const Slot& slot = slots_[line];
    std::vector<int> others;
    for (int i = 0; i < std::ssize(slots_); ++i) {
      if (i != line && slots_[i].live.size() > 0) others.push_back(i);
    }
    std::sort(others.begin(), others.end(),
              [&](int a, int b) { return slots_[a].low() < slots_[b].low(); });

    // The highest of the roomiest gaps, since a result grows from the bottom.
    Range best;
    for (size_t i = 0; i <= others.size(); ++i) {
      const Range gap = {i == 0 ? 0 : slots_[others[i - 1]].high(),
                         i == others.size() ? bytes_ : slots_[others[i]].low()};
      if (slot.origin && slot.low() >= gap.begin && slot.low() + bytes <= gap.end) return;
      const Range room = {std::max(gap.begin, gap.end - slot.peak), gap.end};
      if (room.size() >= best.size()) best = room;
    }
    if (best.size() >= bytes && !lines_[line].leaves()) return Move(line, best.begin, line_moves);

    // Those below it go down and those above it go up, which leaves all the free bytes in between.
    const bool placed = slot.live.size() > 0 || lines_[line].leaves();
    const int64_t divide = placed ? slot.low() : std::max<int64_t>(best.begin, 1);
    int64_t low = 0;
    int64_t high = bytes_;
    const auto above = std::partition_point(others.begin(), others.end(),
                                            [&](int i) { return slots_[i].low() < divide; });
    for (auto it = others.end(); it != above; --it) {
      Move(it[-1], high -= slots_[it[-1]].live.size(), line_moves);
    }
    const int64_t end_of_lower = above == others.begin() ? 0 : slots_[above[-1]].high();
    if (end_of_lower + bytes <= high) return Move(line, end_of_lower, line_moves);
    for (auto it = others.begin(); it != above; ++it) {
      Move(*it, low, line_moves);
      low += slots_[*it].live.size();
    }
    Move(line, low, line_moves);
  }

  const std::vector<Occupancy>& lines_;
  int64_t bytes_;
  std::vector<Slot> slots_;
  bool apart_ = true;
};

}  // namespace

void Occupancy::Add(size_t time, Range bytes) {
  if (touches_.empty() || touches_.back().time != time) touches_.push_back({time, bytes});
  Range& live = touches_.back().live;
  live = {std::min(live.begin, bytes.begin), std::max(live.end, bytes.end)};
}

void Occupancy::Finish(int64_t alignment) {
  int64_t high = 0;
  for (Touch& touch : touches_) high = touch.live.end = std::max(high, touch.live.end);
  int64_t low = std::numeric_limits<int64_t>::max();
  for (auto touch = touches_.rbegin(); touch != touches_.rend(); ++touch) {
    low = std::min(low, touch->live.begin);
    touch->live = {low & -alignment, (touch->live.end + alignment - 1) & -alignment};
  }
}

void Occupancy::Enter(int64_t bytes) {
  for (Touch& touch : touches_) touch.live.end = bytes;
  if (!touches_.empty()) initial_ = touches_[0].live;
}

void Occupancy::Leave() {
  for (Touch& touch : touches_) touch.live.begin = 0;
  leaves_ = true;
}

Range Occupancy::After(size_t count) const {
  if (count == 0) return initial_;
  const int64_t end = touches_[count - 1].live.end;
  if (count == touches_.size()) return {leaves_ ? 0 : end, end};
  return {std::min(touches_[count].live.begin, end), end};
}

int64_t Occupancy::Peak() const {
  int64_t peak = 0;
  for (const Touch& touch : touches_) peak = std::max(peak, touch.live.size());
  return peak;
}

void Occupancy::AddTo(std::vector<int64_t>& load) const {
  size_t time = 0;
  for (size_t i = 0; i <= touches_.size(); ++i) {
    const size_t until = i < touches_.size() ? touches_[i].time : load.size();
    if (const int64_t kept = After(i).size(); kept > 0) {
      for (; time < until; ++time) load[time] += kept;
    }
    if (i < touches_.size()) load[until] += touches_[i].live.size();
    time = until + 1;
  }
}

Occupancy::Traffic Occupancy::LineMovesAlone() const {
  Traffic traffic;
  const int64_t peak = Peak();
  int64_t limit = 0;
  for (size_t i = 0; i < touches_.size(); ++i) {
    if (touches_[i].live.end <= limit) continue;
    limit = touches_[i].live.begin + peak;
    ++traffic.line_moves;
    traffic.bytes += After(i).size();
  }
  return traffic;
}

std::map<int, Occupancy> FindOccupancies(const AccessTable& table,
                                         const std::vector<Stripe>& stripes) {
  std::map<int, Occupancy> all;
  for (size_t time = 0; time < stripes.size(); ++time) {
    for (const Access& access : table.layer(stripes[time].layer).accesses) {
      const Range bytes = access.Bytes(stripes[time].steps);
      if (bytes.size() > 0 && table.InArena(access.buffer)) all[access.buffer].Add(time, bytes);
    }
  }
  for (auto& [buffer, occupancy] : all) occupancy.Finish(table.alignment());
  return all;
}

std::vector<std::vector<LineMove>> PlanLineMoves(const std::vector<Occupancy>& lines, size_t times,
                                                 int64_t pool_bytes) {
  std::vector<std::vector<std::pair<int, size_t>>> touches(times);
  for (int line = 0; line < std::ssize(lines); ++line) {
    for (size_t i = 0; const Occupancy::Touch& touch : lines[line].touches()) {
      touches[touch.time].emplace_back(line, i++);
    }
  }
  Pool pool(lines, pool_bytes);
  std::vector<std::vector<LineMove>> line_moves(times);
  for (size_t time = 0; time < times; ++time) {
    for (const auto& [line, i] : touches[time]) {
      pool.Grow(line, lines[line].touches()[i].live, line_moves[time]);
    }
    for (const auto& [line, i] : touches[time]) pool.Shrink(line, lines[line].After(i + 1));
  }
  return line_moves;
}

}  // namespace aotc::codegen
