// A broker that stops answering, restarts, or ends the producer.
#include <csignal>

#include "fulgur/kafka/topics.hpp"
#include "kafka/support/job.hpp"

namespace kafka_test {
namespace {

/// Brings the shared broker back however the case ends.
struct Outage {
  explicit Outage(const std::string& how) { broker().script({how}); }
  Outage(const Outage&) = delete;
  Outage& operator=(const Outage&) = delete;
  ~Outage() { CHECK_NOTHROW(broker().script({"start"})); }
};

Offsets written_to(const kafka::EmbeddedCluster& cluster) {
  return distinct(
      numbers_in(kafka::Topics({.brokers = cluster.brokers(), .timeout = patience}).read("output")));
}

}  // namespace

TEST_CASE("a stop during an outage returns near its deadline, and the next run does the rest") {
  const std::string how = GENERATE("freeze", "kill");
  CAPTURE(how);
  const std::string output = broker().create_topic();
  const std::string input = broker().topic_with(numbers(10));
  KafkaSpoutOptions spout = reading(input);
  // The next run takes this member's place, without waiting for its session to end.
  spout.properties["group.instance.id"] = "only";
  // The first ten are finished but not committed, so the stop has a commit to wait for as well.
  spout.commit_interval = 1h;
  Gate gate;
  const auto step = [&](const Tuple& in, Collector& out) {
    if (in[kafka::offset] == 10) gate.blocking()(in, out);
  };
  std::optional<Run> run;
  run.emplace(spout, Setup{.step = step, .output = writing(output)});
  run->await([&] { return run->totals().acked == 10; });
  broker().write(input, numbers(100, 10));
  run->await_seen(11);
  {
    const Outage outage(how);
    gate.open();
    run->await_seen(110);
    StopReport report;
    const auto taken = time_of([&] {
      report = run->stop(1s);
      run.reset();
    });
    CHECK_FALSE(report.drained);
    CHECK(report.totals.acked == 10);
    CHECK(taken < 8s);
  }

  spout.until_end = true;
  CHECK(run_to_end(spout, {.output = writing(output)}).size() >= 100);
  CHECK(distinct(numbers_in(broker().read(output))) == range(0, 110));
}

TEST_CASE("an idle member of any kind of group stops soon although its broker does not answer") {
  std::deque<Run> runs;
  for (const std::string& protocol : group_protocols()) {
    KafkaSpoutOptions spout = reading(broker().topic_with(numbers(10)));
    use_protocol(spout, protocol);
    spout.commit_interval = 1h;
    Run& run = runs.emplace_back(spout);
    run.await([&] { return run.totals().acked == 10; });
  }
  const Outage outage("freeze");
  for (const std::string& protocol : group_protocols()) {
    CAPTURE(protocol);
    const auto taken = time_of([&] {
      runs.front().stop(200ms);
      runs.front().await_log("the next run will repeat some finished records");
      runs.pop_front();
    });
    CHECK(taken < 8s);
  }
}

TEST_CASE("the time for which a process is frozen does not count against its start") {
  const Job job;
  std::optional<Outage> outage("freeze");
  Process program = job.start({"--until-end", "--connect-timeout", "3s", "-X", "debug=broker"});
  await("its first request", [&] { return program.output().find("Connected to") != std::string::npos; });
  program.signal(SIGSTOP);
  outage.reset();
  std::this_thread::sleep_for(3s);
  program.signal(SIGCONT);
  const int status = program.wait();
  CAPTURE(program.output());
  CHECK(status == 0);
}

TEST_CASE("a topology goes on by itself after the broker restarts") {
  const std::string input = broker().topic_with(numbers(1000, 0, 2), 2);
  const std::string output = broker().create_topic(2);
  KafkaSpoutOptions spout = reading(input);
  spout.dead_letter_topic = unique("dead");
  Gate gate;
  const auto step = [&](const Tuple& in, Collector& out) {
    if (in[kafka::offset] == 250) gate.blocking()(in, out);
    if (in[kafka::value] == "999") out.reject("it is bad");
  };
  Run run(spout, {.step = step, .output = writing(output), .options = {.max_pending_records = 300}});
  run.await_seen(251);
  {
    const Outage outage("stop");
    gate.open();
  }
  broker().ends(input);
  broker().write(input, numbers(100, 1000, 2));

  CHECK(broker().catches_up(spout.group, input));
  CHECK(run.stop().drained);
  Offsets expected = range(0, 1100);
  std::erase(expected, 999);
  CHECK(distinct(numbers_in(broker().read(output))) == expected);
  CHECK(distinct(numbers_in(broker().read(spout.dead_letter_topic))) == Offsets{999});
}

TEST_CASE("an outage of several delivery timeouts acks nothing and gives nothing up") {
  kafka::EmbeddedCluster cluster;
  cluster.create_topic("output", 2);
  KafkaBoltOptions output = writing("output", cluster.brokers());
  output.properties["message.timeout.ms"] = "700";
  const std::string input = broker().topic_with(numbers(100));
  KafkaSpoutOptions spout = reading(input);
  spout.dead_letter_topic = unique("dead");
  Run run(spout, {.output = output, .options = {.retry = {.max_attempts = 1}}});
  REQUIRE(broker().catches_up(spout.group, input));

  cluster.set_up(1, false);
  broker().write(input, numbers(900, 100));
  run.await_log("Message timed out");
  std::this_thread::sleep_for(1500ms);
  CHECK(run.totals().acked == 100);
  CHECK(broker().committed(spout.group, input) == Offsets{100});

  cluster.set_up(1, true);
  CHECK(broker().catches_up(spout.group, input));
  CHECK(written_to(cluster) == range(0, 1000));
  CHECK(run.stop().totals.given_up == 0);
}

TEST_CASE("after a fatal sequence error, output resumes on a new producer") {
  constexpr int produce = 0;
  kafka::EmbeddedCluster cluster;
  cluster.create_topic("output", 2);
  const std::string input = broker().topic_with(numbers(100));
  const KafkaSpoutOptions spout = reading(input);
  Run run(spout, {.output = writing("output", cluster.brokers()), .options = {.retry = {.max_attempts = 1}}});
  REQUIRE(broker().catches_up(spout.group, input));

  cluster.fail_requests(produce, RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER);
  broker().write(input, numbers(900, 100));
  run.await_log("going on with a new one");
  CHECK(broker().catches_up(spout.group, input));
  CHECK(written_to(cluster) == range(0, 1000));
  CHECK(run.stop().drained);
}

}  // namespace kafka_test
