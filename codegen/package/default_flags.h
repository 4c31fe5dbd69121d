// The compiler flags that a model gets where the project has none of the same kind.
#ifndef AOTC_CODEGEN_PACKAGE_DEFAULT_FLAGS_H_
#define AOTC_CODEGEN_PACKAGE_DEFAULT_FLAGS_H_

#include <string>
#include <vector>

#include "codegen/target/target.h"

namespace aotc {

struct DefaultFlag {
  std::string flag;
  std::vector<std::string> replaced_by;  // The starts of flags.
};

std::vector<DefaultFlag> DefaultFlags(const Target& target);

// Those that nothing in a compiler's command replaces.
std::vector<std::string> DefaultFlagsFor(const Target& target,
                                         const std::vector<std::string>& command);

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_DEFAULT_FLAGS_H_
