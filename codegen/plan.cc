#include "codegen/plan.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "codegen/lower/conv/split.h"
#include "codegen/lower/core/lowering.h"
#include "codegen/ports.h"
#include "codegen/schedule/batches.h"
#include "codegen/schedule/order.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {
namespace {

// Chooses kernels by `kernels`, and their schedule by `options`.
absl::StatusOr<Plan> MakePlan(const Graph& graph, const CodegenOptions& kernels,
                              const CodegenOptions& options, int64_t peak_live_bytes) {
  Plan plan;
  AOTC_ASSIGN_OR_RETURN(plan.program, Lowering(graph, kernels).Run());
  AOTC_RETURN_IF_ERROR(ForceRowSplits(options, plan.program));
  AOTC_RETURN_IF_ERROR(PlacePorts(graph, options, plan.program));
  StackImages(plan.program);
  if (options.reorder_layers) plan.reordered_layers = ReorderLayers(plan.program);
  plan.schedule = MakeSchedule(plan.program, options, peak_live_bytes);
  return plan;
}

// Plain kernels have the least code, but pad a narrow layer's weights to a whole vector. Where that
// costs more than the quick kernels' code could, those are the smaller.
void PreferLessFlash(const Graph& graph, const CodegenOptions& options, int64_t peak_live_bytes,
                     Plan& plain) {
  constexpr int64_t kMostCodeForLayer = 3 << 10;
  const auto multiplies = [](const Layer& layer) { return layer.macs > 0; };
  CodegenOptions kernels = options;
  kernels.goal = Goal::kSpeed;
  absl::StatusOr<Plan> quick = MakePlan(graph, kernels, options, peak_live_bytes);
  if (!quick.ok() || !quick->Fits(options.ram_limit)) return;
  const int64_t code = kMostCodeForLayer * std::ranges::count_if(quick->program.layers, multiplies);
  if (std::ssize(quick->program.weights) + code < std::ssize(plain.program.weights)) {
    plain = *std::move(quick);
  }
}

int64_t PeakTaskBytes(const Schedule& schedule) {
  int64_t peak = 0;
  for (const Task& task : schedule.tasks) peak = std::max(peak, task.live_bytes);
  return peak;
}

struct LayerCost {
  double cycles = 0;
  int64_t scratch = 0;
};

std::map<std::string, LayerCost> CostsByName(const Program& program) {
  std::map<std::string, LayerCost> costs;
  for (const Layer& layer : program.layers) {
    LayerCost& cost = costs[layer.name];
    cost.cycles += layer.cycles;
    cost.scratch = std::max(cost.scratch, layer.LeastScratch());
  }
  return costs;
}

// Raises the limits on scratch of the layers that lose most by them, where RAM then stays within
// `wanted` or does not grow. `plan` was made with `kernels`.
void ReturnScratch(const Graph& graph, CodegenOptions kernels, const CodegenOptions& options,
                   int64_t peak_live_bytes, const std::map<std::string, LayerCost>& unlimited,
                   int64_t wanted, Plan& plan) {
  constexpr double kLeastLoss = 0.01;  // Of the whole run.
  // Each trial plans the whole model again.
  int64_t trials = std::min<int64_t>({40, 1000 / std::ssize(plan.program.layers),
                                      (64 << 20) / (std::ssize(plan.program.weights) + 1)});
  const std::map<std::string, LayerCost> limited = CostsByName(plan.program);
  std::multimap<double, std::string, std::greater<>> by_loss;
  for (const auto& [name, cost] : limited) {
    const double loss = unlimited.contains(name) ? cost.cycles - unlimited.at(name).cycles : 0;
    if (loss > kLeastLoss * plan.schedule.cycles) by_loss.emplace(loss, name);
  }
  for (const auto& [loss, name] : by_loss) {
    CodegenOptions raised = kernels;
    raised.small_tile_layers.insert(name);
    int64_t& limit = raised.layer_scratch_limits[name] = kMostArenaBytes;
    while (trials-- > 0) {
      absl::StatusOr<Plan> trial = MakePlan(graph, raised, options, peak_live_bytes);
      if (!trial.ok()) break;
      const LayerCost cost = CostsByName(trial->program)[name];
      if (cost.cycles >= limited.at(name).cycles) break;
      if (trial->Fits(std::max(wanted, plan.ram_bytes())) &&
          trial->schedule.cycles < plan.schedule.cycles) {
        plan = *std::move(trial);
        kernels = std::move(raised);
        break;
      }
      if (cost.scratch > limit) break;  // No kernel needs less.
      limit = cost.scratch - 1;
    }
  }
}

// Kernels that need less scratch are slower. So this looks for the highest limit on scratch that
// does as well as none at all, or meets `wanted`, and then for the layers that need the limit.
absl::StatusOr<Plan> WithLessScratch(const Graph& graph, const CodegenOptions& options,
                                     int64_t peak_live_bytes, Plan quick, int64_t wanted) {
  constexpr int kMostHalvings = 8;  // Of the arena, for the limit.
  constexpr int kMostRounds = 3;
  CodegenOptions kernels = options;
  kernels.goal = Goal::kRam;
  kernels.ram_limit.reset();
  const auto within = [&](int64_t scratch) {
    kernels.scratch_limit = scratch;
    return MakePlan(graph, kernels, options, peak_live_bytes);
  };
  AOTC_ASSIGN_OR_RETURN(Plan frugal, within(0));
  if (frugal.ram_bytes() >= quick.ram_bytes()) return quick;

  const int64_t enough = std::max(frugal.ram_bytes(), wanted);
  int64_t limit = 0;
  for (int too_few = 0, halvings = kMostHalvings; halvings - too_few > 1;) {
    const int middle = (too_few + halvings) / 2;
    AOTC_ASSIGN_OR_RETURN(Plan plan, within(quick.schedule.arena_bytes >> middle));
    if (plan.ram_bytes() > enough) {
      too_few = middle;
      continue;
    }
    halvings = middle;
    limit = *kernels.scratch_limit;
    frugal = std::move(plan);
  }
  kernels.scratch_limit = limit;

  const std::map<std::string, LayerCost> unlimited = CostsByName(quick.program);
  const int64_t room = PeakTaskBytes(frugal.schedule);
  CodegenOptions few = kernels;
  few.scratch_limit.reset();
  for (int round = 0; round < kMostRounds; ++round) {
    const size_t before = few.layer_scratch_limits.size();
    for (const Task& task : quick.schedule.tasks) {
      for (int i = task.first_layer; task.live_bytes > room && i <= task.last_layer; ++i) {
        few.layer_scratch_limits[quick.program.layers[i].name] = limit;
      }
    }
    if (few.layer_scratch_limits.size() == before) break;
    AOTC_ASSIGN_OR_RETURN(quick, MakePlan(graph, few, options, peak_live_bytes));
    if (quick.ram_bytes() <= enough) {
      frugal = std::move(quick);
      kernels = std::move(few);
      break;
    }
  }
  ReturnScratch(graph, std::move(kernels), options, peak_live_bytes, unlimited, wanted, frugal);
  return frugal;
}

// A plan in which the layers that crowd the arena keep their scratch to a part of it, if smaller.
std::optional<Plan> WithScratchUnder(int parts, const Graph& graph, const CodegenOptions& options,
                                     int64_t peak_live_bytes, const Plan& quick) {
  const int64_t limit = quick.schedule.arena_bytes / parts;
  const int64_t crowded = PeakTaskBytes(quick.schedule) - limit;
  CodegenOptions kernels = options;
  for (const Task& task : quick.schedule.tasks) {
    for (int i = task.first_layer; task.live_bytes > crowded && i <= task.last_layer; ++i) {
      const Layer& layer = quick.program.layers[i];
      if (layer.LeastScratch() > limit) kernels.layer_scratch_limits[layer.name] = limit;
    }
  }
  if (kernels.layer_scratch_limits.empty()) return std::nullopt;
  absl::StatusOr<Plan> plan = MakePlan(graph, kernels, options, peak_live_bytes);
  if (!plan.ok() || plan->ram_bytes() >= quick.ram_bytes()) return std::nullopt;
  return *std::move(plan);
}

// Where RAM is scarce, a third of the arena is too much for a kernel. An eighth may be worth it.
void TradeScratch(const Graph& graph, const CodegenOptions& options, int64_t peak_live_bytes,
                  Plan& best) {
  std::optional<Plan> plan = WithScratchUnder(3, graph, options, peak_live_bytes, best);
  if (plan) best = *std::move(plan);
  plan = WithScratchUnder(8, graph, options, peak_live_bytes, best);
  if (plan && Price(plan->program, plan->schedule) < Price(best.program, best.schedule)) {
    best = *std::move(plan);
  }
}

// No one choice of kernels is the smallest for every model, so when RAM is short each is tried. The
// list is the same for every limit and goal, so a limit is met whenever Goal::kRam would meet it.
absl::StatusOr<Plan> WithBestKernels(const Graph& graph, const CodegenOptions& options,
                                     int64_t peak_live_bytes) {
  const std::pair<Goal, std::optional<int64_t>> kernel_choices[] = {
      {Goal::kRam, std::nullopt}, {Goal::kSpeed, kMostArenaBytes}, {Goal::kSpeed, std::nullopt}};
  CodegenOptions kernels = options;
  if (options.goal == Goal::kRam) kernels.ram_limit.reset();
  AOTC_ASSIGN_OR_RETURN(Plan best, MakePlan(graph, kernels, options, peak_live_bytes));
  if (options.goal == Goal::kSize) PreferLessFlash(graph, options, peak_live_bytes, best);
  if (options.goal == Goal::kSpeed && options.ports_in_arena && !options.ram_limit) {
    TradeScratch(graph, options, peak_live_bytes, best);
  }
  for (const auto& [goal, limit] : kernel_choices) {
    if (options.goal == Goal::kRam) {
      if (goal == Goal::kRam) continue;
    } else if (best.Fits(options.ram_limit)) {
      break;
    }
    kernels.goal = goal;
    kernels.ram_limit = limit;
    absl::StatusOr<Plan> plan = MakePlan(graph, kernels, options, peak_live_bytes);
    if (plan.ok() && plan->ram_bytes() < best.ram_bytes()) best = *std::move(plan);
  }
  const int64_t wanted =
      options.goal == Goal::kRam ? 0 : options.ram_limit.value_or(best.ram_bytes());
  if (best.ram_bytes() <= wanted) return best;
  return WithLessScratch(graph, options, peak_live_bytes, std::move(best), wanted);
}

}  // namespace

absl::StatusOr<Plan> BestPlan(const Graph& graph, const CodegenOptions& options,
                              int64_t peak_live_bytes) {
  AOTC_ASSIGN_OR_RETURN(Plan best, WithBestKernels(graph, options, peak_live_bytes));
  const bool wants_less = options.goal == Goal::kRam || !best.Fits(options.ram_limit);
  if (!wants_less || !best.program.windows_take_state) return best;
  CodegenOptions copying = options;
  copying.windows_in_state = false;
  AOTC_ASSIGN_OR_RETURN(Plan other, WithBestKernels(graph, copying, peak_live_bytes));
  return other.ram_bytes() < best.ram_bytes() ? std::move(other) : std::move(best);
}

}  // namespace aotc::codegen
