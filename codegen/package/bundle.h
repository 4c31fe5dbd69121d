// The sources that the aotc binary carries for its output folders.
#ifndef AOTC_CODEGEN_PACKAGE_BUNDLE_H_
#define AOTC_CODEGEN_PACKAGE_BUNDLE_H_

#include <optional>
#include <string>

#include "codegen/package/files.h"

namespace aotc {

// The runtime and part of XNNPACK, by their paths in an output folder. The build generates it.
const EmbeddedFiles& BundledSources();

inline std::optional<std::string> ReadBundledSource(const std::string& path) {
  const auto found = BundledSources().find(path);
  if (found == BundledSources().end()) return std::nullopt;
  return std::string(found->second);
}

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_BUNDLE_H_
