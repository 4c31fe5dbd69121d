// Runs other programs, without a shell.
#ifndef AOTC_COMPILER_DRIVER_IO_PROCESS_H_
#define AOTC_COMPILER_DRIVER_IO_PROCESS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/driver/io/file_io.h"

namespace aotc {

using Command = std::vector<std::string>;

// Splits at white space, as make does with $CC.
Command Words(std::string_view text);

// Whether `program` is an executable's path, or names one on $PATH.
bool IsInstalled(const std::string& program);

struct Printed {
  std::string output;
  std::string errors;
};

// Runs the commands, one for each core at a time. The first to fail stops the rest, and its
// standard error becomes the message. Logs go in `scratch`.
absl::StatusOr<std::vector<Printed>> RunAll(const std::vector<Command>& commands,
                                            const fs::path& scratch);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_PROCESS_H_
