// Applies a function after the max pool that follows it, where there are fewer values.
#include "compiler/ops/pooling.h"

#include <cstdint>

#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

bool Rises(const Lookup& lookup) {
  const auto entry = [&](int64_t x) { return lookup.table.Integer(static_cast<uint8_t>(x)); };
  for (int64_t x = INT8_MIN; x < INT8_MAX; ++x) {
    if (entry(x) > entry(x + 1)) return false;
  }
  return true;
}

// Cheaper functions are best left in an epilogue.
bool Rises(const Unary& unary) {
  using enum UnaryKind;
  return unary.kind == kElu || unary.kind == kSigmoid || unary.kind == kTanh;
}

// max_pool(f(x)) => f(max_pool(x)), where f never falls. Bit-exact for integers, and for
// floats within the error of f.
Outcome PoolFirst(Node* node, Rewriter& rewriter) {
  if (!node->As<MaxPool>() || !node->input().SoleUser()) return NoMatch();
  const Node* function = node->input().node;
  if (!IsAnyOf<Lookup, Unary>(function)) return NoMatch();
  const Value x = function->input();
  const auto* lookup = function->As<Lookup>();
  if (lookup ? x.type().dtype() != DType::kI8 || !x.type().quantized()
             : !IsFloat(x) || !Rises(*function->As<Unary>()))
    return NoMatch();
  if (lookup && !Rises(*lookup)) return rewriter.Decline("the table falls somewhere");
  if (2 * node->type().elements() > x.type().elements())
    return rewriter.Decline("the pool saves too little");
  return rewriter.Replace(node, function->op(), {rewriter.Add(node->op(), {x})});
}

}  // namespace

const Pass kPoolFirst = {"pool-first", PassKind::kDefault,
                         "Applies a rising function after the max pool that follows it", PoolFirst};

}  // namespace aotc
