// What only a real broker can show of exactly-once, state and order.
#include <csignal>
#include <random>

#include "fulgur/kafka/topics.hpp"
#include "fulgur/kafka/writer.hpp"
#include "fulgur/metrics.hpp"
#include "fulgur/state.hpp"
#include "kafka/support/job.hpp"

namespace kafka_test {
namespace {

KafkaSpoutOptions exactly(KafkaSpoutOptions spout) {
  spout.guarantee = kafka::Guarantee::exactly_once;
  return spout;
}

LogSink test_log() { return std::getenv("KAFKA_TEST_LOG") ? LogSink(log_to_stderr) : nullptr; }

Records valid_orders(int count, int first) {
  Records orders = numbers(count, first, 4);
  for (OwnedRecord& record : orders) record.value = order();
  return orders;
}

Offsets keys_in(const Records& records) {
  Offsets keys;
  for (const OwnedRecord& record : records) keys.push_back(std::stoll(record.key.value()));
  return sorted(keys);
}

/// Its transactions stay open until a rebalance or a stop.
std::vector<std::string> lingering(const std::string& instance) {
  return {"--exactly-once",
          "--instance",
          instance,
          "--commit-interval",
          "3min",
          "-X",
          "transaction.timeout.ms=600000",
          "-X",
          "session.timeout.ms=2000",
          "-X",
          "heartbeat.interval.ms=200"};
}

void await_uncommitted(const std::string& topic, std::int64_t offsets) {
  kafka::Connection connection{
      .brokers = broker().address(), .properties = {{"isolation.level", "read_uncommitted"}}, .log = nullptr};
  const kafka::Topics topics(connection);
  await("records in an open transaction", [&] {
    const Offsets ends = topics.ends(topic);
    return std::reduce(ends.begin(), ends.end()) >= offsets;
  });
}

/// Emits the key of each record with how often its last digit has come.
struct DigitCount {
  static constexpr Field<std::int64_t> digit{"digit"};
  static constexpr auto reads = fields(kafka::key, digit);
  static constexpr auto emits = fields(kafka::key, kafka::value);
  auto states() { return std::tie(counts); }
  void execute(const Tuple& in, Collector& out) {
    out.emit(emits, in[kafka::key], std::to_string(++counts[in[digit]]));
  }

  State<std::int64_t, int> counts{"counts"};
};

}  // namespace

TEST_CASE("exactly-once commits outputs, dead letters and offsets together", "[exact]") {
  Records input = numbers(3000, 0, 3);
  KafkaSpoutOptions spout = exactly(reading_all(broker().create_topic(3)));
  spout.dead_letter_topic = unique("dead");
  const std::string output = broker().create_topic(2, {{"max.message.bytes", "10000"}});
  // The largest record that the topic takes, and the smallest that it does not.
  for (const int over : {0, 1}) {
    OwnedRecord& record = input[7 + over];
    while (kafka::stored_size({"", record.key, record.value}) < 10'000U + over) *record.value += ' ';
  }
  broker().write(spout.topics.front(), input);
  CHECK_THROWS(broker().write(broker().create_topic(3, {{"max.message.bytes", "10000"}}), {input[8]}));
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run gets the same
  const auto flaky = [dice = std::minstd_rand()](const Tuple& in, Collector& out) mutable {
    if (in[kafka::key] == "5") return out.reject("bad");
    if (dice() % 50 == 0) out.fail("by chance");
  };
  Run run(spout, {.step = flaky, .output = writing(output), .spouts = 2});
  CHECK(run.wait().drained);

  Offsets expected = range(0, 3000);
  std::erase_if(expected, [](auto number) { return number == 5 || number == 8; });
  CHECK((keys_in(broker().read(output)) == expected));
  CHECK(keys_in(broker().read(spout.dead_letter_topic)) == Offsets{5, 8});
  CHECK(broker().committed(spout.group, spout.topics.front()) == Offsets(3, 1000));
  CHECK(run.times_logged("gave its transaction up") == 0);
}

TEST_CASE("members that come and go repeat nothing, with state in any of its three spreads", "[exact]") {
  const std::string spread = GENERATE("regrouped", "per partition", "cluster-wide");
  KafkaSpoutOptions spout = reading(broker().create_topic(5));
  if (spread == "per partition") use_protocol(spout, GENERATE(from_range(group_protocols())));
  INFO(spread);
  const std::string output = broker().create_topic(2);
  const auto launch = [&](const std::string& instance, int tasks) {
    spout.instance = instance;
    TopologyBuilder builder;
    builder.set_spout("spout", KafkaSpout(spout));
    const auto last_digit = [](const Tuple& in, Collector& out) {
      out.emit(DigitCount::reads, in[kafka::key], in[kafka::key]->back() - '0');
    };
    builder.set_bolt("digit", last_digit).emits(DigitCount::reads).shuffle_grouping("spout");
    BoltDeclarer count = builder.set_bolt("count", DigitCount(), tasks);
    spread == "cluster-wide" ? count.cluster_grouping("digit", DigitCount::digit)
                             : count.fields_grouping("digit", DigitCount::digit);
    if (spread == "per partition") count.per_partition();
    builder.set_bolt("write", KafkaBolt({.brokers = spout.brokers, .topic = output}))
        .shuffle_grouping("count");
    Topology topology = builder.build({.log = test_log()});
    topology.start();
    return topology;
  };
  int written = 0;
  const auto feed_until = [&](Topology& topology, const std::function<bool()>& condition) {
    await("progress", [&] {
      broker().write(spout.topics.front(), numbers(50, std::exchange(written, written + 50), 5));
      return topology.wait_for(0s) || condition();
    });
  };
  Topology first = launch("first", 2);
  feed_until(first, [&] { return first.totals().acked > 0; });
  Topology second = launch("second", 3);
  feed_until(second, [&] { return second.metrics().state == Metrics::State::running; });
  CHECK(first.stop().drained);
  const std::uint64_t before = second.totals().acked;
  feed_until(second, [&] { return second.totals().acked > before; });
  second.stop();
  spout.until_end = true;
  launch("second", 1).wait();

  const Records counted = broker().read(output);
  CHECK((keys_in(counted) == range(0, written)));
  std::map<char, Offsets> counts;
  for (const OwnedRecord& record : counted) counts[record.key->back()].push_back(std::stoi(*record.value));
  for (const auto& [digit, of_digit] : counts) CHECK((sorted(of_digit) == range(1, written / 10 + 1)));
  if (spread != "cluster-wide") return;
  const kafka::Connection connection{.brokers = spout.brokers, .log = nullptr};
  CHECK(eventually([&] {
    return std::ssize(kafka::Topics(connection).read(spout.group + ".count.repartition")) < written;
  }));
}

TEST_CASE("a transactional id that expires while the topology is idle is taken again", "[exact]") {
  const KafkaSpoutOptions spout = exactly(reading(broker().topic_with(numbers(10))));
  const std::string output = broker().create_topic();
  Run run(spout, {.output = writing(output)});
  REQUIRE(broker().catches_up(spout.group, spout.topics.front()));
  std::this_thread::sleep_for(Broker::transactional_ids_last + 1s);
  broker().write(spout.topics.front(), numbers(10, 10));
  REQUIRE(broker().catches_up(spout.group, spout.topics.front()));
  CHECK(numbers_in(broker().read(output)) == range(0, 20));
  CHECK(run.times_logged("gave its transaction up") == 1);
}

TEST_CASE("a transaction that a killed process left open is aborted when it starts again", "[exact]") {
  const Job job;
  broker().write(job.input, valid_orders(100, 0));
  Process killed = job.start(lingering("one"));
  await_uncommitted(job.output, 100);
  killed.signal(SIGKILL);
  killed.wait();
  CHECK(broker().read(job.output).empty());

  std::vector<std::string> flags = lingering("one");
  flags.emplace_back("--until-end");
  CHECK(job.start(flags).wait() == 0);
  CHECK(keys_in(broker().read(job.output)) == range(0, 100));
}

TEST_CASE("an open transaction commits before a hand-over, and cannot after a freeze", "[exact]") {
  const Job job;
  broker().write(job.input, valid_orders(100, 0));
  Process first = job.start(lingering("first"));
  await_uncommitted(job.output, 100);
  const bool freezes = GENERATE(false, true);
  if (freezes) first.signal(SIGSTOP);
  Process second = job.start(lingering("second"));
  await("the second member", [&] { return second.output().find("was assigned") != std::string::npos; });
  // With a stop waiting for it, the zombie tries to commit before it hears that it is one.
  first.signal(SIGTERM);
  first.signal(SIGCONT);
  CHECK(first.wait() == 0);
  CHECK((first.output().find("gave its transaction up") != std::string::npos) == freezes);

  broker().write(job.input, valid_orders(100, 100));
  await_uncommitted(job.output, freezes ? 300 : 200);
  second.signal(SIGTERM);
  CHECK(second.wait() == 0);
  // A transaction that the first had left open would hide what the second wrote behind it.
  CHECK(keys_in(broker().read(job.output)) == range(0, 200));
}

TEST_CASE("processes with one instance name stop with a message about the clash", "[exact]") {
  KafkaSpoutOptions spout = exactly(reading(broker().create_topic(2)));
  const std::string output = broker().create_topic();
  Feeder feeder(broker().address(), spout.topics.front(), 2);
  const Run first(spout, {.output = writing(output)}), second(spout, {.output = writing(output)});
  const std::string_view message = "give each process of a group its own instance name";
  await("the clash", [&] { return first.times_logged(message) + second.times_logged(message) > 0; });
  const Offsets written = sorted(numbers_in(broker().read(output)));
  CHECK((written == distinct(written)));
}

TEST_CASE("each key has one call at a time and keeps its order, through failures and rebalances", "[exact]") {
  Records input = numbers(20'000);
  // Partition 0 has a single key, so it fills its budget and is stopped and restarted again and again.
  for (int number = 0; OwnedRecord & record : input) {
    const int key = number++ % 20;
    record.partition = std::min(key, 1 + key % 3);
    record.key = std::to_string(key);
  }
  KafkaSpoutOptions spout = reading(broker().topic_with(input, 4));
  use_protocol(spout, GENERATE(from_range(group_protocols())));
  // Before 2.10, a commit during a cooperative rebalance can leave a dead member behind for this long.
  if (!spout.properties.contains("group.protocol")) spout.properties["session.timeout.ms"] = "3000";
  spout.order = kafka::Order::key;
  spout.handover_timeout = 20ms;
  std::array<std::atomic<int>, 20> calls{}, done{};
  std::atomic<int> violations = 0, finished = 0;
  const auto work = [&](const Tuple& in, Collector& out) {
    const int number = std::stoi(std::string(*in[kafka::value])), key = number % 20;
    violations += ++calls[key] != 1 || number / 20 > done[key];
    std::this_thread::sleep_for(number % 1000 == 7 ? 50ms : 100us);
    if (std::random_device()() % 100 == 0) {
      out.fail("by chance");
    } else if (number / 20 == done[key]) {
      ++done[key], ++finished;
    }
    --calls[key];
  };
  TopologyBuilder builder;
  builder.set_spout("spout", KafkaSpout(spout), 2);
  builder.set_bolt("work", work, 16).shuffle_grouping("spout");
  Topology topology =
      builder.build({.max_pending_records = 1000, .retry = {.initial_backoff = 1ms}, .log = test_log()});
  topology.start();
  for (const int progress : {3000, 9000}) {
    await("progress", [&] { return topology.wait_for(0s) || finished >= progress; });
    // A member that reads nothing, and only makes the partitions move.
    TopologyBuilder visitor;
    visitor.set_spout("spout", KafkaSpout(spout));
    Topology visit = visitor.build({.name = "visitor", .log = test_log()});
    visit.deactivate();
    visit.start();
    await("a rebalance", [&] { return visit.metrics().components.front().rebalances > 0; });
  }
  await("the end", [&] { return topology.wait_for(0s) || finished == 20'000; });
  CHECK(violations == 0);
  CHECK(broker().catches_up(spout.group, spout.topics.front()));
}

}  // namespace kafka_test
