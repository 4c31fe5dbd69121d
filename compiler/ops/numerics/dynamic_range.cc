#include "compiler/ops/numerics/dynamic_range.h"

#include <algorithm>
#include <cmath>

namespace aotc {

float QuantizeDynamically(absl::Span<float> item, bool symmetric) {
  float low = 0, high = 0;
  for (const float value : item) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  if (symmetric) {
    const float largest = std::max(high, -low);
    for (float& value : item) value = largest == 0 ? 0 : std::rint(value * (127 / largest));
    return largest / 127;
  }
  const float steps_per_unit = low == high ? 1 : 255 / (high - low);
  const float zero_point = std::rint(std::clamp(-128 - low * steps_per_unit, -128.0f, 127.0f));
  for (float& value : item) {
    value = std::clamp(std::rint(value * steps_per_unit), -128 - zero_point, 127 - zero_point);
  }
  return 1 / steps_per_unit;
}

}  // namespace aotc
