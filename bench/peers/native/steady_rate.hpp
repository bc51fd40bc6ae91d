// Rates a reading from within its process, for NEXMark's queries and for their limit.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <string>

/// The wall clock and the process's CPU time.
struct Clocks {
  /// The rate since `start`, as members of a JSON object.
  [[nodiscard]] std::string rate_since(const Clocks& start, std::int64_t records) const {
    const auto count = static_cast<double>(records);
    return R"("records_per_s": )" +
           std::to_string(count / std::chrono::duration<double>(wall - start.wall).count()) +
           R"(, "cpu_ns_per_record": )" +
           std::to_string(static_cast<double>(cpu - start.cpu) * 1e9 / CLOCKS_PER_SEC / count);
  }

  std::chrono::steady_clock::time_point wall = std::chrono::steady_clock::now();
  std::clock_t cpu = std::clock();
};

/// Rates the records from 40% to 95%, which leaves out the warm-up and the tail.
class SteadyRate {
 public:
  explicit SteadyRate(std::int64_t records) : from_(records * 40 / 100), to_(records * 95 / 100) {}

  /// So many `more` have been read, after the first `before`.
  void note(std::int64_t before, std::int64_t more) {
    if (before < from_ && before + more >= from_) start_ = {};
    if (before < to_ && before + more >= to_) end_ = {};
  }
  [[nodiscard]] bool is_over_at(std::int64_t read) const { return read >= to_; }
  [[nodiscard]] std::string rate() const { return end_.rate_since(start_, to_ - from_); }

 private:
  std::int64_t from_;
  std::int64_t to_;
  Clocks start_;
  Clocks end_;
};
