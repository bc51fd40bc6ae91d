// Threads: a task runs on one thread at a time, so its own state needs no lock. Any thread may notify it.
// No notice is lost: notify() sets a bit that run() clears before a turn and tests after it, and both are
// read-modify-writes of one atomic.
#pragma once

#include <mutex>

#include "meter.hpp"
#include "outputs.hpp"
#include "runtime.hpp"

namespace fulgur::detail {

class CallWatch;
class Supervisor;

/// What a held tuple's handle asks of its task. With neither an emit nor a verdict it is an ack.
struct Letter {
  std::shared_ptr<Hold> hold;
  std::unique_ptr<DeferredEmit> emit;
  std::unique_ptr<Verdict> verdict;
};

/// How other threads reach a task that may be gone by then.
struct Doorbell {
  std::mutex mutex;
  Task* task = nullptr;
  std::vector<Letter> letters;
};

/// One instance of a spout or bolt.
class Task : public Runnable {
 public:
  Task(Supervisor& supervisor, Component& component, int index);

  /// Every task of the topology must exist by now.
  virtual void connect() = 0;
  /// Once no thread runs: destroys the user's component, and gives up what is still in the task's hands.
  virtual void discard() = 0;

  /// Any thread may use these two. A spout has no watch.
  virtual CallWatch* watch() { return nullptr; }
  virtual std::size_t queued() const { return 0; }
  void watch_call(TimePoint now);

  Runnable* run(TimePoint until) final;
  void notify() final;
  /// Notifies `other` from this task's turn. The first one fed runs next on this thread, whose cache is warm.
  void feed(Task& other);
  /// Asks for the component's `wake`, from any thread.
  void ring();

  /// Runs user code. An exception stops the topology, and gives false.
  template <class Call>
  bool guard(std::string_view where, Call call) {
    try {
      call();
      return true;
    } catch (...) {
      report_current_exception(where);
      return false;
    }
  }

  void report_current_exception(std::string_view where);

  Supervisor& supervisor() const { return supervisor_; }
  Component& component() const { return component_; }
  int index() const { return index_; }
  /// Unique in the topology.
  std::uint64_t number() const { return component_.index << 16 | static_cast<std::uint64_t>(index_); }
  /// Such as `store[2]`.
  std::string name() const;
  bool waits_for_room() const { return outputs_.blocked(); }
  const Outputs& outputs() const { return outputs_; }
  Meter& meter() { return meter_; }
  bool closed() const { return closed_; }
  const std::shared_ptr<Doorbell>& doorbell() const { return doorbell_; }
  TimePoint now() const { return runtime_.now(); }
  void wake_at(TimePoint time) { wake_at_ = std::min(wake_at_, time); }
  void log(LogLevel level, std::string_view message) const;

  /// The latest wave of the drain that it has passed. Drain guards it.
  std::uint64_t flushed_wave = 0;

 protected:
  /// Calls prepare or open, and returns whether that went well.
  virtual bool open() = 0;
  /// Begins the meter's turn, and returns whether there is more to do at once.
  virtual bool turn(TimePoint until) = 0;
  virtual void close(bool was_opened) = 0;

  /// Lets another thread have the task that was fed. Call it before user code, which may block.
  void share_fed();
  /// Whether the component's `wake` is due. Asking clears it.
  bool take_wake(TimePoint now);
  /// Makes sure of a turn at that time.
  void turn_at(TimePoint time, TimePoint now);
  void disconnect_doorbell();

  TaskContext context_{*this};
  Outputs outputs_;

 private:
  static constexpr unsigned scheduled = 1;
  static constexpr unsigned notified = 2;
  /// Returns whether the caller must schedule it.
  bool mark_notified() { return state_.fetch_or(scheduled | notified, std::memory_order_acq_rel) == 0; }
  bool live(TimePoint until);

  Supervisor& supervisor_;
  Runtime& runtime_;
  Component& component_;
  const int index_;
  const std::shared_ptr<Doorbell> doorbell_ = std::make_shared<Doorbell>();

  Task* fed_ = nullptr;
  std::optional<bool> opened_;
  TimePoint wake_at_ = TimePoint::max();
  /// The timers that are set, latest first. None is ever cancelled, so a distant one must not be set twice.
  std::vector<TimePoint> timers_;
  Meter meter_;
  std::atomic<bool> closed_ = false;
  alignas(64) std::atomic<unsigned> state_ = 0;
  std::atomic<bool> rung_ = false;
};

}  // namespace fulgur::detail
