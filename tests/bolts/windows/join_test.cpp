#include "feed.hpp"
#include "fulgur/join_bolt.hpp"

namespace windowed {
namespace {

constexpr Field<std::optional<std::int64_t>> buyer{"buyer"};
constexpr Field<std::optional<std::int64_t>> reviewer{"reviewer"};
constexpr auto orders = fields(id, buyer, at);
constexpr auto reviews = fields(id, reviewer, at);

std::string id_in(const Tuple* tuple) { return tuple ? std::to_string((*tuple)[id]) : "null"; }
std::string id_in(const Tuple& tuple) { return id_in(&tuple); }
constexpr auto emit_pair = [](const Window& window, const Tuple& left, const auto& right, Collector& out) {
  out.emit(results, id_in(left) + ":" + id_in(right), window.time);
};

/// Joins the users of "source" with "orders".
template <bool Optional>
void start_join(Feed& feed, const Windows& windows, const JoinInput<Optional>& right) {
  feed.add_source("orders", orders);
  feed.add(JoinBolt(windows, emit_pair, join(events, user), right), 2)
      .fields_grouping("source", user)
      .fields_grouping("orders", buyer);
  feed.start();
}

void offer_users_and_orders(Feed& feed) {
  for (std::int64_t number = 1; number <= 10; ++number) feed.offer({{number, 0, number}});
  for (std::int64_t number = 21; const int of_user : {2, 2, 3, 4, 5, 6, 6, 7, 8})
    feed.offer({{number++, 0, of_user}}, "orders");
}

}  // namespace

TEST_CASE("an inner join has a row for each pair in the window") {
  Feed feed;
  start_join(feed, Windows::tumbling(1s), join(orders, buyer));
  offer_users_and_orders(feed);
  CHECK(sorted(feed.wait(1s)) ==
        Lines{"2:21", "2:22", "3:23", "4:24", "5:25", "6:26", "6:27", "7:28", "8:29"});
  feed.offer({{30, 0, 1}}, "orders");
  CHECK(feed.end().empty());
}

TEST_CASE("a left join also has the rows without a match") {
  Feed feed;
  start_join(feed, Windows::tumbling(1s), left_join(orders, buyer));
  offer_users_and_orders(feed);
  CHECK(sorted(feed.wait(1s)) == Lines{"10:null", "1:null", "2:21", "2:22", "3:23", "4:24", "5:25", "6:26",
                                       "6:27", "7:28", "8:29", "9:null"});
}

TEST_CASE("a null key matches nothing, and stays in a left join") {
  const Windows windows = GENERATE(Windows::tumbling(1s), Windows::sessions(1s)).by(at);
  const bool is_left = GENERATE(false, true);
  Feed feed;
  const auto matches = testing::record(feed.builder, "window");
  is_left ? start_join(feed, windows, left_join(orders, buyer))
          : start_join(feed, windows, join(orders, buyer));
  feed.offer({{1, 5, std::nullopt}, {2, 5, 0}, {3, 6, std::nullopt}});
  feed.offer({{21, 5, std::nullopt}, {22, 6, 0}}, "orders");
  feed.end();
  const auto rows = matches[line];
  CHECK(sorted({rows.begin(), rows.end()}) == (is_left ? Lines{"1:null", "2:22", "3:null"} : Lines{"2:22"}));
}

TEST_CASE("a join in sessions matches across the edges of the clock, and one in sliding windows repeats") {
  const auto [windows, expected] = GENERATE(
      std::pair(Windows::tumbling(10ms), Lines{"1:null", "2:null"}),
      std::pair(Windows::sessions(10ms), Lines{"1:21", "2:null"}),
      std::pair(Windows::sliding(30ms, 10ms), Lines{"1:21", "1:21", "1:null", "2:22", "2:null", "2:null"}));
  Feed feed;
  start_join(feed, windows.by(at, 1s), left_join(orders, buyer));
  feed.offer({{1, 9, 1}, {2, 9, 2}});
  feed.offer({{21, 11, 1}, {22, 25, 2}}, "orders");
  CHECK(sorted(feed.end()) == expected);
}

TEST_CASE("joins by event time agree with a brute-force model") {
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const auto below = [&](std::uint64_t bound) { return static_cast<std::int64_t>(random() % bound); };
    const bool sessions = seed % 3 == 0;
    const std::int64_t length = sessions ? 1 + below(4) : 1 + below(200);
    const std::int64_t slide = seed % 3 == 1 ? length : length / 4 + 1 + below(50);
    const Windows windows =
        sessions ? Windows::sessions(length * 1ms) : Windows::sliding(length * 1ms, slide * 1ms);
    Feed feed(seed);
    start_join(feed, windows.by(at, 20ms), left_join(orders, buyer));

    // User 0 has more tuples in a window than are stored together.
    std::vector<Event> lefts, rights;
    Lines found;
    for (std::int64_t number = 0, clock = 20; number < 300; ++number, clock += below(3)) {
      const bool is_left = below(5) == 0;
      const Event event{number, clock - below(20), below(4) == 0 ? below(5) : 0};
      (is_left ? lefts : rights).push_back(event);
      std::ranges::move(feed.offer({event}, is_left ? "source" : "orders"), std::back_inserter(found));
    }
    std::ranges::move(feed.end(), std::back_inserter(found));

    Lines expected;
    const auto add = [&](const Event& left, std::int64_t start, std::int64_t end) {
      const std::size_t before = expected.size();
      for (const Event& right : rights) {
        if (right.user == left.user && right.ms >= start && right.ms < end)
          expected.push_back(fmt::format("{}:{}", left.id, right.id));
      }
      if (expected.size() == before) expected.push_back(fmt::format("{}:null", left.id));
    };
    for (const Event& left : lefts) {
      if (sessions) {
        const auto has_one_at = [&](std::int64_t ms) {
          const auto is_it = [&](const Event& one) { return one.user == left.user && one.ms == ms; };
          return std::ranges::any_of(lefts, is_it) || std::ranges::any_of(rights, is_it);
        };
        std::int64_t first = left.ms, last = left.ms;
        for (std::int64_t ms = first; first - ms < length; --ms) first = has_one_at(ms) ? ms : first;
        for (std::int64_t ms = last; ms - last < length; ++ms) last = has_one_at(ms) ? ms : last;
        add(left, first, last + 1);
        continue;
      }
      for (std::int64_t end = (left.ms / slide + 1) * slide; end - length <= left.ms; end += slide)
        add(left, end - length, end);
    }
    REQUIRE(sorted(found) == sorted(expected));
  }
}

TEST_CASE("three streams are joined, and late tuples of each share one stream") {
  Feed feed;
  feed.add_source("orders", orders);
  feed.add_source("reviews", reviews);
  constexpr auto overdue = stream("late", id, buyer);
  const auto too_late = testing::record(feed.builder, {"window", overdue});
  const auto emit_three = [](const Window& window, const Tuple& person, const Tuple& order,
                             const Tuple* review, Collector& out) {
    out.emit(results, fmt::format("{}:{}:{}", id_in(person), id_in(order), id_in(review)), window.time);
  };
  feed.add(JoinBolt(Windows::tumbling(10ms).by(at).late_to(overdue), emit_three, join(events, user),
                    join(orders, buyer), left_join(reviews, reviewer)))
      .fields_grouping("source", user)
      .fields_grouping("orders", buyer)
      .fields_grouping("reviews", reviewer);
  feed.start();
  feed.offer({{1, 1, 1}, {2, 1, 2}, {3, 1, 3}, {4, 10, 4}});
  feed.offer({{21, 2, 1}, {22, 2, 2}, {23, 10, 9}}, "orders");
  CHECK(sorted(feed.offer({{31, 3, 1}, {32, 3, 1}, {33, 3, 3}, {34, 10, 9}}, "reviews")) ==
        Lines{"1:21:31", "1:21:32", "2:22:null"});

  feed.offer({{24, 2, 3}}, "orders");
  feed.offer({{35, 2, 2}}, "reviews");
  CHECK(too_late[id] == Ids{24, 35});
  CHECK(too_late[buyer] == std::vector<std::optional<std::int64_t>>{3, std::nullopt});
}

TEST_CASE("a join whose keys cannot be equal is refused") {
  const Windows windows = Windows::tumbling(1s);
  CHECK_THROWS_WITH(JoinBolt(windows, emit_pair, join(events, user), join(orders, at)),
                    contains("keys must agree"));
  CHECK_THROWS_WITH(JoinBolt(windows.per(user), emit_pair, join(events, user), join(orders, buyer)),
                    contains("leave out per()"));
}

}  // namespace windowed
