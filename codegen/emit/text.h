// Makes text from a model safe to put in C and C++.
#ifndef AOTC_CODEGEN_EMIT_TEXT_H_
#define AOTC_CODEGEN_EMIT_TEXT_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace aotc::codegen {

// Printable ASCII that cannot end or extend a comment of either kind.
std::string CommentText(std::string_view text);

// Hands out identifiers that are distinct even in upper case.
class Identifiers {
 public:
  // lower_case, never a keyword or a name that the API uses.
  std::string Parameter(std::string_view name, std::string_view fallback);

 private:
  std::string Unique(const std::string& base);

  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;  // By base: the suffixes up to this are taken.
};

// For "Layer", 3 and a long name: Layer3Block2Expand. The number makes it unique.
std::string NumberedIdentifier(std::string_view kind, int64_t number, std::string_view name);

// Breaks a long line of code after commas. Continuation lines get `indent` spaces.
std::string Wrapped(std::string_view line, int indent);

class LineWriter {
 protected:
  template <typename... Parts>
  void Line(const Parts&... parts) {
    absl::StrAppend(&text_, parts..., "\n");
  }

  std::string text_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_EMIT_TEXT_H_
