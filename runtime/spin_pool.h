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
  explicit SpinPool(int size) : size_(size > 1 ? size : 1) {
    for (size_t i = 1; i < size_; ++i) workers_.emplace_back([this, i] { Work(i); });
  }
  SpinPool(const SpinPool&) = delete;
  SpinPool& operator=(const SpinPool&) = delete;
  ~SpinPool() {
    task_ = nullptr;
    Publish();
    for (std::thread& worker : workers_) worker.join();
  }

  const aotc_threads* threads() const { return &threads_; }

 private:
  using Task = void (*)(void*, size_t);

  static void ParallelFor(void* self, Task task, void* argument, size_t count) {
    SpinPool& pool = *static_cast<SpinPool*>(self);
    pool.task_ = task;
    pool.argument_ = argument;
    pool.count_ = count;
    pool.running_.store(pool.size_ - 1, std::memory_order_relaxed);
    pool.Publish();
    pool.RunShare(0);
    while (!Spin([&] { return pool.running_.load(std::memory_order_acquire) == 0; })) {
      std::this_thread::yield();
    }
  }

  template <typename Condition>
  static bool Spin(Condition done) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    do {
      for (int i = 0; i < 256; ++i) {
        if (done()) return true;
      }
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  }

  void Publish() {
    ++generation_;
    if (sleepers_ > 0) {
      const std::lock_guard<std::mutex> lock(mutex_);
      wake_.notify_all();
    }
  }

  // A part always goes to the same thread, which has its rows in cache.
  void RunShare(size_t thread) {
    for (size_t i = thread; i < count_; i += size_) task_(argument_, i);
  }

  void Work(size_t thread) {
    for (unsigned seen = 0;; ++seen) {
      const auto published = [&] { return generation_ != seen; };
      if (!Spin(published)) {
        std::unique_lock<std::mutex> lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, published);
        --sleepers_;
      }
      if (!task_) return;
      RunShare(thread);
      running_.fetch_sub(1, std::memory_order_release);
    }
  }

  const size_t size_;
  const aotc_threads threads_ = {ParallelFor, this};
  Task task_ = nullptr;
  void* argument_ = nullptr;
  size_t count_ = 0;
  std::atomic<unsigned> generation_{0};
  alignas(64) std::atomic<size_t> running_{0};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SPIN_POOL_H_
