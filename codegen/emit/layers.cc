#include "codegen/emit/layers.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "codegen/emit/text.h"
#include "codegen/program/literals.h"
#include "codegen/symbols.h"

namespace aotc::codegen {
namespace {

constexpr double kCyclesPerStep = 100000;
constexpr int64_t kMostStepsInPiece = 4095;
constexpr size_t kMostKnownParams = 256;  // Each costs the C++ compiler time.

class LayerWriter : LineWriter {
 public:
  LayerWriter(const std::string& name, const Program& program, const Schedule& schedule,
              bool nested)
      : name_(name), program_(program), schedule_(schedule), nested_(nested) {}

  std::string Write() && {
    for (size_t i = 0; i < program_.routines.size(); ++i) WriteRoutine(i);
    for (const Task& task : schedule_.tasks) {
      for (int layer = task.first_layer; layer <= task.last_layer; ++layer) WriteLayer(task, layer);
    }
    WriteDispatch();
    WritePieces();
    return std::move(text_);
  }

 private:
  void WriteRoutine(size_t index) {
    const Routine& routine = program_.routines[index];
    Line("namespace ", Routine::Namespace(index), " {\n");
    text_ += LayerWriter(name_, *routine.program, *routine.schedule, true).Write();
    Line("void Run(const Memory& m) { rt::RunPieces<Dispatch>(m, kPieces, 0, kPieceCount); }\n");
    Line("}  // namespace ", Routine::Namespace(index), "\n");
  }

  static std::string ScratchOf(const Task& task) {
    std::string address = absl::StrCat("m.arena + ", task.scratch_offset);
    if (task.parts.size() > 1) absl::StrAppend(&address, " + m.part * ", task.scratch_bytes);
    return address;
  }

  // `steps` is an expression to add to the offset, or empty.
  std::string Pointer(const Task& task, const Operand& operand, const std::string& steps) const {
    if (operand.kind == Operand::Kind::kNull) return "nullptr";
    if (operand.kind == Operand::Kind::kMemory) return "m";
    if (operand.kind == Operand::Kind::kScratch) {
      return absl::StrCat("At<void>(", ScratchOf(task), ", ", task.kernel_scratch_offset, ")");
    }
    const View& view = operand.view;
    const std::string type =
        absl::StrCat(operand.kind == Operand::Kind::kRead ? "const " : "",
                     operand.pointee.empty() ? CType(view.dtype) : operand.pointee);
    const auto at = [&](std::string_view base, int64_t offset) {
      return absl::StrCat("At<", type, ">(", base, ", ", offset + view.offset, steps, ")");
    };
    const Buffer& buffer = program_.buffers[view.buffer];
    switch (buffer.storage) {
      case Storage::kInput:
      case Storage::kOutput:
        return at(absl::StrCat("m.ports[", buffer.position, "]"), 0);
      case Storage::kState:
        return at("m.state", buffer.position);
      case Storage::kWeights:
        return at(nested_ ? "m.ports[0]" : WeightsSymbol(name_), buffer.position);
      case Storage::kArena:
        break;
    }
    for (size_t i = 0; i < task.line_buffers.size(); ++i) {
      if (task.line_buffers[i] != view.buffer) continue;
      return absl::StrCat("rt::InLineBuffer<", type, ">(", ScratchOf(task), ", ",
                          task.origins_offset + 4 * i, ", ", view.offset, steps, ")");
    }
    return at("m.arena", schedule_.placements[view.buffer].offset);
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
      Line(indent, "    ", Pointer(task, call.operands[i], steps[i]), ",");
    }
    Line(indent, "    ", range, ");");
  }

  void WriteLayer(const Task& task, int index) {
    const Layer& layer = program_.layers[index];
    Line("// \"", CommentText(layer.name), "\": ", layer.op, " to ", CommentText(layer.result));
    std::vector<std::string> params;
    params.reserve(layer.calls.size());
    for (const Call& call : layer.calls) params.push_back(WriteParams(task, call));
    Line("AOTC_INLINE void ", LayerIdentifier(index, layer.name),
         "(const Memory& m, int begin, int end) {");
    if (!nested_) Line("  const rt::LayerScope scope(", index, ");");
    for (size_t i = 0; i < layer.calls.size(); ++i) {
      WriteCall(task, layer, layer.calls[i], params[i]);
    }
    Line("}\n");
  }

  void WriteSlides(const Task& task) {
    std::vector<Literal> slides;
    for (const Slide& slide : task.slides) {
      const int64_t origin = slide.line_buffer == Slide::kNone
                                 ? -1
                                 : task.origins_offset + 4 * int64_t{slide.line_buffer};
      slides.emplace_back(
          Braces({slide.from, slide.to, slide.bytes.size(), origin, slide.to - slide.bytes.begin}));
    }
    Line("// {from, to, bytes, origin_at, origin}");
    text_ += Wrapped(absl::StrCat("constexpr rt::Slide kSlides", task.first_layer,
                                  "[] = ", Braces(slides).Text(), ";"),
                     4);
    Line("");
  }

  // Layers are the first actions, and then come the slides of each task that has any.
  void WriteDispatch() {
    for (const Task& task : schedule_.tasks) {
      if (!task.slides.empty()) WriteSlides(task);
    }
    Line(program_.layers.empty()
             ? "void Dispatch(const Memory&, int action, int, int) {"
             : "AOTC_NOINLINE void Dispatch(const Memory& m, int action, int begin, int end) {");
    Line("  switch (action) {");
    int action = 0;
    for (const Layer& layer : program_.layers) {
      Line("    case ", action, ": return ", LayerIdentifier(action, layer.name),
           "(m, begin, end);");
      ++action;
    }
    for (const Task& task : schedule_.tasks) {
      if (task.slides.empty()) continue;
      Line("    case ", action++, ": return rt::RunSlides(", ScratchOf(task), ", kSlides",
           task.first_layer, ", begin, end);");
    }
    Line("    default: return;\n  }\n}\n");
  }

  int64_t Steps(const Piece& piece) const {
    if (piece.layer == Piece::kSlide) return 1;
    const Layer& layer = program_.layers[piece.layer];
    const double share =
        static_cast<double>(piece.range.size()) / static_cast<double>(layer.rows());
    return std::clamp<int64_t>(std::llround(std::ceil(layer.cycles * share / kCyclesPerStep)), 1,
                               std::min(piece.range.size(), kMostStepsInPiece));
  }

  void WritePieces() {
    Line("// {action, steps, begin, end}\nconstexpr rt::Piece kPieces[] = {");
    auto slide_action = static_cast<int>(program_.layers.size());
    for (const Task& task : schedule_.tasks) {
      if (!task.slides.empty()) {
        Line("    // Layers ", task.first_layer, " to ", task.last_layer, ", in stripes.");
      }
      for (const std::vector<Piece>& part : task.parts) {
        std::string line = "   ";
        for (const Piece& piece : part) {
          const int action = piece.layer == Piece::kSlide ? slide_action : piece.layer;
          const std::string entry =
              Braces({action, Steps(piece), piece.range.begin, piece.range.end}).Text();
          if (line.size() + entry.size() + 2 > 100) Line(std::exchange(line, "   "));
          absl::StrAppend(&line, " ", entry, ",");
          ++pieces_;
        }
        Line(line);
      }
      if (!task.slides.empty()) ++slide_action;
    }
    if (pieces_ == 0) Line("    {0, 1, 0, 0},  // There is nothing to do.");
    Line("};\nconstexpr int kPieceCount = sizeof kPieces / sizeof kPieces[0];\n");
  }

  const std::string& name_;
  const Program& program_;
  const Schedule& schedule_;
  bool nested_;
  int64_t pieces_ = 0;
  absl::flat_hash_map<std::string, size_t> params_;  // By their type and value.
};

}  // namespace

std::string EmitLayers(const std::string& name, const Program& program, const Schedule& schedule) {
  return LayerWriter(name, program, schedule, false).Write();
}

}  // namespace aotc::codegen
