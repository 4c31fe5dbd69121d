#include "codegen/program/text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "compiler/ir/names.h"

namespace aotc::codegen {
namespace {

std::string MapText(const IndexMap& map) {
  if (map == IndexMap{}) return "";
  std::string text = map.table ? " by table"
                               : absl::StrFormat(" from %d*row%+d to %d*row%+d", map.scale,
                                                 map.first, map.scale, map.last);
  if (map.divisor != 1) absl::StrAppend(&text, " over ", map.divisor);
  if (map.image_rows != 0) absl::StrAppend(&text, " image_rows=", map.image_rows);
  return text;
}

std::string OperandText(const Operand& operand) {
  constexpr std::string_view kKinds[] = {"read", "write", "scratch", "memory", "null"};
  std::string text(kKinds[static_cast<int>(operand.kind)]);
  if (!operand.has_buffer()) return text;
  const View& view = operand.view;
  absl::StrAppend(&text, " %", view.buffer, "+", view.offset, " ", Name(view.dtype),
                  ToString(view.shape));
  if (!view.dense()) absl::StrAppend(&text, " strides=[", absl::StrJoin(view.strides, ","), "]");
  if (operand.axis != Operand::kWhole) {
    absl::StrAppend(&text, " axis=", operand.axis, MapText(operand.map));
  }
  return text;
}

void AppendCall(const Call& call, std::string& text) {
  absl::StrAppend(&text, "  call ", call.function.Text(), " rows=", call.rows);
  if (call.LeastScratch() > 0) absl::StrAppend(&text, " scratch=", call.LeastScratch());
  absl::StrAppend(&text, "\n    params ", call.params.Text(), "\n");
  for (const Repeat& repeat : call.repeats) {
    absl::StrAppend(&text, "    repeat ", repeat.count, " byte_steps=[",
                    absl::StrJoin(repeat.byte_steps, ","), repeat.in_rows ? "] in_rows\n" : "]\n");
  }
  for (const Operand& operand : call.operands) {
    absl::StrAppend(&text, "    ", OperandText(operand), "\n");
  }
}

}  // namespace

std::string ToText(const Program& program) {
  constexpr std::string_view kStorages[] = {"arena", "input", "output", "state", "weights"};
  std::string text;
  for (size_t i = 0; const Routine& routine : program.routines) {
    std::string body = absl::StrCat("{\n", ToText(*routine.program));
    body.pop_back();
    absl::StrAppend(&text, Routine::Namespace(i++), " ",
                    absl::StrReplaceAll(body, {{"\n", "\n  "}}), "\n}\n");
  }
  for (size_t i = 0; const Buffer& buffer : program.buffers) {
    absl::StrAppend(&text, "%", i++, " = ", kStorages[static_cast<int>(buffer.storage)], " ",
                    Quoted(buffer.name), " ", buffer.bytes, " bytes\n");
  }
  for (const Layer& layer : program.layers) {
    absl::StrAppend(&text, "layer ", Quoted(layer.name), ": ", layer.op, " to ", layer.result,
                    " by ", layer.kernel, layer.role == Role::kReformat ? " reformat" : "",
                    layer.in_order ? " in_order\n" : "\n");
    for (const Call& call : layer.calls) AppendCall(call, text);
  }
  return text;
}

}  // namespace aotc::codegen
