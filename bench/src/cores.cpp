#include <fmt/format.h>

#include <atomic>
#include <thread>

#include "workloads.hpp"

namespace bench {

void cores(Seconds time) {
  // The other thread answers each odd number with the next.
  alignas(64) std::atomic<std::int64_t> ball = 0;
  const std::jthread other([&](const std::stop_token& stop) {
    for (std::int64_t expected = 1; !stop.stop_requested();) {
      if (ball == expected) ball = (expected += 2) - 1;
    }
  });
  const auto began = std::chrono::steady_clock::now();
  Seconds elapsed{};
  std::int64_t hops = 0;
  for (std::int64_t looks = 1; elapsed < time; ++looks) {
    if (ball == hops) ball = (hops += 2) - 1;
    if (looks % 4096 == 0) elapsed = std::chrono::steady_clock::now() - began;
  }
  fmt::print("{{\"name\": \"cores\", \"ns_per_hop\": {:.0f}}}\n",
             elapsed.count() * 1e9 / static_cast<double>(hops));
}

}  // namespace bench
