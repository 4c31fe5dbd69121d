#include "codegen/tuning.h"

#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr std::string_view kMagic = "aotc-tuning";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

std::string FormatTuning(const Tuning& tuning, const Target& target) {
  std::string text = absl::StrCat(kMagic, " ", kVersion, "\ntarget ", target.name, "\n");
  for (const auto& [shape, kernel] : tuning) absl::StrAppend(&text, shape, " ", kernel, "\n");
  return text;
}

absl::StatusOr<Tuning> ParseTuning(std::string_view text, std::string_view path,
                                   const Target& target) {
  Tuning tuning;
  int line_number = 0;
  int entries = 0;
  const auto error = [&](const auto&... parts) {
    return Invalid("tuning file ", Quoted(path), ", line ", line_number, ": ", parts...);
  };
  for (const std::string_view line :
       absl::StrSplit(absl::StripPrefix(text, kByteOrderMark), '\n')) {
    ++line_number;
    const std::vector<std::string_view> words =
        absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty()) continue;
    ++entries;
    if (entries == 1) {
      if (words.size() != 2 || words[0] != kMagic) {
        return error("expected \"", kMagic, " ", kVersion, "\" in UTF-8, found ", Quoted(line),
                     ". aotc tune writes these files.");
      }
      if (words[1] != kVersion) {
        return error("this aotc reads version ", kVersion, ", not ", Quoted(words[1]),
                     ". Use a newer aotc.");
      }
    } else if (entries == 2) {
      if (words.size() != 2 || words[0] != "target")
        return error("expected the target, found ", Quoted(line));
      if (words[1] != target.name) {
        return error("it was tuned for ", Quoted(words[1]), ", but the target is ", target.name,
                     ". Pass that --target, or run aotc tune again.");
      }
    } else if (words.size() != 2 || words[0].find(':') == std::string_view::npos) {
      return error("expected a shape and a kernel, found ", Quoted(line));
    } else if (tuning.emplace(words[0], words[1]).first->second != words[1]) {
      return error("an earlier line gives another kernel for ", Quoted(words[0]));
    }
  }
  if (entries < 2) return error("the file ends before it names a target. Run aotc tune again.");
  return tuning;
}

}  // namespace aotc
