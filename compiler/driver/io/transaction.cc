#include "compiler/driver/io/transaction.h"

#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "compiler/driver/io/interrupts.h"
#include "compiler/driver/io/os.h"
#include "compiler/driver/io/scratch_folder.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

// Renames and new folders that are undone unless the whole succeeds.
class Transaction {
 public:
  ~Transaction() { Undo(); }

  absl::Status CreateFolder(const fs::path& folder) {
    std::error_code error;
    if (folder.empty() || fs::is_directory(folder, error)) return absl::OkStatus();
    // A drive that does not exist is its own parent.
    if (folder.has_relative_path()) AOTC_RETURN_IF_ERROR(CreateFolder(folder.parent_path()));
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
  AOTC_ASSIGN_OR_RETURN(const auto staging, ScratchFolder::CreateIn(folder));
  for (const auto& [path, bytes] : files) {
    AOTC_RETURN_IF_ERROR(WriteFile(staging->path() / "new" / path, bytes));
    AOTC_RETURN_IF_ERROR(CheckNotInterrupted());
  }

  Transaction swap;
  int displaced = 0;
  const auto move_aside = [&](const fs::path& path) {
    const fs::file_status status = LinkStatus(path);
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
  return absl::OkStatus();
}

void RemoveEmptiedFolders(const fs::path& folder, const std::vector<std::string>& removals) {
  for (const fs::path path : removals) {
    std::error_code not_empty;
    for (fs::path parent = path.parent_path(); !parent.empty(); parent = parent.parent_path()) {
      // Windows would remove a junction whatever its target holds.
      if (fs::is_directory(LinkStatus(folder / parent)) && fs::is_empty(folder / parent, not_empty))
        fs::remove(folder / parent, not_empty);
    }
  }
}

}  // namespace

absl::Status WithFolderLocked(const fs::path& folder, const std::function<absl::Status()>& action) {
  using namespace std::chrono_literals;
  os::FolderLock lock;
  // The holder may be a script that is itself waiting for aotc.
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  while (!lock.TryToTake(folder)) {
    AOTC_RETURN_IF_ERROR(CheckNotInterrupted());
    if (std::chrono::steady_clock::now() > deadline) {
      return Invalid("another program keeps ", folder.string(), " locked");
    }
    std::this_thread::sleep_for(10ms);
  }
  return action();
}

absl::Status ChangeFolder(const fs::path& folder,
                          const std::function<absl::StatusOr<Changes>()>& plan) {
  Transaction creation;
  AOTC_RETURN_IF_ERROR(creation.CreateFolder(folder));
  return WithFolderLocked(folder, [&]() -> absl::Status {
    AOTC_ASSIGN_OR_RETURN(const Changes changes, plan());
    AOTC_RETURN_IF_ERROR(Apply(folder, changes.writes, changes.removals));
    creation.Keep();
    RemoveEmptiedFolders(folder, changes.removals);
    return absl::OkStatus();
  });
}

}  // namespace aotc
