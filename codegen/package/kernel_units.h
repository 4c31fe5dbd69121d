// Gathers a model's XNNPACK kernels into few translation units, since their headers take far longer
// to compile than they do.
#ifndef AOTC_CODEGEN_PACKAGE_KERNEL_UNITS_H_
#define AOTC_CODEGEN_PACKAGE_KERNEL_UNITS_H_

#include <string>
#include <vector>

#include "codegen/generated_model.h"
#include "codegen/package/files.h"

namespace aotc {

// NAME_kernels*.c and NAME_kernels_asm.S, which #include the kernels and the tables that they use.
// Every symbol is weak, so that several models link into one image.
Files KernelUnits(const std::string& name, const std::vector<XnnpackSource>& sources);

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_KERNEL_UNITS_H_
