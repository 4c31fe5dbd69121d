// Threads for NAME_run_parallel on Linux. Workers spin briefly between phases, because a phase may
// last only microseconds, and sleep when the model is idle. Generated code does not need this file.
#ifndef AOTC_RUNTIME_SPIN_POOL_H_
#define AOTC_RUNTIME_SPIN_POOL_H_

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/aotc.h"

namespace aotc::rt {

// One model may use a pool at a time. The calling thread counts as one of `size`.
class SpinPool {
 public:
  explicit SpinPool(int size) : size_(size > 1 ? size : 1), claims_(size_) {
    for (size_t i = 1; i < size_; ++i) workers_.emplace_back([this, i] { Work(i); });
  }
  SpinPool(const SpinPool&) = delete;
  SpinPool& operator=(const SpinPool&) = delete;
  ~SpinPool() {
    stopping_ = true;
    Publish();
    for (std::thread& worker : workers_) worker.join();
  }

  const aotc_threads* threads() const { return &threads_; }

 private:
  using Task = void (*)(void*, size_t);
  // The last generation in which some thread took a worker's share.
  struct alignas(64) Claim {
    std::atomic<unsigned> generation{0};
  };

  static void ParallelFor(void* self, Task task, void* argument, size_t count) {
    SpinPool& pool = *static_cast<SpinPool*>(self);
    pool.task_ = task;
    pool.argument_ = argument;
    pool.count_ = count;
    pool.running_.store(pool.size_ - 1, std::memory_order_relaxed);
    pool.Publish();
    pool.RunShare(0);
    // A worker that has not even started may have no core to run on.
    for (size_t i = 1; i < pool.size_; ++i) pool.RunIfUnclaimed(i, pool.generation_);
    while (!Spin([&] { return pool.running_.load(std::memory_order_acquire) == 0; })) {
      std::this_thread::yield();
    }
  }

  template <typename Condition>
  static bool Spin(Condition done) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    for (Clock::duration spent = {}; spent < std::chrono::microseconds(200);
         spent = Clock::now() - start) {
      for (int i = 0; i < 256; ++i) {
        if (done()) return true;
      }
      // The thread that it waits for may need this core.
      if (spent > std::chrono::microseconds(10)) std::this_thread::yield();
    }
    return false;
  }

  void Publish() {
    ++generation_;
    if (sleepers_ > 0) {
      const std::lock_guard<std::mutex> lock(mutex_);
      wake_.notify_all();
    }
  }

  // A part goes to the same thread each time, which has its rows in cache.
  void RunShare(size_t thread) {
    for (size_t i = thread; i < count_; i += size_) task_(argument_, i);
  }

  void RunIfUnclaimed(size_t thread, unsigned generation) {
    unsigned previous = generation - 1;
    std::atomic<unsigned>& claimed = claims_[thread].generation;
    if (claimed != previous || !claimed.compare_exchange_strong(previous, generation)) return;
    RunShare(thread);
    running_.fetch_sub(1, std::memory_order_release);
  }

  void Work(size_t thread) {
    for (unsigned seen = 0;;) {
      const auto published = [&] { return generation_ != seen; };
      if (!Spin(published)) {
        std::unique_lock<std::mutex> lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, published);
        --sleepers_;
      }
      seen = generation_;
      if (stopping_) return;
      RunIfUnclaimed(thread, seen);
    }
  }

  const size_t size_;
  std::vector<Claim> claims_;
  const aotc_threads threads_ = {ParallelFor, this};
  Task task_ = nullptr;
  void* argument_ = nullptr;
  size_t count_ = 0;
  std::atomic<unsigned> generation_{0};
  std::atomic<bool> stopping_{false};
  alignas(64) std::atomic<size_t> running_{0};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SPIN_POOL_H_
