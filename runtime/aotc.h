/* The C types that every generated model shares. */
#ifndef AOTC_RUNTIME_AOTC_H_
#define AOTC_RUNTIME_AOTC_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum aotc_status {
  AOTC_OK = 0,
  AOTC_MORE = 1, /* From NAME_step: the run is not over, so call again. */
  AOTC_ARENA_TOO_SMALL = -1,
  AOTC_MISALIGNED = -2, /* The arena or the state. */
  AOTC_NULL_POINTER = -3,
  AOTC_BAD_CURSOR = -4,
  AOTC_CUSTOM_OP_FAILED = -5,
  AOTC_WRONG_WEIGHTS = -6,
  AOTC_INPUT_FAILED = -7,
  AOTC_WRONG_BRANCH = -8,
  AOTC_WRONG_CPU = -9
} aotc_status;

static inline const char* aotc_status_text(aotc_status status) {
  switch (status) {
    case AOTC_OK:
      return "ok";
    case AOTC_MORE:
      return "more steps remain";
    case AOTC_ARENA_TOO_SMALL:
      return "the arena is smaller than NAME_ARENA_BYTES";
    case AOTC_MISALIGNED:
      return "the arena or state is not aligned to NAME_ARENA_ALIGN";
    case AOTC_NULL_POINTER:
      return "a pointer is null";
    case AOTC_BAD_CURSOR:
      return "the cursor did not start at 0";
    case AOTC_CUSTOM_OP_FAILED:
      return "a custom op returned an error";
    case AOTC_WRONG_WEIGHTS:
      return "the weights are not those that aotc wrote with this code";
    case AOTC_INPUT_FAILED:
      return "the function that reads rows returned an error";
    case AOTC_WRONG_BRANCH:
      return "the inputs choose a branch of the model that cannot run on their shapes";
    case AOTC_WRONG_CPU:
      return "this CPU runs none of the library's targets";
  }
  return "unknown status";
}

/* Threads that the caller lends to NAME_run_parallel. parallel_for calls task(argument, i) once for
   each i below count, on any threads, and returns when all have finished. */
typedef struct aotc_threads {
  void (*parallel_for)(void* pool, void (*task)(void* argument, size_t index), void* argument,
                       size_t count);
  void* pool;
} aotc_threads;

/* An input of a model compiled with --input-rows. `read` writes `count` rows from row `first` on,
   with no gaps, at `rows`, and returns 0. Anything else ends the run with AOTC_INPUT_FAILED. A run
   asks on its own thread, from the top down, and for no row twice. It may leave out rows at the
   bottom that the model does not use. */
#define AOTC_MOST_ROWS 8 /* In one call. */
typedef struct aotc_rows {
  int (*read)(void* context, int first, int count, void* rows);
  void* context;
} aotc_rows;

typedef enum aotc_dtype {
  AOTC_F32,
  AOTC_I8,
  AOTC_U8,
  AOTC_I16,
  AOTC_I32,
  AOTC_I64,
  AOTC_BOOL, /* One byte: 0 or 1. */
  AOTC_C64   /* Two floats. */
} aotc_dtype;

/* Dense and row-major. real value = scale * (stored - zero_point); the scale is 0 if the tensor is
   not quantized. */
typedef struct aotc_tensor {
  void* data;
  aotc_dtype dtype;
  int32_t rank;
  int32_t shape[8];
  size_t elements;
  float scale;
  int32_t zero_point;
} aotc_tensor;

/* Valid only during the call. Outputs overlap nothing else. */
typedef struct aotc_custom_call {
  const aotc_tensor* inputs;
  size_t input_count;
  const aotc_tensor* outputs;
  size_t output_count;
  const uint8_t* options; /* The node's custom options, as the model file stores them. */
  size_t options_bytes;
} aotc_custom_call;

/* Your function for --custom-op. It must leave the inputs as they are, fill every output and return
   0. Anything else ends the run with AOTC_CUSTOM_OP_FAILED. */
typedef int aotc_custom_op(const aotc_custom_call* call);

/* A model built with -DAOTC_PROFILE calls these two, which you define, round each piece of a layer.
   `layer` indexes "layers" in report.json. A layer that runs in stripes has many pieces. */
void aotc_layer_begin(int layer);
void aotc_layer_end(int layer);

/* The bits of NAME_CPU_FEATURES. */
enum {
  AOTC_CPU_SSE2 = 1 << 0,
  AOTC_CPU_AVX2 = 1 << 1, /* With FMA. */
  AOTC_CPU_AVX_VNNI = 1 << 2,
  AOTC_CPU_AVX512 = 1 << 3, /* F, BW, DQ and VL. */
  AOTC_CPU_AVX512_VNNI = 1 << 4,
  AOTC_CPU_NEON = 1 << 5,
  AOTC_CPU_AARCH32 = 1 << 6,
  AOTC_CPU_AARCH64 = 1 << 7,
  AOTC_CPU_DOT = 1 << 8,
  AOTC_CPU_I8MM = 1 << 9,
  AOTC_CPU_FP16 = 1 << 11
};

#if defined(__x86_64__) && defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
/* In a virtual machine the instruction takes microseconds, so read glibc's copy of its answers.
   That has zeros for a leaf that the CPU lacks. */
const uint32_t* aotc_glibc_cpuid(unsigned index) __asm__("__x86_get_cpuid_feature_leaf");
static inline void aotc_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4]) {
  __builtin_memcpy(out, aotc_glibc_cpuid(leaf != 7 ? 0 : subleaf == 0 ? 1 : 6), 4 * sizeof *out);
  if (leaf == 0) out[0] = 7;
}
#elif defined(__x86_64__)
static inline void aotc_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t out[4]) {
  __asm__("cpuid"
          : "=a"(out[0]), "=b"(out[1]), "=c"(out[2]), "=d"(out[3])
          : "a"(leaf), "c"(subleaf));
}
#elif defined(__linux__) && (defined(__aarch64__) || defined(__arm__))
unsigned long aotc_getauxval(unsigned long key) __asm__("getauxval"); /* It needs no header. */
#elif defined(__APPLE__) && defined(__aarch64__)
int aotc_sysctl(const char* name, void* value, size_t* bytes, void* new_value,
                size_t new_bytes) __asm__("_sysctlbyname");
static inline int aotc_sysctl_is_set(const char* name) {
  int value = 0;
  size_t bytes = sizeof value;
  return aotc_sysctl(name, &value, &bytes, NULL, 0) == 0 && value != 0;
}
#endif

/* Whether this CPU runs a model: pass NAME_CPU_FEATURES. It asks an x86 CPU, or Linux or macOS on
   ARM. Elsewhere it knows of no feature. The code for one target never calls it. */
static inline int aotc_cpu_has(uint32_t features) {
  uint32_t found = 0;
#if defined(__x86_64__)
  uint32_t most[4], basic[4], extended[4], saved, unused;
  found = AOTC_CPU_SSE2;
  aotc_cpuid(0, 0, most);
  aotc_cpuid(1, 0, basic);
  if (most[0] >= 7 && (~basic[2] & 0x18001000U) == 0) { /* FMA, OSXSAVE and AVX. */
    /* The registers that the operating system saves. */
    __asm__ __volatile__("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
    aotc_cpuid(7, 0, extended);
    if ((~saved & 0x06U) == 0 && (extended[1] & 0x20U) != 0) found |= AOTC_CPU_AVX2;
    if ((~saved & 0xE6U) == 0 && (~extended[1] & 0xC0030000U) == 0) found |= AOTC_CPU_AVX512;
    if ((extended[2] & 0x800U) != 0) found |= AOTC_CPU_AVX512_VNNI;
    if (extended[0] >= 1) {
      aotc_cpuid(7, 1, extended);
      if ((extended[0] & 0x10U) != 0) found |= AOTC_CPU_AVX_VNNI;
    }
  }
#elif defined(__linux__) && defined(__aarch64__)
  const unsigned long hwcap = aotc_getauxval(16), hwcap2 = aotc_getauxval(26);
  found = AOTC_CPU_NEON | AOTC_CPU_AARCH64;
  if ((hwcap >> 20 & 1) != 0) found |= AOTC_CPU_DOT;
  if ((hwcap >> 10 & 1) != 0) found |= AOTC_CPU_FP16;
  if ((hwcap2 >> 13 & 1) != 0) found |= AOTC_CPU_I8MM;
#elif defined(__APPLE__) && defined(__aarch64__)
  found = AOTC_CPU_NEON | AOTC_CPU_AARCH64;
  if (aotc_sysctl_is_set("hw.optional.arm.FEAT_DotProd")) found |= AOTC_CPU_DOT;
  if (aotc_sysctl_is_set("hw.optional.arm.FEAT_FP16")) found |= AOTC_CPU_FP16;
  if (aotc_sysctl_is_set("hw.optional.arm.FEAT_I8MM")) found |= AOTC_CPU_I8MM;
#elif defined(__linux__) && defined(__arm__)
  found = AOTC_CPU_AARCH32;
  if ((aotc_getauxval(16) >> 12 & 1) != 0) found |= AOTC_CPU_NEON;
#endif
  return (features & ~found) == 0;
}

#ifdef __cplusplus
}
#endif

#endif /* AOTC_RUNTIME_AOTC_H_ */
