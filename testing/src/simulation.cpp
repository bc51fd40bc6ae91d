#include "fulgur/testing/simulation.hpp"

#include <fmt/chrono.h>

#include "scheduler.hpp"
#include "supervisor.hpp"

namespace fulgur::testing {

struct SimulatedTopology::Process final : detail::Runtime, Scheduler::Owner {
  explicit Process(Scheduler& shared) : scheduler(shared) {}

  TimePoint now() const override { return scheduler.now(); }
  Timestamp wall_time() const override { return scheduler.wall_time(); }
  void sleep_for(Duration duration) override { scheduler.sleep_for(duration); }
  Duration longest_nap() const override { return Duration::min(); }
  std::uint64_t random_seed() override { return scheduler.random(); }
  void schedule(detail::Runnable& task) override { scheduler.schedule(*this, task); }
  void at(TimePoint time, std::function<void()> action) override {
    scheduler.at(this, time, std::move(action));
  }

  void after_turn() override {
    if (crashed) return supervisor.reset();
    if (supervisor->report()) alive = false;
  }

  Scheduler& scheduler;
  std::vector<std::string> log;
  /// What it had when it crashed.
  struct Remains {
    Totals totals;
    std::optional<StopReport> report;
    std::exception_ptr error;
  };
  std::optional<Remains> crashed;
  std::unique_ptr<detail::Supervisor> supervisor;
};

SimulatedTopology::SimulatedTopology(Scheduler& scheduler, const TopologyBuilder& builder,
                                     TopologyOptions options)
    : process_(std::make_unique<Process>(scheduler)) {
  const auto* plain = options.log.target<decltype(&log_to_stderr)>();
  LogSink own = plain && *plain == &log_to_stderr ? nullptr : options.log;
  options.log = [&lines = process_->log, own](LogLevel level, std::string_view line) {
    lines.emplace_back(line);
    if (own) own(level, line);
  };
  process_->supervisor = std::make_unique<detail::Supervisor>(builder.spec(), std::move(options), *process_);
  process_->supervisor->start();
}

SimulatedTopology::~SimulatedTopology() = default;

StopReport SimulatedTopology::run(Duration limit) {
  process_->scheduler.run_until([&] { return !running(); }, limit);
  if (error()) std::rethrow_exception(error());
  if (std::optional<StopReport> ended = report()) return *std::move(ended);
  throw std::runtime_error(process_->crashed ? "the topology has crashed"
                                             : fmt::format("the topology is still running after {}",
                                                           std::chrono::duration<double>(limit)));
}

StopReport SimulatedTopology::stop(std::optional<Duration> deadline) {
  request_stop(deadline);
  return run(Duration::max());
}

void SimulatedTopology::request_stop(std::optional<Duration> deadline) {
  if (running()) process_->supervisor->request_stop(deadline);
}

void SimulatedTopology::deactivate() {
  if (running()) process_->supervisor->set_active(false);
}

void SimulatedTopology::activate() {
  if (running()) process_->supervisor->set_active(true);
}

void SimulatedTopology::crash() {
  process_->crashed = {totals(), report(), error()};
  process_->alive = false;
  if (!process_->scheduler.in_turn_of(*process_)) process_->supervisor.reset();
}

bool SimulatedTopology::running() const { return !process_->crashed && !report(); }

std::optional<StopReport> SimulatedTopology::report() const {
  return process_->crashed ? process_->crashed->report : process_->supervisor->report();
}

std::exception_ptr SimulatedTopology::error() const {
  return process_->crashed ? process_->crashed->error : process_->supervisor->error();
}

Totals SimulatedTopology::totals() const {
  return process_->crashed ? process_->crashed->totals : process_->supervisor->totals();
}

Metrics SimulatedTopology::metrics() const {
  if (process_->crashed) throw std::runtime_error("the topology has crashed");
  return process_->supervisor->metrics();
}

const std::vector<std::string>& SimulatedTopology::log() const { return process_->log; }

bool SimulatedTopology::logged(std::string_view text) const {
  return std::ranges::any_of(log(),
                             [&](const std::string& line) { return line.find(text) != std::string::npos; });
}

Simulation::Simulation(std::uint64_t seed) : scheduler_(std::make_unique<Scheduler>(seed)) {}
Simulation::~Simulation() = default;

SimulatedTopology& Simulation::start(const TopologyBuilder& builder, TopologyOptions options) {
  return *topologies_.emplace_back(new SimulatedTopology(*scheduler_, builder, std::move(options)));
}

void Simulation::run_until_idle() { scheduler_->run_until_idle(); }

void Simulation::advance(Duration duration) {
  run_until([] { return false; }, duration);
}

bool Simulation::run_until(const std::function<bool()>& done, Duration limit) {
  return scheduler_->run_until(done, limit);
}

void Simulation::after(Duration delay, std::function<void()> action) {
  scheduler_->at(nullptr, detail::later(now(), delay), std::move(action));
}

TimePoint Simulation::now() const { return scheduler_->now(); }
Timestamp Simulation::wall_time() const { return scheduler_->wall_time(); }
Duration Simulation::elapsed() const { return now() - Scheduler::start; }
std::uint64_t Simulation::turns() const { return scheduler_->turns(); }

}  // namespace fulgur::testing
