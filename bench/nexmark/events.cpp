#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fulgur/kafka/topics.hpp>

#include "nexmark.hpp"

namespace nexmark {
namespace {

constexpr std::int64_t first_ms = 1'700'000'000'000;
constexpr std::int64_t length_ms = length / 1ms;
constexpr std::int64_t slide_ms = slide / 1ms;

/// Ten to a millisecond. Half of the bids are for the first auction of the latest hundred, and the others for
/// any of the last hundred. Three of four sellers are hot in the same way, and the others among the last
/// thousand.
Event event_at(std::int64_t number) {
  auto dice = static_cast<std::uint64_t>(number);
  const auto below = [&](std::int64_t bound) {
    dice = mix(dice + 1);
    return static_cast<std::int64_t>(dice >> 33) % bound;
  };
  const auto pick = [&](std::int64_t newest, std::int64_t one_cold_in, std::int64_t active) {
    return below(one_cold_in) != 0 ? newest / 100 * 100 : newest - below(std::min(active, newest + 1));
  };
  const std::int64_t round = number / 50;
  const std::int64_t place = number % 50;
  const std::int64_t ms = first_ms + number / 10;
  if (place == 0) return {Event::Kind::person, ms, round, 0, 0};
  const std::int64_t person = pick(round, 4, 1000);
  const std::int64_t price = 100 + below(1'000'000);
  if (place <= 3) return {Event::Kind::auction, ms, person, 3 * round + place - 1, price};
  return {Event::Kind::bid, ms, person, pick(3 * round + 2, 2, 100), price};
}

std::int64_t number_of(std::int64_t record, bool with_bids) {
  return with_bids ? record : record / 4 * 50 + record % 4;
}

std::string name_of(std::int64_t person) { return fmt::format("Person {}", person); }

void print_checksums(std::int64_t events, bool with_bids) {
  std::map<std::int64_t, std::map<std::int64_t, std::int64_t>> bids_by_end;
  std::uint64_t q5 = 0, q8 = 0, counts = 0;
  const auto end_windows = [&](std::int64_t now) {
    for (; !bids_by_end.empty() && bids_by_end.begin()->first <= now;
         bids_by_end.erase(bids_by_end.begin())) {
      const auto& [end, bids] = *bids_by_end.begin();
      std::int64_t most = 0;
      for (const auto& [auction, count] : bids) most = std::max(most, count);
      for (const auto& [auction, count] : bids) {
        counts += digest(end - 1, auction, count);
        if (count == most) q5 += digest(end - 1, auction, count);
      }
    }
  };
  for (std::int64_t record = 0; record < events; ++record) {
    const Event event = event_at(number_of(record, with_bids));
    end_windows(event.ms);
    if (event.kind == Event::Kind::bid) {
      for (std::int64_t end = (event.ms / slide_ms + 1) * slide_ms; end <= event.ms + length_ms;
           end += slide_ms)
        ++bids_by_end[end][event.auction];
    }
    const std::int64_t window = event.ms / length_ms;
    if (event.kind == Event::Kind::auction && event_at(event.person * 50).ms / length_ms == window)
      q8 += digest((window + 1) * length_ms - 1, event.person, event.price + name_of(event.person).size());
  }
  end_windows(std::numeric_limits<std::int64_t>::max());
  fmt::print("{{\"q5\": {}, \"q8\": {}, \"counts\": {}}}\n", q5, q8, counts);
}

}  // namespace

void produce(const fulgur::Config& config, std::int64_t events, bool with_bids) {
  const fulgur::kafka::Topics topics(config.connection());
  const std::string& topic = config.spout.topics.at(0);
  const auto partitions = std::ssize(topics.ends(topic));
  std::vector<fulgur::kafka::OwnedRecord> records;
  for (std::int64_t record = 0; record < events; ++record) {
    const std::int64_t number = number_of(record, with_bids);
    const Event event = event_at(number);
    std::string value(sizeof event, '\0');
    std::memcpy(value.data(), &event, sizeof event);
    if (event.kind == Event::Kind::person) value += name_of(event.person);
    // Each partition gets events of every kind, in the order of time.
    records.push_back(
        {.value = std::move(value), .partition = static_cast<std::int32_t>(number / 50 % partitions)});
    if (records.size() == 1'000'000 || record == events - 1) topics.write(topic, std::exchange(records, {}));
  }
  print_checksums(events, with_bids);
}

}  // namespace nexmark
