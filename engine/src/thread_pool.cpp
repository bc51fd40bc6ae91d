#include "thread_pool.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <optional>
#include <utility>

namespace fulgur::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration usual_turn = 500us;
/// A task that blocks keeps its thread for longer, since nobody waits for it.
constexpr Duration blocking_turn = 20ms;
constexpr Duration stuck_after = 1500us;
constexpr Duration spin_for = 10us;
/// With less work than this, a second thread only drags the tasks' data to its core.
constexpr Duration worth_waking_for = 15us;
constexpr Duration pause_after_vain_waking = 250us;
/// How many tasks in a row may overtake the queue because they were just fed.
constexpr int longest_chain = 4;
constexpr int trusted_turns = 3;

/// What the calling thread has used so far.
struct Usage {
  Usage() {
    rusage usage{};
    timespec time{};
    getrusage(RUSAGE_THREAD, &usage);
    static_cast<void>(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
    sleeps = usage.ru_nvcsw;
    cpu = std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  }

  bool mostly_slept_since(const Usage& before, Duration elapsed) const {
    return sleeps != before.sleeps && cpu - before.cpu < elapsed / 2;
  }

  long sleeps;
  Duration cpu;
};

}  // namespace

ThreadPool::ThreadPool(Runtime& runtime, int workers, int max_threads)
    : runtime_(runtime),
      workers_(std::min(workers, max_threads)),
      max_threads_(static_cast<std::size_t>(max_threads)) {}

void ThreadPool::schedule(Runnable& task) {
  const unsigned home = task.home.load(std::memory_order_relaxed);
  queue_.push(task);
  find_thread_for_queued(home);
}

void ThreadPool::join() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  for (Worker& worker : threads_) worker.wake_up.notify_one();
  for (Worker& worker : threads_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

void ThreadPool::work(Worker& worker) {
  pthread_setname_np(pthread_self(), "fulgur-worker");
  while (!stopping_) {
    if (worker.napping) wait_out_nap(worker);
    Runnable* task = must_park(worker) ? nullptr : pop(worker);
    if (!task && awake_ <= workers_) task = spin(worker);
    if (!task) park(worker);
    for (int chain = 1; task && !stopping_; ++chain) {
      Runnable* next = take_turn(worker, *task);
      const auto must_queue = [&] {
        return next == task || chain >= longest_chain ||
               next->home.load(std::memory_order_relaxed) != worker.number;
      };
      if (next && (must_park(worker) || (!queue_.empty() && must_queue()))) {
        schedule(*next);
        break;
      }
      task = next;
    }
  }
}

Runnable* ThreadPool::take_turn(Worker& worker, Runnable& task) {
  const TimePoint began = runtime_.now();
  const int trust = task.blocks.load(std::memory_order_relaxed);
  const bool blocks = trust > 0;
  std::optional<Usage> before;
  if (blocks || task.takes_long.load(std::memory_order_relaxed)) before.emplace();
  task.home.store(worker.number, std::memory_order_relaxed);
  worker.task.store(&task, std::memory_order_relaxed);
  worker.turn.store(blocks ? lent : began.time_since_epoch().count(), std::memory_order_release);
  if (blocks) {
    --awake_;
    find_thread_for_queued();
  }

  Runnable* next = task.run(began + (blocks ? blocking_turn : usual_turn));

  if (worker.turn.exchange(between_turns) == lent) ++awake_;
  if (task.naps_until.load(std::memory_order_relaxed) != TimePoint()) {
    if (worker.napping && worker.napping != &task) leave_nap_to_timer(worker);
    worker.napping = &task;
    worker.nap_end = task.naps_until.exchange({}, std::memory_order_relaxed);
  }
  const Duration elapsed = runtime_.now() - began;
  const bool long_turn = elapsed > 100us;
  task.takes_long.store(long_turn, std::memory_order_relaxed);
  if (before) {
    // One sleep earns several turns of trust, since turns that find nothing to do come in between.
    const bool slept = long_turn && Usage().mostly_slept_since(*before, elapsed);
    if (slept || blocks) task.blocks.store(slept ? trusted_turns : trust - 1, std::memory_order_relaxed);
  }
  return next;
}

void ThreadPool::wait_out_nap(Worker& worker) {
  // As the spinner it takes what is queued meanwhile, and no other thread is woken for that.
  const bool is_spinner = !spinning_.exchange(true);
  bool is_due = false;
  do is_due = runtime_.now() >= worker.nap_end;
  while (!is_due && queue_.empty());
  is_due ? std::exchange(worker.napping, nullptr)->notify() : leave_nap_to_timer(worker);
  if (is_spinner) spinning_ = false;
}

void ThreadPool::leave_nap_to_timer(Worker& worker) {
  runtime_.at(worker.nap_end, [task = std::exchange(worker.napping, nullptr)] { task->notify(); });
}

Runnable* ThreadPool::pop(Worker& worker) {
  Runnable* task = queue_.pop(worker.number, worker.pops);
  if (task) find_thread_for_queued();
  return task;
}

Runnable* ThreadPool::spin(Worker& worker) {
  if (spinning_.exchange(true)) return nullptr;
  // Spins that find nothing take the core from the host's threads, so each makes the next come later.
  if (spins_to_skip_-- == 0) {
    const TimePoint until = runtime_.now() + spin_for;
    bool found = false;
    while (!found && runtime_.now() < until) found = !queue_.empty();
    spins_to_skip_ = vain_spins_ = found ? 0 : std::min(vain_spins_ + 1, 16);
  }
  spinning_ = false;
  return pop(worker);
}

void ThreadPool::park(Worker& worker) {
  if (const TimePoint now = runtime_.now(); now - worker.woke_at < worth_waking_for && awake_ > 1)
    next_helper_at_.store(now + pause_after_vain_waking, std::memory_order_relaxed);
  std::unique_lock lock(mutex_);
  if (--awake_ < workers_ && !queue_.empty()) {
    ++awake_;
    return;
  }
  parked_.push_back(&worker);
  worker.is_parked = true;
  worker.wake_up.wait(lock, [&] { return !worker.is_parked || stopping_; });
  worker.woke_at = runtime_.now();
}

void ThreadPool::find_thread_for_queued(unsigned preferred) {
  if (queue_.empty() || spinning_) return;
  const int awake = awake_;
  if (awake <= 0 || (awake < workers_ && runtime_.now() >= next_helper_at_.load(std::memory_order_relaxed)))
    return wake_one(preferred);
  if (!watching_ && !watching_.exchange(true)) watch_after(1ms);
}

void ThreadPool::wake_one(unsigned preferred) {
  std::unique_lock lock(mutex_);
  if (stopping_) return;
  if (!parked_.empty()) {
    const bool may_go_home =
        !is_extra(preferred) && preferred < threads_.size() && threads_[preferred].is_parked;
    Worker& worker = may_go_home ? threads_[preferred] : *std::ranges::min(parked_, {}, &Worker::number);
    std::erase(parked_, &worker);
    worker.is_parked = false;
    ++awake_;
    lock.unlock();
    worker.wake_up.notify_one();
  } else if (threads_.size() < max_threads_) {
    Worker& worker = threads_.emplace_back(threads_.size());
    ++awake_;
    try {
      worker.thread = std::thread([this, &worker] { work(worker); });
    } catch (const std::system_error&) {
      // The system's limit is lower than ours. The threads that exist will get to the task.
      --awake_;
      threads_.pop_back();
      if (threads_.empty()) throw;
    }
  }
}

void ThreadPool::watch_after(Duration delay) {
  runtime_.at(runtime_.now() + delay, [this] { lend_for_stuck_workers(); });
}

void ThreadPool::lend_for_stuck_workers() {
  const TimePoint now = runtime_.now();
  Duration pause = 1ms;
  {
    const std::scoped_lock lock(mutex_);
    // A pool that is merely busy is looked at less often.
    quiet_looks_ = now - std::exchange(last_look_, now) > 20ms ? 0 : std::min(quiet_looks_ + 1, 20);
    if (quiet_looks_ == 20) pause = 5ms;
    for (Worker& worker : threads_) {
      std::int64_t began = worker.turn.load(std::memory_order_acquire);
      if (began <= between_turns || now - TimePoint(Duration(began)) < stuck_after) continue;
      Runnable* task = worker.task.load(std::memory_order_relaxed);
      if (!worker.turn.compare_exchange_strong(began, lent)) continue;
      task->blocks.store(trusted_turns, std::memory_order_relaxed);
      --awake_;
    }
  }
  if (!queue_.empty()) {
    watch_after(pause);
  } else {
    watching_ = false;
  }
  find_thread_for_queued();
}

}  // namespace fulgur::detail
