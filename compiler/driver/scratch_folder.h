// A temporary folder that is removed even when aotc is interrupted.
#ifndef AOTC_COMPILER_DRIVER_SCRATCH_FOLDER_H_
#define AOTC_COMPILER_DRIVER_SCRATCH_FOLDER_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "compiler/driver/file_io.h"

namespace aotc {

// While one exists, SIGINT, SIGTERM and SIGHUP only make CheckNotInterrupted fail. The signal takes
// effect once the last has been removed.
class ScratchFolder {
 public:
  static absl::StatusOr<std::unique_ptr<ScratchFolder>> CreateIn(const fs::path& parent);
  static absl::StatusOr<std::unique_ptr<ScratchFolder>> Create();  // In $TMPDIR.
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const fs::path& path() const { return path_; }  // Absolute.

 private:
  ScratchFolder();

  fs::path path_;
};

absl::Status CheckNotInterrupted();

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_SCRATCH_FOLDER_H_
