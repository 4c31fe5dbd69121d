// The constants of a program, as data: kernel names with their template arguments, and parameters.
//
// Fields are written as designated initializers, so the C++ compiler checks their names, their
// order and their ranges against the runtime's structs.
#ifndef AOTC_CODEGEN_PROGRAM_LITERALS_H_
#define AOTC_CODEGEN_PROGRAM_LITERALS_H_

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace aotc::codegen {

// Reads back as the same float, in C and in C++. The value must be finite.
std::string FloatLiteral(float value);

struct Field;

class Literal {
 public:
  struct Hole {};  // Stands for the block sizes, which depend on the scratch that a call gets.
  // A name with any template arguments, or with no name, the contents of a struct or an array.
  struct Compound {
    std::string name;
    std::vector<Field> fields;
  };

  Literal();  // Empty braces.
  explicit Literal(Compound compound);
  // NOLINTBEGIN(google-explicit-constructor): these let an initializer list mix types.
  Literal(std::string_view name);
  Literal(const std::string& name) : Literal(std::string_view(name)) {}
  Literal(const char* name) : Literal(std::string_view(name)) {}
  Literal(Hole hole) : value_(hole) {}
  Literal(bool value) : value_(value) {}
  Literal(float value) : value_(value) {}
  Literal(double value) : value_(value) {}
  template <std::integral T>
  Literal(T value) : value_(static_cast<int64_t>(value)) {}
  // NOLINTEND(google-explicit-constructor)

  const Compound* compound() const;  // Null for a number.
  Literal Filled(const Literal& blocks) const;

  // As C++, on one line.
  std::string Text() const;
  // The same from `column` on. What is too wide gets a line for each field, past `indent` spaces.
  std::string WrappedText(size_t column, size_t indent) const;

 private:
  std::variant<Hole, bool, int64_t, float, double, std::shared_ptr<const Compound>> value_;
};

struct Field {
  Field(const char* field_name, Literal field_value)
      : name(field_name), value(std::move(field_value)) {}
  template <std::convertible_to<Literal> T>
  Field(T unnamed) : value(std::move(unnamed)) {}  // NOLINT(google-explicit-constructor)

  const char* name = nullptr;
  Literal value;
};

Literal Fields(std::vector<Field> fields);           // {.a = 1, .b = 2}
Literal Braces(const std::vector<Literal>& values);  // {1, 2}, for arrays and expression trees.
Literal Runtime(std::string_view name, std::vector<Field> arguments = {});  // rt::name</*a=*/1>

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_PROGRAM_LITERALS_H_
