#include "compiler/quantize/simulator.h"

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/quantize/placement.h"

namespace aotc {
namespace {

void MultiplyBatches(InputTensors in, Tensor& out) {
  const int64_t rows = out.shape().end()[-2], columns = out.shape().back(),
                depth = in[0].shape().back();
  const auto for_each_batch = [&](const Tensor& x) {
    Shape shape = out.shape();
    std::copy_n(x.shape().rbegin(), 2, shape.rbegin());
    return Broadcasted(x, shape);
  };
  const Tensor a = for_each_batch(in[0]), b = for_each_batch(in[1]);
  const absl::Span<float> results = out.mutable_data<float>();
  for (int64_t i = 0; i < out.size() / (rows * columns); ++i) {
    MultiplyMatrices(a.data<float>().data() + i * rows * depth,
                     b.data<float>().data() + i * columns * depth, rows, columns, depth,
                     &results[i * rows * columns]);
  }
}

bool HasFloatLimits(const Node& node) {
  const ResultSpec* spec = ResultSpecOf(node.op());
  return spec && spec->clamps() && IsFloat(node.result());
}

void Limit(const Node& node, Tensor& result) {
  if (!HasFloatLimits(node)) return;
  const float min = ResultSpecOf(node.op())->min, max = ResultSpecOf(node.op())->max;
  for (float& x : result.mutable_data<float>()) x = std::min(std::max(x, min), max);
}

}  // namespace

Simulator::Simulator(const Graph& prepared) : graph_(prepared) {
  for (const Node* node : AllNodes(prepared)) {
    if (IsFloatLayer(*node))
      SetWeights(*node, *node->input(1).constant(), *node->input(2).constant());
  }
}

void Simulator::SetWeights(const Node& layer, const Tensor& filter, const Tensor& bias) {
  layers_.insert_or_assign(&layer, FloatLayer(layer, filter, bias));
}

void Simulator::ComputeUnlimited(const Node& node, InputTensors in, absl::Span<Tensor> out) const {
  if (const auto layer = layers_.find(&node); layer != layers_.end()) {
    layer->second.Run(in[0], out[0]);
  } else if (const auto table = tables_.find(&node); table != tables_.end()) {
    node.op().Evaluate({table->second, in[1]}, out);
  } else if (node.As<BatchMatMul>() && IsFloat(node.result()) && out[0].size() > 0) {
    MultiplyBatches(in, out[0]);
  } else {
    (HasFloatLimits(node) ? WithResultSpec(node.op(), {}) : node.op()).Evaluate(in, out);
  }
}

absl::Status Simulator::Watch(InputTensors inputs, State& state, Watcher watch) const {
  const auto run = [&](const Node& node, InputTensors in, absl::Span<Tensor> out) {
    ComputeUnlimited(node, in, out);
    watch(node, in, out[0]);
    Limit(node, out[0]);
  };
  return Evaluate(graph_, inputs, &state, nullptr, run).status();
}

absl::Status Simulator::Run(InputTensors inputs, State& state, Editor edit,
                            absl::Span<const std::vector<Tensor>> known) const {
  const auto run = [&](const Node& node, InputTensors in, absl::Span<Tensor> out) {
    if (known.empty()) {
      ComputeUnlimited(node, in, out);
      Limit(node, out[0]);
    } else {
      std::ranges::copy(known.front(), out.begin());
      known.remove_prefix(1);
    }
    edit(node, out);
  };
  return Evaluate(graph_, inputs, &state, nullptr, run).status();
}

absl::Status Sweep(const Graph& graph, const SampleSource& samples, int64_t most,
                   std::string_view activity, SampleJob job) {
  constexpr unsigned kMostThreads = 16;  // Each holds a sample's tensors.
  const bool stateful = HasState(graph);
  const int64_t threads =
      stateful ? 1 : std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  const int64_t count = std::min(most, samples.count);
  std::vector<std::map<int, State>> states(threads);
  std::deque<std::future<absl::StatusOr<std::function<void()>>>> running;
  int64_t started = 0;
  const auto start_more = [&](int64_t done) -> absl::Status {
    for (; started < std::min(count, done + threads); ++started) {
      const int64_t index = stateful ? started : started * samples.count / count;
      AOTC_ASSIGN_OR_RETURN(std::vector<Tensor> inputs, samples.read(index));
      running.push_back(std::async(std::launch::async, [job, index, inputs = std::move(inputs),
                                                        &own = states[started % threads]] {
        return job(index, inputs, own);
      }));
    }
    return absl::OkStatus();
  };
  AOTC_RETURN_IF_ERROR(start_more(0));
  for (int64_t done = 0; done < count; ++done) {
    if (samples.progress) samples.progress(activity, done, count);
    AOTC_ASSIGN_OR_RETURN(const std::function<void()> merge, running.front().get());
    running.pop_front();
    AOTC_RETURN_IF_ERROR(start_more(done + 1));
    merge();
  }
  return absl::OkStatus();
}

}  // namespace aotc
