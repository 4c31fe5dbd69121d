// Keeps an embedding table as small as the file had it. Filters are the code generator's task.
#include <cmath>
#include <optional>
#include <vector>

#include "compiler/ops/common/weights.h"
#include "compiler/ops/int4.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

// gather(table) => (gather(codes) + gather(offsets)) * gather(steps)
Outcome NarrowTable(Node* node, Rewriter& rewriter) {
  const Match<Gather> gather(node);
  if (!rewriter.options().small_weights || !gather || gather->axis != 0 ||
      !gather.input().constant())
    return NoMatch();
  const Tensor& table = *gather.input().constant();
  const std::optional<NarrowWeights> narrow = FindNarrowWeights(table);
  if (!narrow) return NoMatch();
  const Value indices = rewriter.Reshaped(gather.input(1), {gather.input(1).type().elements()});
  const auto rows_of = [&](const Tensor& tensor) {
    return rewriter.Add(*gather, {rewriter.AddConstant(tensor), indices});
  };
  const auto finish = [&](Value rows) {
    return rewriter.Replace(gather.result(), rewriter.Reshaped(rows, node->type().shape));
  };
  if (narrow->bits == 16)
    return finish(rewriter.Converted(rows_of(ResultOf(Convert{{DType::kF16}}, {table})), {}));

  const int64_t rows = table.shape()[0], row = table.size() / rows, blocks = row / narrow->block;
  const bool packs = narrow->bits == 4 && row % 2 == 0;
  const int middle = packs ? 8 : 128;
  Tensor codes({{DType::kI8}, {rows, blocks, narrow->block}}), offsets({{}, {rows, blocks, 1}}),
      steps = offsets;
  for (int64_t i = 0; i < table.size(); ++i) {
    const WeightGrid& grid = narrow->grids[i / narrow->block];
    codes.SetInteger(i, std::lrint(table.Stored(i) / grid.step) - grid.lowest - middle);
    offsets.SetStored(i / narrow->block, grid.lowest + middle);
    steps.SetStored(i / narrow->block, grid.step);
  }
  const TensorType gathered = codes.type().WithShape({indices.shape()[0], blocks, narrow->block});
  if (packs) codes = ResultOf(PackInt4{}, {codes}).WithType({{DType::kU8}, {rows, row / 2}});
  Value x = rows_of(codes);
  if (packs) x = rewriter.Add(UnpackInt4{gathered}, {rewriter.Reshaped(x, {x.type().elements()})});
  x = rewriter.Converted(x, {});
  x = rewriter.Add(Binary{BinaryKind::kAdd}, {x, rows_of(offsets)});
  return finish(rewriter.Add(Binary{BinaryKind::kMul}, {x, rows_of(steps)}));
}

}  // namespace

const Pass kNarrowTables = {
    "narrow-tables", PassKind::kDefault,
    "Where flash is short, stores a float table in the 4, 8 or 16 bits that it came in",
    NarrowTable};

}  // namespace aotc
