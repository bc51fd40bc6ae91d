#include "task.hpp"

#include <fmt/chrono.h>

#include "call_watch.hpp"
#include "supervisor.hpp"

namespace fulgur::detail {

Task::Task(Supervisor& supervisor, Component& component, int index)
    : Runnable(component.blocks),
      supervisor_(supervisor),
      runtime_(supervisor.runtime()),
      component_(component),
      index_(index) {
  doorbell_->task = this;
}

Runnable* Task::run(TimePoint until) {
  state_.exchange(scheduled, std::memory_order_acq_rel);
  bool more = false;
  guard("", [&] { more = live(until); });
  Task* next = std::exchange(fed_, nullptr);
  unsigned unchanged = scheduled;
  if (!more && state_.compare_exchange_strong(unchanged, 0, std::memory_order_acq_rel)) return next;
  if (!next) return this;
  // A task that has used its whole turn has the most in this thread's cache and allocator.
  runtime_.schedule(more ? *next : *this);
  return more ? this : next;
}

bool Task::live(TimePoint until) {
  if (closed_) return false;
  // A spout is opened even just to be closed, since its host may be waiting to hear that.
  if (!opened_ && (component_.is_spout() || !supervisor_.closing())) {
    opened_ = open();
    supervisor_.task_opened();
  }
  if (supervisor_.closing()) {
    guard("closing", [&] { close(opened_.value_or(false)); });
    disconnect_doorbell();
    closed_ = true;
    supervisor_.task_closed();
    return false;
  }
  const bool more = turn(until);
  const TimePoint ended = now();
  meter_.end_turn(ended);
  if (wake_at_ != TimePoint::max()) turn_at(wake_at_, ended);
  return more;
}

void Task::watch_call(TimePoint now) {
  const Duration timeout = component_.bolt.takes_batches ? Duration::max() : component_.tuple_timeout;
  const Duration hard_limit = component_.tuple_timeout + supervisor_.options().stuck_timeout;
  guard("", [&] {
    if (const auto call = watch()->look(now, timeout, hard_limit)) {
      throw FatalError(
          fmt::format("{} has not returned after {}", *call, std::chrono::duration<double>(hard_limit)));
    }
  });
}

void Task::notify() {
  if (mark_notified()) runtime_.schedule(*this);
}

void Task::feed(Task& other) {
  if (!other.mark_notified()) return;
  if (fed_) return runtime_.schedule(other);
  fed_ = &other;
}

void Task::share_fed() {
  if (fed_) runtime_.schedule(*std::exchange(fed_, nullptr));
}

void Task::ring() {
  rung_.store(true, std::memory_order_release);
  notify();
}

bool Task::take_wake(TimePoint now) {
  const bool rung = rung_.load(std::memory_order_relaxed) && rung_.exchange(false, std::memory_order_acquire);
  if (now < wake_at_) return rung;
  wake_at_ = TimePoint::max();
  return true;
}

void Task::turn_at(TimePoint time, TimePoint now) {
  if (time < now + runtime_.longest_nap()) {
    naps_until.store(time, std::memory_order_relaxed);
    // In case this thread is held up in the task that it runs next.
    time = now + std::chrono::milliseconds(1);
  }
  // Every turn asks again for what it still needs, so an earlier timer is enough.
  while (!timers_.empty() && timers_.back() <= now) timers_.pop_back();
  if (!timers_.empty() && timers_.back() <= time) return;
  timers_.push_back(time);
  runtime_.at(time, [this] { notify(); });
}

void Task::disconnect_doorbell() {
  std::vector<Letter> unread;
  const std::scoped_lock lock(doorbell_->mutex);
  doorbell_->task = nullptr;
  unread.swap(doorbell_->letters);
}

std::string Task::name() const { return fmt::format("{}[{}]", component_.name, index_); }

void Task::log(LogLevel level, std::string_view message) const {
  supervisor_.log(level, fmt::format("{}: {}", name(), message));
}

void Task::report_current_exception(std::string_view where) {
  const std::string who = fmt::format("{}{}{}: ", name(), where.empty() ? "" : ", in ", where);
  try {
    try {
      throw;
    } catch (const WiringError& error) {
      throw WiringError(who + printable(error.what()));
    } catch (const std::exception& error) {
      std::throw_with_nested(FatalError(who + printable(error.what())));
    } catch (...) {
      std::throw_with_nested(FatalError(who + "an exception of unknown type"));
    }
  } catch (const FatalError& error) {
    supervisor_.fail(std::current_exception(), error.what());
  }
}

}  // namespace fulgur::detail
