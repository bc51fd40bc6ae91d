// Threads: any thread may push and pop.
// Invariant: `size_` rises after a push and falls after a pop, both seq_cst.
#pragma once

#include <sched.h>

#include <boost/lockfree/queue.hpp>
#include <deque>

#include "runtime.hpp"

namespace fulgur::detail {

/// The tasks that wait for a turn. Each waits at the core that ran it last, whose cache holds its bolt's
/// data.
class RunQueue {
 public:
  explicit RunQueue(int cores) {
    for (int core = 0; core < cores; ++core) lines_.emplace_back(16);
  }

  bool empty() const { return size_ <= 0; }

  /// The calling thread is about to run the task.
  void adopt(Runnable& task) const { task.home.store(here(), std::memory_order_relaxed); }
  bool is_at_home(const Runnable& task) const { return task.home.load(std::memory_order_relaxed) == here(); }

  void push(Runnable& task) {
    lines_[task.home.load(std::memory_order_relaxed)].push(&task);
    ++size_;
  }

  /// Null if there is none. `pops` is the calling thread's own count.
  Runnable* pop(unsigned& pops) {
    if (empty()) return nullptr;
    // Now and then it begins with another line, since that one's core may be held up or have no worker.
    const std::size_t first = ++pops % fair_every == 0 ? pops / fair_every : here();
    for (std::size_t at = first; at != first + lines_.size(); ++at) {
      if (Runnable* task = nullptr; lines_[at % lines_.size()].pop(task)) {
        --size_;
        return task;
      }
    }
    return nullptr;
  }

 private:
  static constexpr unsigned fair_every = 8;
  unsigned here() const {
    return static_cast<unsigned>(sched_getcpu()) % static_cast<unsigned>(lines_.size());
  }

  std::deque<boost::lockfree::queue<Runnable*>> lines_;
  alignas(64) std::atomic<int> size_ = 0;
};

}  // namespace fulgur::detail
