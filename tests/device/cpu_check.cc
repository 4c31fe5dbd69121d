// Ends a test before main() if this CPU cannot run AOTC_TARGET, whose code was then only compiled.
#include <cstdio>
#include <cstdlib>

#include "codegen/target.h"

namespace {

__attribute__((constructor)) void SkipUnlessRunnable() {
  if (aotc::RunsOnHost(*aotc::FindTarget(AOTC_TARGET))) return;
  std::puts("Skipped: this CPU does not run " AOTC_TARGET " code.");
  std::exit(0);
}

}  // namespace
