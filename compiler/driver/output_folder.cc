#include "compiler/driver/output_folder.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "compiler/driver/interrupts.h"
#include "compiler/driver/scratch_folder.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr char kManifest[] = ".aotc-files";  // A line of "CHECKSUM PATH" for each file.

std::string Checksum(std::string_view bytes) {
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
  return absl::StrCat(absl::Hex(checksum, absl::kZeroPad8));
}

fs::file_status StatusOf(const fs::path& path) {
  std::error_code absent;
  return fs::symlink_status(path, absent);
}

std::optional<std::string> RegularFileContents(const fs::path& path) {
  if (!fs::is_regular_file(StatusOf(path))) return std::nullopt;
  absl::StatusOr<std::string> bytes = ReadFile(path);
  if (!bytes.ok()) return std::nullopt;
  return *std::move(bytes);
}

// Checksums by path. Entries that point out of the folder are not aotc's.
std::map<std::string, std::string> ReadManifest(const fs::path& folder) {
  std::map<std::string, std::string> checksums;
  const std::string text = RegularFileContents(folder / kManifest).value_or("");
  for (std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const auto [checksum, path] =
        std::pair<std::string, std::string>(absl::StrSplit(line, absl::MaxSplits(' ', 1)));
    if (!path.starts_with('/') && !absl::StrContains(path, "..")) checksums[path] = checksum;
  }
  return checksums;
}

// Renames and new folders that are undone unless the whole succeeds.
class Transaction {
 public:
  ~Transaction() { Undo(); }

  absl::Status CreateFolder(const fs::path& folder) {
    std::error_code error;
    if (folder.empty() || fs::is_directory(folder, error)) return absl::OkStatus();
    AOTC_RETURN_IF_ERROR(CreateFolder(folder.parent_path()));
    if (fs::create_directory(folder, error)) folders_.push_back(folder);
    return FileStatus("create the folder", folder, error);
  }

  std::error_code Rename(const fs::path& from, const fs::path& to) {
    std::error_code error;
    fs::rename(from, to, error);
    if (!error) renames_.emplace_back(from, to);
    return error;
  }

  void Keep() {
    renames_.clear();
    folders_.clear();
  }

 private:
  void Undo() {
    std::error_code ignored;
    for (; !renames_.empty(); renames_.pop_back()) {
      fs::rename(renames_.back().second, renames_.back().first, ignored);
    }
    for (; !folders_.empty(); folders_.pop_back()) fs::remove(folders_.back(), ignored);
  }

  DeferredInterrupts deferred_;
  std::vector<std::pair<fs::path, fs::path>> renames_;
  std::vector<fs::path> folders_;
};

// All that can run out of space happens in a staging folder. Then files only change names.
absl::Status Apply(const fs::path& folder, const Files& files,
                   const std::vector<std::string>& removals) {
  Transaction creation;
  AOTC_RETURN_IF_ERROR(creation.CreateFolder(folder));
  AOTC_ASSIGN_OR_RETURN(const auto staging, ScratchFolder::CreateIn(folder));
  for (const auto& [path, bytes] : files) {
    AOTC_RETURN_IF_ERROR(WriteFile(staging->path() / "new" / path, bytes));
    AOTC_RETURN_IF_ERROR(CheckNotInterrupted());
  }

  Transaction swap;
  int displaced = 0;
  const auto move_aside = [&](const fs::path& path) {
    const fs::file_status status = StatusOf(path);
    if (!fs::exists(status)) return std::error_code();
    // Whatever goes into the staging folder is deleted with it.
    if (fs::is_directory(status)) return std::make_error_code(std::errc::is_a_directory);
    if (fs::is_other(status)) return std::make_error_code(std::errc::operation_not_permitted);
    return swap.Rename(path, staging->path() / absl::StrCat(displaced++));
  };
  for (const std::string& path : removals) {
    AOTC_RETURN_IF_ERROR(FileStatus("remove", folder / path, move_aside(folder / path)));
  }
  for (const auto& [path, bytes] : files) {
    const fs::path destination = folder / path;
    AOTC_RETURN_IF_ERROR(swap.CreateFolder(destination.parent_path()));
    AOTC_RETURN_IF_ERROR(FileStatus("replace", destination, move_aside(destination)));
    AOTC_RETURN_IF_ERROR(
        FileStatus("write", destination, swap.Rename(staging->path() / "new" / path, destination)));
  }
  swap.Keep();
  creation.Keep();
  return absl::OkStatus();
}

void RemoveEmptiedFolders(const fs::path& folder, const std::vector<std::string>& removals) {
  for (const fs::path path : removals) {
    std::error_code not_empty;
    for (fs::path parent = path.parent_path(); !parent.empty(); parent = parent.parent_path()) {
      if (fs::is_directory(StatusOf(folder / parent))) fs::remove(folder / parent, not_empty);
    }
  }
}

}  // namespace

absl::Status UpdateOutputFolder(const fs::path& folder, Files files) {
  const std::map<std::string, std::string> earlier = ReadManifest(folder);
  std::vector<std::string> stale;
  for (const auto& [path, checksum] : earlier) {
    if (files.contains(path)) continue;
    const std::optional<std::string> bytes = RegularFileContents(folder / path);
    if (bytes && Checksum(*bytes) == checksum) stale.push_back(path);
  }

  std::string manifest;
  for (const auto& [path, bytes] : files)
    absl::StrAppend(&manifest, Checksum(bytes), " ", path, "\n");
  files[kManifest] = manifest;
  // Files that are right already keep their times, so that the user's build stays incremental.
  std::erase_if(files, [&](const auto& file) {
    return RegularFileContents(folder / file.first) == file.second;
  });

  std::vector<std::string> foreign;
  for (const auto& [path, bytes] : files) {
    if (path != kManifest && !earlier.contains(path) && fs::exists(StatusOf(folder / path))) {
      foreign.push_back(path);
    }
  }
  if (!foreign.empty()) {
    return Invalid(folder.string(), " holds files that aotc did not write and would replace: ",
                   absl::StrJoin(foreign, ", "), ". Move them, or choose another folder with -o.");
  }
  AOTC_RETURN_IF_ERROR(Apply(folder, files, stale));
  RemoveEmptiedFolders(folder, stale);
  return absl::OkStatus();
}

absl::Status ReplaceFiles(const fs::path& folder, const Files& files) {
  return Apply(folder, files, /*removals=*/{});
}

absl::Status ReplaceFile(const fs::path& path, std::string bytes) {
  Files files;
  files[path.filename()] = std::move(bytes);
  return ReplaceFiles(path.has_parent_path() ? path.parent_path() : ".", files);
}

}  // namespace aotc
