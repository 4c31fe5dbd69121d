// Measures one core's multiply-accumulate rate on values in registers, in fp32 and in int8.
// Build it with -march=native: it uses the widest instructions that the compiler is allowed.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>

namespace {

#if defined(__AVX512BW__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

using Vector [[gnu::vector_size(kVectorBytes)]] = float;
constexpr int kLanes = kVectorBytes / 4;

// Each step is written in assembly so that the compiler can neither hoist nor drop it.
#if defined(__aarch64__)
#define AOTC_STEP(text) asm volatile(text : "+w"(sum), "=&w"(scratch) : "w"(x))
#define AOTC_FP32_STEP "fmla %0.4s, %2.4s, %2.4s"
#else
#define AOTC_STEP(text) asm volatile(text : "+v"(sum), "=&v"(scratch) : "v"(x))
#if defined(__FMA__)
#define AOTC_FP32_STEP "vfmadd231ps %2, %2, %0"
#else
#define AOTC_FP32_STEP "movaps %2, %1; mulps %2, %1; addps %1, %0"
#endif
#endif

#if defined(__ARM_FEATURE_DOTPROD)
#define AOTC_INT8_STEP "sdot %0.4s, %2.16b, %2.16b"
constexpr int kInt8MacsPerLane = 4;
#elif defined(__aarch64__)
#define AOTC_INT8_STEP \
  "smull %1.8h, %2.8b, %2.8b; smlal2 %1.8h, %2.16b, %2.16b; sadalp %0.4s, %1.8h"
constexpr int kInt8MacsPerLane = 4;
#elif defined(__AVX512VNNI__)
#define AOTC_INT8_STEP "vpdpbusd %2, %2, %0"
constexpr int kInt8MacsPerLane = 4;
#elif defined(__AVXVNNI__)
#define AOTC_INT8_STEP "%{vex%} vpdpbusd %2, %2, %0"
constexpr int kInt8MacsPerLane = 4;
#elif defined(__AVX2__)
#define AOTC_INT8_STEP "vpmaddwd %2, %2, %1; vpaddd %1, %0, %0"
constexpr int kInt8MacsPerLane = 2;
#else
#define AOTC_INT8_STEP "movdqa %2, %1; pmaddwd %2, %1; paddd %1, %0"
constexpr int kInt8MacsPerLane = 2;
#endif

// Returns the best rate of `step`. The sums are parameters because gcc keeps an array in memory.
template <typename Step, typename... Sums>
double StepsPerNanosecond(Step step, Sums... sums) {
  constexpr int64_t kIterations = 500'000;
  constexpr int kAttempts = 30;
  double best = 0;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    [step](auto... chains) {
      for (int64_t i = 0; i < kIterations; ++i) ((chains = step(chains, Vector{} + 1)), ...);
    }(sums...);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, sizeof...(sums) * kIterations / time.count());
  }
  return best;
}

// Twelve independent sums hide the latency and fit in 16 registers.
template <typename Step>
double PeakRate(Step step) {
  const Vector z = {};
  return StepsPerNanosecond(step, z, z, z, z, z, z, z, z, z, z, z, z);
}

}  // namespace

int main() {
  const double fp32 = PeakRate([](Vector sum, Vector x) {
    Vector scratch;
    AOTC_STEP(AOTC_FP32_STEP);
    return sum;
  });
  const double int8 = PeakRate([](Vector sum, Vector x) {
    Vector scratch;
    AOTC_STEP(AOTC_INT8_STEP);
    return sum;
  });
  std::printf("{\"fp32_gmacs\": %.1f, \"int8_gmacs\": %.1f}\n", fp32 * kLanes,
              int8 * kLanes * kInt8MacsPerLane);
  return 0;
}
