#include "codegen/emit/source.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "codegen/emit/api.h"
#include "codegen/emit/text.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr double kCyclesPerStep = 100000;
constexpr int64_t kMostStepsInPiece = 4095;

class SourceWriter {
 public:
  SourceWriter(const GeneratedModel& model, const Program& program, const Schedule& schedule,
               const CodegenOptions& options)
      : model_(model), program_(program), schedule_(schedule), options_(options) {}

  std::string Write() && {
    WritePreamble();
    for (const Task& task : schedule_.tasks) {
      for (int layer = task.first_layer; layer <= task.last_layer; ++layer) WriteLayer(task, layer);
    }
    WriteDispatch();
    WritePieces();
    if (options_.threads > 1) WritePhases();
    Line("}  // namespace");
    WriteApi();
    return std::move(text_);
  }

 private:
  template <typename... Parts>
  void Line(const Parts&... parts) {
    absl::StrAppend(&text_, parts..., "\n");
  }

  void WritePreamble() {
    const Target& target = *options_.target;
    std::set<std::string_view> headers = {"runtime/schedule.h", "runtime/simd.h"};
    std::map<std::string, std::string_view> kernels;
    for (const Layer& layer : program_.layers) {
      headers.insert(layer.headers.begin(), layer.headers.end());
      for (const ExternalKernel& kernel : layer.external_kernels)
        kernels[kernel.symbol] = kernel.signature;
    }
    for (const Task& task : schedule_.tasks) {
      if (!task.slides.empty()) headers.insert("runtime/slide.h");
    }
    Line("// Model \"", options_.name, "\" for ", target.name, ". Written by aotc; do not edit.");
    Line("#include \"", options_.name, ".h\"\n");
    Line("#if !(", target.guard, ")");
    Line("#error \"This model was compiled for ", target.name, ". Build it for that CPU",
         target.flags.empty() ? "" : " with ", target.flags,
         ", or run aotc with another --target.\"");
    Line("#else\n");
    Line("#define ", target.simd.backend);
    for (const std::string_view header : headers) Line("#include \"", header, "\"");
    Line("\nnamespace rt = aotc::rt;\n");
    Line("static_assert(rt::kLanes == ", target.simd.lanes,
         " && rt::kDotDepth == ", target.simd.dot_depth,
         " && rt::kDotUnsigned == ", Literal(target.simd.dot_unsigned).text,
         ",\n              \"the weights were packed for another runtime\");\n");
    Line("extern \"C\" {");
    Line("extern const unsigned char ", options_.name, "_weights[];");
    for (const auto& [symbol, signature] : kernels) Line(Runtime(signature), " ", symbol, ";");
    Line("}\n\nnamespace {\n");
    Line("using rt::At;\nusing rt::Memory;\n");
  }

  static std::string ScratchOf(const Task& task) {
    std::string address = absl::StrCat("m.arena + ", task.scratch_offset);
    if (task.parts.size() > 1) absl::StrAppend(&address, " + m.part * ", task.scratch_bytes);
    return address;
  }

  // `steps` is an expression to add to the offset, or empty.
  std::string Pointer(const Task& task, const Operand& operand, const std::string& steps) const {
    if (operand.kind == Operand::Kind::kNull) return "nullptr";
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
        return at(options_.name + "_weights", buffer.position);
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

  void WriteCall(const Task& task, const Layer& layer, const Call& call,
                 const std::string& params) {
    text_ +=
        Wrapped(absl::StrCat("  static constexpr ", call.params_type, " ", params, " = ",
                             call.params(task.scratch_bytes - task.kernel_scratch_offset), ";"),
                6);
    std::string indent = "  ";
    std::string end = "end";
    if (call.rows < layer.rows()) {
      end = absl::StrCat("rt::Lesser(end, ", call.rows, ")");
      Line(indent, "if (begin < ", call.rows, ")");
      indent += "  ";
    }
    std::vector<std::string> steps(call.operands.size());
    for (size_t loop = 0; loop < call.repeats.size(); ++loop) {
      Line(indent, absl::Substitute("for (ptrdiff_t i$0 = 0; i$0 < $1; ++i$0)", loop,
                                    call.repeats[loop].count));
      indent += "  ";
      for (size_t i = 0; i < steps.size(); ++i) {
        const int64_t step = call.repeats[loop].byte_steps[i];
        if (step != 0) absl::StrAppend(&steps[i], " + i", loop, " * ", step);
      }
    }
    Line(indent, call.function, "(");
    Line(indent, "    ", params, ",");
    for (size_t i = 0; i < steps.size(); ++i) {
      Line(indent, "    ", Pointer(task, call.operands[i], steps[i]), ",");
    }
    Line(indent, "    begin, ", end, ");");
  }

  void WriteLayer(const Task& task, int index) {
    const Layer& layer = program_.layers[index];
    Line("// \"", CommentText(layer.name), "\": ", layer.op, " to ", CommentText(layer.result));
    Line("AOTC_INLINE void ", LayerIdentifier(index, layer.name),
         "(const Memory& m, int begin, int end) {");
    Line("  const rt::LayerScope scope(", index, ");");
    for (size_t i = 0; i < layer.calls.size(); ++i) {
      WriteCall(task, layer, layer.calls[i], i == 0 ? "kParams" : absl::StrCat("kParams", i));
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
    text_ += Wrapped(
        absl::StrCat("constexpr rt::Slide kSlides", task.first_layer, "[] = ", Braces(slides), ";"),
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
              Braces({action, Steps(piece), piece.range.begin, piece.range.end});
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

  void WritePhases() {
    std::vector<Literal> starts = {0};
    std::vector<Literal> phases;
    size_t start = 0;
    for (const Task& task : schedule_.tasks) {
      phases.emplace_back(Braces({starts.size() - 1, task.parts.size()}));
      for (const std::vector<Piece>& part : task.parts) starts.emplace_back(start += part.size());
    }
    if (phases.empty()) phases.emplace_back("{}");
    text_ += Wrapped(absl::StrCat("constexpr int32_t kPartStarts[] = ", Braces(starts), ";"), 4);
    text_ += Wrapped(absl::StrCat("constexpr rt::Phase kPhases[] = ", Braces(phases), ";"), 4);
    Line("");
  }

  void WriteEntry(std::string_view function, std::string_view last_parameter,
                  const std::string& run) {
    std::vector<Literal> ports;
    for (const auto* list : {&model_.inputs, &model_.outputs}) {
      for (const Port& port : *list) {
        // An empty tensor may have no address.
        ports.emplace_back(port.type.bytes() > 0 ? absl::StrCat("port", ports.size())
                                                 : absl::StrCat("&port", ports.size()));
      }
    }
    const bool has_state = model_.state_bytes > 0;
    const std::string macro = MacroPrefix(options_);
    Line("");
    text_ += Wrapped(
        Prototype(model_, options_, function, last_parameter, PortNames::kByPosition) + " {", 4);
    text_ += Wrapped(absl::StrCat("  const void* const ports[] = ", Braces(ports), ";"), 6);
    Line("  const Memory m = {At<char>(arena, 0), ", has_state ? "At<char>(state, 0)" : "nullptr",
         ", ports, 0};");
    text_ +=
        Wrapped(absl::Substitute("  const aotc_status status = rt::CheckMemory(m, arena_bytes, "
                                 "$0ARENA_BYTES, $0ARENA_ALIGN, $0STATE_BYTES > 0, $1);",
                                 macro, ports.size()),
                6);
    Line("  if (status != AOTC_OK) return status;");
    Line("  return ", run, ";\n}");
  }

  void WriteApi() {
    WriteEntry("run", "", "rt::RunPieces<Dispatch>(m, kPieces, 0, kPieceCount)");
    WriteEntry("step", "uint32_t* cursor",
               "rt::RunStep<Dispatch>(m, kPieces, kPieceCount, cursor)");
    if (options_.threads > 1) {
      WriteEntry("run_parallel", "const aotc_threads* threads",
                 absl::StrCat("rt::RunPhases<Dispatch>(m, kPieces, kPartStarts, kPhases, ",
                              schedule_.tasks.size(), ", threads)"));
    }
    if (model_.state_bytes > 0) WriteReset();
    Line("\n#endif");
  }

  void WriteReset() {
    Line("\nvoid ", options_.name, "_reset(void* state) {");
    Line("  __builtin_memset(state, 0, ", MacroPrefix(options_), "STATE_BYTES);");
    for (const Variable& variable : program_.variables) {
      const Buffer& buffer = program_.buffers[variable.buffer];
      const std::string to = absl::StrCat("At<void>(state, ", buffer.position, "), ");
      if (variable.initial >= 0) {
        Line("  __builtin_memcpy(", to, options_.name, "_weights + ",
             program_.buffers[variable.initial].position, ", ", buffer.bytes, ");");
      } else if (variable.fill != 0) {
        Line("  __builtin_memset(", to, int{variable.fill}, ", ", buffer.bytes, ");");
      }
    }
    Line("}");
  }

  const GeneratedModel& model_;
  const Program& program_;
  const Schedule& schedule_;
  const CodegenOptions& options_;
  std::string text_;
  int64_t pieces_ = 0;
};

}  // namespace

std::string EmitSource(const GeneratedModel& model, const Program& program,
                       const Schedule& schedule, const CodegenOptions& options) {
  return SourceWriter(model, program, schedule, options).Write();
}

}  // namespace aotc::codegen
