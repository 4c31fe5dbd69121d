#include "codegen/tuning.h"

#include <vector>

#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ir/word_lines.h"

namespace aotc {

constexpr std::string_view kVersion = "1";

std::string FormatTuning(const Tuning& tuning, const Target& target) {
  std::string text = absl::StrCat("aotc-tuning ", kVersion, "\ntarget ", target.name, "\n");
  for (const auto& [shape, kernel] : tuning) absl::StrAppend(&text, shape, " ", kernel, "\n");
  return text;
}

std::string_view TunedTarget(std::string_view text) {
  WordLines lines("tuning", "", text);
  const bool found = lines.ReadHeader(kVersion, "tune").ok() && lines.Next();
  return found ? lines.words().back() : "";
}

absl::StatusOr<Tuning> ParseTuning(std::string_view text, std::string_view path,
                                   const Target& target) {
  WordLines lines("tuning", path, text);
  const std::vector<std::string_view>& words = lines.words();
  AOTC_RETURN_IF_ERROR(lines.ReadHeader(kVersion, "tune"));
  if (!lines.Next())
    return lines.Error("the file ends before it names a target. Run aotc tune again.");
  if (words.size() != 2 || words[0] != "target")
    return lines.Error("expected the target, found ", Quoted(lines.line()));
  if (words[1] != target.name) {
    return lines.Error("it was tuned for ", Quoted(words[1]), ", but the target is ", target.name,
                       ". Pass that --target, or run aotc tune again.");
  }
  Tuning tuning;
  while (lines.Next()) {
    if (words.size() != 2 || words[0].find(':') == std::string_view::npos) {
      return lines.Error("expected a shape and a kernel, found ", Quoted(lines.line()));
    }
    if (tuning.emplace(words[0], words[1]).first->second != words[1]) {
      return lines.Error("an earlier line gives another kernel for ", Quoted(words[0]));
    }
  }
  return tuning;
}

}  // namespace aotc
