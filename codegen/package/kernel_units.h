// Gathers a model's XNNPACK kernels into few translation units, since their headers take far longer
// to compile than they do.
#ifndef AOTC_CODEGEN_PACKAGE_KERNEL_UNITS_H_
#define AOTC_CODEGEN_PACKAGE_KERNEL_UNITS_H_

#include <string>
#include <vector>

#include "codegen/generated_model.h"
#include "codegen/options.h"
#include "codegen/package/files.h"

namespace aotc {

// NAME_kernels*.c and NAME_kernels_asm.S, which #include the kernels under names of our own.
// Those are weak, so that the models in one image share one copy.
Files KernelUnits(const CodegenOptions& options, const std::vector<XnnpackSource>& sources);

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_KERNEL_UNITS_H_
