#include "codegen/emit/source.h"

#include <map>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "codegen/emit/api.h"
#include "codegen/emit/layers.h"
#include "codegen/emit/memory_map.h"
#include "codegen/emit/text.h"
#include "codegen/emit/work_table.h"
#include "codegen/program/literals.h"
#include "codegen/symbols.h"

namespace aotc::codegen {
namespace {

class SourceWriter : LineWriter {
 public:
  SourceWriter(const GeneratedModel& model, const Program& program, const Schedule& schedule,
               const CodegenOptions& options)
      : model_(model), program_(program), schedule_(schedule), options_(options) {}

  std::string Write() && {
    WritePreamble();
    const std::vector<WorkTable> tables = TabulateWork(program_, schedule_);
    // The layers are most of the text, so the preamble moves into their string.
    text_ = std::move(EmitLayers(options_.name, program_, schedule_, tables).insert(0, text_));
    if (options_.threads > 1) WritePhases(tables);
    Line("}  // namespace");
    WriteApi();
    return std::move(text_);
  }

 private:
  std::string Seal() const { return SealSymbol(options_.name, model_.weights); }

  void WritePreamble() {
    const Target& target = *options_.target;
    std::set<std::string_view> headers = {"runtime/core/schedule.h", "runtime/simd/simd.h"};
    std::map<std::string, std::string_view> kernels;
    for (const Layer& layer : program_.layers) {
      headers.insert(layer.headers.begin(), layer.headers.end());
      for (const ExternalKernel& kernel : layer.external_kernels)
        kernels[kernel.symbol] = kernel.signature;
    }
    for (const Task& task : schedule_.tasks) {
      if (!task.line_moves.empty()) headers.insert("runtime/core/line_moves.h");
    }
    if (!program_.routines.empty()) headers.insert("runtime/core/line_moves.h");
    Line("// Model \"", options_.name, "\" for ", target.name, ". Written by aotc; do not edit.");
    Line("#if __cplusplus < 201703L");
    Line("#error \"This model needs C++17 or later. Compile it with -std=c++17.\"");
    Line("#elif !(", target.isa.guard, ")");
    Line("#error \"This model was compiled for ", target.name, ". Build it for that CPU",
         target.toolchain.flags.empty() ? "" : " with ", target.toolchain.flags,
         ", or run aotc with another --target.\"");
    Line("#else\n");
    Line("#include \"runtime/core/prologue.h\"\n");
    Line("#include \"", options_.name, ".h\"\n");
    Line("#define ", target.isa.simd.backend);
    Line("#define AOTC_SIMD_NAMESPACE ", SharedCodePrefix(target));
    for (const std::string_view header : headers) Line("#include \"", header, "\"");
    Line("\n// Parameters name their fields, which C++17 compilers accept as an extension.");
    Line("#if defined(__clang__)\n#pragma clang diagnostic ignored \"-Wc99-designator\"");
    Line("#elif __GNUC__ >= 12\n#pragma GCC diagnostic ignored \"-Wc++20-extensions\"");
    Line("#else\n#pragma GCC diagnostic ignored \"-Wpedantic\"\n#endif");
    Line("\nnamespace rt = aotc::rt;\n");
    Line("static_assert(rt::kLanes == ", target.isa.simd.lanes,
         " && rt::kDotDepth == ", target.isa.simd.dot_depth,
         " && rt::kDotUnsigned == ", Literal(target.isa.simd.dot_unsigned).Text(),
         ",\n              \"the weights were packed for another runtime\");\n");
    if (!kernels.empty()) {
      text_ += KernelNameMacro(options_);
      for (const auto& [symbol, signature] : kernels) text_ += RenameKernel(symbol);
      Line("");
    }
    Line("extern \"C\" {");
    Line("extern const unsigned char ", WeightsSymbol(options_.name), "[];");
    Line("extern const unsigned char ", Seal(), "[];");
    for (const auto& [symbol, signature] : kernels)
      Line(Runtime(signature).Text(), " ", symbol, ";");
    Line("}\n\nnamespace {\n");
    Line("using rt::At;\nusing rt::Memory;\n");
  }

  void WritePhases(const std::vector<WorkTable>& tables) {
    std::vector<Literal> starts = {0};
    std::vector<Literal> phases;
    size_t start = 0;
    bool after_one_part = false;
    for (const WorkTable& table : tables) {
      // Tasks that run on one thread, one after another, are one phase.
      if (std::exchange(after_one_part, table.parts.size() == 1) && after_one_part) {
        starts.pop_back();
      } else {
        phases.emplace_back(Braces({starts.size() - 1, table.parts.size()}));
      }
      for (const auto& part : table.parts) starts.emplace_back(start += part.size());
    }
    phase_count_ = phases.size();
    if (phases.empty()) phases.emplace_back("{}");
    text_ +=
        Wrapped(absl::StrCat("constexpr int32_t kPartStarts[] = ", Braces(starts).Text(), ";"), 4);
    Line("// {first, parts}\nconstexpr rt::Phase kPhases[] = {");
    for (const Literal& phase : phases) Line("    ", phase.Text(), ",");
    Line("};\n");
  }

  void WriteEntry(const EntryPoint& entry, const std::string& run) {
    std::vector<Literal> ports;
    for (const auto* list : {&model_.inputs, &model_.outputs}) {
      for (const Port& port : *list) {
        // An empty tensor may have no address.
        const std::string name =
            absl::StrCat(port.type.bytes() > 0 ? "" : "&", "port", ports.size());
        ports.emplace_back(port.arena_offset ? "&arena" : name);
      }
    }
    const bool has_state = model_.state_bytes > 0;
    const std::string macro = MacroPrefix(options_);
    Line("");
    text_ += Wrapped(Prototype(model_, options_, entry, PortNames::kByPosition) + " {", 4);
    text_ += Wrapped(absl::StrCat("  const void* const ports[] = ", Braces(ports).Text(), ";"), 6);
    Line("  aotc_status status = AOTC_OK;");
    Line("  const Memory m = {At<char>(arena, 0), ", has_state ? "At<char>(state, 0)" : "nullptr",
         ", ports, &status, 0};");
    text_ += Wrapped(absl::Substitute("  status = rt::CheckMemory(m, arena_bytes, "
                                      "$0ARENA_BYTES, $0ARENA_ALIGN, $0STATE_BYTES > 0, $1);",
                                      macro, ports.size()),
                     6);
    Line("  if (status != AOTC_OK) return status;");
    Line("  if (rt::Load<uint32_t>(", Seal(), ") != 0x", SealDigits(model_.weights),
         ") return AOTC_WRONG_WEIGHTS;");
    Line("  return ", run, ";\n}");
  }

  void WriteApi() {
    WriteEntry(kRunEntry, "rt::RunWorkItems<Dispatch>(m, kWorkItems, 0, kItemCount)");
    WriteEntry(kStepEntry, "rt::RunStep<Dispatch>(m, kWorkItems, kItemCount, cursor)");
    if (options_.threads > 1) {
      WriteEntry(kParallelEntry,
                 absl::StrCat("rt::RunPhases<Dispatch>(m, kWorkItems, kPartStarts, kPhases, ",
                              phase_count_, ", threads)"));
    }
    if (model_.state_bytes > 0) WriteReset();
    Line("\n#endif");
  }

  void WriteReset() {
    Line("\nvoid ", options_.name, "_reset(void* state) {");
    Line("  __builtin_memset(state, 0, ", MacroPrefix(options_), "STATE_BYTES);");
    for (const Variable& variable : program_.variables) {
      const Buffer& buffer = program_.buffers[variable.buffer];
      const std::string to =
          absl::StrCat("At<void>(state, ", MemoryMap::NameOf(program_, variable.buffer), "), ");
      if (variable.initial >= 0) {
        Line("  rt::FillWithPattern(", to, buffer.bytes, ", ", WeightsSymbol(options_.name), " + ",
             MemoryMap::NameOf(program_, variable.initial), ", ",
             program_.buffers[variable.initial].bytes, ");");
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
  size_t phase_count_ = 0;
};

}  // namespace

std::string EmitSource(const GeneratedModel& model, const Program& program,
                       const Schedule& schedule, const CodegenOptions& options) {
  return SourceWriter(model, program, schedule, options).Write();
}

}  // namespace aotc::codegen
