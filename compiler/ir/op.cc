#include "compiler/ir/op.h"

#include <algorithm>
#include <bit>

#include "absl/hash/hash.h"

namespace aotc {
namespace {

class FieldCollector final : public FieldVisitor {
 public:
  explicit FieldCollector(std::vector<Field>& fields) : fields_(fields) {}

  void operator()(std::string_view name, FieldRef field) override {
    fields_.push_back({std::string(name), std::visit([](auto ref) { return Copy(ref); }, field)});
  }

 private:
  static FieldValue Copy(EnumField field) { return field.names[*field.value]; }
  template <typename T>
  static FieldValue Copy(T* field) {
    return FieldValue(std::in_place_type<T>, *field);
  }

  std::vector<Field>& fields_;
};

std::optional<uint64_t> FloatBits(const FieldValue& value) {
  if (const auto* single = std::get_if<float>(&value)) return std::bit_cast<uint32_t>(*single);
  if (const auto* wide = std::get_if<double>(&value)) return std::bit_cast<uint64_t>(*wide);
  return std::nullopt;
}

struct FieldHasher {
  size_t operator()(const Padding& padding) const {
    return absl::HashOf(padding.before, padding.after);
  }
  size_t operator()(const ElementType& element) const {
    return absl::HashOf(element.dtype, element.quantization.scales, element.zero_point());
  }
  size_t operator()(const TensorType& type) const {
    return absl::HashOf((*this)(type.element), type.shape);
  }
  size_t operator()(const Tensor& tensor) const {
    return absl::HashOf((*this)(tensor.type()), tensor.bytes());
  }
  template <typename T>
  size_t operator()(const std::optional<T>& value) const {
    return value ? (*this)(*value) : 0;
  }
  template <typename T>
  size_t operator()(const std::vector<T>& items) const {
    size_t hash = 0;
    for (const T& item : items) hash = absl::HashOf(hash, (*this)(item));
    return hash;
  }
  template <typename T>
  size_t operator()(const T& value) const {
    return absl::HashOf(value);
  }
};

}  // namespace

bool Field::operator==(const Field& other) const {
  if (name != other.name) return false;
  return FloatBits(value) ? FloatBits(value) == FloatBits(other.value) : value == other.value;
}

void Op::Evaluate(InputTensors in, absl::Span<Tensor> out) const {
  if (std::any_of(out.begin(), out.end(), [](const Tensor& t) { return t.size() > 0; })) {
    held_->Evaluate(in, out);
  }
}

std::vector<Field> Op::fields() const {
  std::vector<Field> fields;
  FieldCollector collector(fields);
  VisitFields(collector);
  return fields;
}

bool Op::operator==(const Op& other) const {
  return held_ == other.held_ || (name() == other.name() && fields() == other.fields());
}

absl::StatusOr<std::vector<TensorType>> Op::AsList(absl::StatusOr<TensorType> type) {
  if (!type.ok()) return type.status();
  return std::vector<TensorType>{*std::move(type)};
}

absl::StatusOr<std::vector<TensorType>> Op::AsList(absl::StatusOr<std::vector<TensorType>> t) {
  return t;
}

size_t Hash(const Op& op) {
  size_t hash = absl::HashOf(op.name());
  for (const Field& field : op.fields()) {
    hash = absl::HashOf(hash, std::visit(FieldHasher{}, field.value));
  }
  return hash;
}

}  // namespace aotc
