#include "codegen/schedule/task.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "codegen/schedule/line_buffers.h"
#include "codegen/schedule/stripes.h"

namespace aotc::codegen {
namespace {

using Stripes = std::vector<Stripe>;

std::vector<Stripes> OrderParts(const AccessTable& table, const TaskChoice& choice,
                                const std::vector<int64_t>& ratios) {
  std::vector<Stripes> parts;
  if (choice.parallelism == Parallelism::kLayers) {
    for (int layer = choice.first; layer <= choice.last; ++layer) {
      parts.push_back({{layer, {0, table.layer(layer).steps}}});
    }
    return parts;
  }
  const std::vector<int64_t>& forced = table.program().layers[choice.first].row_ratios;
  const int64_t stripe_bytes =
      choice.packing == Packing::kWhole ? 2 * kMaxTensorBytes : choice.stripe_bytes;
  for (const Fraction fraction : choice.parallelism == Parallelism::kNone
                                     ? Fractions({1})
                                     : Fractions(forced.empty() ? ratios : forced)) {
    parts.push_back(OrderStripes(table, choice.first, choice.last, stripe_bytes, fraction));
    if (parts.back().empty()) parts.pop_back();
  }
  return parts;
}

void ChooseLineBuffers(const AccessTable& table, Packing packing, Task& task) {
  if (packing == Packing::kWhole) return;
  std::set<int> buffers;
  for (int layer = task.first_layer; layer <= task.last_layer; ++layer) {
    for (const Access& access : table.layer(layer).accesses) {
      if (table.IsInternal(access.buffer, task.first_layer, task.last_layer)) {
        buffers.insert(access.buffer);
      }
    }
  }
  if (packing == Packing::kOverlapped) {
    task.entering = table.DyingInput(task.first_layer, task.last_layer);
    task.leaving = table.NewResult(task.first_layer, task.last_layer);
    buffers.insert({task.entering, task.leaving});
    buffers.erase(-1);
  }
  task.line_buffers.assign(buffers.begin(), buffers.end());
}

std::vector<Occupancy> LinesOf(const AccessTable& table, const Task& task, const Stripes& stripes) {
  std::map<int, Occupancy> all = FindOccupancies(table, stripes);
  std::vector<Occupancy> lines;
  for (const int buffer : task.line_buffers) {
    Occupancy& line = lines.emplace_back(std::move(all[buffer]));
    if (buffer == task.entering) line.Enter(table.Bytes(buffer));
    if (buffer == task.leaving) line.Leave();
  }
  return lines;
}

int64_t PoolBytes(const std::vector<Occupancy>& lines, size_t times, Packing packing) {
  int64_t apart = 0;
  std::vector<int64_t> load(times);
  for (const Occupancy& line : lines) {
    apart += line.Peak();
    line.AddTo(load);
  }
  return packing == Packing::kApart ? apart : *std::max_element(load.begin(), load.end());
}

void AddPart(const AccessTable& table, const Stripes& stripes, const std::vector<Occupancy>& lines,
             Task& task) {
  std::vector<std::vector<LineMove>> line_moves =
      PlanLineMoves(lines, stripes.size(), task.origins_offset);
  line_moves.emplace_back();
  // The planner fills in where the whole buffers are.
  for (int line = 0; line < std::ssize(lines); ++line) {
    if (task.line_buffers[line] == task.entering) {
      const Range live = lines[line].After(0);
      line_moves[0].insert(line_moves[0].begin(),
                           {line, live.begin, task.origins_offset - live.size(), live});
    } else if (task.line_buffers[line] == task.leaving) {
      line_moves.back().push_back(
          {LineMove::kNone, 0, 0, lines[line].After(lines[line].touches().size())});
    }
  }
  std::vector<WorkItem>& items = task.parts.emplace_back();
  for (size_t time = 0; time < line_moves.size(); ++time) {
    const int64_t before = std::ssize(task.line_moves);
    task.line_moves.insert(task.line_moves.end(), line_moves[time].begin(), line_moves[time].end());
    if (!line_moves[time].empty())
      items.push_back({WorkItem::kLineMove, {before, std::ssize(task.line_moves)}});
    if (time == stripes.size()) break;
    const auto& [layer, steps] = stripes[time];
    items.push_back({layer, table.layer(layer).Rows(steps)});
  }
}

void SizeScratch(const AccessTable& table, int64_t kernel_scratch, Task& task) {
  std::map<int, int64_t> most_rows;
  for (const std::vector<WorkItem>& part : task.parts) {
    for (const WorkItem& item : part) {
      if (item.layer == WorkItem::kLineMove) continue;
      most_rows[item.layer] = std::max(most_rows[item.layer], item.range.size());
    }
  }
  int64_t least = 0;
  int64_t useful = 0;
  for (int index = task.first_layer; index <= task.last_layer; ++index) {
    const Layer& layer = table.program().layers[index];
    least = std::max(least, layer.LeastScratch());
    useful = std::max(useful, layer.UsefulScratch(std::max<int64_t>(most_rows[index], 1)));
  }
  // The origins also absorb a kernel's reads past the end of the pool.
  task.kernel_scratch_offset =
      task.origins_offset + OriginBytes(table, std::ssize(task.line_buffers));
  const auto with = [&](int64_t bytes) {
    return task.kernel_scratch_offset + RoundUp(bytes, table.alignment());
  };
  task.scratch_bytes = with(std::clamp(kernel_scratch, least, useful));
  task.useful_scratch = with(useful);
}

}  // namespace

int64_t OriginBytes(const AccessTable& table, int64_t line_buffers) {
  return RoundUp(4 * line_buffers, std::max(table.alignment(), kOverreadBytes));
}

Task BuildTask(const AccessTable& table, const TaskChoice& choice,
               const std::vector<int64_t>& ratios) {
  Task task = {.first_layer = choice.first, .last_layer = choice.last};
  ChooseLineBuffers(table, choice.packing, task);
  const std::vector<Stripes> parts = OrderParts(table, choice, ratios);
  std::vector<std::vector<Occupancy>> lines;
  for (const Stripes& stripes : parts) {
    lines.push_back(LinesOf(table, task, stripes));
    task.origins_offset =
        std::max(task.origins_offset, PoolBytes(lines.back(), stripes.size(), choice.packing));
  }
  for (size_t i = 0; i < parts.size(); ++i) AddPart(table, parts[i], lines[i], task);
  SizeScratch(table, choice.kernel_scratch, task);
  return task;
}

}  // namespace aotc::codegen
