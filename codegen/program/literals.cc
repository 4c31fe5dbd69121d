#include "codegen/program/literals.h"

#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace aotc::codegen {
namespace {

std::string Joined(const std::vector<Literal>& values) {
  return absl::StrJoin(values, ", ",
                       [](std::string* out, const Literal& value) { out->append(value.text); });
}

}  // namespace

std::string FloatLiteral(float value) {
  char digits[64];
  const std::string text(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
  return absl::StrCat(text, text.find_first_of(".e") == std::string::npos ? ".0" : "", "f");
}

Literal::Literal(float value) {
  if (std::isnan(value)) {
    text = "__builtin_nanf(\"\")";
  } else if (std::isinf(value)) {
    text = value < 0 ? "-rt::kInfinity" : "rt::kInfinity";
  } else {
    text = FloatLiteral(value);
  }
}

std::string Braces(const std::vector<Literal>& values) {
  return absl::StrCat("{", Joined(values), "}");
}

std::string Runtime(std::string_view name, const std::vector<Literal>& arguments) {
  if (arguments.empty()) return absl::StrCat("rt::", name);
  return absl::StrCat("rt::", name, "<", Joined(arguments), ">");
}

std::string Fields(std::initializer_list<Field> fields) {
  return absl::StrCat("{",
                      absl::StrJoin(fields, ", ",
                                    [](std::string* out, const Field& field) {
                                      absl::StrAppend(out, "/*", field.name, "=*/",
                                                      field.value.text);
                                    }),
                      "}");
}

}  // namespace aotc::codegen
