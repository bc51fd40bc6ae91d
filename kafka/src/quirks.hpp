// Everything that depends on librdkafka's version, or on how it works inside.
#pragma once

#include "config.hpp"

namespace fulgur::kafka::quirks {

/// Consumer defaults for properties that not every version has.
void add_consumer_defaults(Properties& properties);

/// Has the broker threads look again at whether to fetch, if the prefetch queue may have been full. Under a
/// light load, waking them for each queueful would be a tenth of the process's work.
class FetchWaker {
 public:
  FetchWaker(rd_kafka_t* consumer, const Properties& properties, QueueLimits full);

  /// So many messages have been moved out of the prefetch queue.
  void begin_queueful(std::size_t messages);
  /// Only reading them tells their bytes.
  void note(const rd_kafka_message_t& message) {
    --unseen_;
    bytes_ += message.len;
    if (bytes_ >= many_bytes_ && !has_woken_) wake();
  }
  void end_queueful();

 private:
  void wake();

  rd_kafka_t* const consumer_;
  const std::string username_;
  const std::string password_;
  /// Well below the queue's limits, so that the next fetch overlaps the reading.
  const std::size_t many_messages_;
  const std::size_t many_bytes_;
  std::size_t unseen_ = 0;
  std::size_t bytes_ = 0;
  bool has_woken_ = true;
};

/// Keeps the destruction of a closing consumer from waiting a whole session for a missing coordinator.
void stop_waiting_for_coordinator(rd_kafka_t* consumer);

/// Throws away what is left in the queue of a partition that is no longer read.
void empty_partition_queue(rd_kafka_t* consumer, rd_kafka_queue_t* queue);

/// True for most records that have no headers, at a fraction of the cost of asking the library.
bool surely_has_no_headers(const rd_kafka_message_t& message);

/// Fills the list from the fetched batch, several times faster than the library's parser, which allocates for
/// each header. Returns false if it cannot; the library must then be asked.
bool read_headers_in_place(const rd_kafka_message_t& message, HeaderList& list);

std::int32_t leader_epoch(const rd_kafka_message_t& message);
std::int32_t leader_epoch(const rd_kafka_topic_partition_t& partition);
void set_leader_epoch(rd_kafka_topic_partition_t& partition, std::int32_t epoch);

/// Whether the admin request for a group's members may be used. Those that go to a group's coordinator can
/// crash 2.0.2, and only from 2.10 does this one tell more than the older call: groups of Kafka 4's protocol.
bool describes_groups_safely();

/// Whether a deleted topic shows only as a revocation, without an error that names it.
bool revokes_deleted_topics_silently(const Properties& properties);
/// Whether the consumer error says that the position is no longer in the log.
bool is_out_of_range(rd_kafka_resp_err_t error);
/// Whether the record failed only because another in its batch was invalid.
bool is_neighbours_fault(rd_kafka_resp_err_t error);

/// What to add to a failed login's message, if this version is the likely cause.
std::string login_hint(const Properties& properties);
/// What to add when a property is unknown, if a later version has it.
std::string unknown_property_hint(std::string_view name);

}  // namespace fulgur::kafka::quirks
