#include "examination.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "dead_letter_topic.hpp"
#include "fulgur/kafka/topics.hpp"

namespace fulgur::kafka {
namespace {

using namespace std::chrono_literals;

Connection quiet_connection(const SpoutConfig& spout) {
  Connection connection = spout.connection(nullptr);
  connection.properties.erase("group.instance.id");
  return connection;
}

bool read_layout(Probe& probe, Facts& facts) {
  auto answer = probe.layout();
  if (auto* silence = std::get_if<Probe::Silence>(&answer)) {
    facts.silence = std::move(*silence);
    return false;
  }
  facts.layout = std::get<Probe::Layout>(std::move(answer));
  return std::ranges::all_of(facts.layout.brokers, [](const auto& broker) { return broker.failure.empty(); });
}

class Examination {
 public:
  Examination(const SpoutConfig& spout, std::stop_token stop, Facts& facts)
      : spout_(spout),
        stop_(std::move(stop)),
        facts_(facts),
        connection_(quiet_connection(spout)),
        timeout_(stop_.stop_possible() ? 1s : connection_.timeout),
        probe_(connection_, stop_) {}

  void run(Duration watch) {
    if (!read_layout(probe_, facts_)) return;
    for (const auto& [name, replicas] : facts_.layout.partitions) {
      if (facts_.has_inputs && replicas.leader >= 0 && subscribes_to(name.topic)) names_.push_back(name);
    }
    read_configs();
    if (names_.empty()) return;
    // It never subscribes, so the group does not notice it.
    consumer_ = client_of(connection_).consumer(connection_, spout_.group, {});
    read_offsets();
    if (!facts_.has_group) return;
    read_members();
    const TimePoint began = std::chrono::steady_clock::now();
    for (; is_in_doubt() && facts_.watched < watch;
         facts_.watched = std::chrono::steady_clock::now() - began) {
      rest(250ms);
      note_movement();
      if (facts_.group && facts_.group->is_rebalancing) read_members();
    }
  }

 private:
  bool subscribes_to(const std::string& name) {
    const auto [known, added] = subscribed_.try_emplace(name);
    if (added) known->second = spout_.subscribes_to(name);
    return known->second;
  }

  void rest(Duration time) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop_, time, [] { return false; });
    if (stop_.stop_requested()) throw FatalError("the diagnosis was stopped");
  }

  /// A new topic or group answers with errors for a moment.
  template <class Request>
  Positions insist(Request request) const {
    rest({});
    for (const TimePoint deadline = std::chrono::steady_clock::now() + connection_.timeout;; rest(100ms)) {
      try {
        return request();
      } catch (const Unavailable&) {
        if (std::chrono::steady_clock::now() >= deadline) throw;
      }
    }
  }

  Positions offsets_at(Place place, Consumer& consumer) const {
    return insist([&] { return consumer.find(names_, place, timeout_); });
  }

  Positions commits() const {
    return facts_.has_group ? insist([&] { return consumer_->committed(names_, timeout_); }) : Positions();
  }

  void read_configs() {
    if (!facts_.layout.cluster.topics.contains(spout_.errors.topic)) return;
    Connection hurried = connection_;
    hurried.timeout = timeout_;
    const auto admin = client_of(hurried).admin(hurried);
    facts_.dead_letter_config = admin->topic_config(spout_.errors.topic);
    std::vector<std::string> inputs;
    for (const auto& [name, is_input] : subscribed_) {
      if (is_input) inputs.push_back(name);
    }
    facts_.largest_input = largest_input(inputs, *admin, [this] { rest({}); });
  }

  void read_offsets() {
    Connection uncommitted = connection_;
    uncommitted.properties["isolation.level"] = "read_uncommitted";
    // In this order, a record that arrives meanwhile looks like neither an open transaction nor a bad commit.
    Positions written = offsets_at(Latest(), *client_of(uncommitted).consumer(uncommitted, spout_.group, {}));
    Positions firsts = offsets_at(Earliest(), *consumer_);
    Positions committed = commits();
    Positions ends = offsets_at(Latest(), *consumer_);
    Positions starts = offsets_at(*spout_.start, *consumer_);
    for (const TopicPartition& name : names_) {
      Facts::Input input{{name, firsts[name].offset, ends[name].offset}, written[name].offset};
      if (committed.contains(name)) input.committed = committed[name].offset;
      input.start = (starts.contains(name) ? starts : ends)[name].offset;
      facts_.inputs.push_back(std::move(input));
    }
  }

  void read_members() {
    rest({});
    facts_.group = probe_.group(spout_.group);
    if (!facts_.group) return;
    std::map<TopicPartition, std::string> owners;
    for (const Probe::Member& member : facts_.group->members) {
      for (const TopicPartition& name : member.partitions) owners[name] = member.name;
    }
    for (Facts::Input& input : facts_.inputs) input.owner = owners[input.name];
  }

  /// Whether waiting could still tell something slow from something stuck.
  bool is_in_doubt() const {
    const bool may_be_read = !facts_.group || !facts_.group->members.empty();
    const bool awaits_news = !std::holds_alternative<Earliest>(*spout_.start) &&
                             std::ranges::none_of(facts_.inputs, &Facts::Input::end_moved);
    return awaits_news || (facts_.group && facts_.group->is_rebalancing) ||
           std::ranges::any_of(facts_.inputs, [&](const Facts::Input& input) {
             return (may_be_read && input.lag() > 0 && !input.commit_moved) ||
                    (input.written > input.end && !input.end_moved);
           });
  }

  void note_movement() {
    const Positions committed = commits();
    Positions ends = offsets_at(Latest(), *consumer_);
    for (Facts::Input& input : facts_.inputs) {
      const auto commit = committed.find(input.name);
      if (commit != committed.end() &&
          std::exchange(input.committed, commit->second.offset) != commit->second.offset)
        input.commit_moved = true;
      const std::int64_t end = ends[input.name].offset;
      if (std::exchange(input.end, end) != end) input.end_moved = true;
    }
  }

  const SpoutConfig& spout_;
  const std::stop_token stop_;
  Facts& facts_;
  const Connection connection_;
  /// Of one request.
  const Duration timeout_;
  Probe probe_;
  std::unique_ptr<Consumer> consumer_;
  std::map<std::string, bool> subscribed_;
  Partitions names_;
};

}  // namespace

void examine_cluster(const SpoutConfig& spout, Facts& facts) {
  Probe probe(quiet_connection(spout));
  read_layout(probe, facts);
}

void examine(const SpoutConfig& spout, Duration watch, const std::stop_token& stop, Facts& facts) {
  Examination examination(spout, stop, facts);
  try {
    examination.run(std::max(watch, 3 * spout.commit_interval));
  } catch (const std::runtime_error& error) {
    facts.unanswered = error.what();
  }
}

Diagnosis diagnose(KafkaSpoutOptions spout, const DiagnosisOptions& options) {
  if (spout.client) throw WiringError("a diagnosis needs a real cluster, not a test's client");
  Facts facts{.has_group = !spout.group.empty() || spout.properties.contains("group.id"),
              .has_inputs = !spout.topics.empty() || !spout.topic_pattern.empty()};
  // A spout's options must have both.
  if (!facts.has_group) spout.group = "fulgur-doctor";
  if (!facts.has_inputs) spout.topics = {"fulgur-doctor"};
  const SpoutConfig config(std::move(spout));
  examine(config, options.watch, {}, facts);
  return {{facts.inputs.begin(), facts.inputs.end()}, judge(config, options.outputs, facts)};
}

}  // namespace fulgur::kafka
