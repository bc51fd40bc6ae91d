// Threads: any thread may call schedule().
// Invariant: `awake_` counts the threads that are neither parked nor blocked in a task. Threads are woken
// while it is below `workers_`, and extra ones park while it is above. Only a second one's waking may wait.
// No wake-up is lost: schedule() fills `queue_` and then reads `awake_` and `spinning_`; a worker lowers
// those and then looks at `queue_`. All are seq_cst, so one of the two sees the other.
#pragma once

#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "run_queue.hpp"

namespace fulgur::detail {

/// Runs tasks on about one thread a core, and lends another thread for each that blocks.
class ThreadPool {
 public:
  ThreadPool(Runtime& runtime, int workers, int max_threads);
  ~ThreadPool() { join(); }

  void schedule(Runnable& task);
  /// Lets the running turns end, and starts no others.
  void join();

 private:
  static constexpr std::int64_t between_turns = 0;
  static constexpr std::int64_t lent = -1;
  static constexpr unsigned any_thread = UINT_MAX;

  struct alignas(64) Worker {
    explicit Worker(std::size_t place) : number(static_cast<unsigned>(place)) {}

    const unsigned number;
    std::thread thread;
    std::atomic<Runnable*> task = nullptr;
    /// When its turn began, or one of the two values above.
    std::atomic<std::int64_t> turn = between_turns;
    /// The task that this thread has yet to notify, and when.
    Runnable* napping = nullptr;
    TimePoint nap_end;
    TimePoint woke_at;
    unsigned pops = 0;
    /// `mutex_` guards these two.
    std::condition_variable wake_up;
    bool is_parked = false;
  };

  /// Extra threads are the first to park and the last to be woken: allocators keep memory for each busy one.
  bool is_extra(unsigned number) const { return std::cmp_greater_equal(number, workers_); }
  bool must_park(const Worker& worker) const { return is_extra(worker.number) && awake_ > workers_; }
  void work(Worker& worker);
  Runnable* take_turn(Worker& worker, Runnable& task);
  void wait_out_nap(Worker& worker);
  void leave_nap_to_timer(Worker& worker);
  Runnable* pop(Worker& worker);
  Runnable* spin(Worker& worker);
  void park(Worker& worker);
  /// Wakes the thread of that number rather than another.
  void find_thread_for_queued(unsigned preferred = any_thread);
  void wake_one(unsigned preferred);
  void watch_after(Duration delay);
  void lend_for_stuck_workers();

  Runtime& runtime_;
  const int workers_;
  const std::size_t max_threads_;

  RunQueue queue_{workers_};
  alignas(64) std::atomic<int> awake_ = 0;
  std::atomic<bool> spinning_ = false;
  /// Only the worker that has set `spinning_` uses these two.
  int vain_spins_ = 0;
  int spins_to_skip_ = 0;
  /// Until then no thread is woken while another is awake.
  std::atomic<TimePoint> next_helper_at_{};
  std::atomic<bool> watching_ = false;
  std::atomic<bool> stopping_ = false;

  /// Guards the rest.
  std::mutex mutex_;
  std::deque<Worker> threads_;
  std::vector<Worker*> parked_;
  int quiet_looks_ = 0;
  TimePoint last_look_;
};

}  // namespace fulgur::detail
