// Damage that leaves most of a file's structure intact, so that it reaches far into the compiler.
#ifndef AOTC_TESTS_ROBUSTNESS_MUTATION_H_
#define AOTC_TESTS_ROBUSTNESS_MUTATION_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace aotc {

// Changes a few numbers. `format` is as for ReadAndCompile. Equal seeds give equal results.
std::string Mutate(std::string_view format, std::string bytes, uint32_t seed);

}  // namespace aotc

#endif  // AOTC_TESTS_ROBUSTNESS_MUTATION_H_
