// Assertions for tests that also run on bare metal, where GoogleTest does not.
#ifndef AOTC_TESTS_DEVICE_EXPECT_H_
#define AOTC_TESTS_DEVICE_EXPECT_H_

#include <stdio.h>

inline int failures = 0;

inline void Expect(bool holds, const char* condition, int line) {
  if (holds) return;
  printf("line %d: expected %s\n", line, condition);
  ++failures;
}

#define EXPECT(condition) Expect(condition, #condition, __LINE__)

#endif  // AOTC_TESTS_DEVICE_EXPECT_H_
