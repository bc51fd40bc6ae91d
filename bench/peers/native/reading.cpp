// Reads a topic as fast as librdkafka can, and does nothing with it: the limit for NEXMark's queries. It
// verifies checksums, as Flink and fulgur do.
#include <atomic>
#include <chrono>
#include <ctime>

#include <thread>

#include "client.hpp"

namespace {

struct Clocks {
  std::chrono::steady_clock::time_point wall = std::chrono::steady_clock::now();
  std::clock_t cpu = std::clock();
};

/// Rates the reading from 40% to 95%, as the queries do.
struct Meter {
  void count(std::int64_t records) {
    const std::int64_t before = read.fetch_add(records);
    if (before < from && before + records >= from) start = {};
    if (before < to && before + records >= to) end = {};
  }

  std::int64_t from;
  std::int64_t to;
  std::atomic<std::int64_t> read = 0;
  Clocks start{};
  Clocks end{};
};

void read_share(const std::string& brokers, const char* name, int share, int consumers, Meter& meter) {
  rd_kafka_t* consumer = open_consumer(brokers, "reading",
                                       {{"check.crcs", "true"},
                                        {"enable.auto.offset.store", "false"},
                                        {"queued.min.messages", "10000"},
                                        {"fetch.max.bytes", "1048576"},
                                        {"max.partition.fetch.bytes", "262144"}});
  rd_kafka_topic_t* topic = rd_kafka_topic_new(consumer, name, nullptr);
  rd_kafka_queue_t* queue = rd_kafka_queue_new(consumer);
  for (int partition = share, count = partition_count(consumer, topic); partition < count;
       partition += consumers)
    rd_kafka_consume_start_queue(topic, partition, 0, queue);
  while (meter.read < meter.to) {
    meter.count(rd_kafka_consume_callback_queue(
        queue, 10, [](rd_kafka_message_t* record, void*) { check(record->err); }, nullptr));
    // This wakes the fetcher, which before 2.2 sleeps for a second once the queue was full.
    if (!has_fetch_backoff()) rd_kafka_sasl_set_credentials(consumer, "", "");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) die("arguments: BROKERS TOPIC RECORDS CONSUMERS");
  const int consumers = std::stoi(argv[4]);
  const std::int64_t records = std::stoll(argv[3]);
  Meter meter{records * 40 / 100, records * 95 / 100};
  {
    std::vector<std::jthread> threads(consumers);
    for (int share = 0; std::jthread & thread : threads)
      thread = std::jthread(read_share, argv[1], argv[2], share++, consumers, std::ref(meter));
  }
  const auto rated = static_cast<double>(meter.to - meter.from);
  std::cout << R"({"records_per_s": )"
            << rated / std::chrono::duration<double>(meter.end.wall - meter.start.wall).count()
            << R"(, "cpu_ns_per_record": )"
            << static_cast<double>(meter.end.cpu - meter.start.cpu) * 1e9 / CLOCKS_PER_SEC / rated << "}\n"
            << std::flush;
  std::_Exit(0);  // the consumers still fetch
}
