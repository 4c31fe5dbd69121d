// Leaves the code generator few kinds of quantized op: signed ones, tables, and spells in f32.
#include <algorithm>
#include <cmath>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/numerics/int16_math.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/probe.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/quantization/signs.h"

namespace aotc {
namespace {

constexpr int kByteValues = 256;

// A Convert between u8 and i8 that keeps every real value.
bool OnlyChangesSign(const Match<Convert>& convert) {
  return convert && Signed(convert.input().type().element) == Signed(convert->type);
}

class SignedFields : public FieldVisitor {
 public:
  void operator()(std::string_view /*name*/, FieldRef field) override {
    std::visit([](auto value) { Update(value); }, field);
  }

 private:
  static void Update(ElementType* element) { *element = Signed(*element); }
  static void Update(std::optional<ElementType>* element) {
    if (element->has_value()) *element = Signed(**element);
  }
  static void Update(Tensor* tensor) { *tensor = Signed(*tensor); }
  template <typename Other>
  static void Update(Other /*value*/) {}
};

// The op that does to signed operands what this node does to its own.
Op SignedOp(const Node& node) {
  SignedFields fields;
  Op op = node.op().VisitFields(fields);
  if (!IsUnsigned(node.input().type().element)) return op;
  if (const Pad* pad = op.As<Pad>(); pad != nullptr) {
    Pad shifted = *pad;
    shifted.value = pad->mode == PadMode::kConstant ? pad->value - kSignOffset : 0;
    return shifted;
  }
  if (const AveragePool* pool = op.As<AveragePool>(); pool != nullptr) {
    AveragePool shifted = *pool;
    shifted.ties_away_from -= kSignOffset;
    return shifted;
  }
  if (const Lookup* lookup = op.As<Lookup>(); lookup != nullptr) {
    Lookup rotated = *lookup;
    char* table = rotated.table.mutable_bytes();
    std::rotate(table, table + kSignOffset, table + kByteValues);
    return rotated;
  }
  return op;
}

// Each node that touches u8 becomes its i8 twin and a Convert back. Its users, which come later,
// read through that Convert, so it survives only ahead of outputs, state and control flow.
int64_t MakeSigned(Rewriter& rewriter) {
  absl::flat_hash_map<Value, Value> twins;
  const auto twin_of = [&](Value x) {
    if (!IsUnsigned(x.type().element)) return x;
    Value& twin = twins[x];
    if (!twin) {
      twin = x.constant() != nullptr ? rewriter.AddConstant(Signed(*x.constant()))
                                     : rewriter.Converted(x, Signed(x.type().element));
    }
    return twin;
  };
  const auto is_unsigned = [](const TensorType& type) { return IsUnsigned(type.element); };

  int64_t fired = 0;
  for (Node& node : rewriter.graph().nodes()) {
    // A bitcast means its bytes, not their real values.
    if (node.inputs().empty() || !node.op().evaluable() || node.As<Bitcast>()) continue;
    const std::vector<TensorType> in = node.InputTypeList();
    if (std::none_of(in.begin(), in.end(), is_unsigned) &&
        std::none_of(node.types().begin(), node.types().end(), is_unsigned)) {
      continue;
    }
    rewriter.At(&node);
    std::vector<Value> inputs = node.inputs();
    std::transform(inputs.begin(), inputs.end(), inputs.begin(), twin_of);
    const Node* twin = rewriter.Add(SignedOp(node), inputs).node;
    if (!rewriter.status().ok()) break;
    for (int i = 0; i < static_cast<int>(node.types().size()); ++i) {
      const Value restored = rewriter.Converted(twin->result(i), node.types()[i].element);
      twins[restored] = twin->result(i);
      rewriter.Replace(node.result(i), restored);
    }
    ++fired;
  }
  return fired;
}

// Finds the farthest 8-bit value that another is an elementwise function of.
class ByteSourceFinder {
 public:
  Value SourceOf(Value value) {
    if (const auto found = sources_.find(value); found != sources_.end()) return found->second;
    Value source = SharedSourceOfOperands(value.node);
    if (!source && IsByte(value.type())) source = value;
    return sources_[value] = source;
  }

 private:
  Value SharedSourceOfOperands(const Node* node) {
    if (!IsElementwise(node) || --budget_ < 0) return {};
    Value shared;
    for (const Value input : node->inputs()) {
      if (input.constant() != nullptr) {
        if (input.constant()->IsSplat()) continue;
        return {};
      }
      const Value source = SourceOf(input);
      if (!source || (shared && shared != source)) return {};
      shared = source;
    }
    return shared;
  }

  absl::flat_hash_map<Value, Value> sources_;
  int budget_ = kMaxProbeNodes;
};

// A view, a Convert or a Clamp where one gives the same table: they are faster, and can fuse.
Op CheapestSpelling(const Tensor& table, const Tensor& every_byte) {
  const ElementType& element = table.type().element;
  if (table.bytes() == every_byte.bytes()) return Bitcast{element};
  if (!element.quantized() || !every_byte.type().quantized()) return Lookup{table};
  Clamp clamp;
  clamp.output.min = clamp.output.max = static_cast<float>(table.Real(0));
  for (int i = 1; i < kByteValues; ++i) {
    clamp.output.min = std::min(clamp.output.min, static_cast<float>(table.Real(i)));
    clamp.output.max = std::max(clamp.output.max, static_cast<float>(table.Real(i)));
  }
  const Op simple = element == every_byte.type().element ? Op(clamp) : Op(Convert{element});
  const absl::StatusOr<std::vector<Tensor>> results = Compute(simple, {every_byte});
  return results.ok() && results->front() == table ? simple : Lookup{table};
}

// f(x) => lookup(x), for any elementwise f from one 8-bit tensor to another. Bit-exact, because
// the evaluator fills the table.
Outcome BuildLookup(Node* node, Rewriter& rewriter) {
  if (!IsElementwise(node) || !IsByte(node->type())) return NoMatch();
  const Value result = node->result();
  const Value x = ByteSourceFinder().SourceOf(result);
  if (x == result) return NoMatch();
  const Tensor every_byte = EveryByte(x.type().element);
  const std::optional<Tensor> table = Probe(result, x, every_byte, IsElementwise);
  if (!table) return NoMatch();

  Value mapped = x;
  if (*table != every_byte) {
    const Op op = CheapestSpelling(*table, every_byte);
    const bool alone = IsAnyOf<Lookup, Clamp, Convert, Bitcast>(node) && node->input() == x;
    if (alone && (op.As<Bitcast>() == nullptr || node->As<Bitcast>() != nullptr)) return NoMatch();
    mapped = rewriter.Add(op, {x});
  }
  // A splat may be larger than the other operand.
  if (x.shape() != result.shape()) mapped = rewriter.Add(Broadcast{result.shape()}, {mapped});
  return rewriter.Replace(result, mapped);
}

// The f32 op that defines this node on quantized values, if the definition goes through f32.
std::optional<Op> FloatDefinition(const Node& node) {
  const std::vector<Value>& inputs = node.inputs();
  const bool bytes = IsByte(node.type()) && std::all_of(inputs.begin(), inputs.end(),
                                                        [](Value x) { return IsByte(x.type()); });
  if (const Unary* unary = node.As<Unary>(); unary != nullptr) {
    return Unary{unary->kind, unary->alpha};
  }
  if (const Binary* binary = node.As<Binary>(); binary != nullptr) {
    const BinaryKind kind = binary->kind;
    if (bytes &&
        (kind == BinaryKind::kAdd || kind == BinaryKind::kSub || kind == BinaryKind::kMul)) {
      return std::nullopt;
    }
    return Binary{kind};
  }
  if (const Softmax* softmax = node.As<Softmax>();
      softmax != nullptr && !IsByte(inputs[0].type()) &&
      !Softmax16Bit::Applies(inputs[0].type(), node.type().element)) {
    return Softmax{softmax->beta};
  }
  return std::nullopt;
}

Outcome ComputeInFloat(Node* node, Rewriter& rewriter) {
  if (!IsAnyOf<Unary, Binary, Softmax>(node)) return NoMatch();
  if (!node->input().type().quantized()) return NoMatch();
  const std::optional<Op> op = FloatDefinition(*node);
  if (!op) return NoMatch();

  std::vector<Value> inputs;
  for (const Value x : node->inputs()) inputs.push_back(rewriter.Converted(x, {DType::kF32}));
  Value result = rewriter.Converted(rewriter.Add(*op, inputs), node->type().element);
  if (const ResultSpec* output = ResultSpecOf(node->op()); output && output->clamps()) {
    result = rewriter.Add(Clamp{{.min = output->min, .max = output->max}}, {result});
  }
  return rewriter.Replace(node->result(), result);
}

// convert(convert(x)) => convert(x) or x, where one of the two loses nothing.
Outcome MergeConverts(Node* node, Rewriter& rewriter) {
  const Match<Convert> outer(node);
  if (!outer) return NoMatch();
  const Match<Convert> inner(outer.input());
  if (!inner) return NoMatch();
  const Value x = inner.input();
  const ElementType& from = x.type().element;

  // Rounding errors of a few parts in 2^24 cannot move a 16-bit value by half a step.
  constexpr float kSteps = 65536;
  const bool round_trip = from == outer->type && from.dtype == DType::kI16 && from.quantized() &&
                          IsFloat(inner.result()) && std::isnormal(from.scale()) &&
                          std::isfinite(from.scale() * kSteps);
  if (round_trip) return rewriter.Replace(outer.result(), x);
  const bool sign_first = OnlyChangesSign(inner) && IsFloat(outer.result());
  const bool sign_last = OnlyChangesSign(outer) && IsFloat(x) && inner.result().SoleUser();
  if (!sign_first && !sign_last) return rewriter.Decline("the first conversion may round");
  return rewriter.Replace(outer.result(), rewriter.Converted(x, outer->type));
}

// quantize(pad(dequantize(x))) => pad(quantize(dequantize(x))), and so for other ops that only move
// elements. The two conversions then become one table, or nothing.
Outcome MoveInEightBits(Node* node, Rewriter& rewriter) {
  const Match<Convert> quantize(node);
  if (!quantize || !IsQuantized8(quantize->type) || IsUnsigned(quantize->type) ||
      !IsFloat(quantize.input()))
    return NoMatch();
  const Node* move = quantize.input().node;
  if ((!PicksElements(move) && move->As<Pad>() == nullptr) || move->inputs().size() != 1) {
    return NoMatch();
  }
  const Match<Convert> dequantize(move->input());
  if (!dequantize || !IsByte(dequantize.input().type()) || !quantize.input().SoleUser()) {
    return NoMatch();
  }
  Op op = move->op();
  if (const Pad* pad = move->As<Pad>(); pad != nullptr) {
    Pad quantized = *pad;
    quantized.value = ResultOf(*quantize, {Tensor::Of({}, {pad->value})}).Stored(0);
    op = quantized;
  }
  return rewriter.Replace(node, op, {rewriter.Add(*quantize, {dequantize.result()})});
}

}  // namespace

const Pass kMakeSigned = {"make-signed", PassKind::kRequired,
                          "Turns u8 arithmetic into i8, converting only at ports and state",
                          nullptr, MakeSigned};
const Pass kBuildLookups = {"build-lookups", PassKind::kRequired,
                            "Makes one table of any elementwise function from 8 bits to 8 bits",
                            BuildLookup};
const Pass kComputeInFloat = {"compute-in-float", PassKind::kRequired,
                              "Spells out quantized ops that are defined through f32",
                              ComputeInFloat};
const Pass kMergeConverts = {
    "merge-converts", PassKind::kDefault,
    "Merges two conversions where one is exact, or only data moves between them",
    FirstOf<MergeConverts, MoveInEightBits>};

}  // namespace aotc
