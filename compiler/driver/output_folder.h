// Replaces files in the user's folders: all of them, or none.
#ifndef AOTC_COMPILER_DRIVER_OUTPUT_FOLDER_H_
#define AOTC_COMPILER_DRIVER_OUTPUT_FOLDER_H_

#include <string>

#include "absl/status/status.h"
#include "codegen/package/files.h"
#include "compiler/driver/file_io.h"

namespace aotc {

// Writes `files` and removes what an earlier call wrote and this one does not, unless it has been
// edited since. Refuses to replace any other file. The folder's .aotc-files says which are aotc's.
absl::Status UpdateOutputFolder(const fs::path& folder, Files files);

// Writes `files` whoever owns them: for names that the user asked for.
absl::Status ReplaceFiles(const fs::path& folder, const Files& files);
absl::Status ReplaceFile(const fs::path& path, std::string bytes);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_OUTPUT_FOLDER_H_
