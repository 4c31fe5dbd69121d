// The one definition of aotc's version.
#ifndef AOTC_CODEGEN_VERSION_H_
#define AOTC_CODEGEN_VERSION_H_

namespace aotc {

// Shared symbols carry it, so two releases must never have the same one.
inline constexpr char kVersion[] = "0.3.0";

}  // namespace aotc

#endif  // AOTC_CODEGEN_VERSION_H_
