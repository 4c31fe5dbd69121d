#include "codegen/emit/layers.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "absl/types/span.h"
#include "codegen/emit/memory_map.h"
#include "codegen/emit/text.h"
#include "codegen/emit/work_table.h"
#include "codegen/program/literals.h"
#include "codegen/symbols.h"

namespace aotc::codegen {
namespace {

// A C++ compiler takes more than linear time over one function.
constexpr size_t kActionsInSwitch = 64;
// For each call of a template, gcc walks all the names in the namespaces around it.
constexpr int kLayersInNamespace = 512;
constexpr size_t kMostKnownParams = 256;  // Each costs the C++ compiler time.

// Of rt::LineMove, which counts in units of 4 bytes. All its values are multiples of that.
bool FitsNarrowField(int64_t bytes) { return std::in_range<int16_t>(bytes / 4); }

class LayerWriter : LineWriter {
 public:
  LayerWriter(const std::string& name, const Program& program, const Schedule& schedule,
              const std::vector<WorkTable>& tables, bool nested)
      : name_(name),
        program_(program),
        schedule_(schedule),
        tables_(tables),
        nested_(nested),
        memory_(program, schedule, nested ? "m.ports[0]" : WeightsSymbol(name)) {}

  std::string Write() && {
    const bool in_parts = std::ssize(program_.layers) > kLayersInNamespace;
    if (in_parts) Line("inline namespace memory_map {\n");
    text_ += memory_.Declarations();
    for (size_t i = 0; i < program_.routines.size(); ++i) WriteRoutine(i);
    for (size_t i = 0; i < tables_.size(); ++i) {
      const Task& task = schedule_.tasks[i];
      for (int layer = task.first_layer; layer <= task.last_layer; ++layer) {
        if (in_parts && layer % kLayersInNamespace == 0)
          Line("}\ninline namespace from_layer_", layer, " {\n");
        WriteLayer(task, layer);
      }
      if (!task.line_moves.empty()) WriteLineMoves(task, tables_[i]);
    }
    if (in_parts) Line("}\n");
    WriteDispatch();
    WriteWorkItems();
    return std::move(text_);
  }

 private:
  std::string LayerName(int index) const {
    return NumberedIdentifier("Layer", index, program_.layers[index].name);
  }

  static std::string MovesName(const Task& task) {
    return absl::StrCat("MoveLines", task.first_layer);
  }

  static std::string PatternName(const Task& task, size_t index) {
    return absl::StrCat("Pattern", index, "FromLayer", task.first_layer);
  }

  std::string ActionOf(const Task& task, const WorkItem& item) const {
    return "k" + (item.layer == WorkItem::kLineMove ? MovesName(task) : LayerName(item.layer));
  }

  void WriteRoutine(size_t index) {
    const Routine& routine = program_.routines[index];
    Line("namespace ", Routine::Namespace(index), " {\n");
    const std::vector<WorkTable> tables = TabulateWork(*routine.program, *routine.schedule);
    text_ += LayerWriter(name_, *routine.program, *routine.schedule, tables, true).Write();
    Line(
        "void Run(const Memory& m) { rt::RunWorkItems<Dispatch>(m, kWorkItems, 0, kItemCount); "
        "}\n");
    Line("}  // namespace ", Routine::Namespace(index), "\n");
  }

  // Returns the call's first argument. Layers with equal parameters share one copy of the kernel.
  std::string WriteParams(const Task& task, const Call& call) {
    const Literal value = call.ParamsFor(task.scratch_bytes - task.kernel_scratch_offset);
    const std::string type = call.params_type.Text();
    const auto [entry, is_new] = params_.try_emplace(type + value.Text(), params_.size());
    const std::string name = absl::StrCat("kParams", entry->second);
    if (is_new) {
      const std::string start = absl::StrCat("constexpr ", type, " ", name, " = ");
      Line(start, value.WrappedText(start.size(), 2), ";");
    }
    const bool known = call.known && entry->second < kMostKnownParams;
    return known ? absl::StrCat("rt::Known<", name, ">()") : name;
  }

  void WriteCall(const Task& task, const Layer& layer, const Call& call,
                 const std::string& params) {
    std::string indent = "  ";
    std::string range = "begin, end";
    if (call.rows < layer.rows()) {
      range = absl::StrCat("begin, rt::Lesser(end, ", call.rows, ")");
      Line(indent, "if (begin < ", call.rows, ")");
      indent += "  ";
    }
    std::vector<std::string> steps(call.operands.size());
    for (size_t loop = 0; loop < call.repeats.size(); ++loop) {
      const Repeat& repeat = call.repeats[loop];
      if (repeat.in_rows) {
        const int64_t rows = call.rows / repeat.count;
        Line(indent, absl::Substitute("for (ptrdiff_t i$0 = begin / $1; i$0 * $1 < end; ++i$0)",
                                      loop, rows));
        range = absl::Substitute("rt::RowWithin(begin, i$0, $1), rt::RowWithin(end, i$0, $1)", loop,
                                 rows);
      } else {
        Line(indent,
             absl::Substitute("for (ptrdiff_t i$0 = 0; i$0 < $1; ++i$0)", loop, repeat.count));
      }
      indent += "  ";
      for (size_t i = 0; i < steps.size(); ++i) {
        const int64_t step = repeat.byte_steps[i];
        if (step != 0) absl::StrAppend(&steps[i], " + i", loop, " * ", step);
      }
    }
    Line(indent, call.function.WrappedText(indent.size(), indent.size() + 4), "(");
    Line(indent, "    ", params, ",");
    for (size_t i = 0; i < steps.size(); ++i) {
      Line(indent, "    ", memory_.Argument(task, call.operands[i], steps[i]), ",");
    }
    Line(indent, "    ", range, ");");
  }

  void WriteLayer(const Task& task, int index) {
    const Layer& layer = program_.layers[index];
    Line("// \"", CommentText(layer.name), "\": ", layer.op, " to ", CommentText(layer.result),
         ", by ", CommentText(layer.kernel));
    std::vector<std::string> params;
    params.reserve(layer.calls.size());
    for (const Call& call : layer.calls) params.push_back(WriteParams(task, call));
    Line("AOTC_INLINE void ", LayerName(index), "(const Memory& m, int begin, int end) {");
    if (!nested_) Line("  const rt::LayerScope scope(", index, ");");
    for (size_t i = 0; i < layer.calls.size(); ++i) {
      WriteCall(task, layer, layer.calls[i], params[i]);
    }
    Line("}\n");
    actions_.push_back(LayerName(index));
  }

  void WriteLineMoves(const Task& task, const WorkTable& table) {
    const bool narrow = std::ranges::all_of(table.line_moves, [](const auto& record) {
      return std::ranges::all_of(record, FitsNarrowField);
    });
    Line("// {from, to, bytes, origin_at, origin}");
    Line("constexpr rt::LineMove<", narrow ? "int16_t" : "int32_t", "> kLineMoves",
         task.first_layer, "[] = {");
    for (const auto& record : table.line_moves)
      WriteRecord(std::vector<Literal>(record.begin(), record.end()));
    Line("};");
    Line("AOTC_INLINE void ", MovesName(task), "(const Memory& m, int begin, int end) {");
    Line("  rt::RunLineMoves(", MemoryMap::LineBuffers(task), ", kLineMoves", task.first_layer,
         ", begin, end);\n}\n");
    actions_.push_back(MovesName(task));
  }

  void WriteRecord(const std::vector<Literal>& fields) { Line("    ", Braces(fields).Text(), ","); }

  void WriteSwitch(std::string_view function, std::string_view subject,
                   const std::vector<std::string>& cases, std::string_view otherwise = "return") {
    Line("AOTC_NOINLINE void ", function, "(const Memory& m, int action, int begin, int end) {");
    Line("  switch (", subject, ") {");
    for (const std::string& one : cases) Line("    case ", one, ";");
    Line("    default: ", otherwise, ";\n  }\n}\n");
  }

  void WriteDispatch() {
    if (actions_.empty()) return Line("void Dispatch(const Memory&, int, int, int) {}\n");
    Line("enum Action : int {");
    for (const std::string& action : actions_) Line("  k", action, ",");
    ForEachPattern(
        [&](const Task&, const std::string& name, const auto&) { Line("  k", name, ","); });
    Line("};\n");
    std::vector<std::string> cases;
    ForEachPattern([&](const Task& task, const std::string& name, const auto& pattern) {
      Line("// {action, begin, end, advance}");
      Line("constexpr rt::RepeatedItem kItemsOf", name, "[] = {");
      for (const auto& [item, advance] : pattern)
        WriteRecord({ActionOf(task, item), item.range.begin, item.range.end, advance});
      Line("};\n");
      cases.push_back(absl::Substitute(
          "k$0:\n      return rt::RunPattern<DispatchOnce>(m, kItemsOf$0, $1, begin, end)", name,
          pattern.size()));
    });
    if (cases.empty()) return WriteActions("Dispatch");
    // A function apart, so that none recurses.
    WriteActions("DispatchOnce");
    WriteSwitch("Dispatch", "action", cases, "return DispatchOnce(m, action, begin, end)");
  }

  template <typename Visit>
  void ForEachPattern(Visit visit) const {
    for (size_t i = 0; const Task& task : schedule_.tasks) {
      for (size_t index = 0; const auto& pattern : tables_[i++].patterns)
        visit(task, PatternName(task, index++), pattern);
    }
  }

  void WriteActions(std::string_view function) {
    std::vector<std::string> groups;
    for (size_t first = 0; first < actions_.size(); first += kActionsInSwitch) {
      std::vector<std::string> cases;
      for (const std::string& action : absl::MakeSpan(actions_).subspan(first, kActionsInSwitch)) {
        cases.push_back(absl::Substitute("k$0: return $0(m, begin, end)", action));
      }
      if (cases.size() == actions_.size()) return WriteSwitch(function, "action", cases);
      WriteSwitch(absl::StrCat("Dispatch", groups.size()), "action", cases);
      groups.push_back(
          absl::Substitute("$0: return Dispatch$0(m, action, begin, end)", groups.size()));
    }
    WriteSwitch(function, absl::StrCat("action / ", kActionsInSwitch), groups);
  }

  void WriteWorkItems() {
    Line("// What a run does, in order: {action, steps, begin, end}");
    Line("constexpr rt::WorkItem kWorkItems[] = {");
    for (size_t i = 0; const Task& task : schedule_.tasks) {
      const WorkTable& table = tables_[i++];
      if (!task.line_moves.empty()) {
        Line("    // Layers ", task.first_layer, " to ", task.last_layer, ", in stripes.");
      }
      for (size_t part = 0; part < task.parts.size(); ++part) {
        if (task.parts.size() > 1) Line("    // Thread ", part, ".");
        for (const auto& [item, steps, pattern] : table.parts[part]) {
          WriteRecord({pattern == WorkTable::Entry::kNoPattern ? ActionOf(task, item)
                                                               : "k" + PatternName(task, pattern),
                       steps, item.range.begin, item.range.end});
        }
      }
    }
    if (actions_.empty()) Line("    {0, 1, 0, 0},  // There is nothing to do.");
    Line("};\nconstexpr int kItemCount = sizeof kWorkItems / sizeof kWorkItems[0];\n");
  }

  const std::string& name_;
  const Program& program_;
  const Schedule& schedule_;
  const std::vector<WorkTable>& tables_;  // By task.
  bool nested_;
  MemoryMap memory_;
  std::vector<std::string> actions_;                 // The functions that work items name.
  absl::flat_hash_map<std::string, size_t> params_;  // By their type and value.
};

}  // namespace

std::string EmitLayers(const std::string& name, const Program& program, const Schedule& schedule,
                       const std::vector<WorkTable>& tables) {
  return LayerWriter(name, program, schedule, tables, false).Write();
}

}  // namespace aotc::codegen
