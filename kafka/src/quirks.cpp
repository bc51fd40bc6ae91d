#include "quirks.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/endian/conversion.hpp>
#include <cstring>

#define FULGUR_RDKAFKA_HAS_EPOCHS (RD_KAFKA_VERSION >= 0x020100ff)

namespace fulgur::kafka::quirks {
namespace {

bool loaded_is_before(int major, int minor, int patch = 0) {
  return rd_kafka_version() < (major << 24 | minor << 16 | patch << 8);
}

std::string value_of(const Properties& properties, std::string_view name) {
  const auto found = properties.find(name);
  return found == properties.end() ? "" : found->second;
}

/// The start of the library's own structure for a consumed message, the same from 2.0 to 2.14.
struct ConsumedMessage {
  rd_kafka_message_t message;
  std::array<void*, 2> links;
  int flags, timestamp_type;
  std::int64_t timestamp;
  void* parsed_headers;
  int status, broker;
  std::int32_t header_bytes;
  const char* headers;
};

/// A count or length of Kafka's record format, in which -1 stands for null. Below that if it is broken.
inline std::int64_t take_varint(std::string_view& bytes) {
  std::uint64_t zigzag = 0;
  for (unsigned shift = 0; shift < 35 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    zigzag |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return static_cast<std::int64_t>(zigzag >> 1U) ^ -static_cast<std::int64_t>(zigzag & 1U);
  }
  return -2;
}

}  // namespace

void add_consumer_defaults(Properties& properties) {
  // The default is to stop fetching for a second whenever the prefetch queue was full.
  if (!loaded_is_before(2, 2)) properties.try_emplace("fetch.queue.backoff.ms", "2");
}

FetchWaker::FetchWaker(rd_kafka_t* consumer, const Properties& properties, QueueLimits full)
    : consumer_(consumer),
      username_(value_of(properties, "sasl.username")),
      password_(value_of(properties, "sasl.password")),
      many_messages_(full.records / 16),
      many_bytes_(full.bytes / 16) {}

void FetchWaker::begin_queueful(std::size_t messages) {
  unseen_ = messages;
  bytes_ = 0;
  has_woken_ = false;
  if (messages >= many_messages_) wake();
}

void FetchWaker::end_queueful() {
  // The library drops the messages of a partition that has been moved or revoked, whatever their size.
  if (unseen_ > 0 && !has_woken_) wake();
}

void FetchWaker::wake() {
  has_woken_ = true;
  // Before 2.2 that second cannot be shortened. Setting the credentials that it already has is the one call
  // that wakes every broker thread, and it neither blocks nor sends anything.
  if (loaded_is_before(2, 2))
    ErrorPtr(rd_kafka_sasl_set_credentials(consumer_, username_.c_str(), password_.c_str()));
}

void stop_waiting_for_coordinator(rd_kafka_t* consumer) {
  // An unsent commit cannot be withdrawn. The library drops it when it has been closing for as long as this
  // property says, which it reads anew each time, and which a closing consumer no longer sends to anyone.
  ErrorText ignored{};
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the object itself is not const
  auto* conf = const_cast<rd_kafka_conf_t*>(rd_kafka_conf(consumer));
  rd_kafka_conf_set(conf, "session.timeout.ms", "1", ignored.data(), ignored.size());
}

void empty_partition_queue(rd_kafka_t* consumer, rd_kafka_queue_t* queue) {
  // What is left there refers to the partition. Before 2.1 nothing frees it once the topic has been deleted,
  // and destroying the client then waits for ever.
  const Queue bin(rd_kafka_queue_new(consumer));
  rd_kafka_queue_forward(queue, bin.get());
  rd_kafka_queue_forward(queue, nullptr);
}

bool surely_has_no_headers(const rd_kafka_message_t& message) {
  // The library allocates and frees a parser even to find that there are none. But the value points into the
  // fetched batch, where the count of headers comes next. The formats before Kafka 0.11 have no such count,
  // and are known by the four-byte length in front of the value.
  if (message.len == 0) return false;
  const auto* bytes = static_cast<const unsigned char*>(message.payload);
  return boost::endian::load_big_u32(bytes - 4) != message.len && bytes[message.len] == 0;
}

bool read_headers_in_place(const rd_kafka_message_t& message, HeaderList& list) {
  ConsumedMessage inside;
  std::memcpy(&inside, &message, sizeof inside);
  // The headers come right after the value, which proves that the structure is still laid out so.
  if (message.len == 0 || inside.headers != static_cast<const char*>(message.payload) + message.len ||
      inside.header_bytes <= 0)
    return false;
  std::string_view bytes(inside.headers, static_cast<std::size_t>(inside.header_bytes));
  list.clear();
  std::int64_t left = take_varint(bytes);
  // The library's own limit, and its way of ending a name at a zero byte.
  if (left > 100'000) return false;
  for (; left > 0; --left) {
    const std::int64_t name_size = take_varint(bytes);
    if (name_size < 0 || name_size > std::ssize(bytes)) return false;
    const std::string_view name = bytes.substr(0, static_cast<std::size_t>(name_size));
    bytes.remove_prefix(name.size());
    const std::int64_t size = take_varint(bytes);
    if (size < -1 || size > std::ssize(bytes)) return false;
    const auto length = static_cast<std::size_t>(std::max<std::int64_t>(size, 0));
    list.add(name.substr(0, name.find('\0')), bytes_at(size < 0 ? nullptr : bytes.data(), length));
    bytes.remove_prefix(length);
  }
  return left == 0 && bytes.empty();
}

#if FULGUR_RDKAFKA_HAS_EPOCHS
std::int32_t leader_epoch(const rd_kafka_message_t& message) {
  return rd_kafka_message_leader_epoch(&message);
}
std::int32_t leader_epoch(const rd_kafka_topic_partition_t& partition) {
  return rd_kafka_topic_partition_get_leader_epoch(&partition);
}
void set_leader_epoch(rd_kafka_topic_partition_t& partition, std::int32_t epoch) {
  rd_kafka_topic_partition_set_leader_epoch(&partition, epoch);
}
#else
std::int32_t leader_epoch(const rd_kafka_message_t& /*message*/) { return -1; }
std::int32_t leader_epoch(const rd_kafka_topic_partition_t& /*partition*/) { return -1; }
void set_leader_epoch(rd_kafka_topic_partition_t& /*partition*/, std::int32_t /*epoch*/) {}
#endif

bool describes_groups_safely() { return !loaded_is_before(2, 10); }

bool revokes_deleted_topics_silently(const Properties& properties) {
  return boost::iequals(value_of(properties, "group.protocol"), "consumer");
}

bool is_out_of_range(rd_kafka_resp_err_t error) {
  constexpr int log_truncation = -139;  // from 2.1
  return error == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || static_cast<int>(error) == log_truncation;
}

bool is_neighbours_fault(rd_kafka_resp_err_t error) {
  constexpr int invalid_different_record = -138;  // from 2.4
  return static_cast<int>(error) == invalid_different_record;
}

std::string login_hint(const Properties& properties) {
  const std::string mechanism =
      value_of(properties, "sasl.mechanism") + value_of(properties, "sasl.mechanisms");
  if (!mechanism.starts_with("SCRAM") || !loaded_is_before(2, 6, 1)) return "";
  return "; SCRAM needs librdkafka 2.6.1 or later to log in to Kafka 4, and this is " + librdkafka_version();
}

std::string unknown_property_hint(std::string_view name) {
  const bool is_of_new_protocol = name == "group.protocol" || name == "group.remote.assignor";
  return is_of_new_protocol ? "; Kafka 4's group protocol needs librdkafka 2.12 or later" : "";
}

}  // namespace fulgur::kafka::quirks
