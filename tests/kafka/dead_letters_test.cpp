// The dead-letter topic on a real broker.
#include <filesystem>

#include "fulgur/kafka/topics.hpp"
#include "kafka/support/run.hpp"

namespace kafka_test {
namespace {

KafkaSpoutOptions with_dead_letters(const std::string& input, std::string topic = unique("dead")) {
  KafkaSpoutOptions spout = reading_all(input);
  spout.dead_letter_topic = std::move(topic);
  return spout;
}

std::string limited_topic(std::size_t bytes) {
  return broker().create_topic(1, {{"max.message.bytes", std::to_string(bytes)}});
}

OwnedRecord only_letter(const KafkaSpoutOptions& spout) {
  const Records letters = broker().read(spout.dead_letter_topic);
  REQUIRE(letters.size() == 1);
  return letters.front();
}

std::int64_t milliseconds_at(Timestamp time) { return time.time_since_epoch() / 1ms; }

}  // namespace

TEST_CASE("a dead letter has the record's own headers, then Connect's ten in order, then fulgur's") {
  const std::string input = broker().topic_with(
      {{.value = "bad", .headers = kafka::HeaderList().add("trace", "t-1"), .partition = 7}}, 8);
  const KafkaSpoutOptions spout = with_dead_letters(input, broker().create_topic(1));
  const Timestamp began = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const auto step = [](const Tuple&, Collector&) { throw std::out_of_range("no such customer"); };
  const Records seen = run_to_end(
      spout,
      {.step = step, .options = {.name = "billing", .retry = {.max_attempts = 3, .initial_backoff = 1ms}}});

  const OwnedRecord letter = only_letter(spout);
  std::string headers;
  for (const auto& [name, text] : letter.headers.view())
    headers += fmt::format("{}={}\n", name, text.value());
  const std::string time = header_of(letter, "__fulgur.errors.time");
  const std::string trace = header_of(letter, "__connect.errors.exception.stacktrace");
  CHECK(headers == fmt::format(R"(trace=t-1
__connect.errors.topic={}
__connect.errors.partition=7
__connect.errors.offset=0
__connect.errors.connector.name=billing
__connect.errors.task.id=0
__connect.errors.stage=TASK_PUT
__connect.errors.class.name=work
__connect.errors.exception.class.name=std::out_of_range
__connect.errors.exception.message=no such customer
__connect.errors.exception.stacktrace={}
__fulgur.errors.version=1
__fulgur.errors.attempts=3
__fulgur.errors.time={}
__fulgur.errors.group={}
__fulgur.errors.record.timestamp={}
)",
                               input, trace, time, spout.group, milliseconds_at(*seen.front().timestamp)));
  CHECK_THAT(trace, contains("\"work\" on attempt 3"));
  CHECK(std::stoll(time) >= milliseconds_at(began));
  CHECK(broker().committed(spout.group, input).at(7) == 1);
}

TEST_CASE("in a flood, each dead letter tells of its own failure") {
  const int reasons = GENERATE(3, 40);
  const auto reason_for = [reasons](std::int64_t at) {
    return fmt::format("flaw {:02}{}", at % reasons, std::string(at % 500 == 0 ? 4000 : 0, '!'));
  };
  Records records = numbers(5000);
  for (std::size_t at = 0; at < records.size(); at += 7) records[at].headers.add("own", std::to_string(at));
  const KafkaSpoutOptions spout = with_dead_letters(broker().topic_with(records));
  run_to_end(spout,
             {.step = [&](const Tuple& in, Collector& out) { out.reject(reason_for(in[kafka::offset])); }});

  const Records letters = broker().read(spout.dead_letter_topic);
  REQUIRE(sorted(numbers_in(letters)) == range(0, 5000));
  for (const OwnedRecord& letter : letters) {
    const std::int64_t at = std::stoll(*letter.value);
    const bool is_its_own = header_of(letter, "__connect.errors.offset") == *letter.value &&
                            header_of(letter, "__connect.errors.exception.message") == reason_for(at) &&
                            letter.headers.view().last("own") == (at % 7 == 0 ? letter.value : std::nullopt);
    if (!is_its_own) FAIL(content_of(letter));
  }
}

TEST_CASE("a dead letter is the record byte for byte") {
  const auto headers = kafka::HeaderList().add("a", std::nullopt).add("a", "").add("b", noise(100));
  const Records records{{},
                        {.key = "", .value = ""},
                        {.key = noise(10), .value = noise(100'000), .headers = headers},
                        {.key = "tombstone", .headers = headers}};
  KafkaSpoutOptions spout = with_dead_letters(broker().topic_with(records));
  spout.properties["errors.deadletterqueue.context.headers.enable"] = "false";
  run_to_end(spout, {.step = rejecting()});

  CHECK_THAT(contents_of(broker().read(spout.dead_letter_topic)),
             Catch::Matchers::UnorderedEquals(contents_of(records)));
}

TEST_CASE("a missing dead-letter topic is created to keep the largest record of the input for good") {
  const Records records{{.value = noise(1'999'000)}};
  const KafkaSpoutOptions spout =
      with_dead_letters(broker().topic_with(records, 1, {{"max.message.bytes", "2000000"}}));
  run_to_end(spout, {.step = rejecting(std::string(50'000, 'e')), .spouts = 2});

  const OwnedRecord letter = only_letter(spout);
  CHECK((letter.value == records.front().value));
  CHECK(header_of(letter, "__connect.errors.exception.message").size() == 4096);
  CHECK(broker().replicas(spout.dead_letter_topic).at(0).all == 1);
  const kafka::Connection connection{.brokers = broker().address(), .timeout = patience};
  Properties config = kafka::client_of(connection).admin(connection)->topic_config(spout.dead_letter_topic);
  CHECK(config["retention.ms"] == "-1");
  CHECK(config["cleanup.policy"] == "delete");
}

TEST_CASE("dead letters are compressed, unless the properties say otherwise") {
  const std::string property = GENERATE("", "compression.type", "compression.codec");
  CAPTURE(property);
  KafkaSpoutOptions spout = with_dead_letters(broker().topic_with(numbers(1000)));
  if (!property.empty()) spout.properties[property] = "none";
  run_to_end(spout, {.step = rejecting()});

  CHECK(broker().read(spout.dead_letter_topic).size() == 1000);
  const std::string home = broker().script({"dir"});
  const auto bytes = std::filesystem::file_size(fmt::format(
      "{}/node-1/data/{}-0/{:020}.log", home.substr(0, home.find('\n')), spout.dead_letter_topic, 0));
  CHECK((bytes < 200'000) == property.empty());
}

TEST_CASE("an impossible replication factor for the dead-letter topic is explained") {
  KafkaSpoutOptions spout = with_dead_letters(broker().create_topic());
  spout.properties["errors.deadletterqueue.topic.replication.factor"] = "3";
  CHECK_THAT(Run(spout).error(), contains("with replication factor 3 on 1 broker(s)"));
}

TEST_CASE("a compacted dead-letter topic is refused") {
  const std::string compacted = broker().create_topic(1, {{"cleanup.policy", "compact,delete"}});
  CHECK_THAT(Run(with_dead_letters(broker().create_topic(), compacted)).error(),
             contains(compacted + "\" is compacted"));
}

TEST_CASE("a pattern that matches the dead-letter topic is refused") {
  const KafkaSpoutOptions spout{.brokers = broker().address(),
                                .topic_pattern = "orders.*",
                                .group = "g",
                                .dead_letter_topic = "orders.dlq"};
  CHECK_THROWS_WITH(KafkaSpout(spout), contains("would read its own dead-letter topic \"orders.dlq\""));
}

TEST_CASE("an old record's dead letter gets a fresh timestamp, so that it does not expire at once") {
  const Timestamp now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const Timestamp old = now - std::chrono::days(400);
  const KafkaSpoutOptions spout = with_dead_letters(
      broker().topic_with({{.value = "old", .timestamp = old}}, 1, {{"retention.ms", "-1"}}),
      broker().create_topic());
  run_to_end(spout, {.step = rejecting()});

  const OwnedRecord letter = only_letter(spout);
  CHECK((letter.timestamp >= now));
  CHECK(header_of(letter, "__fulgur.errors.record.timestamp") == std::to_string(milliseconds_at(old)));
}

TEST_CASE("the error's context is cut down until the dead letter fits") {
  constexpr std::size_t limit = 20'000;
  const std::size_t room = GENERATE(1200, 200);
  CAPTURE(room);
  const Records records{{.key = "key", .value = noise(limit - room)}};
  const KafkaSpoutOptions spout = with_dead_letters(broker().topic_with(records), limited_topic(limit));
  run_to_end(spout, {.step = rejecting(noise(50'000))});

  const OwnedRecord letter = only_letter(spout);
  CHECK((letter.value == records.front().value));
  if (room > 1000) {
    CHECK(header_of(letter, "__connect.errors.offset") == "0");
    CHECK(header_of(letter, "__connect.errors.exception.message").size() <= 128);
  } else {
    CHECK(letter.headers.view().empty());
  }
}

TEST_CASE("a record that was compressed to fit its topic is compressed to fit the dead-letter topic") {
  const std::string input = limited_topic(20'000);
  const Records records{{.value = std::string(500'000, 'a')}};
  broker().write(input, records, {{"compression.codec", "zstd"}});
  const KafkaSpoutOptions spout = with_dead_letters(input, limited_topic(20'000));
  run_to_end(spout, {.step = rejecting()});

  CHECK((only_letter(spout).value == records.front().value));
}

TEST_CASE("a dead letter that cannot fit stops the topology uncommitted, unless coordinates are enough") {
  const std::string input =
      broker().topic_with({{.value = "good"}, {.value = noise(30'000)}, {.value = "good"}});
  KafkaSpoutOptions spout = with_dead_letters(input, limited_topic(20'000));
  const auto step = [](const Tuple& in, Collector& out) {
    if (in[kafka::value] != "good") out.reject("it is noise");
  };
  const std::string error = Run(spout, {.step = step}).error();
  CHECK_THAT(error, contains("offset 1") && contains("it is noise") && contains("too large"));
  CHECK(broker().committed(spout.group, input).front() <= 1);

  spout.oversize_dead_letters_as_coordinates = true;
  run_to_end(spout, {.step = step});
  const OwnedRecord letter = only_letter(spout);
  CHECK_FALSE(letter.value.has_value());
  CHECK(header_of(letter, "__connect.errors.offset") == "1");
  CHECK(header_of(letter, "__fulgur.errors.record.omitted") == "true");
  CHECK(broker().committed(spout.group, input) == Offsets{3});
}

TEST_CASE("a dead letter that is fed back and fails again does not grow") {
  const std::string input =
      broker().topic_with({{.value = "bad", .headers = kafka::HeaderList().add("own", "")}});
  KafkaSpoutOptions spout = with_dead_letters(input);
  spout.until_end = false;
  const Run run(spout, {.step = rejecting()});
  std::set<std::size_t> sizes;
  for (int round = 0; round < 5; ++round) {
    REQUIRE(broker().catches_up(spout.group, input));
    const OwnedRecord letter = broker().read(spout.dead_letter_topic).back();
    CHECK(header_of(letter, "__connect.errors.offset") == std::to_string(round));
    sizes.insert(std::string_view(letter.headers).size());
    broker().write(input, {letter});
  }
  CHECK(sizes.size() == 1);
}

TEST_CASE("a dead-letter topic that may not be written to stops the topology uncommitted") {
  constexpr int produce = 0;
  kafka::EmbeddedCluster cluster;
  cluster.create_topic("input", 1);
  cluster.create_topic("dead", 1);
  RawProducer(cluster.brokers(), "input").write(numbers(10));
  cluster.fail_requests(produce, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, 1000);
  const auto step = [](const Tuple& in, Collector& out) {
    if (in[kafka::offset] == 4) out.reject("it is bad");
  };
  Run run({.brokers = cluster.brokers(),
           .topics = {"input"},
           .group = "group",
           .dead_letter_topic = "dead",
           .properties = kafka::EmbeddedCluster::properties(),
           .connect_timeout = patience},
          {.step = step});

  CHECK_THAT(run.error(), contains("cannot write to topic \"dead\"") && contains("authorization"));
  CHECK(
      kafka::Topics({.brokers = cluster.brokers(), .timeout = patience}).committed("group", "input").at(0) <=
      4);
}

}  // namespace kafka_test
