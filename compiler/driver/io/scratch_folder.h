// A temporary folder that is removed even when aotc is interrupted.
#ifndef AOTC_COMPILER_DRIVER_IO_SCRATCH_FOLDER_H_
#define AOTC_COMPILER_DRIVER_IO_SCRATCH_FOLDER_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/io/interrupts.h"

namespace aotc {

class ScratchFolder {
 public:
  static absl::StatusOr<std::unique_ptr<ScratchFolder>> CreateIn(const fs::path& parent);
  static absl::StatusOr<std::unique_ptr<ScratchFolder>> Create();  // In $TMPDIR.
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const fs::path& path() const { return path_; }  // Absolute.

 private:
  ScratchFolder() = default;

  DeferredInterrupts deferred_;
  fs::path path_;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_SCRATCH_FOLDER_H_
