#include "state.hpp"

namespace fulgur::testing {
namespace {

class SimulatedAdmin final : public kafka::Admin {
 public:
  explicit SimulatedAdmin(ClusterState& cluster) : cluster_(cluster) {}

  kafka::ClusterInfo describe() override {
    if (!cluster_.up) throw FatalError("cannot reach Kafka: the simulated cluster is down");
    kafka::ClusterInfo info{.brokers = {1}, .topics = {}};
    for (const auto& [name, topic] : cluster_.topics)
      info.topics[name] = {static_cast<std::int32_t>(topic.logs.size()), 1};
    return info;
  }
  kafka::Properties topic_config(const std::string& name) override { return cluster_.topics.at(name).config; }
  kafka::Properties broker_config(std::int32_t /*broker*/) override { return {}; }
  void create_topic(const std::string& name, int partitions, int /*replicas*/,
                    const kafka::Properties& config) override {
    cluster_.create_topic(name, partitions, config);
  }

  void trim(const kafka::Positions& positions) override {
    for (const auto& [name, position] : positions) cluster_.log(name).delete_before(position.offset);
  }

 private:
  ClusterState& cluster_;
};

}  // namespace

std::unique_ptr<kafka::Admin> ClusterState::admin(const kafka::Connection& /*connection*/) {
  return std::make_unique<SimulatedAdmin>(*this);
}

void ClusterState::create_topic(const std::string& name, int partitions, kafka::Properties config) {
  if (!topics
           .try_emplace(name, SimulatedTopic{std::vector<Log>(static_cast<std::size_t>(partitions)),
                                             std::move(config)})
           .second)
    return;
  for (auto& [unused, one] : groups) one.rebalance();
}

std::int32_t ClusterState::append(const std::string& topic, kafka::OwnedRecord record) {
  if (record.partition < 0) {
    const std::size_t choice = record.key ? detail::hash_text(*record.key) : random();
    record.partition = static_cast<std::int32_t>(choice % topics.at(topic).logs.size());
  }
  Log& to = log({topic, record.partition});
  record.topic = topic;
  record.offset = std::max(record.offset, to.end);
  if (!record.timestamp)
    record.timestamp = std::chrono::floor<std::chrono::milliseconds>(simulation.wall_time());
  to.end = record.offset + 1;
  to.records.push_back(std::move(record));
  if (on_write) on_write(to.records.back());
  for (const auto& consumer : consumers) {
    const auto member = consumer.lock();
    if (member && member->wake && member->fetching.contains({topic, to.records.back().partition}))
      member->wake();
  }
  return to.records.back().partition;
}

void ClusterState::wake_consumers() {
  for (const auto& consumer : consumers) {
    if (const auto member = consumer.lock(); member && member->wake) member->wake();
  }
}

void ClusterState::after(Duration delay, std::function<void()> action) {
  simulation.after(delay, [alive = shared_from_this(), action = std::move(action)] { action(); });
}

SimulatedCluster::SimulatedCluster(Simulation& simulation, std::uint64_t seed)
    : state_(std::make_shared<ClusterState>(simulation, seed)) {}

std::shared_ptr<kafka::Client> SimulatedCluster::client() const { return state_; }

void SimulatedCluster::create_topic(const std::string& name, int partitions, kafka::Properties config) {
  state_->create_topic(name, partitions, std::move(config));
}

void SimulatedCluster::add_partitions(const std::string& topic, int count) {
  std::vector<Log>& logs = state_->topics.at(topic).logs;
  logs.resize(logs.size() + static_cast<std::size_t>(count));
  for (auto& [unused, one] : state_->groups) one.rebalance();
}

void SimulatedCluster::write(const std::string& topic, kafka::OwnedRecord record) {
  state_->append(topic, std::move(record));
}

const std::vector<kafka::OwnedRecord>& SimulatedCluster::records(const std::string& topic,
                                                                 int partition) const {
  return state_->log({topic, partition}).records;
}

void SimulatedCluster::delete_before(const std::string& topic, int partition, std::int64_t offset) {
  state_->log({topic, partition}).delete_before(offset);
}

std::optional<std::int64_t> SimulatedCluster::committed(const std::string& group, const std::string& topic,
                                                        int partition) const {
  const kafka::Positions& all = state_->group(group).committed;
  const auto found = all.find({topic, partition});
  return found == all.end() ? std::nullopt : std::optional(found->second.offset);
}

void SimulatedCluster::set_committed(const std::string& group, const kafka::TopicPartition& partition,
                                     std::int64_t offset) {
  state_->group(group).committed[partition] = {offset};
}

void SimulatedCluster::on_commit(std::function<void(const kafka::TopicPartition&, std::int64_t)> listener) {
  state_->on_commit = std::move(listener);
}

void SimulatedCluster::on_write(std::function<void(const kafka::OwnedRecord&)> listener) {
  state_->on_write = std::move(listener);
}

void SimulatedCluster::set_up(bool up) {
  state_->up = up;
  state_->wake_consumers();
}

void SimulatedCluster::stall_writes(const std::string& topic, bool stalled) {
  state_->topics.at(topic).stalled = stalled;
}
void SimulatedCluster::fail_writes(double share) { state_->failing_writes = share; }
void SimulatedCluster::rebalance(const std::string& group) { state_->group(group).rebalance(); }
void SimulatedCluster::expel(const std::string& group, Duration finds_out_after) {
  state_->group(group).expel(finds_out_after);
}

}  // namespace fulgur::testing
