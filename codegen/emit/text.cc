#include "codegen/emit/text.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "compiler/ir/names.h"

namespace aotc::codegen {
namespace {

constexpr size_t kLineWidth = 100;
constexpr size_t kLongestComment = 160;
constexpr size_t kLongestParameter = 48;
constexpr size_t kLongestSuffix = 28;

// Keywords of C and C++, lower-case macros of their libraries, and the API's own parameters.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq arena arena_bytes asm assert auto bitand bitor bool break case "
    "catch char class co_await co_return co_yield compl complex concept const const_cast consteval "
    "constexpr constinit continue cursor decltype default delete do double dynamic_cast else enum "
    "errno explicit export extern false float for friend goto i386 if imaginary inline int linux "
    "long mutable namespace new noexcept noreturn not not_eq nullptr offsetof operator or or_eq "
    "private protected public register reinterpret_cast requires restrict return short signed "
    "sizeof state static static_assert static_cast stderr stdin stdout struct switch template this "
    "thread_local threads throw true try typedef typeid typename typeof typeof_unqual union unix "
    "unsigned using virtual void volatile while xor xor_eq ";

// The last words of a name that fit in an identifier; the end tells layers apart.
std::vector<std::string> Words(std::string_view name, size_t longest) {
  std::string spaced(FirstName(name));
  for (char& c : spaced) c = absl::ascii_isalnum(c) ? c : ' ';
  std::vector<std::string> words = absl::StrSplit(spaced, ' ', absl::SkipEmpty());
  size_t length = 0;
  auto first = words.end();
  while (first != words.begin() && (length += (first - 1)->size() + 1) <= longest) --first;
  return {first, words.end()};
}

}  // namespace

std::string CommentText(std::string_view text) {
  std::string safe(text.substr(0, kLongestComment));
  for (char& c : safe) {
    // A question mark could start a trigraph for a backslash.
    if (!absl::ascii_isprint(c) || c == '*' || c == '\\' || c == '?') c = '_';
  }
  return text.size() > kLongestComment ? safe + "..." : safe;
}

std::string Identifiers::Parameter(std::string_view name, std::string_view fallback) {
  std::string base = absl::AsciiStrToLower(absl::StrJoin(Words(name, kLongestParameter), "_"));
  if (base.empty()) return Unique(std::string(fallback));
  if (absl::ascii_isdigit(base[0]) || absl::StartsWith(base, "aotc") ||
      absl::EndsWith(base, "_t") || absl::StrContains(kReserved, absl::StrCat(" ", base, " "))) {
    base = absl::StrCat(fallback, "_", base, absl::EndsWith(base, "_t") ? "_" : "");
  }
  return Unique(base);
}

std::string NumberedIdentifier(std::string_view kind, int64_t number, std::string_view name) {
  std::string identifier = absl::StrCat(kind, number);
  std::vector<std::string> words = Words(name, kLongestSuffix);
  // Digits would read as part of the number.
  while (!words.empty() && absl::ascii_isdigit(words[0][0])) words.erase(words.begin());
  for (std::string& word : words) {
    word[0] = absl::ascii_toupper(word[0]);
    absl::StrAppend(&identifier, absl::ascii_isdigit(word[0]) ? "_" : "", word);
  }
  return identifier;
}

std::string Identifiers::Unique(const std::string& base) {
  std::string name = base;
  int& suffix = repeats_.emplace(base, 1).first->second;
  while (!taken_.insert(absl::AsciiStrToUpper(name)).second) {
    name = absl::StrCat(base, absl::EndsWith(base, "_") ? "" : "_", ++suffix);
  }
  return name;
}

std::string Wrapped(std::string_view line, int indent) {
  std::string text;
  size_t width = kLineWidth;
  while (line.size() > width) {
    size_t comma = line.rfind(", ", width - 1);
    if (comma == std::string_view::npos) comma = line.find(", ");
    if (comma == std::string_view::npos) break;
    absl::StrAppend(&text, line.substr(0, comma + 1), "\n", std::string(indent, ' '));
    line.remove_prefix(comma + 2);
    width = kLineWidth - indent;
  }
  return absl::StrCat(text, line, "\n");
}

}  // namespace aotc::codegen
