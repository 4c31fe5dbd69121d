// Figures, tables and progress for a terminal.
#ifndef AOTC_COMPILER_DRIVER_IO_CONSOLE_H_
#define AOTC_COMPILER_DRIVER_IO_CONSOLE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace aotc {

std::string WithCommas(int64_t number);  // 1,505,280
std::string ByteCount(int64_t bytes);    // 1,505,280 bytes (1.44 MiB)

// Escapes control characters, so that text from a model cannot drive the terminal.
std::string Printable(std::string_view text);
std::string PrintableLines(std::string_view text);  // Keeps line breaks.

// With commas between, and "..." for any more.
std::string FirstFewQuoted(const std::vector<std::string>& names, size_t most);

using Rows = std::vector<std::vector<std::string>>;

// Left-aligned columns, each line indented by `indent`.
std::string Table(const Rows& rows, int indent = 0);

// Says what is going on for as long as it lives, if standard error is a terminal.
class Progress {
 public:
  explicit Progress(std::string_view activity);
  ~Progress();
  // Draws a bar in its place.
  void Show(std::string_view activity, int64_t done, int64_t total) const;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_CONSOLE_H_
