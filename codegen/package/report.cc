#include "codegen/package/report.h"

#include <array>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/package/bundle.h"
#include "compiler/ir/boundary.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/pooling.h"
#include "nlohmann/json.hpp"

namespace aotc {
namespace {

using Json = nlohmann::ordered_json;

// Names from a model need not be UTF-8.
std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json Describe(const Port& port) {
  Json json = {{"name", port.name},
               {"identifier", port.identifier},
               {"dtype", Name(port.type.dtype())},
               {"shape", port.type.shape},
               {"bytes", port.type.bytes()}};
  if (port.type.quantized()) {
    json["scale"] = port.type.element.scale();
    json["zero_point"] = port.type.element.zero_point();
  }
  if (port.notes.is_unsigned) json["dtype"] = absl::StrCat("u", 8 * ByteSize(port.type.dtype()));
  if (port.arena_offset) json["arena_offset"] = *port.arena_offset;
  if (port.rows > 0) json["rows"] = port.rows;
  if (!port.notes.mean.empty()) {
    json["mean"] = port.notes.mean;
    json["std"] = port.notes.deviation;
  }
  if (!port.notes.labels.empty()) json["labels"] = port.notes.labels;
  return json;
}

Json Describe(const Streaming& streaming) {
  Json windowed = Json::array();
  for (const WindowedLayers& part : streaming.windowed) {
    windowed.push_back({{"name", part.name},
                        {"op", part.op},
                        {"reason", part.reason},
                        {"frames", part.frames},
                        {"layers", part.layers},
                        {"macs", part.macs}});
  }
  return {{"axis", streaming.axis},
          {"window", streaming.window},
          {"hop", streaming.hop},
          {"window_macs", streaming.window_macs},
          {"edge_macs", streaming.edge_macs},
          {"windowed", windowed}};
}

Json Describe(const LayerReport& layer) {
  Json json = {{"name", layer.name},
               {"op", layer.op},
               {"kernel", layer.kernel},
               {"xnnpack", layer.on_xnnpack},
               {"result", layer.result},
               {"macs", layer.macs},
               {"estimated_cycles", std::llround(layer.cycles)},
               {"weight_bytes", layer.weight_bytes},
               {"parts", layer.parts},
               {"reads_layers", layer.links.reads_layers}};
  const auto add_if_any = [&](const char* key, const auto& items) {
    if (!items.empty()) json[key] = items;
  };
  add_if_any("reads_inputs", layer.links.reads_inputs);
  add_if_any("writes_outputs", layer.links.writes_outputs);
  add_if_any("reads_state", layer.links.reads_state);
  add_if_any("writes_state", layer.links.writes_state);
  if (!layer.tuning_key.empty()) {
    json["tuning_key"] = layer.tuning_key;
    json["candidates"] = layer.candidates;
  }
  return json;
}

Json Describe(const SplittingReport& splitting) {
  return {{"chains", splitting.chains},
          {"kernel_calls", splitting.kernel_calls},
          {"moved_bytes", splitting.moved_bytes},
          {"repeated_macs", splitting.repeated_macs},
          {"extra_work", splitting.extra_work}};
}

Json Describe(const BufferReport& buffer) {
  return {{"name", buffer.name},
          {"offset", buffer.offset},
          {"bytes", buffer.bytes},
          {"first_layer", buffer.first_layer},
          {"last_layer", buffer.last_layer}};
}

template <typename T>
Json Describe(const std::vector<T>& items) {
  Json json = Json::array();
  for (const T& item : items) json.push_back(Describe(item));
  return json;
}

template <typename... Ops>
const Window2D* WindowOf(const Node& node) {
  const Window2D* window = nullptr;
  ((window = node.As<Ops>() ? &node.As<Ops>()->window : window), ...);
  return window;
}

template <typename... Ops>
ResultSpec ResultSpecOf(const Node& node) {
  ResultSpec spec;
  ((spec = node.As<Ops>() ? node.As<Ops>()->output : spec), ...);
  return spec;
}

// In the words of a model's author: conv2d, add, relu.
void AppendComputed(const Node& node, Json& names) {
  if (node.As<Input>() || node.As<Constant>() || node.As<Output>()) return;
  if (const auto* fusion = node.As<Fusion>()) {
    for (const Node& inner : fusion->body->nodes()) AppendComputed(inner, names);
    return;
  }
  names.push_back(KindName(node));
  const ResultSpec spec =
      ResultSpecOf<Conv2D, DepthwiseConv2D, TransposedConv2D, Dense, BatchMatMul, Binary>(node);
  if (spec.min == 0 && (spec.max == 6 || std::isinf(spec.max))) {
    names.push_back(spec.max == 6 ? "relu6" : "relu");
  } else if (spec.clamps()) {
    names.push_back("clamp");
  }
}

// What a node knows and its layers do not. Pairs are height, then width.
Json Attributes(const Node& node) {
  Json json = Json::object();
  const Node& main = MainNode(node);
  if (const Window2D* window =
          WindowOf<Conv2D, ConvSums, DepthwiseConv2D, TransposedConv2D, MaxPool, AveragePool>(
              main)) {
    const auto& [rows, cols] = *window;
    json["window"] = {rows.size, cols.size};
    json["stride"] = {rows.stride, cols.stride};
    json["dilation"] = {rows.dilation, cols.dilation};
    json["padding"] = {{rows.padding.before, rows.padding.after},
                       {cols.padding.before, cols.padding.after}};
  }
  AppendComputed(node, json["computes"] = Json::array());
  return json;
}

Json DescribeLayers(const std::vector<LayerReport>& layers, const Graph& graph) {
  // A layer has the name, op and result of its node. Nodes that share all three cannot be told
  // apart, so they show attributes only if they agree.
  std::map<std::array<std::string, 3>, Json> attributes;
  for (const Node& node : graph.nodes()) {
    const Node& main = MainNode(node);
    if (main.types().empty()) continue;
    const Json own = Attributes(node);
    Json& known =
        attributes
            .try_emplace({node.name(), std::string(main.op().name()), ToString(main.type())}, own)
            .first->second;
    if (known != own) known = Json::object();
  }
  Json json = Json::array();
  for (const LayerReport& layer : layers) {
    json.push_back(Describe(layer));
    const auto found = attributes.find({layer.name, layer.op, layer.result});
    if (found != attributes.end()) json.back().update(found->second);
  }
  return json;
}

}  // namespace

int64_t IoBytes(const GeneratedModel& model) {
  int64_t bytes = 0;
  for (const auto* ports : {&model.inputs, &model.outputs}) {
    for (const Port& port : *ports) bytes += port.is_callers_buffer() ? port.type.bytes() : 0;
  }
  return bytes;
}

int64_t TotalRamBytes(const GeneratedModel& model) {
  return model.arena_bytes + model.state_bytes + IoBytes(model);
}

int64_t WeightBytes(const GeneratedModel& model) {
  int64_t bytes = std::ssize(model.weights);
  for (const Variant& variant : model.variants) bytes += std::ssize(variant.model.weights);
  return bytes;
}

Files ReportFiles(const GeneratedModel& model, const CodegenOptions& options, const Graph& graph,
                  const std::vector<FiredRewrite>& rewrites, const Origin& origin,
                  std::optional<int64_t> code_bytes) {
  Json report = {
      {"name", options.name},
      {"target", options.target->name},
      {"source", origin.file},
      {"flags", origin.flags},
      {"ram_bytes", TotalRamBytes(model)},
      {"arena_bytes", model.arena_bytes},
      {"state_bytes", model.state_bytes},
      {"io_bytes", IoBytes(model)},
      {"weight_bytes", WeightBytes(model)},
      {"code_bytes", code_bytes ? Json(*code_bytes) : Json()},
      {"flash_bytes", code_bytes ? Json(*code_bytes + std::ssize(model.weights)) : Json()},
      {"peak_live_bytes", model.peak_live_bytes},
      {"macs", model.macs},
      {"estimated_cycles", std::llround(model.cycles)},
      {"splitting", Describe(model.splitting)},
      {"inputs", Describe(model.inputs)},
      {"outputs", Describe(model.outputs)},
      {"rewrites", Json::object()},
      {"layers", nullptr},
      {"buffers", nullptr},
      {"summaries", nullptr}};
  if (model.streaming) report["stream"] = Describe(*model.streaming);
  // The long lists come last, because adding a key copies all the values.
  report["layers"] = DescribeLayers(model.layers, graph);
  report["buffers"] = Describe(model.buffers);
  for (const FiredRewrite& rewrite : rewrites) {
    report["rewrites"][rewrite.name] = rewrite.times;
    report["summaries"][rewrite.name] = rewrite.summary;
  }

  Files files;
  // With no "<" in it, the data cannot end its <script> element.
  std::string& page = files["report.html"] =
      absl::StrReplaceAll(Dump(report, -1), {{"<", "\\u003c"}});
  page = absl::StrReplaceAll(
      BundledSources().at("codegen/package/report.html"),
      {{"@report@", page}, {"@graph@", BundledSources().at("codegen/package/report_graph.js")}});
  // Equal code has an equal report.json, however it was asked for.
  for (const char* key : {"summaries", "source", "flags"}) report.erase(key);
  files["report.json"] = Dump(report, 2) + "\n";
  return files;
}

}  // namespace aotc
