// Names from a model or a command line, as they appear in messages.
#ifndef AOTC_COMPILER_IR_NAMES_H_
#define AOTC_COMPILER_IR_NAMES_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"

namespace aotc {

// In double quotes, with everything but printable ASCII escaped. A very long name is cut short.
std::string Quoted(std::string_view name);

// Converters join the names of the ops that they fuse with semicolons.
inline std::string_view FirstName(std::string_view names) {
  return names.substr(0, names.find(';'));
}

// ` Did you mean "nearest"?`, to follow a sentence. Empty when no candidate is close.
std::string Suggest(std::string_view name, absl::Span<const std::string> candidates);

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_NAMES_H_
