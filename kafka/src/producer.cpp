#include <atomic>
#include <numeric>

#include "fulgur/detail/lookahead.hpp"
#include "handle.hpp"
#include "header_lists.hpp"
#include "quirks.hpp"

namespace fulgur::kafka {
namespace {

/// More than the library adds to a record's bytes when it holds them against message.max.bytes.
constexpr std::size_t most_framing = 128;

WriteError::Cause cause_of(rd_kafka_resp_err_t error) {
  using enum WriteError::Cause;
  switch (error) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE: return too_large;
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG: return invalid;
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART: return no_topic;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION: return denied;
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH: return fenced;
    default: return quirks::is_neighbours_fault(error) ? invalid : transient;
  }
}

class RdProducer final : public Producer {
 public:
  RdProducer(const Connection& connection, OnReport on_report, std::function<void()> wake)
      : on_report_(std::move(on_report)),
        places_keys_(!connection.properties.contains("partitioner")),
        is_transactional_(!connection.transactional_id.empty()),
        // A plugin's interceptors may change a record's headers.
        borrows_headers_(!connection.properties.contains("plugin.library.paths") && has_usual_list_layout()),
        handle_(RD_KAFKA_PRODUCER, with_callbacks(make_conf(properties_for(Role::producer, connection))),
                connection, this),
        reports_(rd_kafka_queue_get_main(handle_.get()), std::move(wake)) {}

  ~RdProducer() override {
    // The handles must go before the client, and the partitioner's notes after it.
    for (const auto& [name, topic] : topics_) topic->handle.reset();
  }

  void send(std::vector<Outgoing*>& records) override {
    std::size_t kept = 0;
    std::size_t at = 0;
    while (at < records.size() && kept == 0) {
      const std::size_t first = at++;
      Topic& topic = topic_named(records[first]->topic);
      // The cheap call takes many records of one topic. But before the library knows the topic, that call
      // adds a partition -1 to the transaction, which fails it.
      if (goes_singly(*records[first]) || (is_transactional_ && !topic.has_stored)) {
        if (!send_one(topic, *records[first])) records[kept++] = records[first];
        continue;
      }
      while (at < records.size() && !goes_singly(*records[at]) &&
             same(records[at]->topic, records[first]->topic))
        ++at;
      for (Outgoing* unsent : send_many(topic, std::span(records).subspan(first, at - first)))
        records[kept++] = unsent;
    }
    records.erase(records.begin() + static_cast<std::ptrdiff_t>(kept),
                  records.begin() + static_cast<std::ptrdiff_t>(at));
  }

  void poll(Duration timeout) override {
    if (timeout > Duration::zero()) rd_kafka_flush(handle_.get(), milliseconds(timeout));
    rd_kafka_poll(handle_.get(), 0);
  }

  bool broken() override {
    return rd_kafka_fatal_error(handle_.get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  void purge() override {
    // A fatal error purges too, but what was being retried at that moment may need another round.
    while (unreported_ > 0) {
      rd_kafka_purge(handle_.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
      rd_kafka_poll(handle_.get(), 10);
    }
  }

  void init_transactions(Duration timeout) override {
    check_step(rd_kafka_init_transactions(handle_.get(), milliseconds(timeout)));
  }
  void begin_transaction() override { check_step(rd_kafka_begin_transaction(handle_.get())); }
  void send_offsets(Consumer& consumer, const Positions& positions, Duration timeout) override {
    check_step(rd_kafka_send_offsets_to_transaction(handle_.get(), list_of(positions).get(),
                                                    membership_of(consumer).get(), milliseconds(timeout)));
  }
  // The library prefers no timeout here, lest it lose track after a failure. But then it is replaced anyway.
  void commit_transaction(Duration timeout) override {
    check_step(rd_kafka_commit_transaction(handle_.get(), milliseconds(timeout)));
  }
  void abort_transaction(Duration timeout) override {
    check_step(rd_kafka_abort_transaction(handle_.get(), milliseconds(timeout)));
  }

 private:
  void check_step(rd_kafka_error_t* returned) const {
    const ErrorPtr error(returned);
    if (!error) return;
    const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(handle_.get(), nullptr, 0);
    const WriteError::Cause cause = cause_of(fatal ? fatal : rd_kafka_error_code(returned));
    const std::string reason = rd_kafka_error_string(returned);
    if (cause == WriteError::Cause::denied) throw FatalError("cannot use Kafka's transactions: " + reason);
    if (!fatal && rd_kafka_error_is_retriable(returned) && !rd_kafka_error_txn_requires_abort(returned))
      throw Unavailable(reason);
    throw TransactionLost(reason, cause == WriteError::Cause::fenced);
  }

  struct Topic {
    /// The partitioner notes it here, so it is always the number that the library goes by.
    std::atomic<std::int32_t> partitions = 0;
    bool has_stored = false;
    Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle;
  };

  static bool same(std::string_view one, std::string_view other) {
    return (one.data() == other.data() && one.size() == other.size()) || one == other;
  }

  Conf with_callbacks(Conf conf) {
    rd_kafka_conf_set_dr_msg_cb(conf.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
      auto& self = Handle::owner_of<RdProducer>(opaque);
      --self.unreported_;
      self.reported_.will_write_behind(message);
      if (self.new_topics_ > 0 && !message->err &&
          !std::exchange(self.topic_named(rd_kafka_topic_name(message->rkt)).has_stored, true))
        --self.new_topics_;
      self.report(*static_cast<Outgoing*>(message->_private), message->err);
    });
    const auto on_new = [](rd_kafka_t* client, const rd_kafka_conf_t*, void* self, char*, std::size_t) {
      return rd_kafka_interceptor_add_on_send(client, "fulgur", on_send, self);
    };
    if (borrows_headers_) rd_kafka_conf_interceptor_add_on_new(conf.get(), "fulgur", on_new, this);
    return conf;
  }

  /// The cheap call takes no headers, but shows each message to the interceptors before it queues it. The
  /// other call shows them too, with the headers that it has counted against the size limit.
  static rd_kafka_resp_err_t on_send(rd_kafka_t* /*client*/, rd_kafka_message_t* message, void* self) {
    static_cast<RdProducer*>(self)->sent_.will_write_behind(message);
    const auto& record = *static_cast<const Outgoing*>(message->_private);
    if (rd_kafka_headers_t* given = nullptr;
        !record.headers.empty() && rd_kafka_message_headers(message, &given) == RD_KAFKA_RESP_ERR__NOENT)
      rd_kafka_message_set_headers(message, borrowing_list(record).release());
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  void report(Outgoing& record, rd_kafka_resp_err_t error) {
    if (!error) [[likely]]
      return on_report_(record, nullptr);
    const rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(handle_.get(), nullptr, 0);
    if (cause_of(fatal) == WriteError::Cause::denied || cause_of(fatal) == WriteError::Cause::fenced)
      error = fatal;
    const WriteError failure{cause_of(error), rd_kafka_err2str(error)};
    on_report_(record, &failure);
  }

  Topic& topic_named(std::string_view name) {
    if (const auto known = topics_.find(name); known != topics_.end()) return *known->second;
    const auto& [owned_name, topic] = *topics_.emplace(name, std::make_unique<Topic>()).first;
    new_topics_ += is_transactional_ ? 1 : 0;
    rd_kafka_topic_conf_t* conf = rd_kafka_default_topic_conf_dup(handle_.get());
    if (places_keys_) {
      rd_kafka_topic_conf_set_opaque(conf, topic.get());
      rd_kafka_topic_conf_set_partitioner_cb(
          conf, [](const rd_kafka_topic_t* handle, const void* bytes, std::size_t size, std::int32_t count,
                   void* opaque, void*) {
            static_cast<Topic*>(opaque)->partitions.store(count, std::memory_order_relaxed);
            return rd_kafka_msg_partitioner_murmur2_random(handle, bytes, size, count, nullptr, nullptr);
          });
    }
    topic->handle.reset(rd_kafka_topic_new(handle_.get(), owned_name.c_str(), conf));
    if (!topic->handle)
      throw FatalError("cannot write to topic \"" + owned_name +
                       "\": " + rd_kafka_err2str(rd_kafka_last_error()));
    return *topic;
  }

  /// The cheap call does not count headers against message.max.bytes, and leaks a message whose partition is
  /// missing.
  bool goes_singly(const Outgoing& record) const {
    if (record.headers.empty()) return false;
    return !borrows_headers_ || record.partition >= 0 || record.bytes() + most_framing > max_record_bytes_;
  }

  /// Returns false if the queue is full.
  bool send_one(Topic& topic, Outgoing& record) {
    HeadersPtr list;
    if (!record.headers.empty())
      list = borrows_headers_ ? borrowing_list(record) : copying_list(record.headers);
    const auto error = rd_kafka_producev(
        handle_.get(), RD_KAFKA_V_RKT(topic.handle.get()), RD_KAFKA_V_PARTITION(record.partition),
        RD_KAFKA_V_KEY(pointer_to(record.key), size_of(record.key)),
        RD_KAFKA_V_VALUE(pointer_to(record.value), size_of(record.value)), RD_KAFKA_V_HEADERS(list.get()),
        RD_KAFKA_V_OPAQUE(&record), RD_KAFKA_V_END);
    if (!error) static_cast<void>(list.release());  // the message has taken it over
    return accepted(record, error);
  }

  /// Returns those that did not fit.
  std::vector<Outgoing*> send_many(Topic& topic, std::span<Outgoing* const> records) {
    std::vector<Outgoing*> unsent;
    // The library places the first, which tells how many partitions there are now.
    topic.partitions.store(0, std::memory_order_relaxed);
    rd_kafka_message_t first{};
    fill(first, *records.front(), records.front()->partition);
    produce(topic, {&first, 1}, unsent);
    records = records.subspan(1);
    if (!unsent.empty()) {
      unsent.insert(unsent.end(), records.begin(), records.end());
    } else if (!records.empty()) {
      sort_by_partition(topic, records);
      produce(topic, std::span(messages_).first(records.size()), unsent);
    }
    return unsent;
  }

  /// A run of one partition costs the library far less than records that it must place one by one.
  void sort_by_partition(const Topic& topic, std::span<Outgoing* const> records) {
    const std::int32_t count = topic.partitions.load(std::memory_order_relaxed);
    // Slot 0 is for the records that the library places.
    const auto slot_of = [&](std::int32_t place) {
      return static_cast<std::size_t>(place < count ? place + 1 : 0);
    };
    places_.clear();
    ends_.assign(static_cast<std::size_t>(count) + 1, 0);
    for (const Outgoing* record : records) {
      const bool by_key = record->partition < 0 && record->key && count > 0;
      places_.push_back(by_key
                            ? rd_kafka_msg_partitioner_murmur2(nullptr, pointer_to(record->key),
                                                               record->key->size(), count, nullptr, nullptr)
                            : record->partition);
      ++ends_[slot_of(places_.back())];
    }
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
    messages_.resize(std::max(messages_.size(), records.size()));
    for (std::size_t at = 0; at < records.size(); ++at) {
      fill(messages_[ends_[slot_of(places_[at])]++], *records[at], places_[at]);
    }
  }

  static void fill(rd_kafka_message_t& message, Outgoing& record, std::int32_t place) {
    message.err = RD_KAFKA_RESP_ERR_NO_ERROR;
    message.partition = place;
    message.payload = pointer_to(record.value);
    message.len = size_of(record.value);
    message.key = pointer_to(record.key);
    message.key_len = size_of(record.key);
    message._private = &record;
  }

  void produce(Topic& topic, std::span<rd_kafka_message_t> messages, std::vector<Outgoing*>& unsent) {
    rd_kafka_produce_batch(topic.handle.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_PARTITION,
                           messages.data(), static_cast<int>(messages.size()));
    for (const rd_kafka_message_t& message : messages) {
      auto* record = static_cast<Outgoing*>(message._private);
      if (!accepted(*record, message.err)) unsent.push_back(record);
    }
  }

  bool accepted(Outgoing& record, rd_kafka_resp_err_t error) {
    if (!error) [[likely]] {
      ++unreported_;
    } else if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      report(record, error);
    } else if (size_of(record.value) > setting("queue.buffering.max.kbytes") * 1024) {
      // It is larger than the whole queue, and waiting would not help.
      report(record, RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE);
    } else {
      return false;
    }
    return true;
  }

  std::size_t setting(const char* name) const {
    std::array<char, 32> text{};
    std::size_t size = text.size();
    rd_kafka_conf_get(rd_kafka_conf(handle_.get()), name, text.data(), &size);
    return std::stoul(text.data());
  }

  const OnReport on_report_;
  const bool places_keys_;
  const bool is_transactional_;
  const bool borrows_headers_;

  /// How many topics have yet to store a record.
  std::size_t new_topics_ = 0;
  std::size_t unreported_ = 0;
  fulgur::detail::Stride sent_;
  fulgur::detail::Stride reported_;

  std::vector<rd_kafka_message_t> messages_;
  std::vector<std::int32_t> places_;
  std::vector<std::uint32_t> ends_;
  std::map<std::string, std::unique_ptr<Topic>, std::less<>> topics_;
  Handle handle_;
  WakingQueue reports_;
  const std::size_t max_record_bytes_ = setting("message.max.bytes");
};

}  // namespace

std::unique_ptr<Producer> make_producer(const Connection& connection, Producer::OnReport on_report,
                                        std::function<void()> wake) {
  return std::make_unique<RdProducer>(connection, std::move(on_report), std::move(wake));
}

}  // namespace fulgur::kafka
