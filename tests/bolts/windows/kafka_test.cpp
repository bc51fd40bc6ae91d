// Windows behind a KafkaSpout, on a simulated cluster.
#include "feed.hpp"
#include "fulgur/join_bolt.hpp"
#include "fulgur/kafka_bolt.hpp"
#include "fulgur/kafka_spout.hpp"
#include "fulgur/testing/cluster.hpp"

namespace windowed {
namespace {

/// A record's key is its user, and its value is its time. Its offset is its id.
struct Topic {
  explicit Topic(int partitions) {
    cluster.create_topic("in", partitions);
    cluster.create_topic("out");
  }

  void write(int partition, std::int64_t ms, std::int64_t of_user = 0) {
    cluster.write("in",
                  {.key = std::to_string(of_user), .value = std::to_string(ms), .partition = partition});
  }

  template <class Bolt>
  testing::SimulatedTopology& start(Bolt bolt, int tasks = 1) {
    const auto translate = [this](const Tuple& in, Collector& out) {
      if (in[kafka::partition] == stuck_partition) return out.fail("not yet");
      out.emit(events, in[kafka::offset], std::stoll(std::string(*in[kafka::key])),
               at_ms(std::stoll(std::string(*in[kafka::value]))));
    };
    TopologyBuilder builder;
    builder.set_spout("source", KafkaSpout(spout)).translate(translate).emits(events);
    BoltDeclarer window = builder.set_bolt("window", std::move(bolt), tasks);
    window.emits(results).fields_grouping("source", user);
    wire_more(builder, window);
    builder
        .set_bolt("write", KafkaBolt({.topic = "out", .key = {}, .value = line, .client = cluster.client()}))
        .shuffle_grouping("window");
    return sim.start(
        builder, {.retry = {.max_attempts = 1000, .max_backoff = 1s}, .outage_threshold = 0, .log = nullptr});
  }

  Lines written() const {
    Lines lines;
    for (const kafka::OwnedRecord& record : cluster.records("out")) lines.push_back(*record.value);
    return sorted(lines);
  }

  std::function<void(TopologyBuilder&, BoltDeclarer&)> wire_more = [](auto&, auto&) {};
  std::int64_t stuck_partition = -1;
  testing::Simulation sim;
  testing::SimulatedCluster cluster{sim};
  KafkaSpoutOptions spout{.topics = {"in"}, .group = "group", .client = cluster.client()};
};

auto counted(const Windows& windows) {
  return collected(windows.per(user), [](const Window& window, const Ids& ids) {
    return fmt::format("{}s: {}", ms_of(window.start) / 1000, ids.size());
  });
}

/// Pairs each of a user's records with each later one of the same window.
auto pairs_in(Topic& topic, const Windows& windows) {
  static constexpr Field<std::optional<std::int64_t>> same_user{"same_user"};
  static constexpr auto copies = fields(id, same_user, at);
  topic.wire_more = [](TopologyBuilder& builder, BoltDeclarer& window) {
    const auto copy = [](const Tuple& in, Collector& out) { out.emit(copies, in[id], in[user], in[at]); };
    builder.set_bolt("copy", copy).emits(copies).shuffle_grouping("source");
    window.fields_grouping("copy", same_user);
  };
  const auto emit_pair = [](const Window& window, const Tuple& one, const Tuple& other, Collector& out) {
    if (one[id] < other[id]) out.emit(results, text_of(Ids{one[id], other[id]}), window.time);
  };
  return JoinBolt(windows, emit_pair, join(fields(id), user), join(fields(id), same_user));
}

}  // namespace

TEST_CASE("an empty partition holds no window open, and one that is held up makes no record late") {
  Topic topic(3);
  topic.stuck_partition = 2;
  for (const int ms : {1000, 2000, 11'000}) topic.write(2, ms);
  const auto& topology = topic.start(counted(Windows::tumbling(10s).by(at)));
  const auto flow = [&](int from, int to) {
    for (int second = from; second < to; ++second) {
      topic.write(0, second * 1000L);
      topic.sim.advance(1s);
    }
  };
  flow(0, 20);
  CHECK(topic.written().empty());
  topic.stuck_partition = -1;
  flow(20, 35);
  CHECK(topic.written() == Lines{"0s: 12", "10s: 11", "20s: 10"});
  CHECK(topology.metrics()["window"].value("late_tuples") == 0);
}

TEST_CASE("commits pass an open window, a late record and one from the future") {
  Topic topic(1);
  const auto& topology = topic.start(counted(Windows::tumbling(10s).by(at)));
  for (const std::int64_t ms : {1000L, 2000L, ms_of(topic.sim.wall_time() + 365 * 24h), 3000L, 12'000L})
    topic.write(0, ms);
  topic.sim.advance(3s);
  topic.write(0, 4000);
  topic.sim.advance(3s);
  CHECK(topic.written() == Lines{"0s: 3"});
  CHECK(topic.cluster.committed("group", "in") == 6);
  CHECK(topology.metrics()["window"].value("late_tuples") == 1);
  CHECK(topology.totals().replayed == 0);
}

TEST_CASE("a late record may go to the dead-letter topic, as it was consumed") {
  Topic topic(1);
  topic.spout.dead_letter_topic = "dead";
  topic.start(counted(Windows::tumbling(10s).by(at).reject_late()));
  for (const int ms : {1000, 12'000, 4000}) {
    topic.write(0, ms);
    topic.sim.advance(3s);
  }
  CHECK(topic.written() == Lines{"0s: 1"});
  REQUIRE(topic.cluster.records("dead").size() == 1);
  CHECK(topic.cluster.records("dead").front().value == "4000");
  CHECK(topic.cluster.committed("group", "in") == 3);
}

TEST_CASE("crashes and new task counts change no window") {
  const Windows windows = GENERATE(Windows::tumbling(50ms), Windows::sliding(70ms, 20ms),
                                   Windows::sessions(9ms), Windows::sliding(7, 3))
                              .per(user)
                              .by(at, 10ms);
  const bool aggregates = GENERATE(false, true);
  const auto run = [&](bool crashes) {
    Topic topic(1);
    const auto start = [&](int tasks) -> auto& {
      const auto describe = [](const Window&, Ids ids) { return std::ranges::sort(ids), text_of(ids); };
      return aggregates ? topic.start(collected(windows, describe), tasks)
                        : topic.start(whole(windows), tasks);
    };
    for (int round = 0; round < 6; ++round) {
      // Out of order by up to 9 ms, and unevenly spread over four users.
      for (std::int64_t number = round * 30L; number < (round + 1) * 30L; ++number)
        topic.write(0, number * 3 - number * 7 % 10, number * number % 13 % 4);
      if (!crashes) continue;
      auto& topology = start(1 + round % 3);
      topic.sim.advance(4s + round * 300ms);
      topology.crash();
    }
    CHECK(topic.written().empty() != crashes);
    topic.spout.until_end = true;
    start(2).run();
    return topic.written();
  };
  CHECK(run(true) == run(false));
}

TEST_CASE("stored windows are not read as windows of another shape") {
  Topic topic(1);
  topic.write(0, 1000);
  auto& first = topic.start(counted(Windows::tumbling(10s).by(at)));
  topic.sim.advance(3s);
  first.stop();
  CHECK_THROWS_AS(topic.start(counted(Windows::tumbling(20s).by(at))).run(1min), FatalError);
}

TEST_CASE("a join goes on with the windows that release 0.1.0 stored tuple by tuple") {
  using namespace std::string_literals;
  const std::string bolt = "\1\6window", waiting = bolt + "\16waiting-1c06a6\0"s,
                    panes = bolt + "\14panes-1c06a6\0"s, heads = bolt + "\14heads-1c06a6\0"s;
  // Of the first four records below, with the watermark at 2.5 s.
  const std::vector<std::pair<std::string, std::string>> changelog{
      {waiting + "\2\2\240\67\240\0\0\0\0\0\1\0\0\0"s,
       "\271y\67\236\344\263Vt\0\1\300\336\201\12\300\336\201\12\3\1\2\6"s},
      {waiting + "\2\2\240\67\240\0\0\0\0\0\0\0\0\0"s,
       "\271y\67\236\344\263Vt\1\300\336\201\12\2\300\336\201\12\300\336\201\12\3\0\2\6"s},
      {waiting + "\2\0\100KL\0\0\0\0\0\0\0\0\0"s,
       "\0\0\0\0\344\263Vt\1\200\255\342\4\2\200\255\342\4\200\255\342\4\3\0\2\2"s},
      {waiting + "\2\0\100KL\0\0\0\0\0\1\0\0\0"s,
       "\0\0\0\0\344\263Vt\0\1\200\255\342\4\200\255\342\4\3\1\2\2"s},
      {waiting + "\2\0\200\226\230\0\0\0\0\0\0\0\0\0"s,
       "\0\0\0\0\344\263Vt\1\200\332\304\11\2\200\332\304\11\200\332\304\11\3\0\2\4"s},
      {waiting + "\2\0\200\226\230\0\0\0\0\0\1\0\0\0"s,
       "\0\0\0\0\344\263Vt\0\1\200\332\304\11\200\332\304\11\3\1\2\4"s},
      {panes + "\2\0\0\0\0\0\0\0\0\0"s, "\0\0\0\0\266JE\347\0\0\3\0\2\0"s},
      {panes + "\2\0\1\0\0\0\0\0\0\0"s, "\0\0\0\0\266JE\347\0\0\3\1\2\0"s},
      {heads + "\2\0"s, "\0\0\0\0T\211Q\17\1\200\332\304\11\4\200\211z\200\211z\200\332\304\11\0\0\4\0\0\0"s},
      {bolt + "\0\0"s + "0", "\300\226\261\2"},
      {"\1\0\0\4in:0"s, "\1"}};
  Topic topic(1);
  topic.cluster.create_topic("group.changelog");
  for (const auto& [key, value] : changelog)
    topic.cluster.write("group.changelog", {.key = key, .value = value});
  for (const auto& [ms, of_user] :
       {std::pair(1000, 0), {5000, 0}, {10'000, 0}, {10'500, 1}, {3000, 0}, {12'000, 0}, {11'000, 1}})
    topic.write(0, ms, of_user);
  topic.cluster.client()
      ->consumer({}, "group", {})
      ->commit_and_wait({{{"in", 0}, {4, -1, "fulgur/1 t-1 1 0 0"}}}, 1s);

  // The windows end by the watermark, or by the end of the input.
  topic.spout.until_end = GENERATE(false, true);
  if (!topic.spout.until_end) topic.write(0, 30'000);
  topic.start(pairs_in(topic, Windows::tumbling(10s).by(at, 8s)), 2);
  topic.sim.advance(10s);
  CHECK(topic.written() == Lines{"[0,1]", "[0,4]", "[1,4]", "[2,5]", "[3,6]"});
}

}  // namespace windowed
