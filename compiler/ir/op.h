// An op is a plain struct of attributes, defined once in compiler/ops:
//
//   static constexpr std::string_view kName;
//   void Fields(FieldVisitor& visit);
//   absl::StatusOr<TensorType> Infer(InputTypes in) const;   Checks everything that Evaluate needs.
//   void Evaluate(InputTensors in, Tensor& out) const;       `out` has the inferred type.
//   int64_t Macs(InputTypes in, const TensorType& out) const;   Optional.
//   Region InputRegion(InputTypes in, int input, int axis) const;   Optional.
//
// With no result or several, Infer returns a vector and Evaluate takes absl::Span<Tensor>. Ops
// whose meaning lies outside one node (ports, state, control flow) have no Evaluate.
#ifndef AOTC_COMPILER_IR_OP_H_
#define AOTC_COMPILER_IR_OP_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "compiler/ir/fields.h"
#include "compiler/ir/index_map.h"
#include "compiler/ir/tensor.h"
#include "compiler/ir/types.h"

namespace aotc {

using InputTypes = absl::Span<const TensorType>;
using InputTensors = absl::Span<const Tensor>;
// From indices along one axis of a result to those that they need along the same axis of an input.
// Empty if they may need any.
using Region = std::optional<IndexMap>;

template <typename T>
concept OpDefinition = requires(T op, FieldVisitor& visit) {
  T::kName;
  op.Fields(visit);
};

// Holds any op by value.
class Op {
 public:
  template <OpDefinition T>
  Op(T definition)  // NOLINT(google-explicit-constructor): an op is its definition.
      : held_(std::make_shared<const Holder<T>>(std::move(definition))) {}

  std::string_view name() const { return held_->name(); }

  template <OpDefinition T>
  const T* As() const {
    return name() == T::kName ? &static_cast<const Holder<T>&>(*held_).definition : nullptr;
  }

  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const { return held_->Infer(in); }
  bool evaluable() const { return held_->evaluable(); }
  // Does nothing when every result is empty, so no definition has to handle that.
  void Evaluate(InputTensors in, absl::Span<Tensor> out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const { return held_->Macs(in, out); }
  Region InputRegion(InputTypes in, int input, int axis) const {
    return held_->InputRegion(in, input, axis);
  }

  // Shows the visitor a copy of the attributes, and returns that copy with any edits.
  Op VisitFields(FieldVisitor& visit) const { return held_->VisitFields(visit); }

  std::vector<Field> fields() const;
  Op WithDefaultFields() const { return held_->WithDefaultFields(); }

  bool operator==(const Op& other) const;

 private:
  struct Interface {
    virtual ~Interface() = default;
    virtual std::string_view name() const = 0;
    virtual absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const = 0;
    virtual bool evaluable() const = 0;
    virtual void Evaluate(InputTensors in, absl::Span<Tensor> out) const = 0;
    virtual int64_t Macs(InputTypes in, const TensorType& out) const = 0;
    virtual Region InputRegion(InputTypes in, int input, int axis) const = 0;
    virtual Op VisitFields(FieldVisitor& visit) const = 0;
    virtual Op WithDefaultFields() const = 0;
  };

  static absl::StatusOr<std::vector<TensorType>> AsList(absl::StatusOr<TensorType> type);
  static absl::StatusOr<std::vector<TensorType>> AsList(absl::StatusOr<std::vector<TensorType>> t);

  template <typename T>
  struct Holder final : Interface {
    explicit Holder(T value) : definition(std::move(value)) {}

    std::string_view name() const override { return T::kName; }
    absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const override {
      return AsList(definition.Infer(in));
    }
    bool evaluable() const override {
      return requires { &T::Evaluate; };
    }
    void Evaluate([[maybe_unused]] InputTensors in,
                  [[maybe_unused]] absl::Span<Tensor> out) const override {
      if constexpr (requires { definition.Evaluate(in, out); }) {
        definition.Evaluate(in, out);
      } else if constexpr (requires { &T::Evaluate; }) {
        definition.Evaluate(in, out[0]);
      }
    }
    int64_t Macs([[maybe_unused]] InputTypes in,
                 [[maybe_unused]] const TensorType& out) const override {
      if constexpr (requires { &T::Macs; }) return definition.Macs(in, out);
      return 0;
    }
    Region InputRegion([[maybe_unused]] InputTypes in, [[maybe_unused]] int input,
                       [[maybe_unused]] int axis) const override {
      if constexpr (requires { &T::InputRegion; }) return definition.InputRegion(in, input, axis);
      return std::nullopt;
    }
    Op VisitFields(FieldVisitor& visit) const override {
      T copy = definition;
      copy.Fields(visit);
      return copy;
    }
    Op WithDefaultFields() const override { return T{}; }

    T definition;
  };

  std::shared_ptr<const Interface> held_;
};

// Equal ops have equal hashes. Reads every byte of a constant.
size_t Hash(const Op& op);

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_OP_H_
