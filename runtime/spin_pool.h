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
inline namespace AOTC_VERSION_NAMESPACE {  // aotc fills in its version.

// One model may use a pool at a time. The calling thread counts as one of `size`.
class SpinPool {
 public:
  explicit SpinPool(int size) : size_(size > 1 ? size : 1), mailboxes_(size_) {
    for (size_t i = 1; i < size_; ++i) workers_.emplace_back([this, i] { Work(i); });
  }
  SpinPool(const SpinPool&) = delete;
  SpinPool& operator=(const SpinPool&) = delete;
  ~SpinPool() {
    for (Mailbox& mailbox : mailboxes_) mailbox.state = kClosed;
    WakeSleepers();
    for (std::thread& worker : workers_) worker.join();
  }

  const aotc_threads* threads() const { return &threads_; }

 private:
  struct Job {
    void (*task)(void*, size_t);
    void* argument;
    size_t count;
  };
  enum State { kEmpty, kOffered, kTaken, kClosed };
  // All that passes between the caller and one worker, in one cache line: a line can take a quarter
  // of a microsecond to reach another core.
  struct alignas(128) Mailbox {
    std::atomic<State> state{kEmpty};
    Job job = {};
  };

  static void ParallelFor(void* self, void (*task)(void*, size_t), void* argument, size_t count) {
    SpinPool& pool = *static_cast<SpinPool*>(self);
    const Job job = {task, argument, count};
    const size_t busy = count < pool.size_ ? count : pool.size_;
    for (size_t i = 1; i < busy; ++i) {
      pool.mailboxes_[i].job = job;
      pool.mailboxes_[i].state = kOffered;
    }
    pool.WakeSleepers();
    pool.RunShare(job, 0);
    // A worker that has not even started may have no core to run on.
    for (size_t i = 1; i < busy; ++i) {
      if (pool.mailboxes_[i].state == kOffered) pool.RunIfOffered(i);
    }
    for (size_t i = 1; i < busy; ++i) {
      while (!Spin([&] { return pool.mailboxes_[i].state == kEmpty; })) std::this_thread::yield();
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

  void WakeSleepers() {
    if (sleepers_ == 0) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    wake_.notify_all();
  }

  // A part goes to the same thread each time, which has its rows in cache.
  void RunShare(const Job& job, size_t thread) const {
    for (size_t i = thread; i < job.count; i += size_) job.task(job.argument, i);
  }

  void RunIfOffered(size_t thread) {
    Mailbox& mailbox = mailboxes_[thread];
    State offered = kOffered;
    if (!mailbox.state.compare_exchange_strong(offered, kTaken)) return;
    RunShare(Job(mailbox.job), thread);
    mailbox.state.store(kEmpty, std::memory_order_release);
  }

  void Work(size_t thread) {
    const std::atomic<State>& state = mailboxes_[thread].state;
    const auto has_mail = [&] {
      const State now = state;
      return now == kOffered || now == kClosed;
    };
    while (state != kClosed) {
      if (!Spin(has_mail)) {
        std::unique_lock<std::mutex> lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, has_mail);
        --sleepers_;
      }
      RunIfOffered(thread);
    }
  }

  const size_t size_;
  std::vector<Mailbox> mailboxes_;  // By thread. The caller's is unused.
  const aotc_threads threads_ = {ParallelFor, this};
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace AOTC_VERSION_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_SPIN_POOL_H_
