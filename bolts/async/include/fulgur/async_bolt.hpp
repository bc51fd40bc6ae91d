#pragma once

#include <boost/asio/awaitable.hpp>

#include "fulgur/builder.hpp"

namespace fulgur {

/// One tuple in the hands of an AsyncBolt's coroutine. It is valid until that coroutine ends.
class AsyncCall {
 public:
  AsyncCall(const AsyncCall&) = delete;
  AsyncCall& operator=(const AsyncCall&) = delete;

  /// It, and what is read from it, stay valid across co_await.
  const Tuple& tuple() const { return held_.tuple(); }

  /// Copies the values, and emits them anchored to the tuple once the coroutine has ended well.
  template <class... T, class... Given>
  void emit(const Stream<false, T...>& stream, Given&&... values) {
    emits_.push_back(std::make_unique<detail::DeferredValues<T...>>(stream, std::forward<Given>(values)...));
  }

  /// These three mean what they mean on Collector, and take effect when the coroutine ends.
  void fail(const std::string& reason) { blame(std::make_exception_ptr(std::runtime_error(reason))); }
  void reject(const std::string& reason) { blame(std::make_exception_ptr(BadRecord(reason))); }
  void unavailable(const std::string& reason) { blame(std::make_exception_ptr(Unavailable(reason))); }

 protected:
  AsyncCall() = default;
  ~AsyncCall() = default;

  void send_emits() {
    for (auto& one : emits_) held_.post(std::move(one));
  }
  /// The first verdict counts.
  void blame(std::exception_ptr error) {
    if (!error_) error_ = std::move(error);
  }

  Held held_;
  std::vector<std::unique_ptr<detail::DeferredEmit>> emits_;
  std::exception_ptr error_;
};

/// Settings of an AsyncBolt.
struct AsyncOptions {
  /// The most calls that each task has under way. Further tuples wait in its queue.
  std::size_t max_in_flight = 100;
};

namespace detail {

/// AsyncBolt without its template. All of it is for the task's own calls.
class AsyncRunner {
 public:
  using Execute = std::function<boost::asio::awaitable<void>(AsyncCall&)>;
  static std::shared_ptr<AsyncRunner> start(AsyncOptions options, TaskContext& context, Execute execute);
  virtual ~AsyncRunner() = default;

  virtual void add(Collector& out) = 0;
  virtual void start_added() = 0;
  virtual void finish_ended(Collector& out) = 0;
  /// No coroutine exists after this, but their sockets and timers may until the runner is destroyed.
  virtual void stop() = 0;
};

}  // namespace detail

/// A bolt whose calls are Asio coroutines, so that thousands of them can wait at once.
///
/// `Handler` has `boost::asio::awaitable<void> execute(AsyncCall&)`, or is a lambda of that shape, and may
/// have `reads`, `emits`, `prepare` and `cleanup` like a bolt. A task runs all its coroutines on one thread,
/// so their state needs no lock, and they must not block. They end with the outcomes of any bolt. One that
/// reaches the tuple timeout is cancelled, and its tuple fails when it has ended.
template <class Handler>
class AsyncBolt {
 public:
  AsyncBolt(AsyncOptions options, Handler handler) : options_(options), handler_(std::move(handler)) {
    if constexpr (requires { handler_.reads; }) reads = handler_.reads;
    if constexpr (requires { handler_.emits; }) detail::collect_streams(emits, handler_.emits);
  }
  AsyncBolt(const AsyncBolt&) = default;
  AsyncBolt(AsyncBolt&&) noexcept(std::is_nothrow_move_constructible_v<Handler>) = default;
  AsyncBolt& operator=(const AsyncBolt&) = delete;
  ~AsyncBolt() {
    if (runner_) runner_->stop();
  }

  // The rest is for the engine.
  StreamInfo reads;
  std::vector<StreamInfo> emits;

  void prepare(TaskContext& context) {
    runner_ = detail::AsyncRunner::start(options_, context, [this](AsyncCall& call) {
      if constexpr (std::is_invocable_v<Handler&, AsyncCall&>) {
        return handler_(call);
      } else {
        return handler_.execute(call);
      }
    });
    if constexpr (requires { &Handler::prepare; }) handler_.prepare(context);
  }
  void execute(const Tuple& /*in*/, Collector& out) { runner_->add(out); }
  void end_batch(Collector& /*out*/) { runner_->start_added(); }
  void wake(Collector& out) { runner_->finish_ended(out); }
  void cleanup() {
    runner_->stop();
    if constexpr (requires { &Handler::cleanup; }) handler_.cleanup();
  }

 private:
  AsyncOptions options_;
  /// It outlives the handler, whose sockets belong to its io_context.
  std::shared_ptr<detail::AsyncRunner> runner_;
  Handler handler_;
};

}  // namespace fulgur
