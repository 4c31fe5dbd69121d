// The names that a model's code gives to the linker. Models share a kernel only if one version of
// aotc wrote both for one target, and code links only to the weights that were written with it.
#ifndef AOTC_CODEGEN_SYMBOLS_H_
#define AOTC_CODEGEN_SYMBOLS_H_

#include <string>
#include <string_view>

#include "codegen/options.h"

namespace aotc {

std::string VersionIdentifier();                     // "aotc_1_2_3"
std::string SharedCodePrefix(const Target& target);  // "aotc_1_2_3_cortex_m4"

// Preprocessor lines that define AOTC_KERNEL(name), our name for one of XNNPACK's functions.
std::string KernelNameMacro(const CodegenOptions& options);

// A line that gives one of XNNPACK's functions that name, and any attributes.
std::string RenameKernel(std::string_view symbol, std::string_view attributes = "");

// Weights end with a seal: a checksum of the rest, under a symbol that spells it. The code reads
// it, so other weights fail to link. If only their bytes were swapped, it finds another value.
inline constexpr int kSealBytes = 4;
void SealWeights(std::string& weights);  // In the padding that they end with.

std::string SealDigits(std::string_view sealed_weights);  // In hexadecimal.
std::string WeightsSymbol(std::string_view model_name);   // "kws_weights"
std::string SealSymbol(std::string_view model_name,
                       std::string_view sealed_weights);  // "kws_weights_0badf00d"

}  // namespace aotc

#endif  // AOTC_CODEGEN_SYMBOLS_H_
