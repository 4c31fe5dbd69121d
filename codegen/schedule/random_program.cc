#include "codegen/schedule/random_program.h"

#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace aotc::codegen {
namespace {

class ScratchByRow final : public Blocking {
 public:
  explicit ScratchByRow(int64_t bytes) : bytes_(bytes) {}
  int64_t Least() const override { return bytes_; }
  int64_t Useful(int64_t rows) const override { return bytes_ * rows; }
  Literal Blocks(int64_t /*scratch*/) const override { return {}; }

 private:
  int64_t bytes_;
};

// Tensors are [rows, columns, channels].
class Builder {
 public:
  explicit Builder(uint32_t seed) : random_(seed) {}

  Program Random() && {
    tensors_.push_back(New({Between(1, 24), Between(1, 4), Between(1, 12)}, Storage::kInput));
    const View state = New(tensors_[0].shape, Storage::kState);
    if (OneIn(4)) tensors_.push_back(state);
    for (int64_t count = Between(1, 12); count > 0; --count) tensors_.push_back(AnyLayer(Pick()));
    Elementwise({tensors_.back()}, New(tensors_.back().shape, Storage::kOutput));
    if (const View other = Pick(); OneIn(2))
      Elementwise({other}, New(other.shape, Storage::kOutput));
    if (OneIn(2)) Elementwise({tensors_[0]}, state);
    return std::move(program_);
  }

  Program Chain(int count, const Shape& shape) && {
    View x = New(shape, Storage::kInput);
    for (int i = 1; i <= count; ++i) {
      const View y = New(shape, i == count ? Storage::kOutput : Storage::kArena);
      Add({Window(x, {3, 1, 1, {1, 1}}), Operand::Write(y, 0)}, shape[0]).cycles =
          static_cast<double>(y.elements());
      x = y;
    }
    return std::move(program_);
  }

 private:
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool OneIn(int64_t count) { return Between(1, count) == 1; }
  View Pick() {
    return OneIn(4) ? tensors_[Between(0, std::ssize(tensors_) - 1)] : tensors_.back();
  }

  View New(const Shape& shape, Storage storage = Storage::kArena) {
    const auto index = static_cast<int>(program_.buffers.size());
    program_.buffers.push_back({std::to_string(index), storage, ElementCount(shape)});
    return View::Dense(index, DType::kU8, shape);
  }

  Layer& Add(std::vector<Operand> operands, int64_t rows) {
    Layer& layer = program_.layers.emplace_back();
    layer.name = std::to_string(program_.layers.size() - 1);
    layer.calls.push_back({.operands = std::move(operands), .rows = rows});
    layer.cycles = static_cast<double>(Between(1, 100000));
    return layer;
  }

  static Operand Window(const View& x, const WindowAxis& window) {
    return Operand::Read(x, 0, IndexMap::Window(window));
  }

  static Operand SameElements(const View& x) {
    Operand operand = Operand::Read(x, 0);
    operand.elementwise = true;
    return operand;
  }

  View Elementwise(const std::vector<View>& inputs, const View& y) {
    std::vector<Operand> operands;
    for (const View& x : inputs) operands.push_back(SameElements(x));
    operands.push_back(Operand::Write(y, 0));
    Add(std::move(operands), y.shape[0]).role = OneIn(2) ? Role::kReformat : Role::kCompute;
    return y;
  }

  // Any window gives any number of rows, since what lies outside the input is padding.
  Layer& Convolve(const View& x, const View& y) {
    const int64_t stride = y.shape[0] < x.shape[0] ? 2 : 1;
    const WindowAxis window = {Between(1, 4), stride, Between(1, 2), {Between(-1, 3), 0}};
    std::vector<Operand> operands = {Window(x, window), Operand::Write(y, 0)};
    if (const View other = Pick(); other.shape == y.shape) operands.push_back(SameElements(other));
    Layer& layer = Add(std::move(operands), y.shape[0]);
    layer.macs = 1;
    layer.grain = Between(1, 3);
    layer.overreads = OneIn(3);
    layer.calls[0].blocking = std::make_shared<ScratchByRow>(Between(0, 40));
    return layer;
  }

  // Its parts are written in place, and a later one may read an earlier.
  View Concatenate(View x, int axis, bool split) {
    Shape shape = x.shape;
    const int parts = static_cast<int>(Between(2, 3));
    const int64_t extent = Between(1, 8);
    shape[axis] = parts * extent;
    View whole = New(shape);
    const bool forced = OneIn(2);
    for (int i = 0; i < parts; ++i) {
      const View part = whole.Sliced(axis, i * extent, extent);
      Layer& layer = Convolve(x, part);
      if (split) {
        layer.part = i;
        layer.parts = parts;
        layer.forced_split = forced;
      } else if (OneIn(2)) {
        x = part;
      }
    }
    return whole;
  }

  View AnyLayer(const View& x) {
    const int64_t rows = x.shape[0];
    switch (Between(0, 13)) {
      case 0:
        return Elementwise({x}, New(x.shape));
      case 1: {
        const View other = Pick();
        return Elementwise({x, other.shape == x.shape ? other : x}, New(x.shape));
      }
      case 2:
      case 3:
        return Concatenate(x, OneIn(3) ? 0 : 2, OneIn(3));
      case 4: {  // A reduction that keeps its sums in a buffer.
        const View y = New({1, 1, x.shape[2]});
        Add({Operand::Read(x, 0), Operand::Write(New(y.shape)), Operand::Write(y)}, rows).in_order =
            true;
        return Elementwise({x, y.BroadcastTo(x.shape)}, New(x.shape));
      }
      case 5:
        return OneIn(2) ? x.Transposed({1, 0, 2}) : x.Sliced(0, rows - 1, rows, -1);
      case 6:
        return x.Sliced(0, rows / 3, CeilDiv(rows, 3), Between(1, 2));
      case 7: {  // A transposed convolution: one call for each phase.
        View y = New({std::min<int64_t>(2 * rows, 40) + 1, x.shape[1], Between(1, 6)});
        const int64_t odd = y.shape[0] / 2;
        Add({Window(x, {2}), Operand::Write(y.Sliced(0, 0, odd + 1, 2), 0)}, odd + 1)
            .calls.push_back(
                {.operands = {Window(x, {1}), Operand::Write(y.Sliced(0, 1, odd, 2), 0)},
                 .rows = odd});
        return y;
      }
      case 8: {  // An update of some rows of a copy.
        View y = Elementwise({x}, New(x.shape));
        Convolve(tensors_[0], y.Sliced(0, rows / 2, rows - rows / 2));
        return y;
      }
      default: {
        View y = New(OneIn(2) ? x.shape
                              : Shape{CeilDiv(rows, Between(1, 2)), x.shape[1], Between(1, 24)});
        Layer& layer = Convolve(x, y);
        if ((layer.forced_split = OneIn(12))) layer.row_ratios = {Between(1, 3), 1, Between(1, 3)};
        return y;
      }
    }
  }

  std::mt19937 random_;
  Program program_;
  std::vector<View> tensors_;
};

}  // namespace

Program RandomProgram(uint32_t seed) { return Builder(seed).Random(); }

Program WindowChain(int count, int64_t rows, int64_t row_bytes) {
  return Builder(0).Chain(count, {rows, 1, row_bytes});
}

}  // namespace aotc::codegen
