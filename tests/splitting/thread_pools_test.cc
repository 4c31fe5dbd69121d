#include <pthreadpool.h>

#include <atomic>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/pthreadpool_threads.h"
#include "runtime/spin_pool.h"

namespace aotc {
namespace {

void ExpectEachIndexOnce(const aotc_threads& threads) {
  using Counts = std::vector<std::atomic<int>>;
  for (size_t count = 0; count < 10; ++count) {
    Counts calls(count);
    const auto task = [](void* argument, size_t index) {
      ++(*static_cast<Counts*>(argument))[index];
    };
    threads.parallel_for(threads.pool, task, &calls, count);
    for (const std::atomic<int>& times : calls) EXPECT_EQ(times, 1);
  }
}

TEST(Threads, PthreadpoolRunsEachPartOnce) {
  pthreadpool_t pool = pthreadpool_create(3);
  ASSERT_NE(pool, nullptr);
  ExpectEachIndexOnce(aotc_pthreadpool_threads(pool));
  pthreadpool_destroy(pool);
  ExpectEachIndexOnce(aotc_pthreadpool_threads(nullptr));
}

TEST(Threads, SpinPoolRunsEachPartOnce) {
  for (const int size : {1, 2, 5}) ExpectEachIndexOnce(*rt::SpinPool(size).threads());
}

}  // namespace
}  // namespace aotc
