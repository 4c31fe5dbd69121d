#include "compiler/import/tflite/variables.h"

#include <set>

#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc::tflite_import {
namespace {

absl::Status Changes(const std::string& name, const TensorType& from, const TensorType& to) {
  return Unsupported("variable ", Quoted(name), " is both ", ToString(from), " and ", ToString(to),
                     ", but state must keep its type and shape");
}

}  // namespace

Variables Variables::Nested(const std::vector<std::string>& names,
                            const std::vector<Value>& values) {
  Variables nested;
  nested.nested_ = true;
  for (size_t i = 0; i < names.size(); ++i) nested.current_[names[i]] = values[i];
  return nested;
}

bool Variables::CheckKnown(GraphBuilder& b, const std::string& name) const {
  if (nested_ && !current_.contains(name)) {
    b.Fail(Unsupported("variable ", Quoted(name), " is first used inside a loop or branch. ",
                       "Give it an initial value"));
  }
  return b.ok();
}

Value Variables::Current(GraphBuilder& b, const std::string& name) {
  if (current_.contains(name)) return current_[name];
  const Value value = b.Add(ReadState{name, initial_.at(name)}, {});
  if (b.ok()) current_[name] = at_start_[name] = value;
  return value;
}

Value Variables::Read(GraphBuilder& b, const std::string& name, const TensorType& declared) {
  if (!CheckKnown(b, name)) return b.Fail(b.status());
  if (!current_.contains(name) && !initial_.contains(name)) {
    if (declared.bytes() > kMaxImpliedBytes) {
      return b.Fail(Unsupported("variable ", Quoted(name), " is larger than the limit of ",
                                kMaxImpliedBytes, " bytes"));
    }
    if (!b.Spend(declared.bytes())) return b.Fail(b.status());
    const int32_t start = declared.dtype() == DType::kI8 ? declared.element.zero_point() : 0;
    SetInitial(name, Tensor::Of(declared, {static_cast<double>(start)}));
  }
  const Value value = Current(b, name);
  if (value.type().dtype() != declared.dtype())
    return b.Fail(Changes(name, value.type(), declared));
  return b.Bitcast(value, declared.element);
}

void Variables::Assign(GraphBuilder& b, const std::string& name, Value value) {
  if (!CheckKnown(b, name)) return;
  if (current_.contains(name)) {
    const TensorType& type = current_[name].type();
    if (value.type().dtype() != type.dtype() || value.shape() != type.shape) {
      b.Fail(Changes(name, type, value.type()));
      return;
    }
    value = b.Bitcast(value, type.element);
  }
  current_[name] = value;
}

std::vector<std::string> Variables::Names() const {
  std::set<std::string> names;
  for (const auto& [name, value] : initial_) names.insert(name);
  for (const auto& [name, value] : current_) names.insert(name);
  return {names.begin(), names.end()};
}

std::vector<Value> Variables::Values(GraphBuilder& b, const std::vector<std::string>& names) {
  std::vector<Value> values;
  values.reserve(names.size());
  for (const std::string& name : names) values.push_back(Current(b, name));
  return values;
}

void Variables::Finish(GraphBuilder& b) {
  for (const auto& [name, start] : at_start_) {
    b.set_name(name);
    if (current_[name] != start) b.AddAll(WriteState{name}, {current_[name]});
  }
  for (const auto& [name, start] : at_start_) {
    if (current_[name] != start) continue;
    b.graph().ReplaceUses(start, b.graph().AddConstant(initial_[name], start.node));
  }
}

}  // namespace aotc::tflite_import
