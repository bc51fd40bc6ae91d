// KafkaBolt against a broker that limits, refuses and delays.
#include <random>

#include "fulgur/kafka/topics.hpp"
#include "kafka/support/process.hpp"
#include "kafka/support/run.hpp"

namespace kafka_test {
namespace {

std::map<std::string, int> partition_of_each_key(const std::string& topic) {
  std::map<std::string, int> places;
  for (const OwnedRecord& record : broker().read(topic)) places[record.key.value()] = record.partition;
  return places;
}

}  // namespace

TEST_CASE(
    "a record too large for the output is rejected with the broker's reason, and small ones all arrive") {
  Records records(5000, {.value = noise(200)});
  records[2500].value = noise(50'000);
  const std::string input = broker().topic_with(records);
  const std::string output = broker().create_topic(1, {{"max.message.bytes", "10000"}});
  KafkaSpoutOptions spout = reading_all(input);
  spout.dead_letter_topic = unique("dead");
  run_to_end(spout, {.output = writing(output)});

  CHECK(broker().ends(output) == Offsets{4999});
  const Records letters = broker().read(spout.dead_letter_topic);
  REQUIRE(letters.size() == 1);
  CHECK(header_of(letters[0], "__connect.errors.offset") == "2500");
  CHECK(header_of(letters[0], "__connect.errors.stage") == "KAFKA_PRODUCE");
  CHECK(header_of(letters[0], "__connect.errors.class.name") == "write");
  CHECK(header_of(letters[0], "__fulgur.errors.attempts") == "1");
  CHECK_THAT(header_of(letters[0], "__connect.errors.exception.message"), contains("Message size too large"));
  CHECK(broker().committed(spout.group, input) == Offsets{5000});
}

TEST_CASE("a batch that is refused for one record fails only that record") {
  Records records = numbers(200);
  records[70].key.reset();
  const std::string compacted = broker().create_topic(1, {{"cleanup.policy", "compact"}});
  KafkaSpoutOptions spout = reading_all(broker().topic_with(records));
  spout.dead_letter_topic = unique("dead");
  run_to_end(spout, {.output = writing(compacted)});

  Offsets expected = range(0, 200);
  std::erase(expected, 70);
  CHECK(sorted(numbers_in(broker().read(compacted))) == expected);
  CHECK(numbers_in(broker().read(spout.dead_letter_topic)) == Offsets{70});
}

TEST_CASE("without a dead-letter topic, no commit passes a record that the output refused") {
  Records records = numbers(20);
  records[7].value = noise(50'000);
  const std::string input = broker().topic_with(records);
  const std::string output = broker().create_topic(1, {{"max.message.bytes", "10000"}});
  const KafkaSpoutOptions spout = reading(input);

  CHECK_THAT(Run(spout, {.output = writing(output)}).error(), contains("offset 7") && contains("too large"));
  CHECK(broker().committed(spout.group, input).front() <= 7);
}

TEST_CASE("topic_field routes each record, and a bad or missing topic fails only its own") {
  const std::string even = broker().create_topic();
  const std::string odd = broker().create_topic();
  Records records = numbers(6);
  for (int at = 0;
       const std::string& name : {even, odd, unique("missing"), even, std::string("no name"), odd})
    records.at(static_cast<std::size_t>(at++)).key = name;
  KafkaSpoutOptions spout = reading_all(broker().topic_with(records));
  spout.dead_letter_topic = unique("dead");

  static constexpr Field<std::string_view> target{"target"};
  static constexpr auto routed = fields(target, kafka::value);
  TopologyBuilder builder;
  builder.set_spout("kafka", KafkaSpout(spout))
      .translate([](const Tuple& in, Collector& out) { out.emit(routed, *in[kafka::key], in[kafka::value]); })
      .emits(routed);
  builder
      .set_bolt("write", KafkaBolt({.brokers = broker().address(),
                                    .topic_field = target,
                                    .key = std::nullopt,
                                    .properties = {{"topic.metadata.propagation.max.ms", "500"}},
                                    .connect_timeout = patience}))
      .shuffle_grouping("kafka");
  Topology topology = builder.build({.retry = {.max_attempts = 2}, .log = [](LogLevel, std::string_view) {}});
  topology.start();
  REQUIRE(topology.wait_for(patience).has_value());

  CHECK(contents_of(broker().read(even)) == contents_of({{.value = "0"}, {.value = "3"}}));
  CHECK(contents_of(broker().read(odd)) == contents_of({{.value = "1"}, {.value = "5"}}));
  CHECK(sorted(numbers_in(broker().read(spout.dead_letter_topic))) == Offsets{2, 4});
}

TEST_CASE("an output topic that is made anew with fewer partitions gets what follows") {
  const std::string input = broker().topic_with(numbers(100));
  const std::string output = broker().create_topic(4);
  const KafkaSpoutOptions spout = reading(input);
  KafkaBoltOptions bolt = writing(output);
  bolt.properties["topic.metadata.propagation.max.ms"] = "500";
  Run run(spout, {.output = bolt});
  REQUIRE(broker().catches_up(spout.group, input));

  broker().delete_topic(output);
  broker().create_topic(output, 2);
  broker().write(input, numbers(100, 100));
  run.await([&] { return run.totals().acked == 200; });
  CHECK(distinct(numbers_in(broker().read(output))) == range(100, 200));
}

TEST_CASE("a full producer queue is backpressure: no attempt is used, and the order is kept") {
  Records records = numbers(3000);
  for (std::size_t at = 0; at < records.size(); ++at) {
    records[at].key = "same";
    // Records with headers take another way into the producer.
    if (at % 70 < 5) records[at].headers.add("name", "value");
  }
  kafka::EmbeddedCluster slow;
  slow.create_topic("output", 3);
  slow.set_delay(1, 20ms);
  KafkaBoltOptions output = writing("output", slow.brokers());
  output.properties["queue.buffering.max.messages"] = "100";

  Run run(reading_all(broker().topic_with(records)), {.output = output});
  CHECK(run.wait().totals.replayed == 0);
  slow.set_delay(1, 0ms);
  CHECK(numbers_in(kafka::Topics({.brokers = slow.brokers(), .timeout = patience}).read("output")) ==
        range(0, 3000));
}

TEST_CASE("headers of any count and length are written as they are") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  // Around the steps of alignment, and of a varint's size.
  constexpr std::array<std::size_t, 9> sizes{0, 1, 7, 8, 9, 63, 64, 65, 8192};
  const auto any_size = [&] { return sizes.at(random() % (sizes.size() - (random() % 20 == 0 ? 0 : 1))); };
  Records records = numbers(3000);
  for (OwnedRecord& record : records) {
    for (std::size_t left = random() % 100 == 0 ? 70 : random() % 4; left > 0; --left) {
      const std::string name(any_size(), static_cast<char>('a' + random() % 26));
      random() % 5 == 0 ? record.headers.add(name, std::nullopt)
                        : record.headers.add(name, noise(any_size()));
    }
  }
  KafkaBoltOptions output = writing(broker().create_topic());
  output.properties["linger.ms"] = "1";
  run_to_end(reading_all(broker().topic_with(records)),
             {.output = output, .options = {.max_pending_records = 100}});

  const Records written = broker().read(output.topic);
  REQUIRE(written.size() == records.size());
  for (std::size_t at = 0; at < records.size(); ++at) {
    if (content_of(written[at]) != content_of(records[at]))
      FAIL(content_of(written[at]) << " is not " << content_of(records[at]));
  }
}

TEST_CASE("headers count against message.max.bytes") {
  Records records = numbers(3);
  records[1].headers.add("large", std::string(3000, 'x'));
  records[2].headers.add("small", "x");
  KafkaSpoutOptions spout = reading_all(broker().topic_with(records));
  spout.dead_letter_topic = unique("dead");
  KafkaBoltOptions output = writing(broker().create_topic());
  output.properties["message.max.bytes"] = "2000";
  run_to_end(spout, {.output = output});

  CHECK(sorted(numbers_in(broker().read(output.topic))) == Offsets{0, 2});
  CHECK(numbers_in(broker().read(spout.dead_letter_topic)) == Offsets{1});
}

TEST_CASE("every key lands on the partition that Java's producer picks") {
  Records records;
  std::string lines;
  for (int number = 0; number < 1000; ++number) {
    // Every length of tail for the hash, bytes above 127, and the empty key.
    const std::string key = number == 0 ? "" : fmt::format("{}{}", number * 7919, number % 3 == 0 ? "é" : "");
    records.push_back({.key = key, .value = "v"});
    if (number % 50 == 1) records.back().headers.add("name", "value");
    lines += key + "\tv\n";
  }
  const std::string by_java = broker().create_topic(12);
  const std::string by_fulgur = broker().create_topic(12);
  Process java({"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", broker().script({"classpath"}),
                "org.apache.kafka.tools.ConsoleProducer", "--bootstrap-server", broker().address(), "--topic",
                by_java, "--property", "parse.key=true"},
               lines);
  // In rounds, since a producer that knows the topic by then places its records in another way.
  run_to_end(reading_all(broker().topic_with(records)),
             {.output = writing(by_fulgur), .options = {.max_pending_records = 200}});
  const int status = java.wait();
  INFO(java.output());
  REQUIRE(status == 0);

  const auto expected = partition_of_each_key(by_java);
  CHECK(expected.size() == 1000);
  CHECK((partition_of_each_key(by_fulgur) == expected));
}

}  // namespace kafka_test
