#pragma once

#include "fulgur/kafka/client.hpp"

namespace fulgur::kafka {

/// Fills and reads topics from outside a topology, for demos and tests. Each call waits, and throws on
/// failure.
class Topics {
 public:
  explicit Topics(Connection connection) : connection_(std::move(connection)) {}

  /// Returns when the cluster has stored them all.
  void write(const std::string& name, std::span<const OwnedRecord> records) const;
  /// Every record that is there now; each partition's are in order.
  std::vector<OwnedRecord> read(const std::string& name) const;
  /// One offset for each partition; -1 where the group has committed nothing.
  std::vector<std::int64_t> committed(const std::string& group, const std::string& name) const;
  /// The offset behind each partition's last record.
  std::vector<std::int64_t> ends(const std::string& name) const;

 private:
  Partitions partitions(const std::string& name) const;

  Connection connection_;
};

/// Throws FatalError, which suggests a near name, if the cluster has no such topic.
const ClusterInfo::Topic& find_topic(const ClusterInfo& cluster, const std::string& name);
/// All of a topic's. Throws as find_topic does.
Partitions partitions_of(const ClusterInfo& cluster, const std::string& name);
/// The topic's max.message.bytes, if its config tells.
std::optional<std::size_t> size_limit_of(const Properties& topic_config);
/// Such a topic refuses records without a key.
bool is_compacted(const Properties& topic_config);
/// Throws WiringError unless Kafka allows the name. `what` says which setting it is.
void check_topic_name(std::string_view what, std::string_view name);
/// Whether Kafka allows it.
bool is_topic_name(std::string_view name);
/// A pattern is a POSIX extended expression, the dialect that librdkafka is built with, for a whole name.
void check_topic_pattern(const std::string& pattern);
/// Whether a spout with that pattern would read the topic.
bool matches_pattern(const std::string& pattern, const std::string& name);

}  // namespace fulgur::kafka
