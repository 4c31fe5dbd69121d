// What linking and measuring a program take for each format of object file.
#ifndef AOTC_COMPILER_DRIVER_EXECUTE_OBJECT_FORMAT_H_
#define AOTC_COMPILER_DRIVER_EXECUTE_OBJECT_FORMAT_H_

#include <string_view>

namespace aotc {

struct ObjectFormat {
  std::string_view program_suffix;
  // These two are words with spaces between them.
  std::string_view link_flags;
  std::string_view flash_sections;  // The starts of their names.
};

inline constexpr ObjectFormat kElf = {"", "-Wl,--gc-sections",
                                      ".text .rodata .srodata .data .sdata"};
// A static program needs none of MinGW's DLLs beside it.
inline constexpr ObjectFormat kCoff = {".exe", "-Wl,--gc-sections -static", ".text .rdata .data"};
inline constexpr ObjectFormat kMachO = {"", "-Wl,-dead_strip",
                                        "__text __const __literal __cstring __data"};

// By a file's first bytes, since $CC may compile for another system than the one that aotc runs on.
inline const ObjectFormat& FormatOf(std::string_view object) {
  if (object.starts_with("\x64\x86") || object.starts_with("\x64\xAA")) return kCoff;
  return object.starts_with("\xCF\xFA\xED\xFE") ? kMachO : kElf;
}

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_EXECUTE_OBJECT_FORMAT_H_
