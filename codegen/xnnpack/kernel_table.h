// The one table that knows XNNPACK's microkernels: their names, files, tiles and packing.
#ifndef AOTC_CODEGEN_XNNPACK_KERNEL_TABLE_H_
#define AOTC_CODEGEN_XNNPACK_KERNEL_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "codegen/target/target.h"

namespace aotc {

// An instruction set, and for assembly that was scheduled on one core, that core.
struct XnnpackNeeds {
  // NOLINTNEXTLINE(google-explicit-constructor): most rows name only features.
  constexpr XnnpackNeeds(Features isa, const Core* only = nullptr) : features(isa), core(only) {}

  Features features;
  const Core* core;
};

struct XnnpackKernel {
  // XNNPACK's name for the operation, as in its folder names: "f32-igemm", "qs8-vadd".
  std::string_view family;
  XnnpackNeeds needs = 0;
  std::string_view file;    // What follows "FAMILY-" in the file's name.
  std::string_view symbol;  // What follows "ukernel_" in the function's name.

  // Convolutions only. A depthwise kernel has mr taps and nr channels.
  int mr = 0;
  int nr = 0;
  int kr = 1;
  int sr = 1;
  std::string_view params = "XnnScalarParams";  // For int8: a type in runtime/xnnpack/abi.h.
  bool unsigned_input = false;                  // It offsets activations by 128.

  std::string SourcePath() const;
  std::string Symbol() const;
  std::string_view Signature() const;  // A function type in runtime/xnnpack/abi.h.
  // If so, a weight of -128 could overflow.
  bool AddsProductsInInt16() const;
};

absl::Span<const XnnpackKernel> AllXnnpackKernels();

// The family's kernels that the target can run, best first.
std::vector<const XnnpackKernel*> XnnpackKernels(std::string_view family, const Target& target);

// The best of those, or null.
const XnnpackKernel* FindXnnpackKernel(std::string_view family, const Target& target);

std::vector<std::string> AllXnnpackSourcePaths();

}  // namespace aotc

#endif  // AOTC_CODEGEN_XNNPACK_KERNEL_TABLE_H_
