// All arithmetic on sliding windows, in signed 64-bit.
#ifndef AOTC_COMPILER_IR_WINDOW_H_
#define AOTC_COMPILER_IR_WINDOW_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "compiler/ir/fields.h"
#include "compiler/ir/types.h"

namespace aotc {

// The half-open range [begin, end).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end > begin ? end - begin : 0; }
  Range Within(int64_t extent) const;  // Clipped to [0, extent).
  bool operator==(const Range&) const = default;
};

struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding = {};

  int64_t span() const { return (size - 1) * dilation + 1; }
  int64_t InputIndex(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - padding.before;
  }
  // What these outputs read, padding included.
  Range InputRange(Range outputs) const {
    return {InputIndex(outputs.begin, 0), InputIndex(outputs.end - 1, size - 1) + 1};
  }
  int64_t OutputExtent(int64_t input) const;
  // The extent that a transposed convolution makes of `input`.
  int64_t TransposedExtent(int64_t input) const {
    return (input - 1) * stride + span() - padding.total();
  }
  // The taps of this output that land inside the input.
  Range TapsWithin(int64_t output, int64_t input_extent) const;
  // Checks the limits that keep this arithmetic from overflowing. Padding may be negative.
  absl::Status Check() const;
  // TensorFlow's SAME: ceil(input / stride) outputs, and any odd row goes after.
  Padding SamePadding(int64_t input) const;
  bool operator==(const WindowAxis&) const = default;
};

struct Window2D {
  WindowAxis rows;
  WindowAxis cols;

  int64_t taps() const { return rows.size * cols.size; }
  bool padded() const { return rows.padding != Padding{} || cols.padding != Padding{}; }
  // One tap, stride 1 and no padding.
  bool pointwise() const { return taps() == 1 && rows.stride * cols.stride == 1 && !padded(); }
  // NHWC in and out, with the channels kept. Checks the window as well.
  absl::StatusOr<Shape> OutputShape(const Shape& input) const;
  void Fields(FieldVisitor& visit);  // window=[3,3] stride=[2,2] dilation=[1,1] padding=[0:1,0:1]
  bool operator==(const Window2D&) const = default;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_WINDOW_H_
