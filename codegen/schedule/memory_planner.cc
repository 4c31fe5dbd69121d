#include "codegen/schedule/memory_planner.h"

#include <algorithm>
#include <utility>

#include "absl/log/check.h"
#include "codegen/schedule/allocator.h"

namespace aotc::codegen {
namespace {

const Operand* SoleResult(const Layer& layer) {
  const Operand* result = nullptr;
  int count = 0;
  layer.ForEachAccess({}, [&](const Operand& operand, Range) {
    if (operand.kind != Operand::Kind::kWrite) return;
    result = &operand;
    ++count;
  });
  return count == 1 ? result : nullptr;
}

bool SameAddresses(const View& a, const View& b) {
  return a.offset == b.offset && a.shape == b.shape && a.strides == b.strides &&
         a.element_bytes() == b.element_bytes();
}

// Moves a task's scratch to the lowest gap that holds all it can use, or else to the largest.
void GrowScratch(const std::vector<const Block*>& live, const Task& task, int64_t ceiling,
                 int64_t alignment, Block& scratch) {
  const auto parts = static_cast<int64_t>(task.parts.size());
  int64_t start = 0;
  const auto consider = [&](int64_t end) {
    const int64_t bytes =
        parts * std::min((end - start) / parts / alignment * alignment, task.useful_scratch);
    if (bytes > scratch.bytes) scratch = {bytes, scratch.first, scratch.last, start};
  };
  for (const Block* block : live) {
    if (block == &scratch) continue;
    consider(block->offset);
    start = block->offset + block->bytes;
  }
  consider(ceiling);
}

}  // namespace

int InPlaceInput(const Program& program, const Striper& striper, int index) {
  const Layer& layer = program.layers[index];
  const Operand* result = SoleResult(layer);
  if (!result || program.buffers[result->view.buffer].storage != Storage::kArena ||
      striper.use(result->view.buffer).first != index) {
    return -1;
  }
  const auto suits = [&](const Operand& operand) {
    return operand.elementwise && SameAddresses(operand.view, result->view);
  };
  for (const Operand& candidate : layer.calls[0].operands) {
    const int buffer = candidate.view.buffer;
    if (candidate.kind != Operand::Kind::kRead ||
        program.buffers[buffer].storage != Storage::kArena || striper.use(buffer).last != index ||
        program.buffers[buffer].bytes != program.buffers[result->view.buffer].bytes) {
      continue;
    }
    bool safe = true;
    layer.ForEachAccess({}, [&](const Operand& operand, Range) {
      safe &= operand.view.buffer != buffer || suits(operand);
    });
    if (safe) return buffer;
  }
  return -1;
}

Schedule PlanMemory(const Program& program, const Striper& striper, std::vector<Task> tasks,
                    int64_t alignment, const std::function<int64_t(int64_t)>& allowance) {
  Schedule schedule = {.placements = std::vector<Placement>(program.buffers.size())};
  // The first blocks are the tasks' scratch.
  std::vector<Block> blocks;
  for (const Task& task : tasks) {
    const auto time = static_cast<int>(blocks.size());
    blocks.push_back({task.least_scratch * static_cast<int64_t>(task.parts.size()), time, time});
  }
  std::vector<int> block_of(program.buffers.size(), -1);
  std::vector<bool> overread(program.buffers.size());
  for (int time = 0; time < static_cast<int>(tasks.size()); ++time) {
    const int first = tasks[time].first_layer;
    const int last = tasks[time].last_layer;
    const int overwritten = first == last ? InPlaceInput(program, striper, first) : -1;
    for (int index = first; index <= last; ++index) {
      program.layers[index].ForEachAccess({}, [&](const Operand& operand, Range) {
        const int buffer = operand.view.buffer;
        if (program.buffers[buffer].storage != Storage::kArena) return;
        if (first < last && striper.IsInternal(buffer, first, last)) return;
        if (block_of[buffer] < 0) {
          schedule.placements[buffer].first_task = time;
          if (overwritten < 0) {
            blocks.push_back({RoundUp(program.buffers[buffer].bytes, alignment), time, time});
          }
          block_of[buffer] =
              overwritten < 0 ? static_cast<int>(blocks.size()) - 1 : block_of[overwritten];
        }
        blocks[block_of[buffer]].last = schedule.placements[buffer].last_task = time;
        if (program.layers[index].overreads) overread[buffer] = true;
      });
    }
  }

  int64_t arena = Allocate(blocks);
  for (size_t buffer = 0; buffer < block_of.size(); ++buffer) {
    if (block_of[buffer] < 0) continue;
    const int64_t offset = schedule.placements[buffer].offset = blocks[block_of[buffer]].offset;
    if (overread[buffer]) {
      arena = std::max(arena,
                       RoundUp(offset + program.buffers[buffer].bytes + kOverreadBytes, alignment));
    }
  }
  const int64_t ceiling = std::max(arena, allowance(arena) / alignment * alignment);
  const std::vector<std::vector<const Block*>> live = BlocksByTime(blocks);
  for (size_t time = 0; time < tasks.size(); ++time) {
    Task& task = tasks[time];
    Block& scratch = blocks[time];
    if (scratch.bytes == 0) continue;
    GrowScratch(live[time], task, ceiling, alignment, scratch);
    task.scratch_offset = scratch.offset;
    task.scratch_bytes = scratch.bytes / static_cast<int64_t>(task.parts.size());
    arena = std::max(arena, scratch.offset + scratch.bytes);
  }
  CHECK(!AnyOverlap(blocks)) << "the memory plan puts two live buffers in one place";
  schedule.tasks = std::move(tasks);
  schedule.arena_bytes = arena;
  return schedule;
}

}  // namespace aotc::codegen
