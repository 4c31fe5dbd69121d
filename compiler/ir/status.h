// Early returns for absl::Status, and the error for a bad model.
#ifndef AOTC_COMPILER_IR_STATUS_H_
#define AOTC_COMPILER_IR_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace aotc {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The model is legal, but aotc cannot compile it.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

}  // namespace aotc

#define AOTC_RETURN_IF_ERROR(expression)                                                   \
  do {                                                                                     \
    if (absl::Status aotc_status_ = (expression); !aotc_status_.ok()) return aotc_status_; \
  } while (false)

#define AOTC_JOIN_TOKENS(a, b) a##b
#define AOTC_JOIN(a, b) AOTC_JOIN_TOKENS(a, b)

#define AOTC_ASSIGN_OR_RETURN(declaration, ...)                   \
  auto AOTC_JOIN(aotc_result_, __LINE__) = (__VA_ARGS__);         \
  if (!AOTC_JOIN(aotc_result_, __LINE__).ok())                    \
    return std::move(AOTC_JOIN(aotc_result_, __LINE__)).status(); \
  declaration = *std::move(AOTC_JOIN(aotc_result_, __LINE__))

#endif  // AOTC_COMPILER_IR_STATUS_H_
