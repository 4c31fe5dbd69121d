#include "compiler/eval/error_limits.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "compiler/eval/evaluator.h"
#include "compiler/eval/rounding_noise.h"
#include "compiler/eval/within_limit.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

// One probe may happen to leave an element where it was. That so many all do is too rare to meet.
constexpr int kProbes = 16;

// Calls visit(elements), with a span of the type that the tensor stores.
template <typename Visit>
void WithElements(const Tensor& tensor, Visit visit) {
  WithStorageType(tensor.type().dtype(), [&]<typename T>(T) { visit(tensor.data<T>()); });
}

}  // namespace

ErrorLimits::ErrorLimits(const Samples& reference, const Tolerance& tolerance)
    : reference_(reference), tolerance_(tolerance), limits_(reference.size()) {
  for (size_t run = 0; run < reference.size(); ++run) {
    for (const Tensor& tensor : reference[run]) {
      std::vector<float>& limits = limits_[run].emplace_back();
      WithElements(tensor, [&]<typename T>(absl::Span<const T> values) {
        limits.assign(values.size(), tensor.type().quantized() ? tolerance.steps : 0);
        // An f16 is judged by its bits, and the last place of an f32 can decide how it rounds.
        if (tensor.type().dtype() == DType::kF16) limits.assign(values.size(), 1);
        for (size_t i = 0; std::is_floating_point_v<T> && i < values.size(); ++i) {
          const auto size = std::abs(static_cast<double>(values[i]));
          if (std::isfinite(size)) limits[i] = static_cast<float>(tolerance.relative * size);
        }
      });
      if (tolerance.of_largest && !limits.empty()) {
        std::ranges::fill(limits, float{*std::ranges::max_element(limits)});
      }
    }
  }
}

void ErrorLimits::Include(size_t run, size_t port, const Tensor& probed) {
  std::vector<float>& limits = limits_[run][port];
  const bool quantized = probed.type().quantized();
  if (quantized && tolerance_.steps == 0) return;
  WithElements(probed, [&]<typename T>(absl::Span<const T> values) {
    const absl::Span<const T> reference = reference_[run][port].data<T>();
    // An integer moves by a whole step for the smallest cause, so that does not scale.
    const double gain = std::is_floating_point_v<T> ? RoundingNoise::kGain : 2;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == reference[i] || std::isnan(limits[i])) continue;
      const double distance = std::abs(static_cast<double>(values[i]) - reference[i]);
      const auto limit = static_cast<float>(gain * distance + (quantized ? tolerance_.steps : 0));
      if (!(limit <= limits[i])) limits[i] = limit;
    }
  });
}

template <typename IsSettled>
absl::Status ErrorLimits::Probe(const Graph& graph, const Samples& inputs, IsSettled is_settled) {
  if (tolerance_.of_largest) return absl::OkStatus();
  const bool stateful = HasState(graph);
  for (int probe = 0; probe < kProbes; ++probe) {
    size_t runs = inputs.size();
    while (runs > 0 && is_settled(runs - 1)) --runs;
    RoundingNoise noise(tolerance_.relative, probe);
    const NodeRunner runner = [&](const Node& node, InputTensors in, absl::Span<Tensor> out) {
      noise.Run(node, in, out);
    };
    State state;
    for (size_t run = 0; run < runs; ++run) {
      if (!stateful && is_settled(run)) continue;
      AOTC_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                            Evaluate(graph, inputs[run], &state, nullptr, runner));
      for (size_t port = 0; port < outputs.size(); ++port) Include(run, port, outputs[port]);
    }
    if (!noise.moved_any()) break;
  }
  return absl::OkStatus();
}

absl::Status ErrorLimits::WidenToCover(const Graph& graph, const Samples& inputs,
                                       const Samples& found, const Samples& expected) {
  return Probe(graph, inputs, [&](size_t run) {
    for (size_t port = 0; port < found[run].size(); ++port) {
      if (!Misses(run, port, found[run][port], expected[run][port]).empty()) return false;
    }
    return true;
  });
}

absl::Status ErrorLimits::Widen(const Graph& graph, const Samples& inputs) {
  return Probe(graph, inputs, [](size_t /*run*/) { return false; });
}

std::vector<int64_t> ErrorLimits::Misses(size_t run, size_t port, const Tensor& found,
                                         const Tensor& expected) const {
  std::vector<int64_t> misses;
  WithElements(found, [&]<typename T>(absl::Span<const T> values) {
    const absl::Span<const T> wanted = expected.data<T>();
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      if (!WithinLimit(values[i], wanted[i], limits_[run][port][i])) misses.push_back(i);
    }
  });
  return misses;
}

}  // namespace aotc
