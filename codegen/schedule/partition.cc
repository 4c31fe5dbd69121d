#include "codegen/schedule/partition.h"

#include <algorithm>
#include <limits>
#include <set>

#include "codegen/schedule/memory_planner.h"

namespace aotc::codegen {
namespace {

constexpr int kLongestChain = 48;
constexpr int kSegment = 256;  // No chain crosses a multiple of this, which bounds recursion.
constexpr int64_t kStripeBytes[] = {0, 2 << 10, 8 << 10, 32 << 10};

// The machine that the estimates assume. Only their ratios matter.
constexpr double kCyclesPerPiece = 150;
constexpr double kCyclesPerBarrier = 2500;
constexpr int64_t kNearCacheBytes = 32 << 10;
constexpr int64_t kFarCacheBytes = 768 << 10;

// What it costs to touch a byte, beyond the arithmetic, when this many bytes pass in between.
double CyclesPerByte(int64_t working_set, const Target& target) {
  if (target.Has(kMicrocontroller) || working_set <= kNearCacheBytes) return 0;
  return working_set <= kFarCacheBytes ? 0.004 : 0.03;
}

struct LayerFacts {
  std::vector<int> buffers;  // Not weights.
  int64_t weight_bytes = 0;
  int64_t touched_bytes = 0;
  double shared_rows = 0;  // The fraction of its input that both sides of a cut need.
  bool writes_state = false;
};

// From striping whole segments. A shorter chain's figures hardly differ.
struct StripeFacts {
  int64_t stripe_bytes;
  std::vector<int64_t> line_bytes;  // By buffer.
  std::vector<double> slide_cycles;
  std::vector<int64_t> pieces;  // By layer.
};

std::vector<LayerFacts> GatherLayerFacts(const Program& program) {
  std::vector<LayerFacts> all;
  for (const Layer& layer : program.layers) {
    LayerFacts& facts = all.emplace_back();
    std::set<int> seen;
    const int64_t rows = layer.rows();
    layer.ForEachAccess({0, rows}, [&](const Operand& operand, Range bytes) {
      const Buffer& buffer = program.buffers[operand.view.buffer];
      if (!seen.insert(operand.view.buffer).second) return;
      if (buffer.storage == Storage::kWeights) {
        facts.weight_bytes += buffer.bytes;
        return;
      }
      facts.buffers.push_back(operand.view.buffer);
      facts.touched_bytes += bytes.size();
      facts.writes_state |=
          buffer.storage == Storage::kState && operand.kind == Operand::Kind::kWrite;
    });
    for (const Operand& operand : layer.calls[0].operands) {
      if (operand.kind != Operand::Kind::kRead ||
          program.buffers[operand.view.buffer].storage != Storage::kArena) {
        continue;
      }
      const int64_t end = layer.calls[0].rows;
      const Range shared = {operand.Footprint({end / 2, end}).begin,
                            operand.Footprint({0, end / 2}).end};
      const auto size =
          static_cast<double>(std::max<int64_t>(operand.Footprint({0, end}).size(), 1));
      facts.shared_rows = std::max(facts.shared_rows, static_cast<double>(shared.size()) / size);
    }
  }
  return all;
}

StripeFacts GatherStripeFacts(const Program& program, const Striper& striper, int64_t stripe_bytes,
                              const Target& target) {
  const auto count = static_cast<int>(program.layers.size());
  StripeFacts facts = {stripe_bytes, std::vector<int64_t>(program.buffers.size()),
                       std::vector<double>(program.buffers.size()), std::vector<int64_t>(count)};
  for (int first = 0; first < count; first += kSegment) {
    const Task task =
        striper.Build(first, std::min(first + kSegment, count) - 1, stripe_bytes, {1});
    for (const LineBuffer& line : task.line_buffers) facts.line_bytes[line.buffer] = line.bytes;
    for (const std::vector<Piece>& part : task.parts) {
      for (const Piece& piece : part) {
        if (piece.layer != Piece::kSlide) {
          ++facts.pieces[piece.layer];
          continue;
        }
        facts.slide_cycles[task.line_buffers[piece.line_buffer].buffer] +=
            15 + static_cast<double>(piece.range.size()) / (2.0 * target.simd.lanes);
      }
    }
  }
  return facts;
}

class Estimator {
 public:
  Estimator(const Program& program, const Striper& striper, const CodegenOptions& options)
      : program_(program),
        striper_(striper),
        target_(*options.target),
        threads_(options.threads),
        layers_(GatherLayerFacts(program)),
        live_(program.layers.size() + 1) {
    for (const int64_t bytes : kStripeBytes) {
      stripes_.push_back(GatherStripeFacts(program, striper, bytes, target_));
    }
    for (int buffer = 0; buffer < static_cast<int>(program.buffers.size()); ++buffer) {
      const BufferUse& use = striper.use(buffer);
      if (program.buffers[buffer].storage != Storage::kArena || use.first < 0) continue;
      live_[use.first] += Bytes(buffer);
      live_[use.last + 1] -= Bytes(buffer);
    }
    for (size_t i = 1; i < live_.size(); ++i) live_[i] += live_[i - 1];
  }

  std::vector<TaskChoice> EndingAt(int last) const {
    std::vector<TaskChoice> choices;
    AddSingle(last, choices);
    for (const StripeFacts& stripes : stripes_) AddChains(last, stripes, choices);
    return choices;
  }

 private:
  int64_t Bytes(int buffer) const {
    return RoundUp(program_.buffers[buffer].bytes, target_.alignment());
  }
  int64_t Scratch(int layer) const {
    return RoundUp(program_.layers[layer].LeastScratch(), target_.alignment());
  }

  // Adds the choice as it is, and again shared between threads. `private_bytes` are each thread's.
  void Add(TaskChoice choice, int64_t private_bytes, double repeated_cycles, int64_t most_parts,
           std::vector<TaskChoice>& choices) const {
    choice.bytes += private_bytes;
    choices.push_back(choice);
    const int64_t parts = std::min<int64_t>(threads_, most_parts);
    if (parts < 2) return;
    const double largest_share =
        static_cast<double>(CeilDiv(most_parts, parts)) / static_cast<double>(most_parts);
    choice.parallel = true;
    choice.bytes += (parts - 1) * private_bytes;
    choice.cycles =
        choice.cycles * largest_share + repeated_cycles / (parts > 2 ? 1 : 2) + kCyclesPerBarrier;
    choices.push_back(choice);
  }

  int64_t MostParts(int index) const {
    const Layer& layer = program_.layers[index];
    return layer.in_order ? 1 : CeilDiv(layer.rows(), layer.grain);
  }

  void AddSingle(int index, std::vector<TaskChoice>& choices) const {
    const LayerFacts& facts = layers_[index];
    const int overwritten = InPlaceInput(program_, striper_, index);
    const int64_t saved = overwritten < 0 ? 0 : Bytes(overwritten);
    const double cycles = program_.layers[index].cycles + kCyclesPerPiece +
                          static_cast<double>(facts.touched_bytes) *
                              CyclesPerByte(facts.touched_bytes - saved, target_);
    Add({index, index, 0, false, cycles, live_[index] - saved}, Scratch(index), 0, MostParts(index),
        choices);
  }

  // Grows a chain backwards from `last`, one layer at a time.
  void AddChains(int last, const StripeFacts& stripes, std::vector<TaskChoice>& choices) const {
    int64_t whole_bytes = live_[last];
    int64_t line_bytes = 0, scratch = 0, weight_bytes = 0, touched_bytes = 0, outer_bytes = 0;
    int64_t most_parts = MostParts(last);
    double cycles = 0, reread_bytes = 0, repeated_cycles = 0, shared_rows = 0;
    const int earliest = std::max(last / kSegment * kSegment, last - kLongestChain + 1);
    for (int first = last; first >= earliest; --first) {
      const Layer& layer = program_.layers[first];
      const LayerFacts& facts = layers_[first];
      // A write to the state would have to wait for every stripe that reads the old value.
      if (facts.writes_state) return;
      for (const int buffer : facts.buffers) {
        const BufferUse& use = striper_.use(buffer);
        const bool in_arena = program_.buffers[buffer].storage == Storage::kArena;
        const auto next_reader = std::upper_bound(use.readers.begin(), use.readers.end(), first);
        const bool read_later = next_reader != use.readers.end() && *next_reader <= last;
        const bool writes = std::binary_search(use.writers.begin(), use.writers.end(), first);
        if (!read_later) outer_bytes += Bytes(buffer);
        if (in_arena && use.last == first && first < last) whole_bytes += Bytes(buffer);
        if (in_arena && use.first == first && use.last <= last) {
          whole_bytes -= Bytes(buffer);
          outer_bytes -= Bytes(buffer);
          line_bytes += stripes.line_bytes[buffer] + 4;
          cycles += stripes.slide_cycles[buffer];
        }
        // Two threads would both write the rows that they share.
        if (writes && read_later && (!in_arena || use.last > last)) most_parts = 1;
        if (writes && !read_later) most_parts = std::min(most_parts, MostParts(first));
      }
      if (layer.in_order) most_parts = 1;
      const auto pieces = static_cast<double>(stripes.pieces[first]);
      cycles += layer.cycles + pieces * kCyclesPerPiece;
      reread_bytes += std::max(pieces - 1, 0.0) * static_cast<double>(facts.weight_bytes);
      repeated_cycles += layer.cycles * std::min(shared_rows, 1.0);
      shared_rows += facts.shared_rows;
      weight_bytes += facts.weight_bytes;
      touched_bytes += facts.touched_bytes;
      scratch = std::max(scratch, Scratch(first));
      if (first == last) continue;

      const double inner = CyclesPerByte(line_bytes + weight_bytes, target_);
      const double outer = CyclesPerByte(outer_bytes + line_bytes, target_);
      const double memory =
          (static_cast<double>(std::max<int64_t>(touched_bytes - outer_bytes, 0)) +
           2 * reread_bytes) *
              inner +
          static_cast<double>(outer_bytes) * outer;
      const bool splits = most_parts > 1 && CanSplit(first, last);
      Add({first, last, stripes.stripe_bytes, false, cycles + memory, whole_bytes},
          RoundUp(line_bytes, target_.alignment()) + scratch, repeated_cycles,
          splits ? most_parts : 1, choices);
    }
  }

  // False if the chain reads a buffer that it writes only in part.
  bool CanSplit(int first, int last) const {
    for (int index = first; threads_ > 1 && index <= last; ++index) {
      for (const int buffer : layers_[index].buffers) {
        const BufferUse& use = striper_.use(buffer);
        if (use.first < first && use.writers.size() > 1 && use.writers.back() >= first &&
            !use.readers.empty() && use.readers.front() <= last) {
          return false;
        }
      }
    }
    return true;
  }

  const Program& program_;
  const Striper& striper_;
  const Target& target_;
  int threads_;
  std::vector<LayerFacts> layers_;
  std::vector<StripeFacts> stripes_;
  std::vector<int64_t> live_;  // By layer: the arena buffers that exist while it runs.
};

}  // namespace

Partitioner::Partitioner(const Program& program, const Striper& striper,
                         const CodegenOptions& options) {
  const Estimator estimator(program, striper, options);
  for (int last = 0; last < static_cast<int>(program.layers.size()); ++last) {
    choices_.push_back(estimator.EndingAt(last));
  }
}

std::optional<std::vector<TaskChoice>> Partitioner::Fastest(int64_t limit) const {
  // By the number of layers covered.
  std::vector<double> cycles(choices_.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<const TaskChoice*> final_choice(cycles.size());
  cycles[0] = 0;
  for (size_t end = 1; end < cycles.size(); ++end) {
    for (const TaskChoice& choice : choices_[end - 1]) {
      if (choice.bytes > limit || cycles[choice.first] + choice.cycles >= cycles[end]) continue;
      cycles[end] = cycles[choice.first] + choice.cycles;
      final_choice[end] = &choice;
    }
  }
  std::vector<TaskChoice> chosen;
  for (size_t end = choices_.size(); end > 0; end = chosen.back().first) {
    if (!final_choice[end]) return std::nullopt;
    chosen.push_back(*final_choice[end]);
  }
  std::reverse(chosen.begin(), chosen.end());
  return chosen;
}

int64_t Partitioner::LeastBytes() const {
  std::vector<int64_t> least(choices_.size() + 1, std::numeric_limits<int64_t>::max());
  least[0] = 0;
  for (size_t end = 1; end < least.size(); ++end) {
    for (const TaskChoice& choice : choices_[end - 1]) {
      least[end] = std::min(least[end], std::max(least[choice.first], choice.bytes));
    }
  }
  return least.back();
}

}  // namespace aotc::codegen
