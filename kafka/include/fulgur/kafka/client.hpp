// The seam between fulgur and Kafka. librdkafka stands behind it, or a simulated cluster.
// Threads: one at a time may use each object. `wake` may be called from any thread, and must only signal.
// Errors: a call that may work later throws Unavailable; anything hopeless throws FatalError.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "fulgur/errors.hpp"
#include "fulgur/kafka/record.hpp"
#include "fulgur/kafka/settings.hpp"

namespace fulgur::kafka {

/// The name of a partition.
struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
};

/// The next offset to read, and the leader epoch of the record before it, if known.
struct Position {
  std::int64_t offset = 0;
  std::int32_t leader_epoch = -1;
  /// What is stored with a commit.
  std::string metadata{};
};

/// Several partitions, and a position in each of several.
using Partitions = std::vector<TopicPartition>;
using Positions = std::map<TopicPartition, Position>;

/// Where in a partition: its first record, its end, or the first record at or after a time.
struct Earliest {};
struct Latest {};
using Place = std::variant<Earliest, Latest, Timestamp>;

/// Reads partitions, alone or as a member of a group.
class Consumer {
 public:
  /// The group waits until this is answered with assign().
  struct Assigned {
    Partitions partitions;
  };
  /// The group waits until this is answered with unassign(). If they are lost, others may own them already.
  struct Revoked {
    Partitions partitions;
    bool lost = false;
  };
  /// The answer to commit(); `error` is empty if all of it was stored.
  struct Committed {
    std::string error;
  };
  struct TopicMissing {
    std::string topic;
  };
  using Event = std::variant<Assigned, Revoked, Committed, TopicMissing>;

  /// Hears each partition's log in order.
  class Reader {
   public:
    virtual ~Reader() = default;
    /// Returns whether it wants another.
    virtual bool on_record(const Record& record) = 0;
    /// There are no records between the last one and `offset`, which is the end for now.
    virtual void on_end(const TopicPartition& partition, std::int64_t offset) = 0;
    /// The position is not in the log. Nothing more is read from the partition until restart().
    virtual void on_out_of_range(const TopicPartition& partition) = 0;
  };

  virtual ~Consumer() = default;

  /// Joins the group. `pattern`, unless empty, is a POSIX extended expression for whole names.
  virtual void subscribe(const std::vector<std::string>& topics, const std::string& pattern) = 0;
  /// Keeps the membership alive, and takes no records. It does not wait.
  virtual std::vector<Event> poll_events() = 0;
  /// Hands over what has been fetched. It does not wait.
  virtual void poll_records(Reader& reader) = 0;

  /// Answers Assigned; or, without a subscription, reads these partitions.
  virtual void assign(const Positions& starts) = 0;
  virtual void unassign(const Partitions& partitions) = 0;
  /// Fetches no more of an assigned partition, and drops what was fetched, until restart().
  virtual void stop(const TopicPartition& partition) = 0;
  virtual void restart(const TopicPartition& partition, std::int64_t offset) = 0;

  /// Returns at once. A rebalance does not go on before the answer has come.
  virtual void commit(const Positions& positions) = 0;
  virtual void commit_and_wait(const Positions& positions, Duration timeout) = 0;
  /// Leaves out the partitions that have no commit.
  virtual Positions committed(const Partitions& partitions, Duration timeout) = 0;
  /// Leaves out the partitions that have no record at or after a time.
  virtual Positions find(const Partitions& partitions, Place place, Duration timeout) = 0;
  /// find() of Latest, in two halves that do not wait. An end is the last stable offset, unless the isolation
  /// level is read_uncommitted. A request is dropped while another is under way, and may get no answer.
  virtual void request_ends(const Partitions& partitions) = 0;
  virtual Positions take_ends() = 0;

  /// Leaves the group.
  virtual void close(Duration timeout) = 0;
};

class CommonHeaders;

/// A record to be written. It and its bytes must stay where they are until its report.
struct Outgoing {
  std::string_view topic;
  Bytes key;
  Bytes value;
  Headers headers;
  /// -1 lets the key choose, as Java's producer does.
  std::int32_t partition = -1;
  /// A hint that saves time: `headers` holds these, from that byte on.
  std::uint32_t common_at = 0;
  const CommonHeaders* common = nullptr;

  /// Of its key, value and headers.
  std::size_t bytes() const {
    return key.value_or("").size() + value.value_or("").size() + std::string_view(headers).size();
  }
};

/// Why a record was not stored.
struct WriteError {
  enum class Cause : std::uint8_t {
    /// It may work later.
    transient,
    /// The broker refused its batch for the size of one record, or for what one holds.
    too_large,
    invalid,
    no_topic,
    /// No retry will help.
    denied,
    /// Another producer has taken its transactional id, or its transaction has timed out.
    fenced,
  };

  Cause cause = Cause::transient;
  std::string reason;
};

/// The producer's transaction has failed, or its outcome is unknown. A new producer settles it.
struct TransactionLost : std::runtime_error {
  explicit TransactionLost(const std::string& reason, bool is_fenced = false)
      : std::runtime_error(reason), fenced(is_fenced) {}
  bool fenced;
};

/// Writes records, and reports on each.
class Producer {
 public:
  /// Hears of each accepted record once. `error` is null if the cluster has stored it.
  using OnReport = std::function<void(Outgoing& record, const WriteError* error)>;

  virtual ~Producer() = default;

  /// Takes the accepted records out of the list. Those that stay did not fit in the queue; the order within
  /// each partition is kept. It may report some before it returns.
  virtual void send(std::vector<Outgoing*>& records) = 0;
  /// Makes the reports that are due. With a timeout it waits for all of them, and does not linger.
  virtual void poll(Duration timeout) = 0;
  /// Whether it can write no more, and must be purged and replaced.
  virtual bool broken() = 0;
  /// Reports whatever is left as a transient error.
  virtual void purge() = 0;

  /// These need a Connection::transactional_id, and may throw TransactionLost. After Unavailable, only the
  /// same call may follow. The first one ends whatever an earlier holder of the id has left open.
  virtual void init_transactions(Duration timeout) = 0;
  virtual void begin_transaction() = 0;
  /// It is lost unless the consumer is still a member of its group.
  virtual void send_offsets(Consumer& consumer, const Positions& positions, Duration timeout) = 0;
  virtual void commit_transaction(Duration timeout) = 0;
  virtual void abort_transaction(Duration timeout) = 0;
};

/// A cluster's brokers and topics.
struct ClusterInfo {
  struct Topic {
    std::int32_t partitions = 0;
    std::size_t replicas = 0;
  };

  std::vector<std::int32_t> brokers;
  /// The embedded cluster has no transactions, and cannot create topics.
  bool is_embedded = false;
  std::map<std::string, Topic, std::less<>> topics;
};

/// Each call waits for up to the connection's timeout, and throws FatalError with the cause.
class Admin {
 public:
  virtual ~Admin() = default;

  /// The cluster as it is now.
  virtual ClusterInfo describe() = 0;
  /// Both are empty if the cluster does not tell.
  virtual Properties topic_config(const std::string& name) = 0;
  virtual Properties broker_config(std::int32_t broker) = 0;
  /// It is no error if the topic exists by then.
  virtual void create_topic(const std::string& name, int partitions, int replicas,
                            const Properties& config) = 0;
  /// Asks for the records before these positions to be deleted. It neither waits nor hears of a failure.
  virtual void trim(const Positions& positions) = 0;
};

/// Makes the three kinds of client for a connection.
class Client {
 public:
  virtual ~Client() = default;

  virtual std::unique_ptr<Admin> admin(const Connection& connection) = 0;
  virtual std::unique_ptr<Consumer> consumer(const Connection& connection, const std::string& group,
                                             std::function<void()> wake) = 0;
  virtual std::unique_ptr<Producer> producer(const Connection& connection, Producer::OnReport on_report,
                                             std::function<void()> wake) = 0;
};

/// The connection's own client, or else librdkafka.
Client& client_of(const Connection& connection);

}  // namespace fulgur::kafka
