// Linked into a timing program, this maps all of its pages before main, so that the first run of
// the model meets cold caches but no page fault.

#include <link.h>
#include <malloc.h>
#include <time.h>

#include <cstddef>

namespace {

constexpr size_t kSmallestPage = 4096;
constexpr size_t kStackBytes = 64 * kSmallestPage;

int TouchSegments(dl_phdr_info* object, size_t /*size*/, void* /*argument*/) {
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const auto& segment = object->dlpi_phdr[i];
    if (segment.p_type != PT_LOAD || segment.p_memsz == 0) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* start = reinterpret_cast<volatile char*>(object->dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; at < segment.p_memsz; at += kSmallestPage) (void)start[at];
    (void)start[segment.p_memsz - 1];
  }
  return 0;
}

__attribute__((constructor)) void Prefault() {
  dl_iterate_phdr(TouchSegments, nullptr);
  mallopt(M_PERTURB, 0xFF);  // Makes malloc write to all that it hands out.
  [[maybe_unused]] volatile char stack[kStackBytes];
  for (size_t at = 0; at < kStackBytes; at += kSmallestPage) stack[at] = 0;
  timespec unused;
  clock_gettime(CLOCK_MONOTONIC, &unused);  // The clock has a page of its own.
}

}  // namespace
