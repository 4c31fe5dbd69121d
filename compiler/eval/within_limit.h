// The test that aotc validate and the generated self-test both apply to each element.
#ifndef AOTC_COMPILER_EVAL_WITHIN_LIMIT_H_
#define AOTC_COMPILER_EVAL_WITHIN_LIMIT_H_

namespace aotc {

// An infinite limit admits any number. A limit of NaN admits anything: the model has no result.
template <typename T>
bool WithinLimit(T found, T expected, float limit) {
  const auto a = static_cast<double>(found);
  const auto b = static_cast<double>(expected);
  if (found == expected || __builtin_isnan(limit)) return true;
  if (__builtin_isnan(a) && __builtin_isnan(b)) return true;
  return limit > 0 && __builtin_fabs(a - b) <= static_cast<double>(limit);
}

}  // namespace aotc

#endif  // AOTC_COMPILER_EVAL_WITHIN_LIMIT_H_
