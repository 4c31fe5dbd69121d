#include "codegen/schedule/schedule.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "codegen/schedule/access.h"
#include "codegen/schedule/choices.h"
#include "codegen/schedule/memory_planner.h"
#include "codegen/schedule/output_stages.h"
#include "codegen/schedule/partition.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();
constexpr int kAttempts = 10;
constexpr int64_t kMostGrowthForCores =
    4;  // Of the arena, to keep cores out of one another's lines.
// With no limit, time is traded for memory at this power: 1% more time must save 10% of the RAM.
constexpr double kWorthOfMemory = 0.1;
constexpr double kWorthOfMemoryWithThreads = 0.01;  // Whoever asks for them wants speed.

// The RAM that a model needs besides its arena.
int64_t BytesOutsideArena(const Program& program) {
  int64_t bytes = program.state_bytes;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.storage == Storage::kInput || buffer.storage == Storage::kOutput) {
      bytes += buffer.bytes;
    }
  }
  return bytes;
}

class Scheduler {
 public:
  Scheduler(const Program& program, const CodegenOptions& options)
      : options_(options),
        table_(program, options.target->alignment()),
        partitioner_(ListChoices(table_, options)),
        fewest_cycles_(partitioner_.Fastest(kUnlimited)->cycles) {}

  // Fragmentation may leave a plan over the limit; it is then tried lower.
  std::optional<Schedule> FastestWithin(int64_t limit) const {
    const bool trades = options_.goal == Goal::kSpeed && !options_.ram_limit;
    const double worth = options_.threads > 1 ? kWorthOfMemoryWithThreads : kWorthOfMemory;
    std::optional<Partition> partition =
        trades ? partitioner_.BestValue(limit, BytesOutsideArena(table_.program()), worth)
               : partitioner_.Fastest(limit);
    for (int attempt = 0; partition && attempt < kAttempts; ++attempt) {
      Schedule schedule = Plan(*partition);
      if (schedule.arena_bytes <= limit) return schedule;
      partition =
          partitioner_.Fastest(partition->bytes - 1 - attempt * (schedule.arena_bytes - limit) / 4);
    }
    return std::nullopt;
  }

  // A few limits just above the lowest are tried too, since they may fragment less.
  Schedule Smallest() const {
    const int64_t least = partitioner_.LeastBytes();
    Schedule best = Plan(*partitioner_.Fastest(least));
    for (const int percent : {1, 2, 5, 10, 20}) {
      const int64_t limit = least + least * percent / 100;
      if (limit > best.arena_bytes) break;
      Schedule schedule = Plan(*partitioner_.Fastest(limit));
      if (schedule.arena_bytes <= best.arena_bytes) best = std::move(schedule);
    }
    return best;
  }

  std::string Bottleneck() const {
    const Partition partition = *partitioner_.Fastest(partitioner_.LeastBytes());
    const TaskChoice& task =
        *std::find_if(partition.tasks.begin(), partition.tasks.end(),
                      [&](const TaskChoice& choice) { return choice.bytes == partition.bytes; });
    const auto name = [&](int layer) { return Quoted(table_.program().layers[layer].name); };
    if (task.first == task.last) return absl::StrCat("layer ", name(task.first));
    return absl::StrCat("the layers from ", name(task.first), " to ", name(task.last));
  }

 private:
  Schedule Plan(const Partition& partition) const {
    std::vector<Task> tasks;
    tasks.reserve(partition.tasks.size());
    for (const TaskChoice& choice : partition.tasks) {
      tasks.push_back(BuildTask(table_, choice, options_.ThreadRatios()));
    }
    Schedule schedule = PlanMemory(table_, tasks);
    const auto is_shared = [](const Task& task) { return task.parts.size() > 1; };
    if (options_.goal == Goal::kSpeed && std::any_of(tasks.begin(), tasks.end(), is_shared)) {
      Schedule apart = PlanMemory(table_, std::move(tasks), Reuse::kSameCore);
      const int64_t limit = std::min(kMostGrowthForCores * schedule.arena_bytes, kMaxTensorBytes);
      if (apart.arena_bytes <= options_.ram_limit.value_or(limit)) schedule = std::move(apart);
    }
    schedule.cycles = partition.cycles;
    schedule.fewest_cycles = fewest_cycles_;
    schedule.folded_outputs = CountFolded(table_.program(), schedule.tasks);
    return schedule;
  }

  const CodegenOptions& options_;
  AccessTable table_;
  Partitioner partitioner_;
  double fewest_cycles_;
};

}  // namespace

absl::StatusOr<Schedule> MakeSchedule(const Program& program, const CodegenOptions& options,
                                      int64_t peak_live_bytes) {
  const Scheduler scheduler(program, options);
  if (options.goal != Goal::kRam) {
    // Threads need scratch of their own.
    const int64_t usual = options.threads > 1 ? kUnlimited : peak_live_bytes + peak_live_bytes / 10;
    if (auto schedule = scheduler.FastestWithin(options.ram_limit.value_or(usual))) {
      return *std::move(schedule);
    }
    if (!options.ram_limit) return *scheduler.FastestWithin(kUnlimited);
  }
  Schedule smallest = scheduler.Smallest();
  if (options.ram_limit && smallest.arena_bytes > *options.ram_limit) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the model does not fit in ", *options.ram_limit, " bytes. The smallest arena is ",
        smallest.arena_bytes, " bytes, set by ", scheduler.Bottleneck(), "."));
  }
  return smallest;
}

}  // namespace aotc::codegen
