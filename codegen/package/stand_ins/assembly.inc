// Stands in for XNNPACK's header of this name. In ELF, each kernel is weak and has a section of its
// own, so that models in one image share one copy.
#ifndef AOTC_XNNPACK_ASSEMBLY_H_
#define AOTC_XNNPACK_ASSEMBLY_H_

  .macro BEGIN_FUNCTION name
#if defined(__ELF__)
    .section .text.\name, "ax", %progbits
    .weak \name
    .hidden \name
    .type \name, %function
#elif defined(__APPLE__)
    .text
    .globl _\name
    .weak_definition _\name
    .private_extern _\name
#else
    .text
    .globl \name
#endif
#if defined(__arm__)
    .arm
#endif
    .p2align 4
#if defined(__APPLE__)
_\name:
#else
\name:
#endif
#if defined(__ARM_FEATURE_BTI_DEFAULT)
    hint 34  // bti c
#endif
  .endm

  .macro END_FUNCTION name
#if defined(__ELF__)
    .size \name, . - \name
#endif
  .endm

#endif
