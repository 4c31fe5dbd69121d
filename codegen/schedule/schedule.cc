#include "codegen/schedule/schedule.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "codegen/schedule/memory_planner.h"
#include "codegen/schedule/partition.h"
#include "codegen/schedule/stripes.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {
namespace {

constexpr int kAttempts = 12;

class Scheduler {
 public:
  Scheduler(const Program& program, const CodegenOptions& options)
      : program_(program),
        options_(options),
        striper_(program, options.target->alignment()),
        partitioner_(program, striper_, options) {}

  // Estimates and fragmentation may leave a plan over the limit; it is then tried lower.
  std::optional<Schedule> Within(int64_t limit,
                                 const std::function<int64_t(int64_t)>& allowance) const {
    int64_t aim = limit;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const auto choices = partitioner_.Fastest(aim);
      if (!choices) break;
      Schedule schedule = Plan(*choices, allowance);
      if (schedule.arena_bytes <= limit) return schedule;
      aim = Fullest(*choices).bytes - 1 - attempt * (schedule.arena_bytes - limit) / 4;
    }
    return std::nullopt;
  }

  Schedule Unlimited(const std::function<int64_t(int64_t)>& allowance) const {
    return Plan(*partitioner_.Fastest(std::numeric_limits<int64_t>::max()), allowance);
  }

  // Since estimates are rough, a few limits just above the lowest are tried too.
  Schedule Smallest() const {
    const int64_t least = partitioner_.LeastBytes();
    std::optional<Schedule> best;
    for (const int percent : {0, 2, 5, 10, 20}) {
      Schedule schedule =
          Plan(*partitioner_.Fastest(least + least * percent / 100), [](int64_t) { return 0; });
      if (!best || schedule.arena_bytes <= best->arena_bytes) best = std::move(schedule);
    }
    return *std::move(best);
  }

  std::string Bottleneck() const {
    const TaskChoice choice = Fullest(*partitioner_.Fastest(partitioner_.LeastBytes()));
    const std::string first = Quoted(program_.layers[choice.first].name);
    if (choice.first == choice.last) return absl::StrCat("layer ", first);
    return absl::StrCat("the layers from ", first, " to ",
                        Quoted(program_.layers[choice.last].name));
  }

 private:
  static TaskChoice Fullest(const std::vector<TaskChoice>& choices) {
    return *std::max_element(
        choices.begin(), choices.end(),
        [](const TaskChoice& a, const TaskChoice& b) { return a.bytes < b.bytes; });
  }

  Schedule Plan(const std::vector<TaskChoice>& choices,
                const std::function<int64_t(int64_t)>& allowance) const {
    std::vector<Task> tasks;
    tasks.reserve(choices.size());
    for (const TaskChoice& choice : choices) {
      const std::vector<int64_t> shares(choice.parallel ? options_.threads : 1, 1);
      tasks.push_back(striper_.Build(choice.first, choice.last, choice.stripe_bytes, shares));
    }
    return PlanMemory(program_, striper_, std::move(tasks), options_.target->alignment(),
                      allowance);
  }

  const Program& program_;
  const CodegenOptions& options_;
  Striper striper_;
  Partitioner partitioner_;
};

}  // namespace

absl::StatusOr<Schedule> MakeSchedule(const Program& program, const CodegenOptions& options,
                                      int64_t peak_live_bytes) {
  const Scheduler scheduler(program, options);
  const int64_t usual = peak_live_bytes + peak_live_bytes / 12;
  if (options.goal != Goal::kRam) {
    const int64_t limit = options.ram_limit.value_or(usual);
    const auto allowance = [limit](int64_t arena) { return std::min(limit, arena + arena / 4); };
    // Threads need scratch of their own, and whoever asks for them wants speed.
    if (options.ram_limit || options.threads == 1) {
      if (auto schedule = scheduler.Within(limit, allowance)) return *std::move(schedule);
    }
    if (!options.ram_limit) return scheduler.Unlimited(allowance);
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
