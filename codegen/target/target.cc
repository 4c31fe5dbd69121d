#include "codegen/target/target.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace aotc {
namespace {

constexpr Features kX86Avx2 = kSse2 | kAvx2;
constexpr Features kArm64 = kNeon | kAarch64;
constexpr Features kDspMicrocontroller = kArmDsp | kMicrocontroller;

// Without the instruction, Dot keeps some registers for itself.
constexpr SimdShape kNeon32 = {"AOTC_SIMD_NEON", 4, 13, 4, false, 5};
constexpr SimdShape kNeon64 = {"AOTC_SIMD_NEON", 4, 26, 4, false, 5};
constexpr SimdShape kNeonWithDot = {"AOTC_SIMD_NEON_DOT", 4, 32, 4, false};
constexpr SimdShape kDsp = {"AOTC_SIMD_ARM_DSP", 1, 16, 1, false};
constexpr char kDspGuard[] =
    "defined(__arm__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FP)";

// Within a family the faster target comes later.
constexpr Target kTargets[] = {
    {"scalar",
     "portable C++ for any little-endian CPU",
     0,
     {"AOTC_SIMD_SCALAR", 1, 16, 1, false},
     &kUnknownCore,
     "",
     "1",
     "",
     ""},
    {"x86-64",
     "any x86-64 CPU (SSE2)",
     kSse2,
     {"AOTC_SIMD_SSE2", 4, 16, 2, false, 2, 2},
     &kBigX86,
     "",
     "defined(__x86_64__)",
     "x86_64-linux-gnu",
     "qemu-x86_64"},
    {"x86-64-avx2",
     "Haswell, Zen and later",
     kX86Avx2,
     {"AOTC_SIMD_AVX2", 8, 16, 2, false, 2, 2},
     &kBigX86,
     "-mavx2 -mfma",
     "defined(__AVX2__) && defined(__FMA__)",
     "x86_64-linux-gnu",
     "qemu-x86_64 -cpu max"},
    {"x86-64-avxvnni",
     "Alder Lake, Zen 5 and later",
     kX86Avx2 | kAvxVnni,
     {"AOTC_SIMD_AVX_VNNI", 8, 16, 4, true, 1, 2},
     &kBigX86,
     "-mavx2 -mfma -mavxvnni",
     "defined(__AVXVNNI__) && defined(__FMA__)",
     "x86_64-linux-gnu",
     ""},
    {"x86-64-avx512",
     "Skylake-SP and later",
     kX86Avx2 | kAvx512,
     {"AOTC_SIMD_AVX512", 16, 32, 2, false, 2, 2},
     &kBigX86,
     "-mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl",
     "defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && defined(__FMA__)",
     "x86_64-linux-gnu",
     ""},
    {"x86-64-avx512vnni",
     "Cascade Lake, Zen 4 and later",
     kX86Avx2 | kAvx512 | kAvx512Vnni,
     {"AOTC_SIMD_AVX512_VNNI", 16, 32, 4, true, 1, 2},
     &kBigX86,
     "-mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni",
     "defined(__AVX512VNNI__) && defined(__AVX512BW__) && defined(__AVX512DQ__) && "
     "defined(__AVX512VL__) && defined(__FMA__)",
     "x86_64-linux-gnu",
     ""},
    {"cortex-a53", "AArch64, scheduled for the in-order Cortex-A53", kArm64, kNeon64, &kCortexA53,
     "-mcpu=cortex-a53", "defined(__aarch64__)", "aarch64-linux-gnu",
     "qemu-aarch64 -cpu cortex-a53"},
    {"aarch64", "any AArch64 CPU", kArm64, kNeon64, &kOutOfOrderArm, "-march=armv8-a",
     "defined(__aarch64__)", "aarch64-linux-gnu", "qemu-aarch64 -cpu cortex-a53"},
    {"cortex-a55", "AArch64 with dot product, scheduled for the Cortex-A55", kArm64 | kNeonDot,
     kNeonWithDot, &kCortexA55, "-march=armv8.2-a+dotprod -mtune=cortex-a55",
     "defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)", "aarch64-linux-gnu",
     "qemu-aarch64 -cpu cortex-a76"},
    {"aarch64-dotprod", "ARMv8.2 with dot product", kArm64 | kNeonDot, kNeonWithDot,
     &kOutOfOrderArm, "-march=armv8.2-a+dotprod",
     "defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)", "aarch64-linux-gnu",
     "qemu-aarch64 -cpu cortex-a76"},
    {"aarch64-i8mm", "ARMv8.2 with int8 matrix multiply", kArm64 | kNeonDot | kNeonI8mm,
     kNeonWithDot, &kOutOfOrderArm, "-march=armv8.2-a+dotprod+i8mm",
     "defined(__aarch64__) && defined(__ARM_FEATURE_MATMUL_INT8)", "aarch64-linux-gnu",
     "qemu-aarch64 -cpu max"},
    {"armv7-neon", "32-bit Cortex-A with NEON", kNeon | kAarch32, kNeon32, &kOutOfOrderArm,
     "-marm -march=armv7-a -mfpu=neon", "defined(__arm__) && defined(__ARM_NEON)",
     "arm-linux-gnueabihf", "qemu-arm -cpu cortex-a7"},
    {"cortex-m4", "Cortex-M4F", kDspMicrocontroller, kDsp, &kCortexM,
     "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -munaligned-access", kDspGuard, "arm-none-eabi",
     "qemu-system-arm -M mps2-an386"},
    {"cortex-m7", "Cortex-M7 with an FPU", kDspMicrocontroller, kDsp, &kCortexM,
     "-mcpu=cortex-m7 -mthumb -mfloat-abi=hard -mfpu=fpv5-sp-d16 -munaligned-access", kDspGuard, "arm-none-eabi",
     "qemu-system-arm -M mps2-an500"},
    {"cortex-m33", "Cortex-M33 with DSP and FPU", kDspMicrocontroller, kDsp, &kCortexM,
     "-mcpu=cortex-m33 -mthumb -mfloat-abi=hard -mfpu=fpv5-sp-d16 -munaligned-access", kDspGuard, "arm-none-eabi",
     "qemu-system-arm -M mps2-an505"},
};

// fp16 is optional in ARMv8.2, so the compiler must be told of it.
constexpr Target WithFp16(std::string_view name, std::string_view flags, std::string_view guard) {
  const Target* plain = kTargets;
  while (plain->name != name) ++plain;
  Target target = *plain;
  target.features |= kFp16;
  target.flags = flags;
  target.guard = guard;
  return target;
}

#define AOTC_FP16_GUARD(feature) \
  "defined(__aarch64__) && defined(" feature ") && defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)"
constexpr Target kFp16Targets[] = {
    WithFp16("cortex-a55", "-march=armv8.2-a+dotprod+fp16 -mtune=cortex-a55",
             AOTC_FP16_GUARD("__ARM_FEATURE_DOTPROD")),
    WithFp16("aarch64-dotprod", "-march=armv8.2-a+dotprod+fp16",
             AOTC_FP16_GUARD("__ARM_FEATURE_DOTPROD")),
    WithFp16("aarch64-i8mm", "-march=armv8.2-a+dotprod+i8mm+fp16",
             AOTC_FP16_GUARD("__ARM_FEATURE_MATMUL_INT8")),
};
#undef AOTC_FP16_GUARD

Features HostFeatures() {
  Features features = 0;
#if defined(__x86_64__)
  features |= kSse2;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return features;
  features |= kAvx2;
  // __builtin_cpu_supports knows AVX-VNNI only from clang 18.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (__get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI)) features |= kAvxVnni;
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    features |= kAvx512;
    if (__builtin_cpu_supports("avx512vnni")) features |= kAvx512Vnni;
  }
#elif defined(__aarch64__) && defined(__linux__)
  features |= kArm64;
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) features |= kNeonDot;
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) features |= kFp16;
  if (getauxval(AT_HWCAP2) & HWCAP2_I8MM) features |= kNeonI8mm;
#endif
  return features;
}

}  // namespace

absl::Span<const Target> AllTargets() { return kTargets; }

const Target* FindTarget(std::string_view name) {
  const Target* found = nullptr;
  for (const Target& target : kTargets) {
    if (name == "host" ? RunsOnHost(target) : name == target.name) found = &target;
  }
  return found;
}

const Target* WithFp16Arithmetic(const Target& target) {
  for (const Target& variant : kFp16Targets) {
    if (variant.name == target.name) return &variant;
  }
  return nullptr;
}

bool RunsOnHost(const Target& target) { return (target.features & ~HostFeatures()) == 0; }

}  // namespace aotc
