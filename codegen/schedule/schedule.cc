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
// A smaller arena is taken if it costs no more time than this, which is too little to measure.
constexpr double kFreeSlowdown = 1.003;

class Scheduler {
 public:
  Scheduler(const Program& program, const CodegenOptions& options)
      : options_(options),
        table_(program, options.target->alignment()),
        partitioner_(ListChoices(table_, options)),
        fewest_cycles_(partitioner_.Fastest(kUnlimited)->cycles) {}

  // Fragmentation may leave a plan over the limit; it is then tried lower.
  std::optional<Schedule> FastestWithin(int64_t limit) const {
    std::optional<Partition> partition = partitioner_.Fastest(limit);
    if (partition && options_.goal == Goal::kSpeed) {
      partition = partitioner_.Fastest(
          partitioner_.LeastBytesWithin(partition->cycles * kFreeSlowdown, partition->bytes));
    }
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
    Schedule schedule = PlanMemory(table_, std::move(tasks));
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
    // Threads need scratch of their own, and whoever asks for them wants speed.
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
