#include "compiler/passes/stream/plan.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/sensor/spectrum.h"
#include "compiler/ops/sequence.h"
#include "compiler/passes/framework/match.h"

namespace aotc {
namespace {

// Edges take code and state of their own, so a plan with more of them must save this much.
constexpr double kWorthEdges = 0.8;

int64_t FloorDivide(int64_t a, int64_t b) { return a >= 0 ? a / b : -((b - 1 - a) / b); }

// The frames of a result that read nothing outside `inside`.
Range FramesWithin(const IndexMap& map, Range inside) {
  return {-FloorDivide(map.first - inside.begin * map.divisor, map.scale),
          FloorDivide(inside.end * map.divisor - 1 - map.last, map.scale) + 1};
}

bool IsSameAtAllTimes(const Tensor& constant, int axis) {
  const AxisSplit split(constant.shape(), axis);
  const size_t frame = split.inner * ByteSize(constant.type().dtype());
  for (int64_t i = 0; i < split.outer; ++i) {
    const std::string_view row =
        constant.bytes().substr(i * split.extent * frame, split.extent * frame);
    if (!row.starts_with(row.substr(frame))) return false;
  }
  return true;
}

bool IsFft(const Node& node) { return IsAnyOf<RealFft, InverseRealFft, FixedFft>(&node); }

class Planner {
 public:
  // A layer streams only if this share of its frames is steady.
  Planner(const Graph& graph, int axis, int64_t window, double least_steady)
      : graph_(graph),
        least_steady_(least_steady),
        plan_{axis, window, 1, std::vector<std::optional<Sequence>>(graph.id_limit()),
              std::vector<std::string>(graph.id_limit())} {
    for (const Node& node : graph.nodes()) Follow(node);
    if (whole_inputs_ = InputsOutsideTime(); !whole_inputs_.empty()) {
      std::ranges::fill(plan_.sequences, std::nullopt);
      std::ranges::fill(plan_.obstacles, "");
      all_periods_ = 1;
      for (const Node& node : graph.nodes()) Follow(node);
    }
    for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
      std::optional<Sequence>& sequence = plan_.sequences[node->id()];
      if (!sequence) continue;
      sequence->is_last |= OnlyMoves(*node) && !FeedsStream(*node);
      if (!sequence->is_last) least_hop_ = std::lcm(least_hop_, sequence->period);
    }
  }

  int64_t least_hop() const { return least_hop_; }

  // Whether anything that matters streams.
  bool Gains() const {
    return !FirstObstacle() || std::ranges::any_of(graph_.nodes(), [&](const Node& node) {
      return !node.inputs().empty() && Streams(node.result()) && !OnlyMoves(node) &&
             !IsElementwise(&node);
    });
  }

  std::optional<std::string> FirstObstacle() const {
    for (const Node& node : graph_.nodes()) {
      const std::string& obstacle = plan_.obstacles[node.id()];
      if (obstacle.empty()) continue;
      return absl::StrCat("the first layer, ", Quoted(node.name()), " (", node.op().name(),
                          "), needs the whole window, because ", obstacle);
    }
    return std::nullopt;
  }

  // From the outputs back: what each layer must compute for those after it.
  StreamPlan For(int64_t hop) const {
    StreamPlan plan = plan_;
    plan.hop = hop;
    for (std::optional<Sequence>& sequence : plan.sequences) {
      if (sequence) sequence->advance = hop / sequence->period * sequence->divisor;
    }
    for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) {
      std::optional<Sequence>& own = plan.sequences[node->id()];
      if (own) ChooseComputed(*node, *own);
      for (const Value input : node->inputs()) {
        if (!Streams(input)) continue;
        Sequence& source = *plan.sequences[input.node->id()];
        if (!own) {
          Want(source, node->As<Output>() ? OutputFrames(source) : Range{0, source.extent}, false);
          continue;
        }
        if (own->head > 0) Want(source, own->map.frames({0, own->head}), true);
        if (own->computed.size() > 0) Want(source, own->map.frames(own->computed), false);
      }
    }
    return plan;
  }

  // About how many operations a call takes.
  double Work(int64_t hop) const {
    constexpr int64_t kOperationsInFft = 10;
    const StreamPlan plan = For(hop);
    double work = 0;
    for (const Node& node : graph_.nodes()) {
      if (node.inputs().empty() || node.types().empty() || OnlyMoves(node)) continue;
      const int64_t whole = std::max(
          node.Macs(), node.input().type().elements() * (IsFft(node) ? kOperationsInFft : 1));
      const Sequence* sequence = plan.Find(node.result());
      work += static_cast<double>(whole) *
              (sequence ? static_cast<double>(sequence->head + sequence->computed.size()) /
                              static_cast<double>(sequence->extent)
                        : 1);
    }
    return work;
  }

 private:
  bool Streams(Value value) const { return plan_.Find(value) && !plan_.Find(value)->is_last; }

  bool FeedsStream(const Node& node) const {
    return std::ranges::any_of(node.result().users(), [&](const Node* user) {
      const Sequence* next = plan_.Find(user->result());
      return user->As<Output>() || (next && (!next->is_last || next->extent == 1));
    });
  }

  // An input may have the window's extent by chance. Its axis is time only if its frames meet the
  // first input's, or reach an output or a layer that streams.
  std::vector<const Node*> InputsOutsideTime() const {
    std::vector<bool> timed(graph_.id_limit());
    const auto is_timed = [&](Value x) { return Streams(x) && timed[x.node->id()]; };
    timed[graph_.inputs()[0]->id()] = true;
    for (const Node& node : graph_.nodes()) {
      if (node.inputs().empty() || !plan_.sequences[node.id()]) continue;
      timed[node.id()] = std::ranges::any_of(node.inputs(), is_timed) ||
                         (!OnlyMoves(node) && !IsElementwise(&node) && Streams(node.result()));
    }
    for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) {
      if (!timed[node->id()] && !node->As<Output>()) continue;
      for (const Value x : node->inputs()) timed[x.node->id()] = timed[x.node->id()] || Streams(x);
    }
    std::vector<const Node*> inputs;
    std::ranges::copy_if(graph_.inputs(), std::back_inserter(inputs), [&](const Node* input) {
      return Streams(input->result()) && !timed[input->id()];
    });
    return inputs;
  }

  void Follow(const Node& node) {
    if (node.As<Input>()) {
      const Shape& shape = node.type().shape;
      if (plan_.axis < std::ssize(shape) && shape[plan_.axis] == plan_.window &&
          std::ranges::count(whole_inputs_, &node) == 0) {
        plan_.sequences[node.id()] = {.map = {plan_.axis, plan_.axis, {}},
                                      .extent = plan_.window,
                                      .steady = {0, plan_.window}};
      }
      return;
    }
    const auto first =
        std::ranges::find_if(node.inputs(), [&](Value input) { return Streams(input); });
    if (first == node.inputs().end() || node.As<Output>()) return;
    const absl::StatusOr<Sequence> sequence =
        SequenceOf(node, static_cast<int>(first - node.inputs().begin()));
    if (!sequence.ok()) {
      plan_.obstacles[node.id()] = sequence.status().message();
      return;
    }
    plan_.sequences[node.id()] = *sequence;
    if (sequence->is_last && !OnlyMoves(node)) {
      plan_.obstacles[node.id()] = "it gives one frame for the whole window";
    }
  }

  // The steady frames that all the operands have in common.
  absl::StatusOr<Range> CommonFrames(const Node& node, const Sequence& source) const {
    Range steady = source.steady;
    for (const Value input : node.inputs()) {
      if (input.constant()) {
        if (!JoinsFrames(node) || IsSameAtAllTimes(*input.constant(), source.map.axis)) continue;
        return Unsupported("it has other constants for each frame");
      }
      if (!Streams(input)) return Unsupported("one of its operands holds for the whole window");
      const Sequence& other = *plan_.Find(input);
      if (other.map.axis != source.map.axis || other.period != source.period ||
          other.divisor != source.divisor || (!JoinsFrames(node) && input != node.input())) {
        return Unsupported("its operands do not keep time with each other");
      }
      steady = {std::max(steady.begin, other.steady.begin), std::min(steady.end, other.steady.end)};
    }
    return steady;
  }

  absl::StatusOr<Sequence> SequenceOf(const Node& node, int input) {
    const Sequence& source = *plan_.Find(node.input(input));
    Sequence sequence;
    AOTC_ASSIGN_OR_RETURN(sequence.map, MapTime(node, input, source.map.axis));
    AOTC_ASSIGN_OR_RETURN(const Range steady, CommonFrames(node, source));
    sequence.extent = node.type().shape[sequence.map.axis];
    sequence.is_last = sequence.extent == 1;
    if (sequence.is_last) return sequence;

    const IndexMap& frames = sequence.map.frames;
    sequence.steady = FramesWithin(frames, steady).Within(sequence.extent);
    const auto count = static_cast<double>(sequence.steady.size());
    if (count == 0) return Unsupported("padding reaches all of its frames");
    if (count < least_steady_ * static_cast<double>(sequence.extent)) {
      return Unsupported("padding reaches too many of its frames");
    }
    const int64_t period = source.period * frames.scale, divisor = source.divisor * frames.divisor;
    sequence.period = period / std::gcd(period, divisor);
    sequence.divisor = divisor / std::gcd(period, divisor);
    if (sequence.period > plan_.window || sequence.divisor > kMaxTensorBytes ||
        std::lcm(all_periods_, sequence.period) > plan_.window) {
      return Unsupported("no hop within the window fits its stride");
    }
    all_periods_ = std::lcm(all_periods_, sequence.period);
    return sequence;
  }

  static void Want(Sequence& sequence, Range frames, bool for_head) {
    frames = frames.Within(sequence.extent);
    if (frames.size() == 0) return;
    if (const int64_t end = sequence.EndOfHead(frames, for_head); end > frames.begin) {
      sequence.head = std::max(sequence.head, end);
      frames.begin = end;
    }
    Range& wanted = sequence.wanted;
    if (frames.size() == 0) return;
    wanted = wanted.size() == 0
                 ? frames
                 : Range{std::min(wanted.begin, frames.begin), std::max(wanted.end, frames.end)};
  }

  static void ChooseComputed(const Node& node, Sequence& sequence) {
    Range& wanted = sequence.wanted;
    if (sequence.is_last) {
      sequence.computed = wanted = {0, sequence.extent};
    } else if (node.As<Input>()) {
      sequence.computed = {sequence.extent - sequence.advance, sequence.extent};
      wanted = {
          std::min(wanted.size() > 0 ? wanted.begin : sequence.extent, sequence.computed.begin),
          sequence.extent};
    } else {
      const int64_t newest = std::min(wanted.end, sequence.steady.end);
      sequence.computed = {std::max(wanted.begin, newest - sequence.advance), wanted.end};
    }
  }

  const Graph& graph_;
  double least_steady_;
  StreamPlan plan_;
  std::vector<const Node*> whole_inputs_;
  int64_t all_periods_ = 1;
  int64_t least_hop_ = 1;
};

absl::StatusOr<int> TimeAxis(const Graph& graph, int64_t given) {
  if (graph.inputs().empty()) return Invalid("--stream: the model has no input");
  const Node& input = *graph.inputs()[0];
  const Shape& shape = input.type().shape;
  const int64_t axis = given < 0 ? given + std::ssize(shape) : given;
  if (axis >= 0 && axis < std::ssize(shape) && shape[axis] > 1 && input.type().elements() > 0) {
    return static_cast<int>(axis);
  }
  return Invalid("--stream ", given, ": input ", Quoted(input.name()), " has shape ",
                 ToString(shape),
                 ". Name an axis of it that holds several frames, counting from 0");
}

}  // namespace

int64_t Sequence::EndOfHead(Range frames, bool for_head) const {
  if (is_last || steady.begin == 0) return frames.begin;
  // A head reads only heads, or each layer would have to keep its whole window.
  return for_head ? frames.end : std::clamp(steady.begin, frames.begin, frames.end);
}

Range OutputFrames(const Sequence& sequence) {
  const bool only_new = !sequence.is_last && sequence.steady.end == sequence.extent;
  return Range{only_new ? sequence.extent - sequence.advance : 0, sequence.extent}.Within(
      sequence.extent);
}

absl::StatusOr<StreamPlan> PlanStream(const Graph& graph, const StreamOptions& options) {
  AOTC_ASSIGN_OR_RETURN(const int axis, TimeAxis(graph, options.axis));
  const int64_t window = graph.inputs()[0]->type().shape[axis];
  if (options.hop > window) {
    return Invalid("--hop ", *options.hop, " is more than the window of ", window, " frames");
  }
  std::vector<Planner> planners;
  for (const double least_steady : {1.0, 0.5, 0.0})
    planners.emplace_back(graph, axis, window, least_steady);

  const int64_t usual_hop = options.hop.value_or(planners.back().least_hop());
  const Planner* best = nullptr;
  const Planner* misfit = nullptr;
  for (const Planner& planner : planners) {
    if (!planner.Gains()) continue;
    if (options.hop && *options.hop % planner.least_hop() != 0) {
      misfit = misfit ? misfit : &planner;
    } else if (!best || planner.Work(usual_hop) < kWorthEdges * best->Work(usual_hop)) {
      best = &planner;
    }
  }
  if (best) return best->For(options.hop.value_or(best->least_hop()));
  if (misfit) {
    return Invalid("--hop ", *options.hop,
                   " does not fit the model's strides. It must be a multiple of ",
                   misfit->least_hop());
  }
  // A front end for one frame saves no work, but its caller no longer has to overlap the samples.
  const bool is_front_end = std::ranges::any_of(graph.nodes(), IsFft);
  if (is_front_end && options.hop && *options.hop % planners[0].least_hop() == 0) {
    return planners[0].For(*options.hop);
  }
  return Invalid("nothing can stream along axis ", axis, ": ", *planners.back().FirstObstacle(),
                 is_front_end && !options.hop ? ". To slide its frame over the samples, give --hop"
                                              : ". Compile it without --stream");
}

}  // namespace aotc
