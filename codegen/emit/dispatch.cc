#include "codegen/emit/dispatch.h"

#include <vector>

#include "absl/strings/str_join.h"
#include "codegen/emit/api.h"
#include "codegen/emit/text.h"

namespace aotc::codegen {
namespace {

class DispatchWriter : LineWriter {
 public:
  DispatchWriter(const GeneratedModel& library, const CodegenOptions& options)
      : library_(library), options_(options) {}

  std::string Write() && {
    Line("// Model \"", options_.name, "\" for ", options_.target->name,
         ". Written by aotc; do not edit.");
    Line("// Each call asks which CPU this is, since keeping the answer would take a global.");
    Line("#include \"", options_.name, ".h\"");
    for (const Variant& variant : library_.variants) Declare(variant);
    for (const EntryPoint& entry : EntryPoints(options_)) WriteEntry(entry);
    if (library_.state_bytes > 0) WriteReset();
    Line("\nconst char* ", options_.name, "_target(void) {");
    for (const Variant& variant : library_.variants)
      ReturnIfItRuns(variant, absl::StrCat("\"", variant.options.target->name, "\""));
    Line("  return NULL;\n}");
    return std::move(text_);
  }

 private:
  void Declare(const Variant& variant) {
    Line("\nextern \"C\" {");
    for (const EntryPoint& entry : EntryPoints(options_)) {
      text_ += Wrapped(
          Prototype(variant.model, variant.options, entry, PortNames::kByPosition) + ";", 4);
    }
    if (variant.model.state_bytes > 0) Line("void ", variant.options.name, "_reset(void* state);");
    Line("}");
  }

  void ReturnIfItRuns(const Variant& variant, std::string_view result) {
    text_ += Wrapped(absl::StrCat("  if (aotc_cpu_has(", FeatureMask(*variant.options.target),
                                  ")) return ", result, ";"),
                     6);
  }

  void WriteEntry(const EntryPoint& entry) {
    Line("");
    text_ += Wrapped(Prototype(library_, options_, entry, PortNames::kByPosition) + " {", 4);
    // An arena that suits only this CPU should fail here, and not on the next device.
    if (library_.arena_bytes > 0) {
      Line("  if (arena_bytes < ", MacroPrefix(options_),
           "ARENA_BYTES) return AOTC_ARENA_TOO_SMALL;");
    }
    for (const Variant& variant : library_.variants) {
      std::vector<std::string> arguments = {"arena", "arena_bytes"};
      if (variant.model.state_bytes > 0) arguments.emplace_back("state");
      for (size_t i = 0; i < library_.inputs.size() + library_.outputs.size(); ++i)
        arguments.push_back(absl::StrCat("port", i));
      if (!entry.last_name.empty()) arguments.emplace_back(entry.last_name);
      ReturnIfItRuns(variant, absl::StrCat(variant.options.name, "_", entry.function, "(",
                                           absl::StrJoin(arguments, ", "), ")"));
    }
    Line("  return AOTC_WRONG_CPU;\n}");
  }

  void WriteReset() {
    Line("\nvoid ", options_.name, "_reset(void* state) {");
    for (const Variant& variant : library_.variants) {
      const bool has_state = variant.model.state_bytes > 0;
      ReturnIfItRuns(variant, has_state ? variant.options.name + "_reset(state)" : "");
    }
    Line("}");
  }

  const GeneratedModel& library_;
  const CodegenOptions& options_;
};

}  // namespace

std::string EmitDispatch(const GeneratedModel& library, const CodegenOptions& options) {
  return DispatchWriter(library, options).Write();
}

}  // namespace aotc::codegen
