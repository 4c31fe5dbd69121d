// Runs a model's table of work items: all at once, one step at a time, or on the caller's threads.
#ifndef AOTC_RUNTIME_CORE_SCHEDULE_H_
#define AOTC_RUNTIME_CORE_SCHEDULE_H_

#include "runtime/aotc.h"
#include "runtime/core/base.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct Memory {
  char* arena;
  char* state;
  const void* const* ports;  // The inputs, then the outputs.
  aotc_status* status;       // A layer that fails says so here, which ends the run.
  int part;                  // Which thread's scratch to use.
};

template <typename T>
AOTC_INLINE T* At(const void* base, ptrdiff_t bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(base) + static_cast<uintptr_t>(bytes));
}

// Where a row of a batch falls in one of its images, which have `rows` each.
AOTC_INLINE int RowWithin(int row, ptrdiff_t image, int rows) {
  return Lesser(Greater(row - static_cast<int>(image) * rows, 0), rows);
}

// Rows [begin, end) of a layer, or that range of a table of line moves.
struct WorkItem {
  uint32_t action : 20;
  uint32_t steps : 12;  // How many calls of NAME_step it takes.
  int32_t begin;
  int32_t end;
};

using Dispatch = void(const Memory& memory, int action, int begin, int end);

// A line buffer holds the few rows of a tensor that are in use. Kernels get the address that row 0
// would have, so they need not know. `origin` is where in scratch that address is kept.
template <typename T>
AOTC_INLINE T* InLineBuffer(const char* scratch, int origin, ptrdiff_t bytes) {
  return At<T>(scratch, Load<int32_t>(__builtin_assume_aligned(scratch + origin, 4)) + bytes);
}

// For a variable's first value. `bytes` is a multiple of `period`.
inline void FillWithPattern(void* to, ptrdiff_t bytes, const void* pattern, ptrdiff_t period) {
  for (ptrdiff_t at = 0; at < bytes; at += period)
    __builtin_memcpy(At<void>(to, at), pattern, period);
}

inline aotc_status CheckMemory(const Memory& memory, size_t arena_bytes, size_t needed,
                               size_t alignment, bool has_state, int ports) {
  if (arena_bytes < needed) return AOTC_ARENA_TOO_SMALL;
  if ((needed > 0 && !memory.arena) || (has_state && !memory.state)) return AOTC_NULL_POINTER;
  for (int i = 0; i < ports; ++i) {
    if (!memory.ports[i]) return AOTC_NULL_POINTER;
  }
  const uintptr_t addresses =
      reinterpret_cast<uintptr_t>(memory.arena) | reinterpret_cast<uintptr_t>(memory.state);
  return addresses & (alignment - 1) ? AOTC_MISALIGNED : AOTC_OK;
}

template <Dispatch* kDispatch>
AOTC_INLINE aotc_status RunWorkItems(const Memory& memory, const WorkItem* items, int first,
                                     int last) {
  for (int i = first; i < last && *memory.status == AOTC_OK; ++i) {
    kDispatch(memory, items[i].action, items[i].begin, items[i].end);
  }
  return *memory.status;
}

// One of a pattern of work items that repeats, each time `advance` rows further on.
struct RepeatedItem {
  int32_t action;
  int32_t begin;
  int32_t end;
  int32_t advance;
};

// The range counts items, through all the turns of the pattern.
template <Dispatch* kDispatch>
AOTC_NOINLINE void RunPattern(const Memory& memory, const RepeatedItem* items, int period,
                              int first, int last) {
  int turn = first / period;
  for (int i = first - turn * period; first < last && *memory.status == AOTC_OK; ++first) {
    const int shift = turn * items[i].advance;
    kDispatch(memory, items[i].action, items[i].begin + shift, items[i].end + shift);
    if (++i < period) continue;
    i = 0;
    ++turn;
  }
}

// The cursor holds the work item and the step within it.
template <Dispatch* kDispatch>
AOTC_INLINE aotc_status RunStep(const Memory& memory, const WorkItem* items, uint32_t count,
                                uint32_t* cursor) {
  constexpr int kStepBits = 12;
  if (!cursor) return AOTC_NULL_POINTER;
  const uint32_t index = *cursor >> kStepBits;
  const int step = static_cast<int>(*cursor & ((1U << kStepBits) - 1));
  if (index >= count || step >= static_cast<int>(items[index].steps)) return AOTC_BAD_CURSOR;

  const WorkItem& item = items[index];
  const int steps = item.steps;
  const int rows = item.end - item.begin;
  const auto boundary = [&](int i) {
    return item.begin + rows / steps * i + Lesser(rows % steps, i);
  };
  kDispatch(memory, item.action, boundary(step), boundary(step + 1));
  if (*memory.status != AOTC_OK) {
    *cursor = 0;
    return *memory.status;
  }
  *cursor = step + 1 < steps ? *cursor + 1 : (index + 1) % count << kStepBits;
  return *cursor == 0 ? AOTC_OK : AOTC_MORE;
}

// Parts that can run at once. Part i is work items [starts[first + i], starts[first + i + 1]).
struct Phase {
  int32_t first;
  int32_t parts;
};

template <Dispatch* kDispatch>
AOTC_INLINE aotc_status RunPhases(const Memory& memory, const WorkItem* items,
                                  const int32_t* starts, const Phase* phases, int count,
                                  const aotc_threads* threads) {
  // One cache line, since another core must fetch it before it can start.
  struct alignas(64) Job {
    Memory memory;
    const WorkItem* items;
    const int32_t* starts;
  };
  const auto run_part = [](void* argument, size_t part) {
    const Job& job = *static_cast<const Job*>(argument);
    aotc_status status = AOTC_OK;  // A layer that can fail never shares its phase.
    Memory own = job.memory;
    own.status = &status;
    own.part = static_cast<int>(part);
    RunWorkItems<kDispatch>(own, job.items, job.starts[part], job.starts[part + 1]);
  };
  if (!threads || !threads->parallel_for) return AOTC_NULL_POINTER;
  for (int i = 0; i < count && *memory.status == AOTC_OK; ++i) {
    Job job = {memory, items, starts + phases[i].first};
    if (phases[i].parts == 1) {
      RunWorkItems<kDispatch>(memory, items, job.starts[0], job.starts[1]);
    } else {
      threads->parallel_for(threads->pool, run_part, &job, phases[i].parts);
    }
  }
  return *memory.status;
}

// Tells the profiling hooks when a layer starts and stops. It leaves no symbol, since models in one
// image may differ in AOTC_PROFILE.
class LayerScope {
 public:
#if defined(AOTC_PROFILE)
  AOTC_ALWAYS_INLINE explicit LayerScope(int layer) : layer_(layer) { aotc_layer_begin(layer); }
  AOTC_ALWAYS_INLINE ~LayerScope() { aotc_layer_end(layer_); }

 private:
  int layer_;
#else
  AOTC_ALWAYS_INLINE explicit LayerScope(int /*layer*/) {}
#endif
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_CORE_SCHEDULE_H_
