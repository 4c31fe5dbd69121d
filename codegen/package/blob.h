// Source files that put constant bytes under a C symbol, read-only and aligned to 64 bytes.
#ifndef AOTC_CODEGEN_PACKAGE_BLOB_H_
#define AOTC_CODEGEN_PACKAGE_BLOB_H_

#include <string>
#include <string_view>

namespace aotc {

struct Blob {
  std::string symbol;
  std::string_view bytes;
  std::string section = "";  // Empty for one of its own under .rodata.
  std::string seal = "";     // A second symbol, for the last kSealBytes. Empty for none.
};

// For SYMBOL.S, which includes SYMBOL.bin from the -I path, or else from beside SYMBOL.b.
std::string BlobAssembly(const Blob& blob);

// For SYMBOL.b.
std::string BlobLocator();

// For SYMBOL.c, which needs no other file.
std::string BlobArray(const Blob& blob);

// The macro that, defined as a quoted path, tells SYMBOL.S exactly where the bytes are.
std::string BlobPathMacro(std::string_view symbol);

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_BLOB_H_
