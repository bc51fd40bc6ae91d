#pragma once

#include <memory>

#include "runtime.hpp"

namespace fulgur::detail {

/// The real clock, a thread pool, and one more thread on which Asio runs timers and signals.
class ThreadRuntime final : public Runtime {
 public:
  ThreadRuntime(int workers, int max_threads);
  ~ThreadRuntime() override;

  void start();
  /// Ends every thread. Later calls to schedule() and at() do nothing.
  void join();
  /// Until join(), SIGINT and SIGTERM call `action` with the number of signals so far.
  void on_stop_signal(std::function<void(int)> action);

  TimePoint now() const override;
  Timestamp wall_time() const override;
  void sleep_for(Duration duration) override;
  std::uint64_t random_seed() override;
  Duration longest_nap() const override { return std::chrono::microseconds(25); }
  void schedule(Runnable& task) override;
  void at(TimePoint time, std::function<void()> action) override;

 private:
  struct Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace fulgur::detail
