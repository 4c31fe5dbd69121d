#include "codegen/emit/api.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "codegen/emit/text.h"
#include "codegen/program/literals.h"
#include "codegen/program/program.h"

namespace aotc::codegen {
namespace {

constexpr char kRun[] =
    R"(/* Runs the model. Inputs and outputs are dense, need no padding and must not overlap. Inputs are
   not changed. Calls that share no arena, state or output may run at once. */
)";
constexpr char kRunInArena[] =
    R"(/* Runs the model. Inputs and outputs share the arena's space, so the run overwrites the inputs,
   and the next inputs overwrite the outputs. Calls that share no arena or state may run at once. */
)";

void AppendNotes(const PortNotes& notes, const std::string& prefix, std::string& text) {
  const auto floats = [](std::string* out, float value) { *out += FloatLiteral(value); };
  if (!notes.mean.empty()) {
    absl::StrAppend(&text, "/* The model expects (pixel - MEAN) / STD as its real values. */\n",
                    prefix, "MEAN {", absl::StrJoin(notes.mean, ", ", floats), "}\n", prefix,
                    "STD {", absl::StrJoin(notes.deviation, ", ", floats), "}\n");
  }
  if (notes.labels.empty()) return;
  absl::StrAppend(&text, prefix, "LABEL_COUNT ", notes.labels.size(), "\n", prefix,
                  "LABELS { \\\n");
  for (const std::string& label : notes.labels) {
    // Question marks could form trigraphs.
    absl::StrAppend(&text, "  \"", absl::StrReplaceAll(absl::CEscape(label), {{"?", "\\?"}}),
                    "\", \\\n");
  }
  text += "}\n";
}

void AppendPortMacros(const std::vector<Port>& ports, std::string_view role,
                      const CodegenOptions& options, std::string& text) {
  for (const Port& port : ports) {
    const TensorType type = port.int4.value_or(port.type);
    const std::string name = PortName(ports, role, port);
    const std::string macro = absl::StrCat(MacroPrefix(options), absl::AsciiStrToUpper(name), "_");
    const std::string prefix = "#define " + macro;
    absl::StrAppend(&text, "\n/* ", role, " \"", CommentText(port.name),
                    "\": ", port.int4 ? "int4" : Name(type.dtype()), ToString(type.shape),
                    port.int4 ? ", two to a byte, low half first" : "",
                    type.quantized() ? "; real value = SCALE * (stored - ZERO_POINT)" : "",
                    port.notes.is_unsigned ? ", unsigned" : "",
                    port.notes.encoding.empty() ? "" : "; ", port.notes.encoding, " */\n");
    absl::StrAppend(&text, prefix, "RANK ", type.rank(), "\n");
    if (type.rank() > 0)
      absl::StrAppend(&text, prefix, "SHAPE {", absl::StrJoin(type.shape, ", "), "}\n");
    absl::StrAppend(&text, prefix, "ELEMENTS ", type.elements(), "\n", prefix, "BYTES ",
                    port.type.bytes(), "\n");
    if (type.quantized()) {
      absl::StrAppend(&text, prefix, "SCALE ", FloatLiteral(type.element.scale()), "\n", prefix,
                      "ZERO_POINT (", type.element.zero_point(), ")\n");
    }
    AppendNotes(port.notes, prefix, text);
    if (port.rows > 0) {
      absl::StrAppend(&text, prefix, "ROWS ", port.rows, "\n", prefix, "ROW_BYTES ",
                      port.type.bytes() / port.rows, "\n");
    }
    if (!port.arena_offset) continue;
    absl::SubstituteAndAppend(&text, R"($0OFFSET $1
static inline $2* $3_$4(void* arena) {
#ifdef __cplusplus
  return static_cast<$2*>(static_cast<void*>(static_cast<char*>(arena) + $5OFFSET));
#else
  return ($2*)(void*)((char*)arena + $5OFFSET);
#endif
}
)",
                              prefix, *port.arena_offset, PointeeOf(port), options.name, name,
                              macro);
  }
}

void AppendStreamMacros(const Streaming& streaming, const CodegenOptions& options,
                        std::string& text) {
  absl::SubstituteAndAppend(&text, R"(
/* Each run takes HOP new frames along axis $1, and answers for the last WINDOW frames. After a
   reset, the earlier frames are zeros. An output with a value for each frame has only the new. */
#define $0HOP $2
#define $0WINDOW $3
)",
                            MacroPrefix(options), streaming.axis, streaming.hop, streaming.window);
}

// Declarations for the ports, which are named as in the model or by position.
std::vector<std::string> PortParameters(const GeneratedModel& model, PortNames names) {
  std::vector<std::string> parameters;
  int next = 0;
  for (const auto* ports : {&model.inputs, &model.outputs}) {
    for (const Port& port : *ports) {
      const int position = next++;
      if (port.arena_offset) continue;
      parameters.push_back(absl::StrCat(
          ports == &model.inputs ? "const " : "", port.rows > 0 ? "aotc_rows" : PointeeOf(port),
          "* ", names == PortNames::kFromModel ? port.identifier : absl::StrCat("port", position)));
    }
  }
  return parameters;
}

// C and C++ have no keyword for alignment in common, and this must compile as both.
std::string Usage(const GeneratedModel& model, const CodegenOptions& options) {
  const auto block = [&](std::string_view name, std::string_view size) {
    return absl::Substitute(
        "     static uint8_t $1[$0$2] __attribute__((aligned($0ARENA_ALIGN)));\n",
        MacroPrefix(options), name, size);
  };
  std::string text = model.arena_bytes > 0 ? block("arena", "ARENA_BYTES") : "";
  std::vector<std::string> arguments = {model.arena_bytes > 0 ? "arena, sizeof arena" : "NULL, 0"};
  if (model.state_bytes > 0) {
    absl::StrAppend(&text, block("state", "STATE_BYTES"), "     void Start(void) { ", options.name,
                    "_reset(state); }\n");
    arguments.emplace_back("state");
  }
  for (const auto* ports : {&model.inputs, &model.outputs}) {
    const bool inputs = ports == &model.inputs;
    for (const Port& port : *ports) {
      if (!port.arena_offset) {
        arguments.push_back(port.identifier);
        continue;
      }
      absl::StrAppend(&text, inputs ? "     // Before each run, fill " : "     // After it, read ",
                      options.name, "_", PortName(*ports, inputs ? "input" : "output", port),
                      "(arena).\n");
    }
  }
  std::string parameters = absl::StrJoin(PortParameters(model, PortNames::kFromModel), ", ");
  if (parameters.empty()) parameters = "void";
  return absl::StrCat(text, Wrapped(absl::StrCat("     aotc_status Infer(", parameters, ") {"), 9),
                      Wrapped(absl::StrCat("       return ", options.name, "_run(",
                                           absl::StrJoin(arguments, ", "), ");"),
                              11),
                      "     }\n");
}

}  // namespace

std::string PointeeOf(const Port& port) {
  return absl::StrCat(port.notes.is_unsigned ? "u" : "", CType(port.type.dtype()));
}

std::string PortName(const std::vector<Port>& ports, std::string_view role, const Port& port) {
  return ports.size() > 1 ? absl::StrCat(role, "_", port.identifier) : std::string(role);
}

std::string MacroPrefix(const CodegenOptions& options) {
  return absl::AsciiStrToUpper(options.name) + "_";
}

std::string FeatureMask(const Target& target) {
  return absl::StrCat("0x", absl::Hex(target.isa.features), "U");
}

std::vector<EntryPoint> EntryPoints(const CodegenOptions& options) {
  if (options.threads == 1) return {kRunEntry, kStepEntry};
  return {kRunEntry, kStepEntry, kParallelEntry};
}

std::string Prototype(const GeneratedModel& model, const CodegenOptions& options,
                      const EntryPoint& entry, PortNames names) {
  std::vector<std::string> parameters = {"void* arena", "size_t arena_bytes"};
  if (model.state_bytes > 0) parameters.emplace_back("void* state");
  for (const std::string& port : PortParameters(model, names)) parameters.push_back(port);
  if (!entry.last_name.empty())
    parameters.push_back(absl::StrCat(entry.last_type, " ", entry.last_name));
  return absl::StrCat("aotc_status ", options.name, "_", entry.function, "(",
                      absl::StrJoin(parameters, ", "), ")");
}

std::string EmitHeader(const GeneratedModel& model, const CodegenOptions& options) {
  const auto declare = [&](const EntryPoint& entry) {
    return Wrapped(Prototype(model, options, entry, PortNames::kFromModel) + ";", 4);
  };
  const std::string macro = MacroPrefix(options);
  std::string text =
      absl::Substitute(R"(/* Model "$0" for $1. Written by aotc; do not edit.

$2*/
#ifndef AOTC_MODEL_$3H_
#define AOTC_MODEL_$3H_

#include "runtime/aotc.h"

/* The arena is scratch: $7, and models may share it. */
#define $3ARENA_BYTES $4
#define $3ARENA_ALIGN $5
/* The state is kept between runs, and aligned like the arena. Copy it to save or restore it. */
#define $3STATE_BYTES $6
)",
                       options.name, options.target->name, Usage(model, options), macro,
                       model.arena_bytes, options.target->alignment(), model.state_bytes,
                       options.ports_in_arena ? "once you have read the outputs it is free"
                                              : "between runs it is free");
  if (!options.target->platform.bare_metal()) {
    absl::StrAppend(&text, "/* For aotc_cpu_has. */\n#define ", macro, "CPU_FEATURES ",
                    FeatureMask(*options.target), "\n");
  }
  if (model.streaming) AppendStreamMacros(*model.streaming, options, text);
  AppendPortMacros(model.inputs, "input", options, text);
  AppendPortMacros(model.outputs, "output", options, text);

  absl::StrAppend(&text, R"(
#ifdef __cplusplus
extern "C" {
#endif

)",
                  options.ports_in_arena ? kRunInArena : kRun, declare(kRunEntry), R"(
/* Does one bounded piece of a run. Start with the cursor at 0, and call again with the same
   arguments while it returns AOTC_MORE. To abandon a run, set the cursor to 0. */
)",
                  declare(kStepEntry));
  if (options.threads > 1) {
    absl::StrAppend(&text, "\n/* Runs the model on up to ", options.threads,
                    " of the caller's threads. */\n", declare(kParallelEntry));
  }
  if (model.state_bytes > 0) {
    absl::StrAppend(&text, "\n/* Call before the first run, and to start a new sequence. */\nvoid ",
                    options.name, "_reset(void* state);\n");
  }
  if (!model.variants.empty()) {
    absl::StrAppend(&text, R"(
/* The target whose code runs on this CPU, or NULL if none does. Each lays the state out in its own
   way, so restore a saved state only where this is the same. */
const char* )",
                    options.name, "_target(void);\n");
  }
  for (const std::string& function : model.custom_functions) {
    absl::StrAppend(&text, "\n/* You define this custom op. */\naotc_custom_op ", function, ";\n");
  }
  absl::StrAppend(&text, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
  return text;
}

}  // namespace aotc::codegen
