#include "compiler/driver/io/scratch_folder.h"

#include "compiler/driver/io/os.h"
#include "compiler/ir/status.h"

namespace aotc {

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

absl::StatusOr<std::unique_ptr<ScratchFolder>> ScratchFolder::CreateIn(const fs::path& parent) {
  std::unique_ptr<ScratchFolder> folder(new ScratchFolder);
  std::error_code error;
  fs::path path = fs::absolute(parent / ".aotc-", error);
  if (!error) path = os::MakeNewFolder(path, error);
  AOTC_RETURN_IF_ERROR(FileStatus("write in", parent, error));
  folder->path_ = path;
  return folder;
}

absl::StatusOr<std::unique_ptr<ScratchFolder>> ScratchFolder::Create() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  AOTC_RETURN_IF_ERROR(FileStatus("use", "$TMPDIR", error));
  return CreateIn(parent);
}

}  // namespace aotc
