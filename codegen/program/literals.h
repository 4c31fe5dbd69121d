// C++ source text for constants.
#ifndef AOTC_CODEGEN_PROGRAM_LITERALS_H_
#define AOTC_CODEGEN_PROGRAM_LITERALS_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace aotc::codegen {

// Reads back as the same float, in C and in C++. The value must be finite.
std::string FloatLiteral(float value);

struct Literal {
  // NOLINTBEGIN(google-explicit-constructor): these let an initializer list mix types.
  Literal(std::string source) : text(std::move(source)) {}
  Literal(std::string_view source) : text(source) {}
  Literal(const char* source) : text(source) {}
  Literal(bool value) : text(value ? "true" : "false") {}
  Literal(float value);
  template <std::integral T>
  Literal(T value) : text(std::to_string(value)) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
};

// {a, b}
std::string Braces(const std::vector<Literal>& values);

// rt::name<a, b>
std::string Runtime(std::string_view name, const std::vector<Literal>& arguments = {});

struct Field {
  std::string_view name;
  Literal value;
};

// Like Braces, with each field's name in a comment. C++17 has no designated initializers.
std::string Fields(std::initializer_list<Field> fields);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_PROGRAM_LITERALS_H_
