#include "compiler/driver/io/destination.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/crc/crc32c.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "compiler/driver/io/os.h"
#include "compiler/driver/io/transaction.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr std::string_view kSeal = "# aotc-checksum ";

std::string Checksum(std::string_view bytes) {
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
  return absl::StrCat(absl::Hex(checksum, absl::kZeroPad8));
}

std::string SealOf(std::string_view bytes) { return absl::StrCat(kSeal, Checksum(bytes), "\n"); }

bool IsSealed(std::string_view bytes) {
  const size_t at = bytes.rfind(kSeal);
  return at != std::string_view::npos && bytes.substr(at) == SealOf(bytes.substr(0, at));
}

bool Exists(const fs::path& path) { return fs::exists(LinkStatus(path)); }

std::optional<std::string> RegularFileContents(const fs::path& path) {
  if (!fs::is_regular_file(LinkStatus(path))) return std::nullopt;
  absl::StatusOr<std::string> bytes = ReadFile(path);
  if (!bytes.ok()) return std::nullopt;
  return *std::move(bytes);
}

// What a destination holds now. Its folder must be locked.
class Survey {
 public:
  Survey(const Destination& destination, const WritePolicy& policy)
      : destination_(destination), folder_(destination.folder), policy_(policy) {
    if (!destination.manifest.empty()) ReadManifest();
  }

  // The files of the series that are there.
  std::set<std::string> Series() const {
    std::set<std::string> names;
    if (destination_.series == nullptr) return names;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_, absent)) {
      const std::string name = entry.path().filename().string();
      if (destination_.series(name)) names.insert(name);
    }
    return names;
  }

  // An edited file that is no longer needed is the user's, and stays.
  std::set<std::string> Leftovers(const Files& wanted) const {
    std::set<std::string> names = Series();
    for (const auto& [name, checksum] : checksums_) {
      if (!wanted.contains(name) && IsUnchanged(name)) names.insert(name);
    }
    std::erase_if(names, [&](const std::string& name) { return wanted.contains(name); });
    return names;
  }

  absl::Status MayReplace(const std::set<std::string>& names) const {
    std::string refused;
    for (const std::string& name : names) {
      const fs::path path = folder_ / name;
      if (!Exists(path)) continue;
      AOTC_RETURN_IF_ERROR(CheckReplaceable(path));
      if (policy_.force || name == destination_.manifest || IsUnchanged(name)) continue;
      absl::StrAppend(&refused, "\n  ", path.string(),
                      checksums_.contains(name) ? " has been edited" : " is not as aotc wrote it");
    }
    if (policy_.force) return absl::OkStatus();
    if (const std::optional<fs::path> other = OtherModel()) {
      return Invalid(other->string(), " belongs to another model, and a folder holds only one. ",
                     Advice("that model"), refused);
    }
    if (refused.empty()) return absl::OkStatus();
    return Invalid("these files would be lost. ", Advice("them"), refused);
  }

 private:
  // A line of "CHECKSUM PATH" for each file. Entries that are not ASCII, or that point out of the
  // folder, are not aotc's.
  void ReadManifest() {
    const std::string text = RegularFileContents(folder_ / destination_.manifest).value_or("");
    for (std::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
      const auto [checksum, path] =
          std::pair<std::string, std::string>(absl::StrSplit(line, absl::MaxSplits(' ', 1)));
      if (std::ranges::all_of(path, absl::ascii_isprint) && !fs::path(path).has_root_path() &&
          !absl::StrContains(path, ".."))
        checksums_[path] = checksum;
    }
  }

  bool IsOurs(const std::string& name, std::string_view bytes) const {
    if (destination_.manifest.empty()) {
      // An empty file, as from mktemp, holds nothing to lose.
      return bytes.empty() || IsSealed(bytes) ||
             (destination_.recognizes && destination_.recognizes(bytes));
    }
    const auto recorded = checksums_.find(name);
    return recorded != checksums_.end() && recorded->second == Checksum(bytes);
  }

  // git may have changed the line endings.
  bool IsUnchanged(const std::string& name) const {
    const std::optional<std::string> bytes = RegularFileContents(folder_ / name);
    return bytes &&
           (IsOurs(name, *bytes) || IsOurs(name, absl::StrReplaceAll(*bytes, {{"\r\n", "\n"}})));
  }

  absl::Status CheckReplaceable(const fs::path& path) const {
    std::error_code absent;
    for (const std::string& input : policy_.inputs) {
      if (!fs::equivalent(path, input, absent)) continue;
      return Invalid("cannot replace ", path.string(), ": this command reads it. ",
                     "Choose another place with ", destination_.flag, ".");
    }
    if (fs::is_directory(path, absent) || fs::is_other(path, absent)) {
      return Invalid("cannot replace ", path.string(), ": it is not a regular file");
    }
    return absl::OkStatus();
  }

  // The source of a model of another name. It is the first C++ file at the top, or in src/: those
  // of its variants have longer names.
  std::optional<fs::path> OtherModel() const {
    if (destination_.model.empty()) return std::nullopt;
    for (const auto& [name, checksum] : checksums_) {
      const std::string stem = fs::path(name).stem().string();
      if (name != stem + ".cc" && name != "src/" + stem + ".cpp") continue;
      if (stem == destination_.model) break;
      if (Exists(folder_ / name)) return folder_ / name;
    }
    return std::nullopt;
  }

  std::string Advice(std::string_view what) const {
    return absl::StrCat("Choose another place with ", destination_.flag,
                        ", or pass --force to replace ", what, ".");
  }

  const Destination& destination_;
  const fs::path& folder_;
  const WritePolicy& policy_;
  std::map<std::string, std::string> checksums_;  // By path.
};

// Of the folder, or of the one in which it would be made.
absl::Status CheckWritable(fs::path folder) {
  while (folder.has_relative_path() && !Exists(folder)) folder = folder.parent_path();
  return FileStatus("write in", folder.empty() ? "." : folder, os::CheckWritable(folder));
}

// On Windows and macOS, names that differ only in case are one file.
bool MayRemove(const Changes& changes, std::string_view path) {
  return std::ranges::any_of(
      changes.removals, [&](const std::string& old) { return absl::EqualsIgnoreCase(old, path); });
}

}  // namespace

Destination Destination::ForCode(const fs::path& folder, const std::string& model) {
  return {.folder = folder,
          .flag = "-o",
          .manifest = ".aotc-files",
          .names = {model + ".h", model + ".cc", model + ".mk", "CMakeLists.txt", "BUILD.bazel"},
          .model = model};
}

Destination Destination::ForFile(const fs::path& path, std::string flag) {
  return {.folder = path.has_parent_path() ? path.parent_path() : ".",
          .flag = std::move(flag),
          .names = {path.filename().string()}};
}

absl::Status Destination::Check(const WritePolicy& policy) const {
  for (const std::string& name : names) {
    if (name.empty()) return Invalid(flag, " takes a file, but ", folder.string(), "/ is a folder");
  }
  AOTC_RETURN_IF_ERROR(CheckWritable(folder));
  return WithFolderLocked(folder, [&] {
    const Survey survey(*this, policy);
    std::set<std::string> affected = survey.Series();
    affected.insert(names.begin(), names.end());
    return survey.MayReplace(affected);
  });
}

absl::Status Destination::Write(Files files, const WritePolicy& policy) const {
  std::string listing;
  for (auto& [path, bytes] : files) {
    if (manifest.empty()) {
      bytes += SealOf(bytes);
    } else {
      absl::StrAppend(&listing, Checksum(bytes), " ", path, "\n");
    }
  }
  if (!manifest.empty()) files[manifest] = listing;

  return ChangeFolder(folder, [&]() -> absl::StatusOr<Changes> {
    const Survey survey(*this, policy);
    std::set<std::string> affected = survey.Leftovers(files);
    Changes changes = {.removals = {affected.begin(), affected.end()}};
    for (auto& [path, bytes] : files) {
      // Files that are right already keep their times, so that the user's build stays incremental.
      if (RegularFileContents(folder / path) == bytes && !MayRemove(changes, path)) continue;
      affected.insert(path);
      changes.writes[path] = std::move(bytes);
    }
    AOTC_RETURN_IF_ERROR(survey.MayReplace(affected));
    return changes;
  });
}

absl::Status Destination::WriteOne(std::string bytes, const WritePolicy& policy) const {
  Files files;
  files[names[0]] = std::move(bytes);
  return Write(std::move(files), policy);
}

}  // namespace aotc
