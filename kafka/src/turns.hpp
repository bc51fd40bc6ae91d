#pragma once

#include <deque>

#include "handle.hpp"

namespace fulgur::kafka {

/// Has a consumer's partitions take turns. Whenever its queue has been full, librdkafka begins the next fetch
/// with the same partitions, so behind a slow reader those would use up every fetch, and the rest get
/// nothing.
///
/// A partition that is far ahead of one with a backlog is parked: its records go to a queue that nobody
/// reads, and the library stops fetching it once that is full. Nothing is thrown away.
class Turns {
 public:
  Turns(Handle& handle, QueueLimits full, rd_kafka_queue_t* filling);

  /// `own` is the partition's queue, which forwards to the filling one.
  void add(const TopicPartition& name, rd_kafka_queue_t* own, std::int64_t position);
  void remove(const TopicPartition& name);

  /// Call it for each record and each end, in runs of one partition.
  void note(const rd_kafka_message_t& message) {
    if (message.rkt != recent_topic_ || message.partition != recent_partition_) [[unlikely]]
      begin_run(message);
    recent_->position = message.offset + (message.err ? 0 : 1);
    recent_->bytes += message.len + bytes_per_record;
  }
  /// Between two queuefuls.
  void level();
  /// When there is nothing to read.
  void give_up_waiting();

 private:
  static constexpr std::size_t bytes_per_record = 64;
  struct Share {
    rd_kafka_queue_t* own = nullptr;
    std::int64_t position = 0;
    std::uint64_t bytes = 0;
    /// Of a recent record.
    std::size_t value_size = 0;
    bool parked = false;
    /// Where it stood when it was last waited for in vain.
    std::int64_t stuck_at = -1;
  };

  void begin_run(const rd_kafka_message_t& message);
  /// How many offsets it has yet to deliver.
  std::int64_t backlog(const TopicPartition& name, const Share& share) const;
  bool is_far_ahead(const Share& share) const;
  bool leaders_fill_a_queue() const;
  void unpark();

  Handle& handle_;
  rd_kafka_queue_t* const filling_;
  const QueueLimits full_;
  std::map<TopicPartition, Share> shares_;
  /// The last is in use while `is_parking_`.
  std::deque<Queue> parking_queues_;
  bool is_parking_ = false;
  /// The bytes of the partition that was last furthest behind.
  std::uint64_t level_ = 0;
  TimePoint last_level_;
  TimePoint next_level_;

  const rd_kafka_topic_t* recent_topic_ = nullptr;
  std::int32_t recent_partition_ = -1;
  Share* recent_ = nullptr;
  Share nobody_;
};

}  // namespace fulgur::kafka
