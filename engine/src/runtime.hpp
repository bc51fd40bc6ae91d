// The seam between the engine and its clock and threads. Tests put one thread and a hand-moved clock here.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>

#include "fulgur/value.hpp"

namespace fulgur::detail {

/// Adds a delay that a user gave, which may be Duration::max().
inline TimePoint later(TimePoint now, Duration delay) { return now + std::min(delay, longest_time); }

class Runnable {
 public:
  explicit Runnable(std::atomic<int>& kind_blocks) : blocks(kind_blocks) {}
  virtual ~Runnable() = default;

  /// Takes one turn, which should end by `until`. Returns what is best run next, if anything: the caller
  /// runs or schedules it.
  virtual Runnable* run(TimePoint until) = 0;
  /// Makes sure of another turn. Any thread may call it.
  virtual void notify() = 0;

  /// The pool's notes: above 0 while tasks of this kind sleep in their calls; whether the last turn was long.
  std::atomic<int>& blocks;
  std::atomic<bool> takes_long = false;
  /// The number of the thread that ran it last.
  std::atomic<unsigned> home = 0;
  /// Set in a turn that wants another after a wait too short for a timer. The thread that ran it notifies it
  /// then, unless that thread is held up.
  std::atomic<TimePoint> naps_until{};
};

/// Any thread may call it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual TimePoint now() const = 0;
  virtual Timestamp wall_time() const = 0;
  virtual void sleep_for(Duration duration) = 0;
  virtual std::uint64_t random_seed() = 0;
  /// A shorter wait than this costs less awake than asleep; see Runnable::naps_until.
  virtual Duration longest_nap() const = 0;
  /// Has `task` run once. It is not scheduled again before that turn has ended.
  virtual void schedule(Runnable& task) = 0;
  /// Calls `action`, which must be brief, even while every task is stuck.
  virtual void at(TimePoint time, std::function<void()> action) = 0;
};

}  // namespace fulgur::detail
