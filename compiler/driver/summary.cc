#include "compiler/driver/summary.h"

#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "codegen/package/report.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/io/samples.h"
#include "compiler/ir/names.h"

namespace aotc {
namespace {

// By their numbers in the report: "3 of 12 layers (0, 4-5)".
std::string XnnpackLayers(const std::vector<LayerReport>& layers) {
  constexpr size_t kMostRuns = 8;
  const auto uses = [&](size_t i) { return i < layers.size() && layers[i].on_xnnpack; };
  std::vector<std::string> runs;
  int64_t count = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!uses(i)) continue;
    ++count;
    if (i == 0 || !uses(i - 1)) {
      runs.push_back(absl::StrCat(i));
    } else if (!uses(i + 1)) {
      absl::StrAppend(&runs.back(), "-", i);
    }
  }
  if (count == 0) return "no layers";
  if (runs.size() > kMostRuns) {
    runs.resize(kMostRuns);
    runs.emplace_back("...");
  }
  return absl::StrCat(count, " of ", layers.size(), " layers (", absl::StrJoin(runs, ", "), ")");
}

std::string PortDetails(const Port& port) {
  constexpr size_t kMostLabels = 3;
  const PortNotes& notes = port.notes;
  std::vector<std::string> parts;
  if (port.type.quantized()) {
    parts.push_back(absl::StrFormat("scale %.9g, zero point %d", port.type.element.scale(),
                                    port.type.element.zero_point()));
  }
  if (notes.is_unsigned) parts.emplace_back("unsigned");
  if (!notes.encoding.empty()) parts.push_back(notes.encoding);
  if (!notes.mean.empty()) {
    parts.push_back(absl::StrCat("mean ", absl::StrJoin(notes.mean, ","), ", std ",
                                 absl::StrJoin(notes.deviation, ",")));
  }
  if (!notes.labels.empty()) {
    parts.push_back(
        absl::StrCat(notes.labels.size(), " labels: ", FirstFewQuoted(notes.labels, kMostLabels)));
  }
  return absl::StrJoin(parts, "; ");
}

std::string RamDetails(const GeneratedModel& model) {
  std::string text = absl::StrCat(ByteCount(TotalRamBytes(model)),
                                  " in all: ", WithCommas(model.arena_bytes), " of arena");
  if (model.state_bytes > 0)
    absl::StrAppend(&text, ", ", WithCommas(model.state_bytes), " of state");
  if (IoBytes(model) > 0)
    absl::StrAppend(&text, ", ", WithCommas(IoBytes(model)), " of inputs and outputs");
  return text;
}

void AppendStreamRows(const Streaming& streaming, Rows& rows) {
  rows.push_back(
      {"stream", absl::StrCat("each call takes ", WithCommas(streaming.hop), " of the window's ",
                              WithCommas(streaming.window), " frames. A whole window takes ",
                              WithCommas(streaming.window_macs), " MACs")});
  if (streaming.edge_macs > 0) {
    rows.push_back({"", absl::StrCat("frames that padding reaches are computed on each call: ",
                                     WithCommas(streaming.edge_macs), " MACs")});
  }
  for (const WindowedLayers& part : streaming.windowed) {
    rows.push_back(
        {"", absl::StrCat(
                 Quoted(FirstName(part.name)), " (", part.op, ") runs over a window of ",
                 WithCommas(part.frames), " frames kept in state, because ", part.reason, ": ",
                 WithCommas(part.macs), " MACs",
                 part.layers > 1 ? absl::StrCat(" with the ", part.layers - 1, " after it") : "")});
  }
}

}  // namespace

std::string DescribePorts(const Graph& graph) {
  Rows rows;
  const auto add = [&](const char* role, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      const TensorType& type = port.type;
      rows.push_back({role, port.name, absl::StrCat(Name(type.dtype()), ToString(type.shape))});
      if (std::string details = PortDetails(port); !details.empty())
        rows.back().push_back(std::move(details));
    }
  };
  add("input ", InputPorts(graph));
  add("output", OutputPorts(graph));
  return Table(rows, 2);
}

std::string DescribeCost(const GeneratedModel& model, std::optional<int64_t> code_bytes) {
  Rows rows = {
      {"RAM   ", RamDetails(model)},
      {"flash", ByteCount(WeightBytes(model)) + " of weights, plus " +
                    (code_bytes ? ByteCount(*code_bytes) + " of code" : "code (see aotc bench)")},
      {"MACs", absl::StrCat(WithCommas(model.macs), " in ", model.layers.size(), " layers")},
      {"XNNPACK", XnnpackLayers(model.layers)}};
  if (model.streaming) AppendStreamRows(*model.streaming, rows);
  return Table(rows, 2);
}

}  // namespace aotc
