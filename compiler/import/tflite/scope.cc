#include "compiler/import/tflite/scope.h"

#include <algorithm>

#include "compiler/import/tflite/op_context.h"
#include "compiler/import/tflite/op_table.h"
#include "compiler/import/tflite/tensors.h"
#include "compiler/import/tflite/weights/blockwise.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/control_flow.h"

namespace aotc::tflite_import {
namespace {

using tflite::BuiltinOperator;
using tflite::Count;
using tflite::Integers;
using tflite::Text;

constexpr int64_t kBytesPerUnitOfWork = 256;

// LiteRT computes every shape again, so converters get away with writing 1 for an extent that
// they do not know, and with a scalar for a whole shape. Anything else shows a damaged file.
bool Fits(Shape shape, Shape declared) {
  const auto agrees = [](int64_t actual, int64_t stated) {
    return stated < 0 || stated == 1 || stated == actual;
  };
  if (std::ranges::equal(shape, declared, agrees)) return true;
  std::erase(shape, 1);
  std::erase(declared, 1);
  return declared.empty() || std::ranges::equal(shape, declared, agrees);
}

absl::Status About(std::string_view subject, const absl::Status& error) {
  return {error.code(), absl::StrCat(subject, ": ", error.message())};
}

}  // namespace

bool MayChangeState(BuiltinOperator code) {
  return code == BuiltinOperator::ASSIGN_VARIABLE || code == BuiltinOperator::CALL_ONCE ||
         code == BuiltinOperator::WHILE || code == BuiltinOperator::IF ||
         code == BuiltinOperator::STABLEHLO_COMPOSITE;
}

std::vector<Value> Scope::Call(Session& session, GraphBuilder& builder, Variables& variables,
                               int subgraph, const std::vector<Value>& arguments) {
  if (subgraph < 0 || subgraph >= session.file.subgraph_count()) {
    builder.Fail(Invalid("subgraph ", subgraph, " does not exist"));
  } else if (session.depth == Session::kMaxDepth) {
    builder.Fail(
        Unsupported("subgraphs call themselves, or nest more than ", session.depth, " deep"));
  }
  if (!builder.ok()) return {};
  Scope scope(session, builder, variables, subgraph);
  const std::vector<int64_t> inputs = Integers(scope.subgraph().inputs());
  if (inputs.size() != arguments.size()) {
    builder.Fail(Invalid("subgraph ", subgraph, " takes ", inputs.size(), " inputs, not ",
                         arguments.size()));
    return {};
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    // An argument is passed as its bytes, which the subgraph may scale in another way.
    Value x = arguments[i];
    if (x.type().quantized()) {
      const ElementType declared = scope.Declared(inputs[i]).element;
      if (declared.quantized() && declared.dtype == x.type().dtype())
        x = builder.Bitcast(x, declared);
    }
    scope.Bind(inputs[i], x);
  }
  ++session.depth;
  std::vector<Value> outputs = scope.Compute(Integers(scope.subgraph().outputs()));
  --session.depth;
  return outputs;
}

std::string Scope::Describe(int64_t index) const {
  const std::string name = Text(tensor(index).name());
  return absl::StrCat("tensor ", name.empty() ? absl::StrCat(index) : Quoted(name));
}

std::string Scope::VariableName(int64_t index) const {
  return absl::StrCat(index_, ":", index, ":", Text(tensor(index).name()));
}

TensorType Scope::Declared(int64_t index) {
  if (tensor(index).type() == tflite::TensorType::RESOURCE) return {{DType::kI32}, {}};
  const absl::StatusOr<TensorType> type = DeclaredType(session_.file, tensor(index));
  return type.ok() ? *type : builder_.Fail(About(Describe(index), type.status())).type();
}

const OpenSlice* Scope::FindOpenSlice(int64_t index) const {
  const auto found = open_slices_.find(index);
  return found == open_slices_.end() ? nullptr : &found->second;
}

Value Scope::Get(int64_t index) {
  if (const auto found = values_.find(index); found != values_.end()) return found->second;
  if (FindOpenSlice(index) != nullptr) {
    return builder_.Fail(Unsupported(Describe(index),
                                     " is a SLICE whose size is known only at run ",
                                     "time. Export the model with static shapes"));
  }
  if (omitted_.contains(index)) {
    return builder_.Fail(Unsupported(
        Describe(index), " is a result that aotc does not compute; see `aotc list ops`"));
  }
  const tflite::Tensor& source = tensor(index);
  if (source.is_variable()) return variables_.Read(builder_, VariableName(index), Declared(index));
  const Value stored = Stored(index);
  const Value value = HasBlocks(source) ? DequantizeBlocks(*this, index, stored) : stored;
  if (builder_.ok()) Bind(index, value);
  return value;
}

Value Scope::Stored(int64_t index) {
  const tflite::Tensor& source = tensor(index);
  if (!IsConstant(session_.file, source)) {
    return builder_.Fail(Invalid(Describe(index), " is read, but it is no input or constant, and ",
                                 "no earlier node computes it",
                                 session_.options.inputs.empty() ? "" : ". Add it to --inputs"));
  }
  if (!session_.constants.contains(&source)) {
    // Tensors may share a buffer, be sparse or be widened.
    const int64_t limit = (int64_t{256} << 20) + 16 * session_.file.size();
    session_.constant_bytes += Declared(index).bytes();
    if (session_.constant_bytes > limit) {
      return builder_.Fail(
          Unsupported("the constants, once unpacked, pass the limit of ", limit, " bytes"));
    }
    const absl::StatusOr<Tensor> constant = ReadConstant(session_.file, source);
    if (!constant.ok()) return builder_.Fail(About(Describe(index), constant.status()));
    session_.constants.emplace(&source, *constant);
  }
  Value& stored = stored_[index];
  if (!stored) stored = builder_.graph().AddConstant(session_.constants.at(&source));
  return stored;
}

std::vector<const tflite::Operator*> Scope::NeededOperators(
    const std::vector<int64_t>& wanted) const {
  // When the caller cuts the model, some of its inputs are gone, and all that follows from them.
  std::set<int64_t> lost;
  const auto is_lost = [&](int64_t t) { return lost.contains(t) && !values_.contains(t); };
  const auto reads_lost = [&](const tflite::Operator& op) {
    const std::vector<int64_t> inputs = Integers(op.inputs());
    return std::any_of(inputs.begin(), inputs.end(), is_lost);
  };
  for (const int64_t input : Integers(subgraph().inputs())) lost.insert(input);
  std::vector<const tflite::Operator*> all;
  for (int i = 0; i < Count(subgraph().operators()); ++i) {
    const tflite::Operator* op = all.emplace_back(subgraph().operators()->Get(i));
    session_.work += 1 + Count(op->inputs()) + Count(op->outputs());
    if (!reads_lost(*op)) continue;
    for (const int64_t output : Integers(op->outputs())) lost.insert(output);
  }

  std::set<int64_t> needed(wanted.begin(), wanted.end());
  const auto is_needed = [&](int64_t t) { return needed.contains(t) && !values_.contains(t); };
  // A recurrent op updates its state in place.
  const auto is_needed_state = [&](int64_t t) {
    return t >= 0 && is_needed(t) && tensor(t).is_variable();
  };
  std::vector<const tflite::Operator*> result;
  for (auto op = all.rbegin(); op != all.rend(); ++op) {
    const std::vector<int64_t> outputs = Integers((*op)->outputs());
    const std::vector<int64_t> inputs = Integers((*op)->inputs());
    const bool acts = outputs.empty() || MayChangeState(session_.file.Code(**op)) ||
                      std::ranges::any_of(inputs, is_needed_state);
    if (std::any_of(outputs.begin(), outputs.end(), is_needed) || (acts && !reads_lost(**op))) {
      result.push_back(*op);
      needed.insert(inputs.begin(), inputs.end());
    }
  }
  std::reverse(result.begin(), result.end());
  return result;
}

std::vector<Value> Scope::Compute(const std::vector<int64_t>& wanted) {
  session_.work += 1 + std::ssize(wanted) + std::ssize(values_);
  const std::vector<const tflite::Operator*> operators = NeededOperators(wanted);
  const std::map<int64_t, Value> given = values_;
  for (const tflite::Operator* op : operators) {
    if (session_.work > Session::kMaxWork) break;
    Import(*op);
    for (const int64_t output : Integers(op->outputs())) {
      if (given.contains(output)) Bind(output, given.at(output));  // The model is cut here.
    }
  }
  if (session_.work > Session::kMaxWork) {
    builder_.Fail(Unsupported("with calls and unrolled loops written out, the model passes the ",
                              "limit of ", Session::kMaxWork, " nodes and operands"));
    return {};
  }
  std::vector<Value> results;
  results.reserve(wanted.size());
  for (const int64_t index : wanted) results.push_back(Get(index));
  return results;
}

void Scope::Import(const tflite::Operator& op) {
  const std::vector<int64_t> inputs = Integers(op.inputs());
  const std::vector<int64_t> outputs = Integers(op.outputs());
  std::string name = outputs.empty() ? "" : Text(tensor(outputs[0]).name());
  if (name.empty())
    name = absl::StrCat(session_.file.OpName(op), outputs.empty() ? -1 : outputs[0]);
  builder_.set_name(name);

  // Many nodes may share one tensor, and each copies its name and scales.
  session_.work += std::ssize(name) / kBytesPerUnitOfWork;
  for (const int64_t input : inputs) {
    const auto* scales = input == tflite::kAbsent ? nullptr : tensor(input).quantization();
    if (scales != nullptr)
      session_.work += Count(scales->scale()) * int64_t{4} / kBytesPerUnitOfWork;
  }

  OpContext context(*this, op);
  std::vector<Value> results = ImportOperator(context);
  context.CheckAllInputsRead();
  if (builder_.ok() && results.size() != outputs.size()) {
    builder_.Fail(Invalid("it has ", outputs.size(), " outputs, but must have ", results.size()));
  }
  for (size_t i = 0; builder_.ok() && i < outputs.size(); ++i) {
    if (results[i]) {
      Bind(outputs[i], Conform(op, outputs[i], results[i]));
    } else {
      omitted_.insert(outputs[i]);
    }
  }

  std::vector<Value> operands;
  for (const int64_t input : inputs) operands.push_back(Known(input));
  session_.padded.Follow(builder_, operands, results);

  const absl::Status status = builder_.TakeStatus();
  const bool guessed =
      std::any_of(inputs.begin(), inputs.end(), [&](int64_t t) { return guessed_.contains(t); });
  if (guessed) guessed_.insert(outputs.begin(), outputs.end());
  if (status.ok()) return;
  // A contradiction after a refused node may be the fault of that node's stand-in.
  if (!guessed || absl::IsUnimplemented(status)) {
    session_.refusals.push_back({&op,
                                 {name, session_.file.OpName(op), std::string(status.message()),
                                  !absl::IsUnimplemented(status)}});
  }
  for (const int64_t output : outputs) Guess(output);
}

Value Scope::Conform(const tflite::Operator& op, int64_t index, Value value) {
  const tflite::Tensor& target = tensor(index);
  if (target.type() == tflite::TensorType::VARIANT) return value;  // See tensor_list.h.
  const ElementType element = Declared(index).element;
  if (IsOnlyForWeights(target) && session_.file.Code(op) != BuiltinOperator::DENSIFY) {
    return builder_.Fail(Unsupported("only weights may be ", TypeName(target),
                                     ". Convert the model with wider activations"));
  }
  if (value.type().dtype() != element.dtype ||
      (session_.shapes_hold && !Fits(value.shape(), DeclaredExtents(target)))) {
    return builder_.Fail(Invalid("it gives ", Name(value.type().dtype()), ToString(value.shape()),
                                 ", but the file says ", Name(element.dtype),
                                 ToString(DeclaredExtents(target))));
  }
  const Shape extents = DeclaredExtents(target);
  if (!extents.empty() && !IsOpen(extents) &&
      Declared(index).elements() != value.type().elements()) {
    session_.shapes_hold = false;
  }
  if (!value.type().quantized() || !element.quantized()) value = builder_.Bitcast(value, element);
  if (target.type() != tflite::TensorType::INT4 || element.quantization.per_channel()) {
    return builder_.Convert(value, element);
  }
  const auto real = [&](int32_t stored) {
    return static_cast<float>(stored - element.zero_point()) *
           (element.quantized() ? element.scale() : 1);
  };
  return builder_.Clamp(value, {element, real(-8), real(7)});
}

void Scope::Guess(int64_t index) {
  const TensorType type = Declared(index);
  builder_.TakeStatus().IgnoreError();  // The tensor has its refusal.
  Bind(index, builder_.Add(ExternalCall{"unsupported", "", {type}}, {}));
  guessed_.insert(index);
}

Value Scope::Known(int64_t index) const {
  const auto found = values_.find(index);
  return found == values_.end() || guessed_.contains(index) ? Value{} : found->second;
}

}  // namespace aotc::tflite_import
