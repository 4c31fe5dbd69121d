#include "codegen/program/literals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace aotc::codegen {
namespace {

constexpr size_t kLineWidth = 100;

std::string FloatText(float value) {
  if (std::isnan(value)) return "__builtin_nanf(\"\")";
  if (std::isinf(value)) return value < 0 ? "-rt::kInfinity" : "rt::kInfinity";
  return FloatLiteral(value);
}

std::string Label(const Literal::Compound& owner, const Field& field) {
  if (!field.name) return "";
  return owner.name.empty() ? absl::StrCat(".", field.name, " = ")
                            : absl::StrCat("/*", field.name, "=*/");
}

std::string Enclosed(const Literal::Compound& compound, std::string_view contents) {
  if (compound.name.empty()) return absl::StrCat("{", contents, "}");
  return contents.empty() ? compound.name : absl::StrCat(compound.name, "<", contents, ">");
}

}  // namespace

std::string FloatLiteral(float value) {
  char digits[64];
  const std::string text(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
  return absl::StrCat(text, text.find_first_of(".e") == std::string::npos ? ".0" : "", "f");
}

Literal::Literal() : Literal(Compound{}) {}

Literal::Literal(Compound compound)
    : value_(std::make_shared<const Compound>(std::move(compound))) {}

Literal::Literal(std::string_view name) : Literal(Compound{std::string(name)}) {}

const Literal::Compound* Literal::compound() const {
  const auto* held = std::get_if<std::shared_ptr<const Compound>>(&value_);
  return held ? held->get() : nullptr;
}

Literal Literal::Filled(const Literal& blocks) const {
  if (std::holds_alternative<Hole>(value_)) return blocks;
  if (!compound()) return *this;
  Compound copy = *compound();
  for (Field& field : copy.fields) field.value = field.value.Filled(blocks);
  return Literal(std::move(copy));
}

std::string Literal::Text() const {
  if (const auto* truth = std::get_if<bool>(&value_)) return *truth ? "true" : "false";
  if (const auto* integer = std::get_if<int64_t>(&value_)) {
    return *integer == std::numeric_limits<int64_t>::min() ? "INT64_MIN" : absl::StrCat(*integer);
  }
  if (const auto* single = std::get_if<float>(&value_)) return FloatText(*single);
  if (const auto* precise = std::get_if<double>(&value_)) return absl::StrFormat("%a", *precise);
  if (!compound()) return "?";
  return Enclosed(
      *compound(),
      absl::StrJoin(compound()->fields, ", ", [&](std::string* out, const Field& field) {
        absl::StrAppend(out, Label(*compound(), field), field.value.Text());
      }));
}

std::string Literal::WrappedText(size_t column, size_t indent) const {
  std::string line = Text();
  if (column + line.size() < kLineWidth || !compound() || compound()->fields.empty()) return line;
  const std::vector<Field>& fields = compound()->fields;
  if (std::ranges::none_of(fields, [](const Field& field) { return field.value.compound(); }) &&
      indent + line.size() < kLineWidth) {
    return Enclosed(*compound(),
                    absl::StrCat("\n", std::string(indent, ' '),
                                 line.substr(compound()->name.size() + 1,
                                             line.size() - compound()->name.size() - 2)));
  }
  return Enclosed(*compound(),
                  absl::StrJoin(fields, ",", [&](std::string* out, const Field& field) {
                    const std::string label = Label(*compound(), field);
                    absl::StrAppend(out, "\n", std::string(indent, ' '), label,
                                    field.value.WrappedText(indent + label.size(), indent + 2));
                  }));
}

Literal Fields(std::vector<Field> fields) {
  return Literal(Literal::Compound{"", std::move(fields)});
}

Literal Braces(const std::vector<Literal>& values) {
  return Fields({values.begin(), values.end()});
}

Literal Runtime(std::string_view name, std::vector<Field> arguments) {
  return Literal(Literal::Compound{absl::StrCat("rt::", name), std::move(arguments)});
}

}  // namespace aotc::codegen
