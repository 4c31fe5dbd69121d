// Stands in for XNNPACK's header of this name. Each kernel is weak and has a section of its own, so
// that models in one image share one copy.
#ifndef AOTC_XNNPACK_ASSEMBLY_H_
#define AOTC_XNNPACK_ASSEMBLY_H_

  .macro BEGIN_FUNCTION name
    .section .text.\name, "ax", %progbits
    .p2align 4
    .weak \name
    .hidden \name
    .type \name, %function
\name:
  .endm

  .macro END_FUNCTION name
    .size \name, . - \name
  .endm

#endif
