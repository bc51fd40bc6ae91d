#pragma once

#include "fulgur/detail/lookahead.hpp"
#include "handle.hpp"
#include "quirks.hpp"
#include "turns.hpp"

namespace fulgur::kafka {

/// A consumer's fetched records. They have a queue apart from the group's events, so backpressure only stops
/// reading it: nothing is paused, and nothing is fetched twice. The library fills one queue while the other
/// is read, and stops fetching while its own is full.
class Prefetch {
 public:
  Prefetch(Handle& handle, const Properties& properties, std::function<void()> wake);
  Prefetch(const Prefetch&) = delete;
  Prefetch& operator=(const Prefetch&) = delete;
  ~Prefetch();

  /// Before the partition is assigned.
  void take_over(const TopicPartition& name, std::int64_t from);
  /// Before it is unassigned.
  void let_go(const TopicPartition& name);
  /// These two are for an assigned partition.
  void stop(const TopicPartition& name);
  void restart(const TopicPartition& name, std::int64_t from);
  void read(Consumer::Reader& reader);
  /// Logs an error that the library will get over, and throws FatalError for any other.
  void handle_error(const rd_kafka_message_t& message);

 private:
  template <class Call>
  void control(const TopicPartition& name, Call call);
  bool hand_over(rd_kafka_message_t& message, Consumer::Reader& reader);
  void hand_over_event(const rd_kafka_message_t& message, Consumer::Reader& reader);
  Headers headers_of(rd_kafka_message_t& message);
  [[noreturn]] void stop_at_unreadable(const rd_kafka_message_t& message, std::string_view reason);

  Handle& handle_;
  const QueueLimits full_;
  quirks::FetchWaker waker_;
  WakingQueue filling_;
  Queue reading_;
  /// The library's own queue for each partition that was ever assigned.
  std::map<TopicPartition, Queue> partition_queues_;
  Turns turns_;
  HeaderList headers_;
  fulgur::detail::Stride stride_;
  const rd_kafka_topic_t* last_topic_ = nullptr;
  std::string_view last_topic_name_;
  LogThrottle notices_;
  /// The library goes on after data that it cannot read. We must not.
  bool stopped_ = false;
};

}  // namespace fulgur::kafka
