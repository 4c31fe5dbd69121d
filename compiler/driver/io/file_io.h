// Files, with errors that name the path and the cause.
#ifndef AOTC_COMPILER_DRIVER_IO_FILE_IO_H_
#define AOTC_COMPILER_DRIVER_IO_FILE_IO_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/statusor.h"

namespace aotc {

namespace fs = std::filesystem;

// Refuses a file of more than 2 GiB.
absl::StatusOr<std::string> ReadFile(const fs::path& path);

absl::StatusOr<std::string> ReadFilePart(const fs::path& path, int64_t offset, int64_t size);

// Makes the folders on the way.
absl::Status WriteFile(const fs::path& path, std::string_view bytes);

// Of the link itself, if the path is one.
fs::file_status LinkStatus(const fs::path& path);

// "cannot ACTION PATH: cause", or OK when there is no error.
absl::Status FileStatus(std::string_view action, const fs::path& path, std::error_code error);

// The error in errno.
std::error_code LastError();

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_FILE_IO_H_
