#include "compiler/import/common/blocks.h"

#include <algorithm>
#include <optional>

#include "compiler/import/common/dilation.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

bool CheckImage(GraphBuilder& b, Value x, int64_t block) {
  if (x.type().rank() != 4) b.Fail(Invalid("the input ", ToString(x.shape()), " must have rank 4"));
  if (block < 1 || block > 1 << 15) b.Fail(Invalid("the block size cannot be ", block));
  return b.ok();
}

bool CheckBlock(GraphBuilder& b, Value x, const Shape& block, const std::vector<Padding>& edges) {
  if (block.empty() || edges.size() != block.size() || x.shape().size() <= block.size() ||
      !Validate({{}, block}).ok() || ElementCount(block) == 0) {
    b.Fail(Invalid("a block of ", ToString(block), " with ", edges.size(),
                   " pairs of edges does not suit ", ToString(x.shape())));
  }
  for (const Padding& edge : edges) {
    if (std::min(edge.before, edge.after) < 0) b.Fail(Invalid("a padding or crop is negative"));
  }
  return b.ok();
}

int64_t TrailingElements(const Shape& shape, size_t spatial_axes) {
  return ElementCount({shape.begin() + 1 + static_cast<int>(spatial_axes), shape.end()});
}

Value Interleave(GraphBuilder& b, Value x, const Shape& block, const Shape& result) {
  Shape split = block;
  split.insert(split.end(), x.shape().begin(), x.shape().begin() + 1 + std::ssize(block));
  split[block.size()] = result[0];
  split.push_back(TrailingElements(x.shape(), block.size()));
  const std::vector<int64_t> forward = SpaceToBatchPermutation(static_cast<int>(block.size()));
  std::vector<int64_t> inverse(forward.size());
  for (int axis = 0; axis < std::ssize(forward); ++axis) inverse[forward[axis]] = axis;
  return b.Transpose(b.Reshape(x, split), inverse);
}

}  // namespace

Value DepthToSpace(GraphBuilder& b, Value x, int64_t block) {
  if (!CheckImage(b, x, block)) return x;
  const Shape& s = x.shape();
  if (s[kChannels] % (block * block) != 0) {
    return b.Fail(Invalid(s[kChannels], " channels do not fill blocks of ", block, " by ", block));
  }
  const int64_t depth = s[kChannels] / (block * block);
  const Value split = b.Reshape(x, {s[kBatch], s[kHeight], s[kWidth], block, block, depth});
  return b.Reshape(b.Transpose(split, {0, 1, 3, 2, 4, 5}),
                   {s[kBatch], s[kHeight] * block, s[kWidth] * block, depth});
}

Value SpaceToDepth(GraphBuilder& b, Value x, int64_t block) {
  if (!CheckImage(b, x, block)) return x;
  const Shape& s = x.shape();
  if (s[kHeight] % block != 0 || s[kWidth] % block != 0) {
    return b.Fail(Invalid("blocks of ", block, " do not tile the image ", ToString(s)));
  }
  const int64_t rows = s[kHeight] / block, cols = s[kWidth] / block;
  const Value split = b.Reshape(x, {s[kBatch], rows, block, cols, block, s[kChannels]});
  return b.Reshape(b.Transpose(split, {0, 1, 3, 2, 4, 5}),
                   {s[kBatch], rows, cols, block * block * s[kChannels]});
}

Value SpaceToBatch(GraphBuilder& b, Value x, const Shape& block,
                   const std::vector<Padding>& paddings) {
  if (!CheckBlock(b, x, block, paddings)) return x;
  std::vector<Padding> amounts(x.shape().size());
  std::copy(paddings.begin(), paddings.end(), amounts.begin() + 1);
  x = b.Pad(x, amounts);
  if (!b.ok()) return x;

  Shape result = x.shape(), split = {result[0]};
  result[0] *= ElementCount(block);
  for (size_t i = 0; i < block.size(); ++i) {
    if (result[i + 1] % block[i] != 0) {
      return b.Fail(Invalid("blocks of ", ToString(block), " do not tile the padded input ",
                            ToString(x.shape())));
    }
    result[i + 1] /= block[i];
    split.insert(split.end(), {result[i + 1], block[i]});
  }
  split.push_back(TrailingElements(result, block.size()));
  return b.Reshape(
      b.Transpose(b.Reshape(x, split), SpaceToBatchPermutation(static_cast<int>(block.size()))),
      result);
}

Value BatchToSpace(GraphBuilder& b, Value x, const Shape& block,
                   const std::vector<Padding>& crops) {
  if (!CheckBlock(b, x, block, crops)) return x;
  Shape whole = x.shape();
  if (whole[0] % ElementCount(block) != 0) {
    return b.Fail(Invalid("a batch of ", whole[0], " does not fill blocks of ", ToString(block)));
  }
  whole[0] /= ElementCount(block);
  Shape cropped = whole, begin(whole.size());
  for (size_t i = 0; i < block.size(); ++i) {
    whole[i + 1] *= block[i];
    cropped[i + 1] = whole[i + 1] - crops[i].total();
    if (cropped[i + 1] < 0) return b.Fail(Invalid("the crops are larger than the image"));
  }

  std::vector<Padding> left = crops;
  const std::optional<Value> dilated = DilatedConvolution(b, x, block, left);
  x = dilated ? *dilated : Interleave(b, x, block, whole);
  for (size_t i = 0; i < block.size(); ++i) {
    whole[i + 1] = cropped[i + 1] + left[i].total();
    begin[i + 1] = left[i].before;
  }
  return b.Slice(b.Reshape(x, whole), begin, cropped);
}

}  // namespace aotc
