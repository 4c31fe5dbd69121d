typedef struct pthreadpool* pthreadpool_t; /* All that xnnpack.h needs of pthreadpool. */
