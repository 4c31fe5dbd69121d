/* This folder may come first on the include path of a program that uses the real library. */
#if __has_include_next(<pthreadpool.h>)
#include_next <pthreadpool.h>
#else
typedef struct pthreadpool* pthreadpool_t; /* All that xnnpack.h needs of pthreadpool. */
#endif
