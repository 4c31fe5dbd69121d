#include "compiler/driver/io/file_io.h"

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>

#include "compiler/driver/io/os.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, Closer>;

}  // namespace

absl::StatusOr<std::string> ReadFile(const fs::path& path) {
  constexpr size_t kMaxBytes = size_t{1} << 31;
  const auto too_large = [&] { return Invalid(path.string(), " is larger than the 2 GiB limit"); };
  const OpenFile file(os::OpenToRead(path));
  if (!file) return FileStatus("read", path, LastError());

  std::string bytes;
  std::error_code no_size;  // A pipe has none.
  if (const size_t size = fs::file_size(path, no_size); !no_size) {
    if (size > kMaxBytes) return too_large();
    bytes.reserve(size);
  }
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file.get())) {
    if (bytes.size() + count > kMaxBytes) return too_large();
    bytes.append(block, count);
  }
  if (std::ferror(file.get()) != 0) return FileStatus("read", path, LastError());
  return bytes;
}

absl::StatusOr<std::string> ReadFilePart(const fs::path& path, int64_t offset, int64_t size) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return FileStatus("read", path, LastError());
  std::string bytes(size, '\0');
  if (file.seekg(offset).read(bytes.data(), size)) return bytes;
  return Invalid("cannot read all of ", path.string(), ": it changed, or its device failed");
}

absl::Status WriteFile(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  AOTC_RETURN_IF_ERROR(FileStatus("create the folder", path.parent_path(), error));
  OpenFile file(os::OpenToWrite(path));
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fclose(file.release()) != 0) {
    return FileStatus("write", path, LastError());
  }
  return absl::OkStatus();
}

fs::file_status LinkStatus(const fs::path& path) {
  std::error_code absent;
  return fs::symlink_status(path, absent);
}

absl::Status FileStatus(std::string_view action, const fs::path& path, std::error_code error) {
  if (!error) return absl::OkStatus();
  return Invalid("cannot ", action, " ", path.string(), ": ", error.message());
}

std::error_code LastError() { return {errno, std::generic_category()}; }

}  // namespace aotc
