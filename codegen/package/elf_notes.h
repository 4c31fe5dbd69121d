// What a compiler tells the linker about each object, and an assembly file must say for itself.
#ifndef AOTC_CODEGEN_PACKAGE_ELF_NOTES_H_
#define AOTC_CODEGEN_PACKAGE_ELF_NOTES_H_

namespace aotc {

inline constexpr char kElfNotes[] = R"(
/* Bare-metal objects have no such note, and the linker warns about a mixture. */
#if defined(__ELF__) && defined(__unix__)
  .section .note.GNU-stack, "", %progbits
#endif

/* One object without this note turns branch protection off for the whole image. */
#if defined(__ELF__) && defined(__CET__)
#define AOTC_PROTECTION 0xc0000002, 4, __CET__ & 3 /* IBT and the shadow stack. */
#elif defined(__ELF__) && defined(__aarch64__)
#if defined(__ARM_FEATURE_BTI_DEFAULT)
#define AOTC_PROTECTION 0xc0000000, 4, 7 /* BTI, PAC and GCS. */
#elif defined(__ARM_FEATURE_PAC_DEFAULT) || defined(__ARM_FEATURE_GCS_DEFAULT)
#define AOTC_PROTECTION 0xc0000000, 4, 6
#endif
#endif
#ifdef AOTC_PROTECTION
  .section .note.gnu.property, "a", %note
  .balign __SIZEOF_POINTER__
  .long 4, 8 + __SIZEOF_POINTER__, 5
  .asciz "GNU"
  .long AOTC_PROTECTION
  .balign __SIZEOF_POINTER__
#endif
)";

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_ELF_NOTES_H_
