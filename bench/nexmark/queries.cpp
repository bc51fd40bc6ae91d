#include <cstring>
#include <fulgur/join_bolt.hpp>
#include <fulgur/window_bolts.hpp>

#include "nexmark.hpp"

namespace nexmark {
namespace {

using namespace fulgur;

constexpr Field<std::int64_t> id{"id"};
constexpr Field<std::int64_t> value{"value"};
constexpr Field<std::string_view> name{"name"};
constexpr Field<Timestamp> at{"at"};
constexpr auto persons = stream("persons", id, name, at);
constexpr auto auctions = stream("auctions", id, value, at);
constexpr auto bids = stream("bids", id, at);
constexpr auto results = fields(id, value, at);

/// Emits the events that the query needs, with the id that it groups by.
struct ReadEvent {
  static constexpr auto reads = fields(kafka::value);
  static constexpr auto emits = std::tuple(persons, auctions, bids);

  void execute(const Tuple& in, Collector& out) const {
    meter->note((*read)++, 1);
    const std::string_view bytes = in[kafka::value].value_or("");
    Event event{};
    if (bytes.size() < sizeof event) return out.reject("it is not an event");
    std::memcpy(&event, bytes.data(), sizeof event);
    if (wants_bids != (event.kind == Event::Kind::bid)) return;
    const Timestamp time(event.ms * 1ms);
    switch (event.kind) {
      case Event::Kind::person: return out.emit(persons, event.person, bytes.substr(sizeof event), time);
      case Event::Kind::auction: return out.emit(auctions, event.person, event.price, time);
      case Event::Kind::bid: return out.emit(bids, event.auction, time);
    }
  }

  bool wants_bids;
  SteadyRate* meter;
  std::int64_t* read;
};

void count_bids(TopologyBuilder& builder, const std::string& bolt) {
  const auto emit_count = [](const Window& window, std::int64_t count, Collector& out) {
    out.emit(results, window.key[id], count, window.time);
  };
  const auto one = [](const Tuple&) { return std::int64_t{1}; };
  builder
      .set_bolt(bolt,
                AggregateBolt(Windows::sliding(length, slide).per(id).by(at), one, std::plus(), emit_count))
      .emits(results)
      .fields_grouping({"events", bids}, id);
}

/// The auctions with the most bids: that count, the first of them, and any others.
struct Hottest {
  static auto stored(auto& self) { return std::tie(self.count, self.first, self.others); }
  friend Hottest operator+(Hottest best, const Hottest& next) {
    if (next.count > best.count) return next;
    if (next.count < best.count) return best;
    best.others.push_back(next.first);
    best.others.insert(best.others.end(), next.others.begin(), next.others.end());
    return best;
  }

  std::int64_t count = 0;
  std::int64_t first = 0;
  std::vector<std::int64_t> others{};
};

/// Query 5: which auctions have had the most bids in the last ten seconds, every two seconds?
void hot_items(TopologyBuilder& builder) {
  count_bids(builder, "count");
  const auto candidate = [](const Tuple& in) { return Hottest{in[value], in[id]}; };
  const auto emit_hottest = [](const Window& window, const Hottest& hottest, Collector& out) {
    out.emit(results, hottest.first, hottest.count, window.time);
    for (const std::int64_t other : hottest.others) out.emit(results, other, hottest.count, window.time);
  };
  builder
      .set_bolt("query", AggregateBolt(Windows::tumbling(slide).by(at), candidate, std::plus(), emit_hottest))
      .reads(id, value)
      .emits(results)
      .global_grouping("count");
}

/// Query 8: who has opened an auction within the ten seconds in which they joined, and with what reserve?
void new_users(TopologyBuilder& builder) {
  const auto emit_match = [](const Window& window, const Tuple& person, const Tuple& auction,
                             Collector& out) {
    out.emit(results, window.key[id], auction[value] + std::ssize(person[name]), window.time);
  };
  builder
      .set_bolt("query",
                JoinBolt(Windows::tumbling(length).by(at), emit_match, join(stream("persons", name), id),
                         join(stream("auctions", value), id)),
                2)
      .emits(results)
      .fields_grouping({"events", persons}, id)
      .fields_grouping({"events", auctions}, id);
}

}  // namespace

void run_query(App& app, const std::string& query, std::int64_t events, int rejected_percent) {
  SteadyRate meter(events);
  std::int64_t read = 0;
  TopologyBuilder builder;
  app.config().spout.until_end = true;
  builder.set_spout("events", KafkaSpout(app.config().spout))
      .translate(ReadEvent{query != "q8", &meter, &read});
  if (query == "q5") {
    hot_items(builder);
  } else if (query == "q8") {
    new_users(builder);
  } else if (query == "counts") {
    count_bids(builder, "query");
  } else {
    throw WiringError("there is no such --run");
  }

  std::uint64_t checksum = 0;
  const auto check = [&](const Tuple& in, Collector& out) {
    const std::uint64_t one = digest(in[at].time_since_epoch() / 1ms, in[id], in[value]);
    checksum += one;
    if (std::cmp_less(one % 100, rejected_percent)) out.reject("on purpose");
  };
  builder.set_bolt("check", check).reads(id, value, at).shuffle_grouping("query");
  app.run(std::move(builder));
  report(meter.rate(), checksum);
}

}  // namespace nexmark
