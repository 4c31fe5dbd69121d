// Ops list their attributes once, to a visitor. Printing, parsing and comparison derive from that.
#ifndef AOTC_COMPILER_IR_FIELDS_H_
#define AOTC_COMPILER_IR_FIELDS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "compiler/ir/tensor.h"
#include "compiler/ir/types.h"

namespace aotc {

class Graph;

struct Padding {
  int64_t before = 0;
  int64_t after = 0;

  int64_t total() const { return before + after; }
  bool operator==(const Padding&) const = default;
};

struct EnumField {
  int* value;
  absl::Span<const std::string_view> names;  // Indexed by the enumerator.
};

using FieldRef =
    std::variant<bool*, int64_t*, float*, double*, std::string*, std::vector<int64_t>*,
                 std::vector<Padding>*, ElementType*, std::optional<ElementType>*, TensorType*,
                 std::vector<TensorType>*, Tensor*, std::shared_ptr<const Graph>*, EnumField>;

// A copy of what a FieldRef points to. An enumerator is held as its name.
using FieldValue =
    std::variant<bool, int64_t, float, double, std::string, std::vector<int64_t>,
                 std::vector<Padding>, ElementType, std::optional<ElementType>, TensorType,
                 std::vector<TensorType>, Tensor, std::shared_ptr<const Graph>, std::string_view>;

struct Field {
  std::string name;  // Empty for a field that the text form writes without `name=`.
  FieldValue value;

  // Floats compare by their bits, and graphs by identity.
  bool operator==(const Field& other) const;
};

class FieldVisitor {
 public:
  virtual ~FieldVisitor() = default;

  // May read or write the field, but only during the call.
  virtual void operator()(std::string_view name, FieldRef field) = 0;

  template <typename E>
  void Enum(std::string_view name, E& value, absl::Span<const std::string_view> names) {
    int index = static_cast<int>(value);
    (*this)(name, EnumField{&index, names});
    value = static_cast<E>(index);
  }
};

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_FIELDS_H_
