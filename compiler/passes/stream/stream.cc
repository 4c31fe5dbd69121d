#include "compiler/passes/stream/stream.h"

#include <map>
#include <utility>
#include <vector>

#include "compiler/ir/annotations.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"
#include "compiler/passes/stream/plan.h"

namespace aotc {
namespace {

Tensor FramesOf(const Tensor& tensor, int axis, Range frames) {
  Slice slice = {Shape(tensor.shape().size(), 0), tensor.shape()};
  slice.begin[axis] = frames.begin;
  slice.shape[axis] = frames.size();
  return ResultOf(slice, {tensor});
}

class Streamer {
 public:
  Streamer(const Graph& source, const StreamPlan& plan)
      : source_(source),
        plan_(plan),
        b_(graph_),
        results_(source.id_limit()),
        heads_(source.id_limit()),
        silences_(source.id_limit()) {}

  absl::StatusOr<Graph> Run() && {
    // Ports come first and last, so that they keep their order.
    for (const Node* input : source_.inputs()) AddInput(*input);
    for (const Node& node : source_.nodes()) {
      if (node.As<Input>() || node.As<Output>()) continue;
      b_.set_name(node.name());
      if (plan_.sequences[node.id()]) {
        AddSequence(node, *plan_.sequences[node.id()]);
      } else {
        AddWhole(node);
      }
      AOTC_RETURN_IF_ERROR(b_.status());
    }
    for (const Node* output : source_.outputs()) {
      const Sequence* sequence = plan_.Find(output->input());
      b_.set_name(output->name());
      const Value value =
          sequence ? Get(output->input(), OutputFrames(*sequence), false) : Whole(output->input());
      AOTC_RETURN_IF_ERROR(b_.status());
      graph_.AddOutput(output->name(), value);
    }
    graph_.RemoveDeadNodes();
    return std::move(graph_);
  }

 private:
  // Null if there are no such frames.
  Value Get(Value value, Range frames, bool for_head) {
    const Sequence& sequence = *plan_.Find(value);
    const int axis = sequence.map.axis, id = value.node->id();
    frames = frames.Within(sequence.extent);
    if (frames.size() == 0) return {};
    const int64_t split = sequence.EndOfHead(frames, for_head);
    std::vector<Value> parts;
    if (split > frames.begin) {
      parts.push_back(b_.SliceAxis(heads_[id], axis, frames.begin, split - frames.begin));
    }
    if (split < frames.end) {
      parts.push_back(
          b_.SliceAxis(results_[id][0], axis, split - sequence.wanted.begin, frames.end - split));
    }
    return b_.Concat(std::move(parts), axis);
  }

  Value Whole(Value value) {
    const Sequence* sequence = plan_.Find(value);
    return sequence ? Get(value, {0, sequence->extent}, false)
                    : results_[value.node->id()][value.index];
  }

  void AddWhole(const Node& node) {
    std::vector<Value> inputs;
    for (const Value input : node.inputs()) inputs.push_back(Whole(input));
    results_[node.id()] = b_.AddAll(node.op(), std::move(inputs));
  }

  void AddInput(const Node& node) {
    TensorType type = node.type();
    const Sequence* sequence = plan_.Find(node.result());
    if (sequence) type.shape[plan_.axis] = plan_.hop;
    results_[node.id()] = {graph_.AddInput(node.name(), type)};
    if (!sequence) return;
    b_.set_name(node.name());
    silences_[node.id()] =
        type.quantized() ? Tensor::Of(node.type(), {static_cast<double>(type.element.zero_point())})
                         : Tensor(node.type());
    Remember(node, *sequence);
  }

  Value Compute(const Node& node, const TimeMap& map, Range frames, bool for_head) {
    std::vector<Value> inputs;
    for (const Value input : node.inputs()) {
      const Tensor* constant = input.constant();
      if (!constant) {
        inputs.push_back(Get(input, map.frames(frames), for_head));
      } else if (JoinsFrames(node) && input.shape()[map.axis] > 1) {
        inputs.push_back(b_.Constant(FramesOf(*constant, map.axis, frames)));
      } else {
        inputs.push_back(Whole(input));
      }
    }
    return b_.ok() ? AddFrames(b_, node, map, frames, std::move(inputs)) : b_.Fail(b_.status());
  }

  void AddSequence(const Node& node, const Sequence& sequence) {
    if (!sequence.is_last) {
      std::vector<Tensor> inputs;
      for (const Value input : node.inputs()) {
        inputs.push_back(input.constant() ? *input.constant() : silences_[input.node->id()]);
      }
      Tensor& silence = silences_[node.id()] = Tensor(node.type());
      node.op().Evaluate(inputs, {&silence, 1});
    }
    if (sequence.head > 0)
      heads_[node.id()] = Compute(node, sequence.map, {0, sequence.head}, true);
    if (sequence.computed.size() == 0) return;
    results_[node.id()] = {Compute(node, sequence.map, sequence.computed, false)};
    Remember(node, sequence);
  }

  // Puts the frames of earlier calls ahead of those that this one computed.
  void Remember(const Node& node, const Sequence& sequence) {
    const Range past = {sequence.wanted.begin, sequence.computed.begin};
    if (past.size() == 0) return;
    const int axis = sequence.map.axis;
    const std::string variable = absl::StrCat("history ", node.id(), " of ", node.name());
    Value& frames = results_[node.id()][0];
    frames = b_.Concat(
        {b_.Add(ReadState{variable, FramesOf(silences_[node.id()], axis, past)}, {}), frames},
        axis);
    b_.AddAll(WriteState{variable}, {b_.SliceAxis(frames, axis, sequence.advance, past.size())});
  }

  const Graph& source_;
  const StreamPlan& plan_;
  Graph graph_;
  GraphBuilder b_;
  // By the id of a node of the source. A sequence's result is its wanted frames.
  std::vector<std::vector<Value>> results_;
  std::vector<Value> heads_;
  std::vector<Tensor> silences_;  // What a window of zeros gives.
};

int64_t FramesRead(const Node& node, const StreamPlan& plan) {
  const Sequence* own = plan.Find(node.result());
  for (const Value input : node.inputs()) {
    const Sequence* source = plan.Find(input);
    if (source && source->is_last) return FramesRead(*input.node, plan);
    if (source)
      return own ? own->map.frames({0, own->extent}).Within(source->extent).size() : source->extent;
  }
  return 0;
}

Streaming Describe(const Graph& graph, const StreamPlan& plan) {
  Streaming streaming = {plan.axis, plan.window, plan.hop, graph.Macs()};
  std::map<const Node*, size_t> follows;  // The entry of `windowed` that a node is part of.
  for (const Node& node : graph.nodes()) {
    const Sequence* sequence = plan.Find(node.result());
    if (sequence && !sequence->is_last) {
      const int64_t late =
          Range{std::max(sequence->steady.end, sequence->computed.begin), sequence->computed.end}
              .size();
      streaming.edge_macs += node.Macs() / sequence->extent * (sequence->head + late);
      continue;
    }
    for (const Value input : node.inputs()) {
      if (follows.contains(input.node)) follows[&node] = follows[input.node];
    }
    if (!follows.contains(&node) && !plan.obstacles[node.id()].empty()) {
      follows[&node] = streaming.windowed.size();
      streaming.windowed.push_back({node.name(), std::string(node.op().name()),
                                    plan.obstacles[node.id()], FramesRead(node, plan)});
    }
    if (!follows.contains(&node) || node.types().empty()) continue;
    WindowedLayers& part = streaming.windowed[follows[&node]];
    part.layers += part.layers == 0 || !OnlyMoves(node) ? 1 : 0;
    part.macs += node.Macs();
  }
  return streaming;
}

}  // namespace

absl::StatusOr<Graph> Streamed(const Graph& graph, const StreamOptions& options) {
  AOTC_ASSIGN_OR_RETURN(const StreamPlan plan, PlanStream(graph, options));
  AOTC_ASSIGN_OR_RETURN(Graph streamed, Streamer(graph, plan).Run());
  Annotations annotations = graph.annotations();
  annotations.streaming = Describe(graph, plan);
  streamed.Annotate(std::move(annotations));
  return streamed;
}

}  // namespace aotc
