#include "compiler/driver/io/console.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "compiler/driver/io/os.h"
#include "compiler/ir/names.h"

namespace aotc {
namespace {

void ReplaceStatusLine(std::string_view text) {
  if (os::ErrorsGoToTerminal()) std::cerr << "\r\033[K" << text << std::flush;
}

}  // namespace

std::string WithCommas(int64_t number) {
  std::string text = absl::StrCat(number);
  for (int at = static_cast<int>(text.size()) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string ByteCount(int64_t bytes) {
  std::string text = WithCommas(bytes) + " bytes";
  const double kibibytes = static_cast<double>(bytes) / 1024;
  if (kibibytes >= 1024) return absl::StrFormat("%s (%.2f MiB)", text, kibibytes / 1024);
  if (kibibytes >= 1) return absl::StrFormat("%s (%.1f KiB)", text, kibibytes);
  return text;
}

std::string Printable(std::string_view text) {
  std::string printable;
  // In UTF-8, these two bytes are U+0080 to U+009F, which terminals obey as well.
  const auto wide_control = [&](size_t at) {
    return text[at] == '\xC2' && at + 1 < text.size() && (text[at + 1] & 0xE0) == 0x80;
  };
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool control =
        absl::ascii_iscntrl(c) || wide_control(i) || (i > 0 && wide_control(i - 1));
    printable += control ? absl::StrFormat("\\x%02x", c) : std::string(1, c);
  }
  return printable;
}

std::string PrintableLines(std::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* out, std::string_view line) { *out += Printable(line); });
}

std::string FirstFewQuoted(const std::vector<std::string>& names, size_t most) {
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(names.size(), most + 1); ++i)
    shown.push_back(i < most ? Quoted(names[i]) : "...");
  return absl::StrJoin(shown, ", ");
}

std::string Table(const Rows& rows, int indent) {
  constexpr size_t kMaxPaddedWidth = 60;  // One long name should not push every row aside.
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(row[i].size(), kMaxPaddedWidth));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "%-*s  ", static_cast<int>(widths[i]), Printable(row[i]));
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

Progress::Progress(std::string_view activity) { ReplaceStatusLine(absl::StrCat(activity, "...")); }

void Progress::Show(std::string_view activity, int64_t done, int64_t total) const {
  constexpr int kWidth = 30;
  ReplaceStatusLine(absl::StrFormat(
      "[%-*s] %d/%d %s", kWidth, std::string(kWidth * done / total, '#'), done, total, activity));
}

Progress::~Progress() { ReplaceStatusLine(""); }

}  // namespace aotc
