#include "compiler/driver/comparison.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"

namespace aotc {
namespace {

Difference CompareFloats(const Samples& found, const Samples& expected, size_t port, double limit) {
  double squared_error = 0;
  double squared_expected = 0;
  double largest = 0;
  int64_t misplaced = 0;
  for (size_t run = 0; run < found.size(); ++run) {
    const absl::Span<const float> values = found[run][port].data<float>();
    const absl::Span<const float> judge = expected[run][port].data<float>();
    for (size_t i = 0; i < values.size(); ++i) {
      const double a = values[i];
      const double b = judge[i];
      if (std::isfinite(a) && std::isfinite(b)) {
        squared_error += (a - b) * (a - b);
        squared_expected += b * b;
        largest = std::max(largest, std::abs(a - b));
      } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
        ++misplaced;
      }
    }
  }
  if (misplaced > 0) {
    return {false, absl::StrFormat("%d values are NaN or infinite on one side only", misplaced)};
  }
  if (squared_error == 0) return {true, "identical"};
  const double relative = std::sqrt(squared_error / squared_expected);
  return {relative <= limit,
          absl::StrFormat("relative RMS error %.2e, largest error %.2e", relative, largest)};
}

Difference CompareIntegers(const Samples& found, const Samples& expected, size_t port,
                           uint64_t limit) {
  int64_t count = 0;
  int64_t differing = 0;
  uint64_t largest = 0;
  for (size_t run = 0; run < found.size(); ++run) {
    for (int64_t i = 0; i < found[run][port].size(); ++i, ++count) {
      const int64_t a = found[run][port].Integer(i);
      const int64_t b = expected[run][port].Integer(i);
      if (a != b) ++differing;
      largest = std::max(largest, static_cast<uint64_t>(std::max(a, b)) - std::min(a, b));
    }
  }
  if (differing == 0) return {true, "identical"};
  return {largest <= limit,
          absl::StrFormat("%d of %d values differ, by at most %d", differing, count, largest)};
}

}  // namespace

Difference Compare(const Samples& found, const Samples& expected, size_t port,
                   const Tolerance& tolerance) {
  const TensorType& type = expected[0][port].type();
  if (IsFloating(type)) {
    return CompareFloats(found, expected, port, tolerance.relative_rms);
  }
  return CompareIntegers(found, expected, port, type.quantized() ? tolerance.steps : 0);
}

}  // namespace aotc
