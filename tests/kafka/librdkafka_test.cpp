// Pins what fulgur assumes of librdkafka beyond its manual.
#include <fstream>

#include "../../kafka/src/header_lists.hpp"
#include "../../kafka/src/quirks.hpp"
#include "kafka/support/run.hpp"

namespace kafka_test {
namespace {

std::unique_ptr<kafka::Consumer> consumer_with(Properties properties,
                                               const std::string& group = unique("group")) {
  const kafka::Connection connection{
      .brokers = broker().address(), .properties = std::move(properties), .log = nullptr};
  return kafka::client_of(connection).consumer(connection, group, {});
}

template <class Event>
std::optional<Event> poll_for(kafka::Consumer& consumer) {
  for (const auto& event : consumer.poll_events()) {
    if (const auto* wanted = std::get_if<Event>(&event)) return *wanted;
  }
  return std::nullopt;
}

template <class Event>
Event await_event(kafka::Consumer& consumer) {
  std::optional<Event> event;
  await("an event of the group", [&] { return (event = poll_for<Event>(consumer)).has_value(); });
  return *event;
}

struct Counting final : kafka::Consumer::Reader {
  bool on_record(const kafka::Record& /*record*/) override { return ++count > 0; }
  void on_end(const kafka::TopicPartition& /*partition*/, std::int64_t /*offset*/) override {}
  void on_out_of_range(const kafka::TopicPartition& /*partition*/) override {}

  int count = 0;
};

/// Changes one byte of the text in the broker's own file.
void damage(const std::string& topic, const std::string& text) {
  std::fstream segment(fmt::format("{}/node-1/data/{}-0/{:020}.log", broker().script({"dir"}), topic, 0));
  const std::size_t place = std::string(std::istreambuf_iterator<char>(segment), {}).find(text);
  REQUIRE(place != std::string::npos);
  segment.seekp(static_cast<std::streamoff>(place)).put('?');
}

}  // namespace

TEST_CASE(
    "the group waits for a rebalance that is answered after its callback, and takes a commit meanwhile") {
  using Assigned = kafka::Consumer::Assigned;
  const std::string topic = broker().topic_with(numbers(10, 0, 2), 2);
  const std::string group = unique("group");
  const auto first = consumer_with({{"heartbeat.interval.ms", "100"}}, group);
  first->subscribe({topic}, "");
  REQUIRE(await_event<Assigned>(*first).partitions.size() == 2);
  first->assign({{{topic, 0}, {0}}, {{topic, 1}, {0}}});

  const auto second = consumer_with({}, group);
  second->subscribe({topic}, "");
  const auto revoked = await_event<kafka::Consumer::Revoked>(*first);
  std::this_thread::sleep_for(1s);
  CHECK_FALSE(poll_for<Assigned>(*second).has_value());
  first->commit_and_wait({{{topic, 0}, {3}}, {{topic, 1}, {4}}}, patience);
  first->unassign(revoked.partitions);

  CHECK(await_event<Assigned>(*second).partitions.size() == 1);
  CHECK(broker().committed(group, topic) == Offsets{3, 4});
}

TEST_CASE("fetching resumes at once after the prefetch queue was full") {
  constexpr int batches = 30;
  const std::string topic = broker().create_topic();
  broker().write(topic, Records(batches * 10, {.value = noise(200)}), {{"batch.num.messages", "10"}});
  // Each response holds one batch, which fills the queue by its records or by their bytes.
  const std::string limit = GENERATE("queued.min.messages", "queued.max.messages.kbytes");
  CAPTURE(limit);
  const auto consumer = consumer_with({{limit, "1"}, {"max.partition.fetch.bytes", "1"}});
  consumer->assign({{{topic, 0}, {0}}});

  Counting reader;
  const auto taken = time_of([&] {
    await("the records", [&] {
      consumer->poll_records(reader);
      return reader.count == batches * 10;
    });
  });
  // Left to itself, the library waits a second for each.
  CHECK(taken < batches * 1s / 3);
}

TEST_CASE("the shortcut for records without headers agrees with the library") {
  Records records;
  for (const std::size_t size : {1, 63, 64, 300, 20'000}) {
    for (const int header_count : {0, 1, 64, 128}) {
      OwnedRecord& record = records.emplace_back(OwnedRecord{.key = "key", .value = std::string(size, '\0')});
      for (int at = 0; at < header_count; ++at) record.headers.add("", std::nullopt);
    }
  }
  const std::string topic = broker().create_topic();
  for (const char* codec : {"none", "lz4"}) broker().write(topic, records, {{"compression.codec", codec}});
  const RawClient consumer = raw_client(RD_KAFKA_CONSUMER, broker().address());
  const kafka::Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(consumer.get(), topic.c_str(), nullptr));
  rd_kafka_consume_start(handle.get(), 0, 0);

  for (std::size_t at = 0; at < 2 * records.size(); ++at) {
    const kafka::Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(
        rd_kafka_consume(handle.get(), 0, patience / 1ms));
    REQUIRE((message && !message->err));
    CHECK(kafka::quirks::surely_has_no_headers(*message) ==
          records[at % records.size()].headers.view().empty());
  }
  rd_kafka_consume_stop(handle.get(), 0);
}

TEST_CASE("the library takes a list of borrowed headers for one of its own") {
  REQUIRE(kafka::has_usual_list_layout());
  const auto headers = kafka::HeaderList().add("8 bytes.", "value").add("", "").add("null", std::nullopt);
  const kafka::HeadersPtr list = kafka::borrowing_list({"topic", {}, {}, headers.view()});

  kafka::HeaderList read;
  const char* name = nullptr;
  const void* bytes = nullptr;
  for (std::size_t at = 0, size = 0; !rd_kafka_header_get_all(list.get(), at, &name, &bytes, &size); ++at)
    read.add(name, kafka::bytes_at(bytes, size));
  CHECK(std::string_view(read) == std::string_view(headers));
}

TEST_CASE("corrupt data stops the topology, and is never committed past") {
  const std::string input = broker().topic_with(numbers(10));
  broker().write(input, {{.value = "soon to be damaged"}});
  broker().write(input, numbers(10, 11));
  damage(input, "damaged");
  const KafkaSpoutOptions spout = reading(input);

  for (int round = 0; round < 2; ++round) {
    Run run(spout);
    CHECK_THAT(run.error(), contains(input + "\" partition 0 at offset 10") && contains("CRC"));
    CHECK(std::ranges::none_of(offsets_of(run.seen()), [](std::int64_t offset) { return offset >= 10; }));
    CHECK(broker().committed(spout.group, input).front() <= 10);
  }
  broker().delete_topic(input);
}

TEST_CASE("offsets are found as soon as a partition has a leader again") {
  kafka::EmbeddedCluster cluster;
  cluster.create_topic("input", 1);
  cluster.set_leader("input", 0, -1);
  const kafka::Connection connection{.brokers = cluster.brokers(), .log = nullptr};
  const auto consumer = kafka::client_of(connection).consumer(connection, "group", {});
  const auto ends = [&] { return consumer->find({{"input", 0}}, kafka::Latest(), 5s); };
  CHECK_THROWS_AS(ends(), Unavailable);

  cluster.set_leader("input", 0, 1);
  // This try may still go by what the library remembers.
  try {
    ends();
  } catch (const Unavailable&) {  // NOLINT(bugprone-empty-catch)
  }
  CHECK(ends().size() == 1);
}

}  // namespace kafka_test
