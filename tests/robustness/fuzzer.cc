// The libFuzzer entry points for the format that AOTC_FORMAT names.
#include "tests/robustness/mutation.h"
#include "tests/robustness/readers.h"

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  aotc::ReadAndCompile(AOTC_FORMAT, {data, size}).IgnoreError();
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  if (seed % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return aotc::Mutate(AOTC_FORMAT, {data, size}, seed).copy(data, max_size);
}
