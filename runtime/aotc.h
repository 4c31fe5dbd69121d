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
  AOTC_CUSTOM_OP_FAILED = -5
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

/* A model built with -DAOTC_PROFILE calls these two, which you define, round each piece of a layer.
   `layer` indexes "layers" in report.json. A layer that runs in stripes has many pieces. */
void aotc_layer_begin(int layer);
void aotc_layer_end(int layer);

#ifdef __cplusplus
}
#endif

#endif /* AOTC_RUNTIME_AOTC_H_ */
