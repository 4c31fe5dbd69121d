// Evaluates ops as a device might that rounds in its own way, only by more.
#ifndef AOTC_COMPILER_EVAL_ROUNDING_NOISE_H_
#define AOTC_COMPILER_EVAL_ROUNDING_NOISE_H_

#include <cstdint>

#include "compiler/ir/graph.h"

namespace aotc {

// Moves each f32 result that a kernel may round differently, by a random share of the size of the
// terms behind it. Results that every target computes exactly stay as they are.
class RoundingNoise {
 public:
  // The noise is this many times smaller than the tolerance. So errors of the tolerated size are
  // this many times what the noise does to an output.
  static constexpr double kGain = 16;

  // Probes 2n and 2n + 1 move everything in opposite directions, so one of them crosses any
  // threshold that is near.
  RoundingNoise(double tolerance, int probe) : tolerance_(tolerance), probe_(probe) {}

  void Run(const Node& node, InputTensors in, absl::Span<Tensor> out);

  bool moved_any() const { return moved_any_; }

 private:
  // From -1 to 1.
  double Noise(const Node& node, float value, int64_t index) const;
  void Round(const Node& node, InputTensors in, Tensor& out);

  double tolerance_;
  int probe_;
  bool moved_any_ = false;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_EVAL_ROUNDING_NOISE_H_
