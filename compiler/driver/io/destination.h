// Where a command writes. aotc replaces only what it wrote and nobody has changed since.
#ifndef AOTC_COMPILER_DRIVER_IO_DESTINATION_H_
#define AOTC_COMPILER_DRIVER_IO_DESTINATION_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/package/files.h"
#include "compiler/driver/io/file_io.h"

namespace aotc {

struct WritePolicy {
  bool force = false;
  std::vector<std::string> inputs;  // What the command reads. Not even `force` replaces these.
};

// aotc knows its own files by their checksums. These are in a manifest in the folder or, for a
// format that can end with a comment, in each file's last line.
struct Destination {
  fs::path folder;
  std::string flag;           // The one that chooses another place, for advice.
  std::string manifest = {};  // Its name, or empty if each file carries its own checksum.
  // Names that are sure to be written.
  std::vector<std::string> names = {};
  // Whether a name is of a series, in which a leftover would pass for one of the new files.
  bool (*series)(std::string_view name) = nullptr;
  std::string model = {};  // For a folder of code, which holds one model.
  // Whether a file without a checksum is aotc's all the same.
  std::function<bool(std::string_view bytes)> recognizes = nullptr;

  static Destination ForCode(const fs::path& folder, const std::string& model);
  static Destination ForFile(const fs::path& path, std::string flag);

  // Gives the refusals that can be known before the files are made.
  absl::Status Check(const WritePolicy& policy) const;

  // Also removes what an earlier call wrote and this one does not.
  absl::Status Write(Files files, const WritePolicy& policy) const;
  absl::Status WriteOne(std::string bytes, const WritePolicy& policy) const;  // After ForFile.
};

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_DESTINATION_H_
