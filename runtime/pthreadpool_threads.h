/* Lends a pthreadpool to NAME_run_parallel. Generated code does not need this file.

     pthreadpool_t pool = pthreadpool_create(2);
     const aotc_threads threads = aotc_pthreadpool_threads(pool);
     NAME_run_parallel(arena, sizeof arena, input, output, &threads); */
#ifndef AOTC_RUNTIME_PTHREADPOOL_THREADS_H_
#define AOTC_RUNTIME_PTHREADPOOL_THREADS_H_

#include <pthreadpool.h>

#include "runtime/aotc.h"

static inline void aotc_pthreadpool_for(void* pool, void (*task)(void* argument, size_t index),
                                        void* argument, size_t count) {
  pthreadpool_parallelize_1d((pthreadpool_t)pool, task, argument, count, /*flags=*/0);
}

/* With a null pool, the calling thread does all the work. */
static inline aotc_threads aotc_pthreadpool_threads(pthreadpool_t pool) {
  const aotc_threads threads = {aotc_pthreadpool_for, pool};
  return threads;
}

#endif /* AOTC_RUNTIME_PTHREADPOOL_THREADS_H_ */
