// Reads a topic as fast as librdkafka can, and does nothing with it: the limit for NEXMark's queries. It
// verifies checksums, as Flink and fulgur do.
#include <atomic>

#include <thread>

#include "client.hpp"
#include "steady_rate.hpp"

namespace {

std::atomic<std::int64_t> records_read = 0;

void read_share(const std::string& brokers, const char* name, int share, int consumers, SteadyRate& meter) {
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
  while (!meter.is_over_at(records_read)) {
    const int more = rd_kafka_consume_callback_queue(
        queue, 10, [](rd_kafka_message_t* record, void*) { check(record->err); }, nullptr);
    meter.note(records_read.fetch_add(more), more);
    // This wakes the fetcher, which before 2.2 sleeps for a second once the queue was full.
    if (!has_fetch_backoff()) rd_kafka_sasl_set_credentials(consumer, "", "");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) die("arguments: BROKERS TOPIC RECORDS CONSUMERS");
  const int consumers = std::stoi(argv[4]);
  SteadyRate meter(std::stoll(argv[3]));
  {
    std::vector<std::jthread> threads(consumers);
    for (int share = 0; std::jthread & thread : threads)
      thread = std::jthread(read_share, argv[1], argv[2], share++, consumers, std::ref(meter));
  }
  std::cout << '{' << meter.rate() << "}\n" << std::flush;
  std::_Exit(0);  // the consumers still fetch
}
