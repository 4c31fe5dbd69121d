#include "codegen/emit/work_table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "absl/types/span.h"

namespace aotc::codegen {
namespace {

using Entry = WorkTable::Entry;
using Entries = absl::Span<const Entry>;
using MoveRecords = decltype(WorkTable::line_moves);

constexpr double kCyclesPerStep = 100000;
constexpr int64_t kMostStepsInItem = 4095;
constexpr int64_t kLongestPattern = 512;
constexpr int64_t kFewestItemsSaved = 24;  // That pays for the code that runs a pattern.

int64_t Steps(const Layer& layer, Range rows) {
  const double fraction = static_cast<double>(rows.size()) / static_cast<double>(layer.rows());
  return std::clamp<int64_t>(std::llround(std::ceil(layer.cycles * fraction / kCyclesPerStep)), 1,
                             std::min(rows.size(), kMostStepsInItem));
}

// After its first move, a line buffer's origin is given by its change, which is the same in each
// turn of a pattern. `origins` has the latest of each.
MoveRecords RecordsOf(const Task& task, Range moves, std::vector<std::optional<int64_t>>& origins) {
  const auto changed = [](int64_t place) { return -place - 4; };
  MoveRecords records;
  for (const LineMove& move : absl::MakeSpan(task.line_moves).subspan(moves.begin, moves.size())) {
    if (move.line_buffer == LineMove::kNone) {
      // It adds 0 to the first origin, which spares the runtime a test.
      records.push_back({move.from, move.to, move.bytes.size(), changed(task.origins_offset), 0});
      continue;
    }
    const int64_t place = task.origins_offset + 4 * int64_t{move.line_buffer};
    const int64_t origin = move.to - move.bytes.begin;
    const std::optional<int64_t> before = std::exchange(origins[move.line_buffer], origin);
    records.push_back({move.from, move.to, move.bytes.size(), before ? changed(place) : place,
                       origin - before.value_or(0)});
  }
  return records;
}

int64_t Advance(Entries entries, int64_t index, int64_t period) {
  return entries[index + period].item.range.begin - entries[index].item.range.begin;
}

// How many entries, from the first on, follow a pattern of this period. Each must be one step.
int64_t Followers(Entries entries, int64_t period) {
  int64_t i = 0;
  for (; i + period < std::ssize(entries); ++i) {
    const Entry &one = entries[i], &next = entries[i + period];
    if (one.item.layer != next.item.layer || one.item.range.size() != next.item.range.size() ||
        one.steps > 1 || Advance(entries, i, period) != Advance(entries, i % period, period)) {
      break;
    }
  }
  return i < period ? 0 : i + period;
}

// The period and the length of the pattern at the start that saves the most, or a length of 0.
std::pair<int64_t, int64_t> BestPattern(Entries entries) {
  std::pair<int64_t, int64_t> best = {1, 0};
  int64_t most_saved = kFewestItemsSaved;
  for (int64_t period = 1; period <= std::min<int64_t>(kLongestPattern, std::ssize(entries) / 2);
       ++period) {
    const int64_t length = Followers(entries, period);
    const int64_t saved = length - period * 4 / 3;  // An item of a pattern is a third larger.
    if (saved <= most_saved) continue;
    most_saved = saved;
    best = {period, length};
  }
  return best;
}

void AddPart(Entries entries, WorkTable& table) {
  std::vector<Entry>& part = table.parts.emplace_back();
  while (!entries.empty()) {
    const auto [period, length] = BestPattern(entries);
    if (length == 0) {
      part.push_back(entries[0]);
      entries.remove_prefix(1);
      continue;
    }
    for (int64_t begin = 0; begin < length; begin += kMostStepsInItem) {
      const Range items = Range{begin, begin + kMostStepsInItem}.Within(length);
      part.push_back({{0, items}, items.size(), static_cast<int>(table.patterns.size())});
    }
    std::vector<WorkTable::RepeatedItem>& pattern = table.patterns.emplace_back();
    for (int64_t i = 0; i < period; ++i)
      pattern.push_back({entries[i].item, Advance(entries, i, period)});
    entries.remove_prefix(length);
  }
}

WorkTable TableOf(const Program& program, const Task& task) {
  WorkTable table;
  std::map<MoveRecords, Range> stored;
  for (const std::vector<WorkItem>& part : task.parts) {
    std::vector<std::optional<int64_t>> origins(task.line_buffers.size());
    std::vector<Entry> entries;
    for (const WorkItem& item : part) {
      if (item.layer != WorkItem::kLineMove) {
        entries.push_back({item, Steps(program.layers[item.layer], item.range)});
        continue;
      }
      const MoveRecords records = RecordsOf(task, item.range, origins);
      const int64_t end = std::ssize(table.line_moves);
      const auto [found, is_new] = stored.try_emplace(records, Range{end, end + item.range.size()});
      if (is_new) table.line_moves.insert(table.line_moves.end(), records.begin(), records.end());
      entries.push_back({{item.layer, found->second}});
    }
    AddPart(entries, table);
  }
  return table;
}

}  // namespace

std::vector<WorkTable> TabulateWork(const Program& program, const Schedule& schedule) {
  std::vector<WorkTable> tables;
  for (const Task& task : schedule.tasks) tables.push_back(TableOf(program, task));
  return tables;
}

}  // namespace aotc::codegen
