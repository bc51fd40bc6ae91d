#include "prefetch.hpp"

#include <fmt/format.h>

namespace fulgur::kafka {
namespace {

std::optional<Timestamp> timestamp_of(const rd_kafka_message_t& message) {
  const std::int64_t time = rd_kafka_message_timestamp(&message, nullptr);
  if (time < 0 || time > INT64_MAX / 1000) return std::nullopt;
  return Timestamp(std::chrono::milliseconds(time));
}

}  // namespace

Prefetch::Prefetch(Handle& handle, const Properties& properties, std::function<void()> wake)
    : handle_(handle),
      full_(properties),
      waker_(handle.get(), properties, full_),
      filling_(rd_kafka_queue_new(handle.get()), std::move(wake)),
      reading_(rd_kafka_queue_new(handle.get())),
      turns_(handle, full_, filling_.get()) {}

Prefetch::~Prefetch() {
  for (const auto& [name, own] : partition_queues_) quirks::empty_partition_queue(handle_.get(), own.get());
}

void Prefetch::take_over(const TopicPartition& name, std::int64_t from) {
  turns_.remove(name);
  Queue& own = partition_queues_[name];
  if (own) quirks::empty_partition_queue(handle_.get(), own.get());
  own.reset(rd_kafka_queue_get_partition(handle_.get(), name.topic.c_str(), name.partition));
  rd_kafka_queue_forward(own.get(), filling_.get());
  turns_.add(name, own.get(), from);
}

void Prefetch::let_go(const TopicPartition& name) {
  // When the library frees a deleted partition it purges whatever queue that forwards to. It ends the
  // forwarding itself only if the partition had begun to fetch.
  turns_.remove(name);
  const auto own = partition_queues_.find(name);
  if (own != partition_queues_.end()) rd_kafka_queue_forward(own->second.get(), nullptr);
}

template <class Call>
void Prefetch::control(const TopicPartition& name, Call call) {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> known(
      rd_kafka_topic_new(handle_.get(), name.topic.c_str(), nullptr));
  if (known && call(known.get()) == 0) return;
  throw FatalError(fmt::format("cannot move within topic \"{}\" partition {}: {}", name.topic, name.partition,
                               rd_kafka_err2str(rd_kafka_last_error())));
}

void Prefetch::stop(const TopicPartition& name) {
  turns_.remove(name);
  // Unlike a pause, this does not outlive the assignment.
  control(name, [&](rd_kafka_topic_t* known) { return rd_kafka_consume_stop(known, name.partition); });
}

void Prefetch::restart(const TopicPartition& name, std::int64_t from) {
  // A stopped partition refuses a seek, and a new assignment could pass for the answer to a rebalance.
  stop(name);
  take_over(name, from);
  control(name, [&](rd_kafka_topic_t* known) {
    return rd_kafka_consume_start_queue(known, name.partition, from, filling_.get());
  });
}

void Prefetch::read(Consumer::Reader& reader) {
  struct Reading {
    Prefetch& self;
    Consumer::Reader& reader;
    bool wants_more = true;
    std::exception_ptr error{};
  } reading{*this, reader};
  // Unlike polling, this takes the queue's lock once; unlike consuming a batch, it moves the position by one
  // record at a time, so a rebalance cannot skip any.
  const auto on_message = [](rd_kafka_message_t* message, void* opaque) {
    auto& state = *static_cast<Reading*>(opaque);
    try {
      state.wants_more = state.self.hand_over(*message, state.reader);
    } catch (...) {
      state.error = std::current_exception();
      state.self.stopped_ = true;
      state.wants_more = false;
    }
    if (!state.wants_more) rd_kafka_yield(state.self.handle_.get());
  };

  while (reading.wants_more && !stopped_) {
    if (rd_kafka_queue_length(reading_.get()) == 0) {
      waker_.end_queueful();
      rd_kafka_queue_length(filling_.get()) == 0 ? turns_.give_up_waiting() : turns_.level();
      if (rd_kafka_queue_length(filling_.get()) == 0) return;
      rd_kafka_queue_forward(filling_.get(), reading_.get());
      rd_kafka_queue_forward(filling_.get(), nullptr);

      waker_.begin_queueful(rd_kafka_queue_length(reading_.get()));
    }
    last_topic_ = nullptr;
    rd_kafka_consume_callback_queue(reading_.get(), 0, on_message, &reading);
  }
  if (reading.error) std::rethrow_exception(reading.error);
}

bool Prefetch::hand_over(rd_kafka_message_t& message, Consumer::Reader& reader) {
  stride_.will_write_behind(&message);
  waker_.note(message);
  if (message.err) [[unlikely]] {
    hand_over_event(message, reader);
    return true;
  }
  turns_.note(message);
  if (message.rkt != last_topic_) {
    last_topic_ = message.rkt;
    last_topic_name_ = rd_kafka_topic_name(message.rkt);
  }
  return reader.on_record({last_topic_name_, message.partition, message.offset,
                           bytes_at(message.key, message.key_len), bytes_at(message.payload, message.len),
                           timestamp_of(message),
                           quirks::surely_has_no_headers(message) ? Headers() : headers_of(message),
                           quirks::leader_epoch(message)});
}

Headers Prefetch::headers_of(rd_kafka_message_t& message) {
  if (quirks::read_headers_in_place(message, headers_)) return headers_.view();
  rd_kafka_headers_t* list = nullptr;
  const rd_kafka_resp_err_t error = rd_kafka_message_headers(&message, &list);
  if (error == RD_KAFKA_RESP_ERR__NOENT) return {};
  if (error) stop_at_unreadable(message, fmt::format("its headers: {}", rd_kafka_err2str(error)));
  headers_.clear();
  const char* name = nullptr;
  const void* bytes = nullptr;
  std::size_t size = 0;
  for (std::size_t at = 0; !rd_kafka_header_get_all(list, at, &name, &bytes, &size); ++at) {
    headers_.add(name, bytes_at(bytes, size));
  }
  return headers_.view();
}

void Prefetch::hand_over_event(const rd_kafka_message_t& message, Consumer::Reader& reader) {
  if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    turns_.note(message);
    reader.on_end({rd_kafka_topic_name(message.rkt), message.partition}, message.offset);
  } else if (quirks::is_out_of_range(message.err)) {
    reader.on_out_of_range({rd_kafka_topic_name(message.rkt), message.partition});
  } else {
    handle_error(message);
  }
}

void Prefetch::handle_error(const rd_kafka_message_t& message) {
  const std::string_view reason = rd_kafka_message_errstr(&message);
  switch (message.err) {
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE: stop_at_unreadable(message, reason);
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
      stopped_ = true;
      throw FatalError(fmt::format("the Kafka consumer cannot go on{}{}: {}",
                                   message.rkt ? " with topic " : "",
                                   message.rkt ? rd_kafka_topic_name(message.rkt) : "", reason));
    default:
      if (notices_.allows(std::chrono::steady_clock::now())) handle_.log(LogLevel::warning, reason);
  }
}

void Prefetch::stop_at_unreadable(const rd_kafka_message_t& message, std::string_view reason) {
  stopped_ = true;
  throw FatalError(fmt::format("cannot read topic \"{}\" partition {} at offset {}, and will not skip it: {}",
                               message.rkt ? rd_kafka_topic_name(message.rkt) : "", message.partition,
                               message.offset, reason));
}

}  // namespace fulgur::kafka
