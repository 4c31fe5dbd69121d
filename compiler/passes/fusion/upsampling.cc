// A pointwise convolution of an enlarged image does the same products for each copy of a pixel. It
// commutes with the resize, which blends pixels but not channels.
#include <utility>
#include <vector>

#include "compiler/ops/common/weights.h"
#include "compiler/ops/resize.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

constexpr int64_t kProductsPerResize = 12;  // What resizing one value costs, with its traffic.

int64_t Pixels(Value image) { return image.shape()[kHeight] * image.shape()[kWidth]; }

// Whether convolving this value before its resize, to this many channels, saves work.
bool GainsFromMoving(Value value, int64_t channels) {
  const Match<Resize> resize(value);
  if (!resize || value.SoleUser() == nullptr) return false;
  const int64_t depth = value.shape()[kChannels];
  const auto saved = static_cast<double>(Pixels(value) - Pixels(resize.input())) *
                     static_cast<double>(depth * channels);
  return 2 * Pixels(resize.input()) <= Pixels(value) &&
         saved > static_cast<double>(Pixels(value)) *
                     static_cast<double>(kProductsPerResize * channels);
}

// conv2d(resize(x)) => resize(conv2d(x)). Bit-exact for nearest; bilinear must be f32.
Outcome MoveAheadOfResize(Match<Conv2D> conv, Rewriter& rewriter) {
  const Match<Resize> resize(conv.input());
  const bool blends = resize->method != ResizeMethod::kNearest;
  if (blends && !IsFloat(conv.result())) return rewriter.Decline("it would round in another order");
  Conv2D small = *conv;
  if (blends) small.output = {};
  const Value convolved = rewriter.Add(small, {resize.input(), conv.input(1), conv.input(2)});
  const Value enlarged = rewriter.Add(*resize, {convolved});
  const bool clamps = blends && conv->output.clamps();
  return rewriter.Replace(conv.result(),
                          clamps ? rewriter.Add(Clamp{conv->output}, {enlarged}) : enlarged);
}

// conv2d(concat(resize(a), b)) => resize(conv2d(a)) + conv2d(b), in f32. The resized part may come
// first or last.
Outcome SplitAtConcat(Match<Conv2D> conv, Rewriter& rewriter) {
  const Match<Concat> concat(conv.input());
  if (!concat || concat->axis != kChannels || concat.result().SoleUser() == nullptr) {
    return NoMatch();
  }
  const int64_t channels = conv.result().shape()[kChannels];
  std::vector<Value> rest = concat.node()->inputs();
  const bool first = GainsFromMoving(rest.front(), channels);
  if (rest.size() < 2 || (!first && !GainsFromMoving(rest.back(), channels))) return NoMatch();
  if (!IsFloat(conv.result())) return rewriter.Decline("it would round in another order");

  const Match<Resize> resize(first ? rest.front() : rest.back());
  rest.erase(first ? rest.begin() : rest.end() - 1);
  const int64_t depth = concat.result().shape()[kChannels];
  const int64_t moved = resize.result().shape()[kChannels];
  const auto part = [&](Value x, int64_t begin, Value bias) {
    const Range range = {begin, begin + x.shape()[kChannels]};
    const Tensor filter = SliceOf(*conv.input(1).constant(), kChannels, range);
    return rewriter.Add(Conv2D{}, {x, rewriter.AddConstant(filter), bias});
  };
  Value enlarged = part(resize.input(), first ? 0 : depth - moved,
                        rewriter.AddConstant(Tensor(conv.input(2).type())));
  // The addition broadcasts a single pixel for itself.
  if (Pixels(enlarged) > 1) enlarged = rewriter.Add(*resize, {enlarged});
  const Value others = rest.size() == 1 ? rest[0] : rewriter.Add(*concat, std::move(rest));
  const Value own = part(others, first ? moved : 0, conv.input(2));
  return rewriter.Replace(conv.node(), Binary{BinaryKind::kAdd, conv->output}, {own, enlarged});
}

Outcome ConvolveBeforeResize(Node* node, Rewriter& rewriter) {
  const Match<Conv2D> conv(node);
  if (!conv || conv->groups != 1 || !conv->window.pointwise() || !HasConstantFilter(node) ||
      IsDynamicRange(node)) {
    return NoMatch();
  }
  return GainsFromMoving(conv.input(), conv.result().shape()[kChannels])
             ? MoveAheadOfResize(conv, rewriter)
             : SplitAtConcat(conv, rewriter);
}

}  // namespace

const Pass kConvolveBeforeResize = {
    "convolve-before-resize", PassKind::kDefault,
    "Runs a pointwise convolution before the resize that enlarges its input", ConvolveBeforeResize};

}  // namespace aotc
