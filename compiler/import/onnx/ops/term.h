// Writes elementwise arithmetic as a formula. A number takes the type of the term that it meets.
#ifndef AOTC_COMPILER_IMPORT_ONNX_OPS_TERM_H_
#define AOTC_COMPILER_IMPORT_ONNX_OPS_TERM_H_

#include "compiler/ops/common/builder.h"

namespace aotc::onnx_import {

class Term {
 public:
  Term(GraphBuilder& b, Value value) : b_(&b), value_(value) {}
  operator Value() const { return value_; }  // NOLINT(google-explicit-constructor)

  const TensorType& type() const { return value_.type(); }
  const Shape& shape() const { return value_.shape(); }
  Term Like(Value other) const { return {*b_, other}; }
  Term Like(double number) const { return Like(b_->Splat(type().WithShape({}), number)); }

  Term Apply(UnaryKind kind) const { return Like(b_->Unary(kind, value_)); }
  Term Apply(BinaryKind kind, const auto& other) const {
    return Like(b_->Binary(kind, value_, Like(other)));
  }
  Term As(DType dtype) const { return Like(b_->Convert(value_, {dtype})); }
  Term Between(float min, float max) const {
    return Like(b_->Clamp(value_, {.min = min, .max = max}));
  }
  // For a condition.
  Term Choose(Value if_true, Value if_false) const {
    return Like(b_->Select(value_, if_true, if_false));
  }

  Term operator-() const { return Apply(UnaryKind::kNeg); }
  Term operator+(const auto& other) const { return Apply(BinaryKind::kAdd, other); }
  Term operator-(const auto& other) const { return Apply(BinaryKind::kSub, other); }
  Term operator*(const auto& other) const { return Apply(BinaryKind::kMul, other); }
  Term operator/(const auto& other) const { return Apply(BinaryKind::kDiv, other); }
  Term operator<(const auto& other) const { return Apply(BinaryKind::kLess, other); }
  Term operator>(const auto& other) const { return Like(other) < value_; }
  Term Equals(const auto& other) const { return Apply(BinaryKind::kEqual, other); }
  Term Min(const auto& other) const { return Apply(BinaryKind::kMin, other); }
  Term Max(const auto& other) const { return Apply(BinaryKind::kMax, other); }

 private:
  GraphBuilder* b_;
  Value value_;
};

// Dividing by what was really added to 1 undoes the rounding of that sum.
inline Term Log1p(Term x) {
  const Term sum = x + 1, logarithm = sum.Apply(UnaryKind::kLog);
  return sum.Equals(1).Choose(x, (sum > 2).Choose(logarithm, logarithm * (x / (sum - 1))));
}

inline Term Softplus(Term x) {
  return x.Max(0) + Log1p((-x.Apply(UnaryKind::kAbs)).Apply(UnaryKind::kExp));
}

inline Term Softsign(Term x) { return x / (x.Apply(UnaryKind::kAbs) + 1); }

inline Term ScaledElu(Term x, float alpha) {
  return alpha == 1 ? x.Apply(UnaryKind::kElu)
                    : (x > 0).Choose(x, x.Apply(UnaryKind::kElu) * alpha);
}

}  // namespace aotc::onnx_import

#endif  // AOTC_COMPILER_IMPORT_ONNX_OPS_TERM_H_
