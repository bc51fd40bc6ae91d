// NEXMark models an auction site. Of every 50 events, one is a new person, three are auctions and the rest
// bids.
#pragma once

#include <fulgur/app.hpp>

#include "../peers/native/steady_rate.hpp"

namespace nexmark {

using namespace std::chrono_literals;

inline constexpr auto length = 10s;
inline constexpr auto slide = 2s;

/// A record's value is these, little-endian, and for a person then the name.
struct Event {
  enum class Kind : std::int64_t { person, auction, bid };  // NOLINT(performance-enum-size): it is the layout

  Kind kind;
  std::int64_t ms;
  /// The new person, the seller or the bidder.
  std::int64_t person;
  std::int64_t auction;
  /// The reserve or the bid.
  std::int64_t price;
};

constexpr std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
  return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
}
/// A checksum is the sum of this over all results, each a window's last millisecond and two numbers.
constexpr std::uint64_t digest(std::uint64_t ms, std::uint64_t id, std::uint64_t value) {
  return mix(mix(mix(ms) + id) + value) >> 32;
}

/// Writes so many events, and prints each query's checksum as plain loops work it out.
void produce(const fulgur::Config& config, std::int64_t events, bool with_bids);
/// "q5", "q8", or "counts": the first half of q5, of whose results that percentage is then rejected.
void run_query(fulgur::App& app, const std::string& query, std::int64_t events, int rejected_percent);
/// Counts tuples per key in memory, at 200,000 to a second of event time.
void count_in_memory(std::int64_t tuples, std::int64_t keys, fulgur::Duration window, fulgur::Duration every);

/// Prints a rate and a checksum as JSON.
void report(std::string_view rate, std::uint64_t checksum);

}  // namespace nexmark
