#include "codegen/symbols.h"

#include <cstdint>
#include <cstring>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "codegen/version.h"

namespace aotc {
namespace {

std::string Underscored(std::string_view text) {
  return absl::StrReplaceAll(text, {{".", "_"}, {"-", "_"}});
}

}  // namespace

std::string VersionIdentifier() { return "aotc_" + Underscored(kVersion); }

std::string SharedCodePrefix(const Target& target) {
  return absl::StrCat(VersionIdentifier(), "_", Underscored(target.name),
                      target.Has(kFp16) ? "_fp16" : "");
}

std::string KernelNameMacro(const CodegenOptions& options) {
  return absl::Substitute(R"(#if defined(__ELF__) || defined(__APPLE__)
#define AOTC_KERNEL(name) $0_##name
#define AOTC_WEAK_KERNELS
#else /* COFF's weak symbols do not work in archives, so each model has its own kernels. */
#define AOTC_KERNEL(name) $0_$1_##name
#endif
)",
                          SharedCodePrefix(*options.target), options.name);
}

std::string RenameKernel(std::string_view symbol, std::string_view attributes) {
  return absl::StrCat("#define ", symbol, " ", attributes, attributes.empty() ? "" : " ",
                      "AOTC_KERNEL(", symbol, ")\n");
}

void SealWeights(std::string& weights) {
  const size_t sealed = weights.size() - kSealBytes;
  const auto checksum = static_cast<uint32_t>(absl::ComputeCrc32c({weights.data(), sealed}));
  std::memcpy(&weights.at(sealed), &checksum, kSealBytes);
}

std::string SealDigits(std::string_view sealed_weights) {
  uint32_t checksum = 0;
  std::memcpy(&checksum, &sealed_weights[sealed_weights.size() - kSealBytes], kSealBytes);
  return absl::StrCat(absl::Hex(checksum, absl::kZeroPad8));
}

std::string WeightsSymbol(std::string_view model_name) {
  return absl::StrCat(model_name, "_weights");
}

std::string SealSymbol(std::string_view model_name, std::string_view sealed_weights) {
  return absl::StrCat(WeightsSymbol(model_name), "_", SealDigits(sealed_weights));
}

}  // namespace aotc
