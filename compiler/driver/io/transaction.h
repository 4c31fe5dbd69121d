// Changes the files in a folder: all of them or none, and one process at a time.
#ifndef AOTC_COMPILER_DRIVER_IO_TRANSACTION_H_
#define AOTC_COMPILER_DRIVER_IO_TRANSACTION_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/package/files.h"
#include "compiler/driver/io/file_io.h"

namespace aotc {

struct Changes {
  Files writes;
  std::vector<std::string> removals;
};

// Runs `action` while no other aotc changes the folder.
absl::Status WithFolderLocked(const fs::path& folder, const std::function<absl::Status()>& action);

// Makes the folder, locks it, and applies what `plan` then asks for.
absl::Status ChangeFolder(const fs::path& folder,
                          const std::function<absl::StatusOr<Changes>()>& plan);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_TRANSACTION_H_
