// The task's side of an AsyncBolt: the limit, the timeout, and the outcome of each call.
#include <deque>

#include "call_loop.hpp"

namespace fulgur::detail {
namespace {

using namespace std::chrono_literals;

class LimitedRunner final : public AsyncRunner {
 public:
  LimitedRunner(AsyncOptions options, TaskContext& context, Execute execute)
      : limit_(options.max_in_flight),
        context_(context),
        timeout_(context.tuple_timeout()),
        loop_(std::move(execute), context.waker()) {}

  void add(Collector& out) override {
    if (spare_.empty()) spare_.emplace_front();
    CallSlot& call = spare_.front();
    // A little early, so that a wake is due when the engine lets the tuple lapse. The replay then waits
    // for that wake, which waits for the coroutine.
    call.deadline = context_.now() + (timeout_ - timeout_ / 50);
    call.held_ = out.hold();
    call.place = spare_.begin();
    in_flight_.splice(in_flight_.end(), spare_, call.place);
    if (uncancelled_ == in_flight_.end()) uncancelled_ = call.place;
    added_.push_back(&call);
    if (in_flight_.size() >= limit_) out.pause_input(true);
  }

  void start_added() override {
    if (!added_.empty()) loop_.start(std::exchange(added_, {}));
    watch_oldest();
  }

  void finish_ended(Collector& out) override {
    collect(0s);
    while (cancel_overdue() && !stop_is_overdue()) collect(20ms);
    while (!lapsing_.empty() && lapsing_.front().first < context_.now()) lapsing_.pop_front();
    out.pause_input(in_flight_.size() >= limit_);
    watch_oldest();
  }

  void stop() override {
    if (std::exchange(stopped_, true)) return;
    for (CallSlot& call : in_flight_) loop_.cancel(call);
    // Those that heed it get to unwind by an exception, as they would at a timeout.
    std::size_t left = in_flight_.size() - added_.size();
    const auto give_up = std::chrono::steady_clock::now() + 500ms;
    try {
      while (left > 0 && std::chrono::steady_clock::now() < give_up) left -= loop_.take_ended(20ms).size();
    } catch (const FatalError& error) {
      context_.log(LogLevel::error, error.what());
    }
    loop_.stop();
    // A slot's signal keeps an executor.
    in_flight_.clear();
    spare_.clear();
    lapsing_.clear();
  }

 private:
  void watch_oldest() {
    if (!in_flight_.empty()) context_.wake_after(in_flight_.front().deadline - context_.now());
  }

  bool stop_is_overdue() const {
    return context_.now() >= context_.stop_deadline().value_or(TimePoint::max());
  }

  /// Whether any call is overdue and has not ended.
  bool cancel_overdue() {
    const TimePoint now = context_.now();
    for (; uncancelled_ != in_flight_.end() && uncancelled_->deadline <= now; ++uncancelled_) {
      uncancelled_->cancelled = true;
      loop_.cancel(*uncancelled_);
    }
    return !in_flight_.empty() && in_flight_.front().cancelled;
  }

  void collect(Duration patience) {
    std::exception_ptr fatal;
    for (CallSlot* call : loop_.take_ended(patience)) {
      try {
        finish(*call);
      } catch (const FatalError&) {
        fatal = std::current_exception();
      }
      call->held_ = {};
      call->emits_.clear();
      call->error_ = nullptr;
      call->cancelled = false;
      if (uncancelled_ == call->place) ++uncancelled_;
      spare_.splice(spare_.begin(), in_flight_, call->place);
    }
    if (fatal) std::rethrow_exception(fatal);
  }

  void finish(CallSlot& call) {
    Held& held = call.held_;
    try {
      if (call.error_) std::rethrow_exception(call.error_);
      if (!call.cancelled) {
        call.send_emits();
        return held.ack();
      }
    } catch (const FatalError&) {
      throw;
    } catch (const Unavailable& error) {
      return held.unavailable(error.what());
    } catch (const BadRecord& error) {
      return held.reject(error.what());
    } catch (const std::exception& error) {
      if (!call.cancelled) return held.fail(error.what());
    } catch (...) {
      if (!call.cancelled) return held.fail("an exception of unknown type");
    }
    lapsing_.emplace_back(context_.now() + timeout_, std::move(held));
  }

  const std::size_t limit_;
  TaskContext& context_;
  const Duration timeout_;
  bool stopped_ = false;

  /// Oldest first, which is also the order of their deadlines.
  std::list<CallSlot> in_flight_;
  /// The calls before this one have been cancelled.
  std::list<CallSlot>::iterator uncancelled_ = in_flight_.end();
  std::list<CallSlot> spare_;
  CallLoop::Calls added_;
  /// Tuples of cancelled calls, kept until the engine has failed them as timed out.
  std::deque<std::pair<TimePoint, Held>> lapsing_;
  CallLoop loop_;
};

}  // namespace

std::shared_ptr<AsyncRunner> AsyncRunner::start(AsyncOptions options, TaskContext& context, Execute execute) {
  if (options.max_in_flight < 1) throw WiringError("an AsyncBolt's max_in_flight must be at least 1");
  return std::make_shared<LimitedRunner>(options, context, std::move(execute));
}

}  // namespace fulgur::detail
