// What to tell someone who names a CPU that is not a target.
#ifndef AOTC_COMPILER_DRIVER_TARGET_ADVICE_H_
#define AOTC_COMPILER_DRIVER_TARGET_ADVICE_H_

#include <string>
#include <string_view>

namespace aotc {

// A sentence that names a target whose code runs on that CPU.
std::string TargetAdvice(std::string_view cpu);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_TARGET_ADVICE_H_
