#include "compiler/quantize/calibrate.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/control_flow.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/quantize/equalize.h"
#include "compiler/quantize/noise.h"
#include "compiler/quantize/prepare.h"
#include "compiler/quantize/ranges.h"
#include "compiler/quantize/rounding.h"
#include "compiler/quantize/weights.h"
#include "compiler/quantize/widths.h"

namespace aotc {
namespace {

// Without a goal, a model that int8 leaves below the first is raised towards the second.
constexpr double kRuinedSnr = 15, kMendedSnr = 25;
constexpr double kMostInt16Share = 0.25;
constexpr double kSpareNoise = 0.25;  // About 1 dB, given up for inputs unlike the samples.

using Merge = absl::StatusOr<std::function<void()>>;

template <typename Sums>
std::function<void()> Merger(std::vector<Sums> from, std::vector<Sums>& into) {
  return [from = std::move(from), &into] {
    for (size_t i = 0; i < from.size(); ++i) into[i].Merge(from[i]);
  };
}

class Calibrator {
 public:
  Calibrator(const Graph& graph, const Placement& placement, const SampleSource& samples)
      : graph_(graph),
        placement_(placement),
        sites_(placement.sites),
        samples_(samples),
        simulator_(graph),
        meter_(graph, placement, simulator_, samples),
        widths_(placement),
        equalization_{std::vector<bool>(placement.tables.size()),
                      std::vector<double>(sites_.size(), kSpareNoise)} {}

  absl::StatusOr<Calibration> Run(const CalibrationOptions& options) {
    AOTC_RETURN_IF_ERROR(MeasureStats());
    AOTC_RETURN_IF_ERROR(MeasureMoments());
    AOTC_RETURN_IF_ERROR(Equalize());
    std::ranges::copy_if(AllNodes(graph_), std::back_inserter(embeddings_),
                         [](const Node* node) { return IsEmbedding(*node); });
    AOTC_RETURN_IF_ERROR(RoundAndMeasure());
    const auto falls_short = [&] {
      return options.min_snr != 0 && snr() < options.min_snr.value_or(kRuinedSnr);
    };
    if (falls_short() && !embeddings_.empty())
      AOTC_RETURN_IF_ERROR(GiveUpEmbeddings(options.min_snr.value_or(kMendedSnr)));
    const bool mends = falls_short();
    if (mends || meter_.AffordableSensitivitySamples() >= 1)
      AOTC_RETURN_IF_ERROR(Refine(options, mends));
    Calibration result = {{.float_ports = options.float_ports}, snr(), widths_.Int16Share()};
    Describe(result);
    return result;
  }

 private:
  double snr() const { return WorstSnr(placement_, noise_); }

  // By how much the outputs feel each tensor.
  absl::Status Refine(const CalibrationOptions& options, bool mends) {
    const double goal = mends ? options.min_snr.value_or(kMendedSnr) : snr();
    AOTC_ASSIGN_OR_RETURN(sensitivities_, meter_.Sensitivities(recipes_));
    if (mends && GiveUpTables(goal)) {
      AOTC_RETURN_IF_ERROR(Equalize());
      AOTC_ASSIGN_OR_RETURN(sensitivities_, meter_.Sensitivities(recipes_));
    }
    // A model that int8 ruins is also more easily upset by clipping.
    ShareSpareNoise((mends ? 3 : 1) * kSpareNoise * std::pow(10, -goal / 10));
    AOTC_RETURN_IF_ERROR(Equalize());
    AOTC_RETURN_IF_ERROR(RoundAndMeasure());
    if (options.min_snr ? *options.min_snr > 0 : mends || snr() < kRuinedSnr) {
      AOTC_RETURN_IF_ERROR(
          Widen(options.min_snr.value_or(kMendedSnr), options.min_snr ? 1 : kMostInt16Share));
    }
    return absl::OkStatus();
  }

  // Sensitivities do not quite add up, so each round measures again.
  absl::Status Widen(double goal, double most_share) {
    constexpr double kLeastGain = 0.5;
    while (snr() < goal &&
           widths_.Widen(sensitivities_, std::max(goal - snr(), kLeastGain), most_share)) {
      ChooseTypes();
      AOTC_RETURN_IF_ERROR(RoundAndMeasure());
    }
    return absl::OkStatus();
  }

  // Room for new inputs costs little where the outputs hardly feel the rounding.
  void ShareSpareNoise(double noise) {
    constexpr double kLeast = 0.1, kMost = 16;
    const auto groups =
        static_cast<double>(std::ranges::count_if(sensitivities_, [](double s) { return s > 0; }));
    const double each = noise / std::max(groups, 1.0);
    for (size_t i = 0; i < sites_.size(); ++i) {
      const double own = sensitivities_[sites_[i].group];
      equalization_.spare_noise[i] = own > 0 ? std::clamp(each / own, kLeast, kMost) : kMost;
    }
  }

  // A table stays float if it alone takes over half the noise that the goal allows, as when its
  // columns differ in size. No int16 activation could mend that.
  absl::Status GiveUpEmbeddings(double goal) {
    const std::vector<TensorRecipe> exact(sites_.size());
    for (const Node* gather : std::exchange(embeddings_, {})) {
      AOTC_ASSIGN_OR_RETURN(const NoiseByNode noise, meter_.Measure(exact, {gather}));
      if (WorstSnr(placement_, noise) >= goal + 3) {
        embeddings_.push_back(gather);
      } else {
        float_tables_.push_back(TensorKeys(graph_).at(gather));
      }
    }
    return RoundAndMeasure();
  }

  // A function that runs in float lets its operand and result have factors, which costs less than
  // int16. False if no table is worth that.
  bool GiveUpTables(double goal) {
    std::vector<bool>& given_up = equalization_.float_tables;
    const double fair_share = std::pow(10, -goal / 10) / static_cast<double>(2 * given_up.size());
    for (size_t i = 0; i < given_up.size(); ++i) {
      const auto [source, result] = placement_.tables[i];
      given_up[i] =
          sensitivities_[sites_[source].group] + sensitivities_[sites_[result].group] > fair_share;
    }
    return std::count(given_up.begin(), given_up.end(), true) > 0;
  }

  absl::Status MeasureStats() {
    stats_.resize(sites_.size());
    const auto job = [&](int64_t index, InputTensors inputs,
                         std::map<int, State>& states) -> Merge {
      std::vector<ChannelStats> own(sites_.size());
      AOTC_RETURN_IF_ERROR(simulator_.Watch(
          inputs, states[0], [&](const Node& node, InputTensors, const Tensor& result) {
            if (const int site = placement_.SiteOf(&node); site >= 0) own[site].Add(node, result);
          }));
      for (size_t i = 0; i < own.size(); ++i) {
        if (own[i].finite()) continue;
        return Invalid("sample ", index, " makes ", Quoted(sites_[i].node->name()),
                       " overflow or give NaN. Calibrate on inputs that the float model can take.");
      }
      return Merger(std::move(own), stats_);
    };
    AOTC_RETURN_IF_ERROR(Sweep(graph_, samples_, samples_.count, "Measuring ranges", job));
    importance_ = Importance(graph_, placement_, stats_);
    for (size_t i = 0; i < sites_.size(); ++i) stretches_.emplace_back(sites_[i], stats_[i]);
    return absl::OkStatus();
  }

  // Starts the recipes again.
  absl::Status Equalize() {
    const ByChannel factors = ChooseFactors(placement_, stats_, importance_, equalization_);
    const auto keys = TensorKeys(graph_);
    recipes_.clear();
    histograms_.assign(sites_.size(), {});
    for (size_t i = 0; i < sites_.size(); ++i) {
      const TensorRecipe& recipe =
          recipes_.emplace_back(TensorRecipe{keys.at(sites_[i].node), {}, factors[i]});
      const Stretch& stretch = stretches_[i];
      if (SourceSite(*sites_[i].node) < 0) continue;
      Histogram& histogram = histograms_[sites_[i].group];
      for (int64_t c = 0; c < std::ssize(stats_[i].low); ++c) {
        histogram.low = std::min(histogram.low, stretch(stats_[i].low[c], c) / recipe.factor(c));
        histogram.high = std::max(histogram.high, stretch(stats_[i].high[c], c) / recipe.factor(c));
      }
    }
    AOTC_RETURN_IF_ERROR(MeasureHistograms());
    ChooseTypes();
    return absl::OkStatus();
  }

  // -1 unless it is a site with values of its own, which a move is not.
  int SourceSite(const Node& node) const {
    return placement_.RoleOf(&node) == Role::kMove ? -1 : placement_.SiteOf(&node);
  }

  absl::Status MeasureHistograms() {
    const std::vector<Histogram> blank = histograms_;
    const auto job = [&](int64_t, InputTensors inputs, std::map<int, State>& states) -> Merge {
      std::vector<Histogram> own = blank;
      AOTC_RETURN_IF_ERROR(simulator_.Watch(
          inputs, states[0], [&](const Node& node, InputTensors, const Tensor& result) {
            const int site = SourceSite(node);
            if (site >= 0)
              own[sites_[site].group].Add(result, stretches_[site], recipes_[site],
                                          importance_[site]);
          }));
      return Merger(std::move(own), histograms_);
    };
    return Sweep(graph_, samples_, samples_.count, "Choosing scales", job);
  }

  absl::Status MeasureMoments() {
    constexpr int64_t kRows = 4096, kMostSamples = 1024;
    const int64_t rows = kRows / std::min(samples_.count, kMostSamples);
    moments_.resize(sites_.size());
    const auto job = [&](int64_t index, InputTensors inputs,
                         std::map<int, State>& states) -> Merge {
      std::vector<InputMoments> own(sites_.size());
      AOTC_RETURN_IF_ERROR(simulator_.Watch(
          inputs, states[0], [&](const Node& node, InputTensors in, const Tensor&) {
            if (!IsFloatLayer(node)) return;
            own[placement_.SiteOf(&node)].Add(simulator_.layer(node), in[0], rows, index);
          }));
      return Merger(std::move(own), moments_);
    };
    return Sweep(graph_, samples_, kMostSamples, "Rounding weights", job);
  }

  void ChooseTypes() {
    for (int i = 0; i < std::ssize(sites_); ++i) {
      const int group = sites_[i].group;
      if (importance_[i].empty()) continue;  // It is in a branch that no sample took.
      TensorRecipe& recipe = recipes_[i];
      if (group != i) {
        recipe.type = recipes_[group].type;
      } else if (widths_.IsWide(group)) {
        recipe.type = ChooseInt16(histograms_[group]);
      } else if (!recipe.type.quantized()) {
        recipe.type = ChooseInt8(placement_, group, histograms_[group]);
      }
    }
  }

  absl::Status RoundAndMeasure() {
    for (size_t i = 0; i < sites_.size(); ++i) {
      if (moments_[i].rows == 0) continue;
      TensorRecipe& recipe = recipes_[i];
      const Node& layer = *sites_[i].node;
      const int input = placement_.SiteOf(layer.input().node);
      if (recipe.bias.empty() || widths_.IsWide(sites_[i].group) ||
          widths_.IsWide(sites_[input].group)) {
        ChooseRounding(layer, moments_[i], recipes_[input], recipe);
      }
    }
    AOTC_ASSIGN_OR_RETURN(noise_, meter_.Measure(recipes_, embeddings_));
    return absl::OkStatus();
  }

  void Describe(Calibration& result) const {
    result.recipe.float_tables = float_tables_;
    for (size_t i = 0; i < sites_.size(); ++i) {
      if (!recipes_[i].type.quantized()) continue;
      result.recipe.tensors.push_back(recipes_[i]);
      const auto found = noise_.find(sites_[i].node);
      // Ahead of a table, values that make no difference to it are clipped on purpose.
      if (found == noise_.end() || sites_[i].table ||
          placement_.RoleOf(sites_[i].node) == Role::kMove)
        continue;
      const Noise& sums = found->second;
      result.layers.push_back({recipes_[i].key, recipes_[i].type.dtype,
                               Decibels(sums.signal, sums.total), Decibels(sums.signal, sums.own)});
    }
    std::ranges::stable_sort(result.layers, {}, &LayerLoss::snr);
  }

  const Graph& graph_;
  const Placement& placement_;
  const std::vector<Site>& sites_;
  const SampleSource& samples_;
  const Simulator simulator_;
  const NoiseMeter meter_;
  Widths widths_;
  Equalization equalization_;
  std::vector<double> sensitivities_;
  NoiseByNode noise_;
  std::vector<const Node*> embeddings_;  // The gathers whose tables become int8.
  std::vector<std::string> float_tables_;
  // These have an entry for each site.
  std::vector<ChannelStats> stats_;
  ByChannel importance_;
  std::vector<Stretch> stretches_;
  std::vector<Histogram> histograms_;  // Only for the first of a group.
  std::vector<InputMoments> moments_;
  std::vector<TensorRecipe> recipes_;
};

}  // namespace

absl::StatusOr<Calibration> Calibrate(const Graph& prepared, const SampleSource& samples,
                                      const CalibrationOptions& options) {
  for (const Node* node : AllNodes(prepared)) {
    if (!node->As<ExternalCall>()) continue;
    return Unsupported("calibration cannot run the custom op ", Quoted(node->name()),
                       ". Cut the model ahead of it with --outputs, or after it with --inputs.");
  }
  const Placement placement = PlaceQuantization(prepared, options.float_ports);
  if (std::ranges::none_of(placement.sites, [&](const Site& site) {
        return placement.RoleOf(site.node) == Role::kProduct;
      })) {
    return Invalid(
        "it has no float convolution, dense layer or matrix product to quantize. "
        "If it is quantized already, compile it as it is.");
  }
  return Calibrator(prepared, placement, samples).Run(options);
}

}  // namespace aotc
