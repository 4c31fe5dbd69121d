#include "codegen/schedule/choices.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "codegen/schedule/cost_model.h"
#include "codegen/schedule/line_buffers.h"
#include "codegen/schedule/reformats.h"
#include "codegen/schedule/stripes.h"

namespace aotc::codegen {
namespace {

// These keep the time to compile near-linear: the more layers, the shorter the chains.
constexpr int kLongestChain = 48;
constexpr int kChainLayersInProgram = 20000;
constexpr int64_t kStripesInProgram = 1000000;

// Shorter tasks lose more to moving their tensors between cores than they gain.
constexpr double kFewestSharedCycles = 16000;

constexpr int64_t kStripeBytes[] = {0,       256,     512,      1 << 10,  2 << 10,
                                    4 << 10, 8 << 10, 16 << 10, 32 << 10, 128 << 10};

int64_t Highest(const std::vector<int64_t>& load) {
  return *std::max_element(load.begin(), load.end());
}

void DropDominated(std::vector<TaskChoice>& choices) {
  std::stable_sort(choices.begin(), choices.end(), [](const TaskChoice& a, const TaskChoice& b) {
    return std::tie(a.first, a.bytes, a.cycles) < std::tie(b.first, b.bytes, b.cycles);
  });
  std::vector<TaskChoice> kept;
  for (const TaskChoice& choice : choices) {
    if (kept.empty() || kept.back().first != choice.first || choice.cycles < kept.back().cycles) {
      kept.push_back(choice);
    }
  }
  choices = std::move(kept);
}

// One layer's part in a task.
struct Work {
  double cycles;
  int64_t least_scratch;
  int64_t useful_scratch;
};

// What layers [first, last] come to, whatever their stripes.
struct Span {
  int first;
  int last;
  int64_t whole_bytes = 0;  // Arena buffers that are live and not internal.
  int64_t weight_bytes = 0;
  int64_t inner_bytes = 0;     // Reads and writes of internal buffers.
  int64_t outer_bytes = 0;     // Of the others.
  std::vector<int> born = {};  // Internal buffers that `first` is the first to touch.
  // With threads: the slowest one's time over that of one alone. 1 if they cannot share it.
  double parallel_fraction = 1;
  int64_t parts = 1;
};

class Estimator {
 public:
  Estimator(const AccessTable& table, const CodegenOptions& options)
      : table_(table),
        layers_(table.program().layers),
        options_(options),
        cost_(*options.target),
        ratios_(options.ThreadRatios()),
        feeds_reformat_(FindReformats(table.program())),
        live_(layers_.size() + 2) {
    for (int buffer = 0; buffer < std::ssize(table.program().buffers); ++buffer) {
      const BufferUse& use = table.use(buffer);
      if (!table.InArena(buffer) || use.last < 0) continue;
      live_[std::max(use.first, 0)] += table.Bytes(buffer);
      live_[use.last + 1] -= table.Bytes(buffer);
    }
    std::partial_sum(live_.begin(), live_.end(), live_.begin());
    for (const Layer& layer : layers_) item_cycles_.push_back(cost_.WorkItem(layer));
  }

  std::vector<TaskChoice> EndingAt(int last) {
    const Layer& layer = layers_[last];
    if (layer.parts > 1 && layer.part == layer.parts - 1) AddSideBySide(last - layer.part, last);
    if (!layer.forced_split || !layer.row_ratios.empty()) {
      const std::vector<Span> spans = Spans(last);
      AddWhole(spans[0]);
      int64_t previous_count = -1;
      for (const int64_t stripe_bytes : kStripeBytes) {
        if (!layer.forced_split) AddStriped(spans, stripe_bytes, previous_count);
      }
    }
    DropDominated(choices_);
    return std::exchange(choices_, {});
  }

 private:
  // Whether `first` can be interleaved with the layers after it, up to `last`.
  bool CanJoin(int first, int last) const {
    if (layers_[first].forced_split || layers_[last].forced_split) return false;
    if (feeds_reformat_[first] && !options_.fold_output_layout) return false;
    for (const Access& access : table_.layer(first).accesses) {
      const BufferUse& use = table_.use(access.buffer);
      if (use.rewritten && AnyWithin(use.writers, first + 1, last)) return false;
    }
    return true;
  }

  static bool AnyWithin(const std::vector<int>& layers, int first, int last) {
    const auto found = std::lower_bound(layers.begin(), layers.end(), first);
    return found != layers.end() && *found <= last;
  }

  // From the shortest to the longest.
  std::vector<Span> Spans(int last) const {
    const int longest = std::clamp(kChainLayersInProgram / table_.layer_count(), 3, kLongestChain);
    std::vector<Span> spans;
    Span span = {last, last, live_[last]};
    std::map<int, int64_t> touched;  // By buffer.
    for (; span.first >= 0 && last - span.first < longest; --span.first) {
      const int first = span.first;
      if (first < last && !CanJoin(first, last)) break;
      span.born.clear();
      span.weight_bytes += table_.layer(first).weight_bytes;
      for (const Access& access : table_.layer(first).accesses) {
        const int buffer = access.buffer;
        const auto [entry, is_new] = touched.emplace(buffer, 0);
        const int64_t bytes = access.Bytes({0, table_.layer(first).steps}).size();
        entry->second += bytes;
        span.outer_bytes += bytes;
        if (is_new && table_.InArena(buffer) && table_.use(buffer).last < last) {
          span.whole_bytes += table_.Bytes(buffer);
        }
        if (table_.IsInternal(buffer, first, last) &&
            std::count(span.born.begin(), span.born.end(), buffer) == 0) {
          span.born.push_back(buffer);
        }
      }
      for (const int buffer : span.born) {
        span.whole_bytes -= table_.Bytes(buffer);
        span.outer_bytes -= touched[buffer];
        span.inner_bytes += touched[buffer];
      }
      spans.push_back(span);
      ShareRows(spans.back());
    }
    return spans;
  }

  // Two threads must not both write the rows that they have in common, outside their own scratch.
  bool CanShareRows(int first, int last) const {
    for (int layer = first; layer <= last; ++layer) {
      if (layers_[layer].in_order || table_.layer(layer).may_fail) return false;
      bool inner = false;
      bool outer = false;
      for (const Access& access : table_.layer(layer).accesses) {
        if (!access.writes) continue;
        const bool read = AnyWithin(table_.use(access.buffer).readers, layer + 1, last);
        if (table_.IsInternal(access.buffer, first, last)) {
          inner |= read;
        } else if (outer = true; read) {
          return false;
        }
      }
      if (inner && outer) return false;
    }
    return true;
  }

  void ShareRows(Span& span) const {
    const std::vector<int64_t>& forced = layers_[span.last].row_ratios;
    const std::vector<int64_t>& ratios = forced.empty() ? ratios_ : forced;
    if (ratios.size() < 2 || !CanShareRows(span.first, span.last)) return;
    double all = 1;
    for (int layer = span.first; layer <= span.last; ++layer) all += layers_[layer].cycles;
    span.parts = 0;
    span.parallel_fraction = 0;
    for (const Fraction fraction : Fractions(ratios)) {
      double cycles = 0;
      bool works = false;
      for (int layer = span.first;
           const Range steps : Demand(table_, span.first, span.last, fraction)) {
        const LayerAccess& access = table_.layer(layer);
        works |= steps.size() > 0;
        cycles += layers_[layer++].cycles * static_cast<double>(access.Rows(steps).size()) /
                  static_cast<double>(access.rows);
      }
      span.parts += works ? 1 : 0;
      // The ratios are those of the cores' speeds, and the first core runs what is not shared.
      const double speed =
          static_cast<double>(fraction.to - fraction.from) / static_cast<double>(ratios[0]);
      span.parallel_fraction = std::max(span.parallel_fraction, cycles / speed / all);
    }
  }

  Work WorkOf(int index, int64_t items, int64_t most_steps) const {
    const Layer& layer = layers_[index];
    const LayerAccess& access = table_.layer(index);
    double cycles = layer.cycles + static_cast<double>(items) * item_cycles_[index];
    if (feeds_reformat_[index] && options_.fold_output_layout && !IsFolded(access.steps, items)) {
      cycles += UnfoldedPenalty(index);
    }
    return {cycles, layer.LeastScratch(),
            layer.UsefulScratch(std::max<int64_t>(access.Rows({0, most_steps}).size(), 1))};
  }

  // Not a real cost: it makes a fold win unless that would be much slower.
  double UnfoldedPenalty(int layer) const { return 0.1 * layers_[layer].cycles + 4000; }

  // Adds the choice with each of a few amounts of kernel scratch, for one thread and for all.
  // `private_bytes` are what each thread needs besides.
  void Add(TaskChoice base, const Span& span, int64_t private_bytes,
           const std::vector<Work>& works) {
    int64_t least = 0;
    int64_t useful = 0;
    for (const Work& work : works) {
      least = std::max(least, work.least_scratch);
      useful = std::max(useful, work.useful_scratch);
    }
    if (base.packing != Packing::kWhole && feeds_reformat_[span.last] &&
        options_.fold_output_layout) {
      base.cycles += UnfoldedPenalty(span.last);
    }
    for (int64_t scratch = least;;
         scratch = std::min(useful, std::max(3 * scratch, useful / 27 + 1))) {
      TaskChoice choice = base;
      choice.kernel_scratch = RoundUp(scratch, table_.alignment());
      for (const Work& work : works) {
        choice.cycles += work.cycles *
                         (1 + CostModel::Cramped(scratch, work.least_scratch, work.useful_scratch));
      }
      const int64_t own_bytes = private_bytes + choice.kernel_scratch;
      choice.bytes += own_bytes;
      if (!layers_[span.last].forced_split || span.parts == 1) choices_.push_back(choice);
      const bool worth_sharing =
          choice.cycles > kFewestSharedCycles || layers_[span.last].forced_split;
      if (span.parts > 1 && choice.packing != Packing::kOverlapped && worth_sharing) {
        choice.parallelism = Parallelism::kRows;
        choice.bytes += (span.parts - 1) * own_bytes;
        choice.cycles = choice.cycles * span.parallel_fraction + cost_.Barrier(span.outer_bytes);
        choices_.push_back(choice);
      }
      if (scratch >= useful) return;
    }
  }

  void AddWhole(const Span& span) {
    const int layer = span.last;
    const int overwritten = table_.InPlaceInput(layer);
    const int64_t saved = overwritten < 0 ? 0 : table_.Bytes(overwritten);
    Add({.first = layer,
         .last = layer,
         .cycles = cost_.Reuse(span.outer_bytes, span.outer_bytes - saved),
         .bytes = live_[layer] - saved},
        span, 0, {WorkOf(layer, 1, table_.layer(layer).steps)});
  }

  void AddSideBySide(int first, int last) {
    TaskChoice choice = {.first = first, .last = last, .parallelism = Parallelism::kLayers};
    std::vector<double> thread_cycles(ratios_.size());
    std::set<int> buffers;
    int64_t least = 0;
    int64_t whole_bytes = live_[last];
    int64_t touched = 0;
    for (int layer = first; layer <= last; ++layer) {
      const Work work = WorkOf(layer, 1, table_.layer(layer).steps);
      const size_t thread = (layer - first) % ratios_.size();
      thread_cycles[thread] +=
          work.cycles * static_cast<double>(ratios_[0]) / static_cast<double>(ratios_[thread]);
      least = std::max(least, RoundUp(work.least_scratch, table_.alignment()));
      choice.kernel_scratch =
          std::max(choice.kernel_scratch, RoundUp(work.useful_scratch, table_.alignment()));
      for (const Access& access : table_.layer(layer).accesses) {
        if (!table_.InArena(access.buffer) || !buffers.insert(access.buffer).second) continue;
        touched += table_.Bytes(access.buffer);
        if (table_.use(access.buffer).last < last) whole_bytes += table_.Bytes(access.buffer);
      }
    }
    choice.cycles =
        *std::max_element(thread_cycles.begin(), thread_cycles.end()) + cost_.Barrier(touched);
    for (int variant = 0; variant < 2; ++variant) {
      choice.bytes = whole_bytes + (last - first + 1) * choice.kernel_scratch;
      choices_.push_back(choice);
      choice.cycles *= 1 + CostModel::Cramped(least, least, choice.kernel_scratch);
      choice.kernel_scratch = least;
    }
  }

  // The longest chain's stripes contain those of every shorter one, so they are ordered just once.
  // `previous_count` lets it skip a size that cuts the layers as the last one did.
  void AddStriped(const std::vector<Span>& spans, int64_t stripe_bytes, int64_t& previous_count) {
    const int last = spans[0].last;
    int length = 0;
    int64_t count = 0;
    for (const Span& span : spans) {
      const LayerAccess& layer = table_.layer(span.first);
      count += CeilDiv(layer.steps, StripeSteps(layer, stripe_bytes));
      if (++length > 1 && count > kStripesInProgram / table_.layer_count()) break;
    }
    if (count == length || std::exchange(previous_count, count) == count) return;

    const std::vector<Stripe> stripes = OrderStripes(table_, last - length + 1, last, stripe_bytes);
    std::map<int, Occupancy> occupancies = FindOccupancies(table_, stripes);
    std::vector<int64_t> items(length);  // From `last` back.
    std::vector<int64_t> most_steps(length);
    for (const Stripe& stripe : stripes) {
      ++items[last - stripe.layer];
      most_steps[last - stripe.layer] =
          std::max(most_steps[last - stripe.layer], stripe.steps.size());
    }

    std::vector<int64_t> load(stripes.size());
    std::vector<Work> works;
    int64_t lines = 0, apart_bytes = 0, reread_bytes = 0;
    double line_move_cycles = 0;
    for (int i = 0; i < length; ++i) {
      const Span& span = spans[i];
      works.push_back(WorkOf(span.first, items[i], most_steps[i]));
      reread_bytes += std::max<int64_t>(items[i] - 1, 0) * table_.layer(span.first).weight_bytes;
      for (const int buffer : span.born) {
        const Occupancy& line = occupancies[buffer];
        line.AddTo(load);
        ++lines;
        apart_bytes += line.Peak();
        line_move_cycles += cost_.LineMoves(line.LineMovesAlone());
      }
      const auto add = [&](Packing packing, int64_t pool, int64_t saved, double copy_cycles) {
        const int64_t near = pool + span.weight_bytes;
        const double memory = cost_.Reuse(span.inner_bytes + reread_bytes, near) +
                              cost_.Reuse(span.outer_bytes, span.outer_bytes + near);
        const int64_t origins = OriginBytes(table_, lines + (saved > 0 ? 2 : 0));
        Add({.first = span.first,
             .last = last,
             .packing = packing,
             .stripe_bytes = stripe_bytes,
             .cycles = memory + copy_cycles,
             .bytes = span.whole_bytes - saved},
            span, pool + origins, works);
      };
      if (i > 0) add(Packing::kApart, apart_bytes, 0, line_move_cycles);
      // A halo is then moved out of the way as well as back.
      if (lines > 1) add(Packing::kShared, Highest(load), 0, 2 * line_move_cycles);
      const auto [pool, saved] = Overlap(span, occupancies, load);
      if (saved > 0) {
        add(Packing::kOverlapped, pool, saved,
            2 * line_move_cycles + cost_.LineMoves({3, saved * 2 / 3}));
      }
    }
  }

  // The pool with the dying input and the result in it, and the bytes that they take when whole.
  std::pair<int64_t, int64_t> Overlap(const Span& span, std::map<int, Occupancy>& occupancies,
                                      std::vector<int64_t> load) const {
    int64_t saved = 0;
    if (const int input = table_.DyingInput(span.first, span.last); input >= 0) {
      Occupancy line = occupancies[input];
      line.Enter(table_.Bytes(input));
      line.AddTo(load);
      saved += table_.Bytes(input);
    }
    if (const int result = table_.NewResult(span.first, span.last); result >= 0) {
      Occupancy line = occupancies[result];
      line.Leave();
      line.AddTo(load);
      load.push_back(table_.Bytes(result));
      saved += table_.Bytes(result);
    }
    return {Highest(load), saved};
  }

  const AccessTable& table_;
  const std::vector<Layer>& layers_;
  const CodegenOptions& options_;
  CostModel cost_;
  std::vector<int64_t> ratios_;
  std::vector<bool> feeds_reformat_;
  std::vector<int64_t> live_;  // By layer: the arena buffers that exist while it runs.
  std::vector<double> item_cycles_;
  std::vector<TaskChoice> choices_;
};

}  // namespace

std::vector<std::vector<TaskChoice>> ListChoices(const AccessTable& table,
                                                 const CodegenOptions& options) {
  Estimator estimator(table, options);
  std::vector<std::vector<TaskChoice>> choices(table.layer_count());
  for (int last = 0; last < table.layer_count(); ++last) choices[last] = estimator.EndingAt(last);
  return choices;
}

}  // namespace aotc::codegen
