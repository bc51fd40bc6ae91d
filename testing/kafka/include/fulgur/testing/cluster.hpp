#pragma once

#include "fulgur/kafka/client.hpp"
#include "fulgur/testing/simulation.hpp"

namespace fulgur::testing {

struct ClusterState;

/// Kafka in memory, on a Simulation's clock. Give client() to a KafkaSpout or KafkaBolt as its `client`.
/// Groups are eager unless partition.assignment.strategy is cooperative-sticky, and notice a crash after 3 s.
/// A transaction's records appear when it commits.
class SimulatedCluster {
 public:
  /// Requests take from 1 to 10 ms, as the seed decides.
  explicit SimulatedCluster(Simulation& simulation, std::uint64_t seed = 0);

  /// Takes the place of librdkafka.
  std::shared_ptr<kafka::Client> client() const;

  /// Of the config, max.message.bytes is enforced.
  void create_topic(const std::string& name, int partitions = 1, kafka::Properties config = {});
  /// Groups then share their partitions out again.
  void add_partitions(const std::string& topic, int count);
  /// Appends at once. A record may name an offset beyond the end, which leaves a gap as compaction does.
  void write(const std::string& topic, kafka::OwnedRecord record);
  /// A partition's records, in order.
  const std::vector<kafka::OwnedRecord>& records(const std::string& topic, int partition = 0) const;
  /// Deletes the records below `offset`, as retention does.
  void delete_before(const std::string& topic, int partition, std::int64_t offset);

  /// Read and set a group's offset.
  std::optional<std::int64_t> committed(const std::string& group, const std::string& topic,
                                        int partition = 0) const;
  void set_committed(const std::string& group, const kafka::TopicPartition& partition, std::int64_t offset);
  /// Hear of each commit and each record as the cluster stores it.
  void on_commit(std::function<void(const kafka::TopicPartition&, std::int64_t offset)> listener);
  void on_write(std::function<void(const kafka::OwnedRecord&)> listener);

  /// While it is down, nothing is fetched, written or committed.
  void set_up(bool up);
  /// While stalled, the topic's writes wait.
  void stall_writes(const std::string& topic, bool stalled);
  /// This share of writes is reported as timed out, stored or not; a tenth of those break their producer.
  void fail_writes(double share);
  /// Has the group's partitions shared out again.
  void rebalance(const std::string& group);
  /// Throws the group's oldest member out, as after a long pause. It goes on reading until it finds out.
  void expel(const std::string& group, Duration finds_out_after);

 private:
  std::shared_ptr<ClusterState> state_;
};

}  // namespace fulgur::testing
