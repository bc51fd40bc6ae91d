// The thread on which one task's coroutines run. Calls cross to it, and back, in batches.
#pragma once

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "fulgur/async_bolt.hpp"

namespace fulgur::detail {

/// An AsyncCall with what its runner knows of it. It is used for one tuple after another.
struct CallSlot final : AsyncCall {
  using AsyncCall::blame;
  using AsyncCall::emits_;
  using AsyncCall::error_;
  using AsyncCall::held_;
  using AsyncCall::send_emits;

  // The task's.
  TimePoint deadline;
  bool cancelled = false;
  std::list<CallSlot>::iterator place;
  // The loop's.
  boost::asio::cancellation_signal signal;
  bool running = false;
};

class CallLoop {
 public:
  using Calls = std::vector<CallSlot*>;

  CallLoop(AsyncRunner::Execute execute, Waker waker)
      : execute_(std::move(execute)), waker_(std::move(waker)), thread_([this] { run(); }) {}
  ~CallLoop() { stop(); }

  /// The calls are the loop's until take_ended gives them back.
  void start(Calls calls) {
    boost::asio::post(io_, [this, calls = std::move(calls)] {
      for (CallSlot* call : calls) spawn(*call);
    });
  }

  /// A slot's next start is posted after this, so it never meets the wrong call.
  void cancel(CallSlot& call) {
    boost::asio::post(io_, [&call] {
      if (call.running) call.signal.emit(boost::asio::cancellation_type::all);
    });
  }

  /// Waits this long for a call to end, if none has. Throws what a handler outside any call has thrown.
  Calls take_ended(Duration patience) {
    std::unique_lock lock(mutex_);
    if (patience > Duration::zero()) has_ended_.wait_for(lock, patience, [&] { return !reported_.empty(); });
    if (stray_error_) std::rethrow_exception(std::exchange(stray_error_, nullptr));
    return std::exchange(reported_, {});
  }

  /// Destroys the coroutines that have not ended.
  void stop() {
    if (!thread_.joinable()) return;
    io_.stop();
    thread_.join();
    io_.shutdown();
  }

 private:
  struct Context : boost::asio::io_context {
    Context() : io_context(1) {}
    using io_context::shutdown;
  };

  void run() {
    const auto work = boost::asio::make_work_guard(io_.get_executor());
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::exception& error) {
        report_stray(error.what());
      } catch (...) {
        report_stray("an exception of unknown type");
      }
    }
  }

  void spawn(CallSlot& call) {
    call.running = true;
    const auto on_end = [this, &call](std::exception_ptr error) {
      call.running = false;
      call.blame(std::move(error));
      // The report queues behind the handlers that are ready, so one report serves them all.
      if (ended_.empty()) boost::asio::post(io_, [this] { report(); });
      ended_.push_back(&call);
    };
    boost::asio::co_spawn(
        io_.get_executor(), [this, &call] { return execute_(call); },
        boost::asio::bind_cancellation_slot(call.signal.slot(), on_end));
  }

  void report() {
    {
      const std::scoped_lock lock(mutex_);
      reported_.insert(reported_.end(), ended_.begin(), ended_.end());
    }
    ended_.clear();
    has_ended_.notify_one();
    waker_();
  }

  void report_stray(const std::string& what) {
    {
      const std::scoped_lock lock(mutex_);
      stray_error_ = std::make_exception_ptr(FatalError("a handler outside any call threw: " + what));
    }
    waker_();
  }

  const AsyncRunner::Execute execute_;
  const Waker waker_;
  Calls ended_;

  std::mutex mutex_;
  std::condition_variable has_ended_;
  Calls reported_;
  std::exception_ptr stray_error_;

  Context io_;
  std::thread thread_;
};

}  // namespace fulgur::detail
