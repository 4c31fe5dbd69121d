#include "codegen/lower/conv/transposed.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace aotc::codegen {
namespace {

struct PhaseAxis {
  WindowAxis window;
  int64_t outputs;
  int64_t last_tap = -1;  // The filter's tap for the window's first; -1 if none reaches the phase.
  int64_t tap_step = 1;

  PhaseAxis(const WindowAxis& axis, int64_t phase, int64_t input, int64_t output)
      : outputs(CeilDiv(output - phase, axis.stride)) {
    const int64_t common = std::gcd(axis.stride, axis.dilation);
    tap_step = axis.stride / common;
    window.dilation = axis.dilation / common;
    const auto offset = [&](int64_t tap) {
      return tap * axis.dilation - axis.padding.before - phase;
    };
    for (int64_t tap = 0; tap < axis.size; ++tap) {
      if (offset(tap) % axis.stride == 0) last_tap = tap;
    }
    // With no tap of its own, a phase gets one that sees nothing but padding.
    window.size = std::max<int64_t>(last_tap, 0) / tap_step + 1;
    window.padding.before = last_tap < 0 ? outputs : offset(last_tap) / axis.stride;
    window.padding.after = window.InputRange({0, outputs}).end - input;
  }

  View Taps(const View& filter, int axis) const {
    return filter.Sliced(axis, std::max<int64_t>(last_tap, 0), window.size, -tap_step);
  }
};

// The smallest undilated window that holds those of all the phases.
WindowAxis CoveringWindow(const std::vector<PhaseAxis>& phases, int64_t input) {
  Range reach = phases[0].window.InputRange({0, 1});
  for (const PhaseAxis& phase : phases) {
    const Range own = phase.window.InputRange({0, 1});
    reach = {std::min(reach.begin, own.begin), std::max(reach.end, own.end)};
  }
  return {.size = reach.size(),
          .padding = {-reach.begin, reach.end + phases[0].outputs - 1 - input}};
}

}  // namespace

std::vector<ConvProblem> SplitIntoPhases(ConvProblem whole, const Lowering& lowering) {
  const Window2D window = whole.window;
  const Shape shape = whole.output.shape;
  std::vector<PhaseAxis> col_phases;
  for (int64_t x = 0; x < std::min(window.cols.stride, shape[kWidth]); ++x) {
    col_phases.emplace_back(window.cols, x, whole.input.shape[kWidth], shape[kWidth]);
  }
  // All phases of columns are one problem with more channels, if that wastes no product or fills
  // idle lanes.
  const WindowAxis all_cols = CoveringWindow(col_phases, whole.input.shape[kWidth]);
  const bool exact = all_cols.size * window.cols.stride == window.cols.size;
  const bool fills = 2 * shape[kChannels] <= lowering.target().isa.simd.lanes &&
                     !lowering.options().prefer_xnnpack;
  const bool joins = lowering.may_grow() && whole.constant() && !whole.ranges &&
                     window.cols.dilation == 1 && window.cols.size >= window.cols.stride &&
                     (exact || fills) && JoinOutputPixels(whole, window.cols.stride);
  if (joins) {
    JoinFilters(whole, window.cols.stride, all_cols.size, [&](int64_t x, int64_t col) -> int64_t {
      const PhaseAxis& phase = col_phases[x];
      const int64_t tap = col + phase.window.padding.before - all_cols.padding.before;
      return tap < 0 || tap >= phase.window.size ? -1 : phase.last_tap - tap * phase.tap_step;
    });
    whole.has_filler = !exact;
  }

  std::vector<ConvProblem> phases;
  for (int64_t y = 0; y < std::min(window.rows.stride, shape[kHeight]); ++y) {
    const PhaseAxis rows(window.rows, y, whole.input.shape[kHeight], shape[kHeight]);
    for (int64_t x = 0; x < (joins ? 1 : std::ssize(col_phases)); ++x) {
      const PhaseAxis& cols = col_phases[x];
      ConvProblem& phase = phases.emplace_back(whole);
      phase.window = {rows.window, joins ? all_cols : cols.window};
      phase.filter.view =
          rows.Taps(joins ? whole.filter.view : cols.Taps(whole.filter.view, kWidth), kHeight);
      phase.MapOutputPixels([&](const View& view) {
        return view.Sliced(kHeight, y, rows.outputs, window.rows.stride)
            .Sliced(kWidth, x, cols.outputs, joins ? 1 : window.cols.stride);
      });
    }
  }
  return phases;
}

}  // namespace aotc::codegen
