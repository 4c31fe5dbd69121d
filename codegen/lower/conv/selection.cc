#include "codegen/lower/conv/selection.h"

#include <algorithm>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/lower/conv/engine.h"

namespace aotc::codegen {
namespace {

constexpr double kXnnpackMargin = 1.05;  // A kernel of ours must be this much better.
constexpr size_t kMostTuned = 8;
constexpr double kHopelessRatio = 2;
constexpr double kMostSlowdownForRam = 4;  // Of a kernel of ours that is chosen to save scratch.
constexpr double kCodeBytesOfLayer = 256;  // Roughly, with its parameters.

// Tuning files hold these, so the same problem must always get the same one.
std::string TuningKey(const ConvProblem& problem) {
  const Window2D& window = problem.window;
  const auto pair = [&](std::string_view prefix, int64_t WindowAxis::*field) {
    if (window.rows.*field == 1 && window.cols.*field == 1) return std::string();
    return absl::StrCat(prefix, window.rows.*field, "x", window.cols.*field);
  };
  return absl::StrCat(Name(problem.input.dtype), ":", absl::StrJoin(problem.input.shape, "x"), ":",
                      absl::StrJoin(problem.output.shape, "x"), pair(":window", &WindowAxis::size),
                      pair(":stride", &WindowAxis::stride),
                      pair(":dilation", &WindowAxis::dilation),
                      problem.groups > 1 ? absl::StrCat(":groups", problem.groups) : "",
                      problem.depthwise ? ":depthwise" : "", problem.ranges ? ":dynamic" : "",
                      problem.residual ? ":add" : "", problem.pools ? ":pool" : "");
}

// A one-tap axis needs no stride: the view can skip the pixels instead.
void FoldStridesIntoView(ConvProblem& problem) {
  for (const int axis : {kHeight, kWidth}) {
    WindowAxis& window = axis == kHeight ? problem.window.rows : problem.window.cols;
    if (problem.depthwise || problem.pools || window.size != 1 || window.padding != Padding{})
      continue;
    problem.input = problem.input.Sliced(axis, 0, problem.output.shape[axis], window.stride);
    window = {};
  }
}

bool Admits(const Engine& engine, const ConvProblem& problem, const Target& target) {
  const EnumSet<Trait>& traits = engine.traits;
  return target.Has(engine.needs) && engine.products.contains(problem.products()) &&
         engine.epilogues.contains(problem.epilogue) &&
         traits.contains(problem.depthwise ? Trait::kDepthwise : Trait::kConvolution) &&
         (!problem.residual || traits.contains(Trait::kResidual)) &&
         (!problem.activation || traits.contains(Trait::kActivation)) &&
         (!problem.table || traits.contains(Trait::kTable)) &&
         (!problem.pools || traits.contains(Trait::kPool)) &&
         (problem.constant() || traits.contains(Trait::kRunTimeFilter));
}

struct Ranked {
  Variant variant;
  const Engine* engine;
  // In order of precedence. Less is better.
  bool unwanted = false;
  int64_t excess_scratch = 0;
  double score = 0;

  // `extra` is for any work that the variant leaves to another layer.
  void Rank(const Cost& extra, const Lowering& lowering) {
    const CodegenOptions& options = lowering.options();
    const Core& core = *lowering.target().core;
    const Cost& cost = variant.cost;
    const bool xnnpack = engine->traits.contains(Trait::kXnnpack);
    const auto weight_bytes = static_cast<double>(cost.weight_bytes);
    score = cost.cycles + extra.cycles;
    if (core.cold_bytes_per_cycle > 0) {
      // Loads overlap arithmetic in part.
      const double loading =
          std::max(weight_bytes - static_cast<double>(WarmWeightBytes(core)), 0.0) /
          core.cold_bytes_per_cycle;
      score = std::max(score, loading) + std::min(score, loading) / (cost.prefetches ? 6 : 2);
    }
    score /= xnnpack ? kXnnpackMargin : cost.margin;
    // For size, 1% fewer bytes are worth 2% more time.
    if (options.goal == Goal::kSize)
      score *= (weight_bytes + kCodeBytesOfLayer) * (weight_bytes + kCodeBytesOfLayer);
    unwanted = options.prefer_xnnpack && !xnnpack;
    const int64_t scratch = cost.scratch + extra.scratch;
    excess_scratch = scratch - std::min(scratch, lowering.scratch_limit().value_or(scratch));
  }

  bool operator<(const Ranked& other) const {
    return std::tie(unwanted, excess_scratch, score) <
           std::tie(other.unwanted, other.excess_scratch, other.score);
  }
};

// Best first.
std::vector<Ranked> RankVariants(const ConvProblem& problem, const Cost& extra,
                                 Lowering& lowering) {
  std::vector<Ranked> ranking;
  for (const Engine& engine : AllEngines()) {
    Variants variants;
    if (Admits(engine, problem, lowering.target())) engine.list(problem, lowering, variants);
    for (Variant& variant : variants) {
      ranking.emplace_back(Ranked{std::move(variant), &engine}).Rank(extra, lowering);
    }
  }
  if (ranking.empty()) return ranking;
  const double best = std::ranges::min_element(ranking, {}, &Ranked::score)->score;
  for (Ranked& ranked : ranking) {
    const bool too_slow = ranked.score > kMostSlowdownForRam * best &&
                          !ranked.engine->traits.contains(Trait::kXnnpack);
    if (too_slow) ranked.excess_scratch = std::numeric_limits<int64_t>::max();
  }
  std::stable_sort(ranking.begin(), ranking.end());
  return ranking;
}

// A layer of so many instructions for each vector, and a row of results that waits for it.
Cost PassOverOutput(const ConvProblem& problem, double instructions, const Lowering& lowering) {
  const Target& target = lowering.target();
  const View& output = problem.output;
  return {.cycles = static_cast<double>(CeilDiv(output.elements(), target.isa.simd.lanes)) *
                    instructions / std::min(target.core->issue, 3.0),
          .scratch = output.shape[kWidth] * output.shape[kChannels] * output.element_bytes()};
}

}  // namespace

std::string_view TunedChoice(const ConvProblem& problem, const Lowering& lowering) {
  const Tuning& tuning = lowering.options().tuning;
  const auto found = tuning.empty() ? tuning.end() : tuning.find(TuningKey(problem));
  return found == tuning.end() ? std::string_view() : found->second;
}

bool HasEngine(const ConvProblem& problem, Lowering& lowering) {
  return !RankVariants(problem, {}, lowering).empty();
}

bool ShouldFuseResidual(ConvProblem problem, Lowering& lowering) {
  FoldStridesIntoView(problem);
  ConvProblem apart = problem;
  apart.residual.reset();
  if (!TunedChoice(problem, lowering).empty()) return true;
  if (!TunedChoice(apart, lowering).empty()) return false;

  const Cost addition = PassOverOutput(problem, problem.integer() ? 9 : 6, lowering);
  const std::vector<Ranked> fused = RankVariants(problem, {}, lowering);
  for (const Ranked& other : RankVariants(apart, addition, lowering)) {
    if (!other.engine->traits.contains(Trait::kResidual)) return !(other < fused.front());
  }
  return true;
}

bool ShouldFuseActivation(ConvProblem problem, Lowering& lowering) {
  FoldStridesIntoView(problem);
  const std::vector<Ranked> fused = RankVariants(problem, {}, lowering);
  if (const std::string_view tuned = TunedChoice(problem, lowering); !tuned.empty())
    return std::ranges::any_of(fused, [&](const Ranked& one) { return one.variant.name == tuned; });

  ConvProblem apart = problem;
  apart.activation.reset();
  apart.table.reset();
  const Cost pass = PassOverOutput(problem, problem.table ? 7 : 4, lowering);
  const Ranked other = RankVariants(apart, pass, lowering).front();
  if (problem.activation && other.engine->traits.contains(Trait::kActivation)) return true;
  return !fused.empty() && !(other < fused.front());
}

bool ShouldFusePool(const ConvProblem& fused, ConvProblem apart, Lowering& lowering) {
  FoldStridesIntoView(apart);
  const std::vector<Ranked> ranking = RankVariants(fused, {}, lowering);
  if (ranking.empty() || !TunedChoice(fused, lowering).empty()) return !ranking.empty();
  if (!TunedChoice(apart, lowering).empty()) return false;
  Cost pass = PassOverOutput(apart, apart.integer() ? 1.2 : 4, lowering);
  pass.scratch *= 2;
  return !(RankVariants(apart, pass, lowering).front() < ranking.front());
}

Layer BuildBestLayer(ConvProblem problem, Lowering& lowering) {
  FoldStridesIntoView(problem);
  const std::vector<Ranked> ranking = RankVariants(problem, {}, lowering);
  CHECK(!ranking.empty()) << "no engine takes " << TuningKey(problem);
  const std::string_view tuned = TunedChoice(problem, lowering);
  auto chosen = std::ranges::find(
      ranking, tuned, [](const Ranked& ranked) -> std::string_view { return ranked.variant.name; });
  if (chosen == ranking.end()) chosen = ranking.begin();

  Layer layer = chosen->variant.build();
  if (layer.kernel.empty()) layer.kernel = chosen->variant.name;
  layer.tuning_key = TuningKey(problem);
  for (const Ranked& ranked : ranking) {
    const bool hopeless =
        ranked.score > kHopelessRatio * ranking[0].score && layer.candidates.size() > 1;
    if (ranked.unwanted > ranking[0].unwanted || layer.candidates.size() == kMostTuned) break;
    if (!hopeless && (ranked.variant.listed || layer.candidates.empty()))
      layer.candidates.push_back(ranked.variant.name);
  }
  return layer;
}

}  // namespace aotc::codegen
