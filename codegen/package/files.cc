#include "codegen/package/files.h"

#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace aotc {
namespace {

bool ConsumeToken(std::string_view& line, std::string_view token) {
  line = absl::StripLeadingAsciiWhitespace(line);
  return absl::ConsumePrefix(&line, token);
}

std::vector<std::string> SearchOrder(const std::string& includer, const std::string& include) {
  std::vector<std::string> paths = {includer.substr(0, includer.rfind('/') + 1) + include, include};
  for (const char* folder : {"include/", "src/"}) {
    paths.push_back(absl::StrCat(kXnnpackFolder, folder, include));
  }
  return paths;
}

}  // namespace

std::string BundledKernelPath(std::string_view path_in_xnnpack) {
  return absl::StrCat(kXnnpackFolder, path_in_xnnpack, ".h");
}

std::vector<std::string> QuotedIncludes(std::string_view text) {
  std::vector<std::string> includes;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    if (ConsumeToken(line, "#") && ConsumeToken(line, "include") && ConsumeToken(line, "\"")) {
      includes.emplace_back(line.substr(0, line.find('"')));
    }
  }
  return includes;
}

void AddIncludedFiles(Files& files, const FileReader& read) {
  std::vector<std::string> pending;
  for (const auto& [path, text] : files) pending.push_back(path);
  while (!pending.empty()) {
    const std::string includer = std::move(pending.back());
    pending.pop_back();
    for (const std::string& include : QuotedIncludes(files.at(includer))) {
      for (const std::string& path : SearchOrder(includer, include)) {
        if (files.contains(path)) break;
        if (std::optional<std::string> text = read(path)) {
          files[path] = *std::move(text);
          pending.push_back(path);
          break;
        }
      }
    }
  }
}

void MakeIncludesRelative(Files& files) {
  const auto quoted = [](std::string_view path) { return absl::StrCat("include \"", path, "\""); };
  for (auto& [includer, text] : files) {
    const std::filesystem::path folder = std::filesystem::path(includer).parent_path();
    if (folder.empty()) continue;
    std::map<std::string, std::string> changes;
    for (const std::string& include : QuotedIncludes(text)) {
      for (const std::string& path : SearchOrder(includer, include)) {
        if (!files.contains(path)) continue;
        changes[quoted(include)] =
            quoted(std::filesystem::path(path).lexically_relative(folder).generic_string());
        break;
      }
    }
    absl::StrReplaceAll(changes, &text);
  }
}

}  // namespace aotc
