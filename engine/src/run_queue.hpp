// Threads: any thread may push and pop.
// Invariant: `size_` rises after a push and falls after a pop, both seq_cst.
#pragma once

#include <boost/lockfree/queue.hpp>
#include <deque>

#include "runtime.hpp"

namespace fulgur::detail {

/// The tasks that wait for a turn. Each waits in the line of the thread that ran it last: that one's cache
/// holds the bolt's data, and allocators free fastest on the thread that allocated.
class RunQueue {
 public:
  explicit RunQueue(int workers) {
    for (int line = 0; line < workers; ++line) lines_.emplace_back(16);
  }

  bool empty() const { return size_ <= 0; }

  void push(Runnable& task) {
    lines_[task.home.load(std::memory_order_relaxed) % lines_.size()].push(&task);
    ++size_;
  }

  /// Null if there is none. `pops` is that thread's own count.
  Runnable* pop(unsigned thread, unsigned& pops) {
    if (empty()) return nullptr;
    // Now and then it begins with another line, since that one's thread may be held up or parked.
    const std::size_t first = ++pops % fair_every == 0 ? pops / fair_every : thread;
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

  std::deque<boost::lockfree::queue<Runnable*>> lines_;
  alignas(64) std::atomic<int> size_ = 0;
};

}  // namespace fulgur::detail
