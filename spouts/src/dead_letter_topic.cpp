#include "dead_letter_topic.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fulgur/kafka/topics.hpp"
#include "own_topics.hpp"

namespace fulgur::kafka {
namespace {

constexpr std::size_t brokers_usual_limit = 1'048'588;
constexpr std::size_t room_for_context = 65'536;
/// Each costs a request.
constexpr std::size_t most_inputs_asked = 20;

}  // namespace

std::size_t largest_input(const std::vector<std::string>& inputs, Admin& admin,
                          const std::function<void()>& before_each) {
  std::size_t largest = 0;
  for (const std::string& input : std::span(inputs).first(std::min(inputs.size(), most_inputs_asked))) {
    before_each();
    largest = std::max(largest, size_limit_of(admin.topic_config(input)).value_or(0));
  }
  return largest;
}

std::vector<Finding> flaws_of_dead_letter_topic(const ErrorPolicy& policy, const ClusterInfo& cluster,
                                                const Properties& config, std::size_t input_limit) {
  using enum Finding::Severity;
  std::vector<Finding> flaws;
  const auto add = [&](Finding::Severity severity, const char* cause, std::string_view text,
                       std::string remedy) {
    flaws.push_back({severity, cause, fmt::format("the dead-letter topic \"{}\" {}", policy.topic, text),
                     std::move(remedy)});
  };
  const int brokers = static_cast<int>(cluster.brokers.size());
  const auto existing = cluster.topics.find(policy.topic);
  if (existing == cluster.topics.end() && policy.replicas > brokers) {
    add(problem, "dlq-replication",
        fmt::format("cannot be created with replication factor {} on {} broker(s)", *policy.replicas,
                    brokers),
        "lower errors.deadletterqueue.topic.replication.factor, or leave it out to fit the cluster");
  }
  if (existing != cluster.topics.end() && existing->second.replicas == 1 && brokers > 1) {
    add(warning, "dlq-replication",
        fmt::format("has one replica on a cluster of {} brokers, so one lost disk loses its records",
                    brokers),
        "raise its replication factor with kafka-reassign-partitions");
  }
  if (const auto limit = size_limit_of(config); limit && *limit < input_limit) {
    add(warning, "dlq-size",
        fmt::format("takes records of {} bytes, but the input takes {}", *limit, input_limit),
        fmt::format("raise its max.message.bytes to {}, which leaves room for the error headers",
                    input_limit + room_for_context));
  }
  if (is_compacted(config)) {
    add(problem, "dlq-compaction",
        "is compacted, so it refuses records without a key, and drops earlier failures of a key",
        "set its cleanup.policy to delete");
  }
  return flaws;
}

Properties prepare_dead_letter_topic(const ErrorPolicy& policy, const std::vector<std::string>& inputs,
                                     Admin& admin, const ClusterInfo& cluster, const TaskContext& context) {
  const auto notice = [&](LogLevel level, const std::string& text) {
    if (context.task_index() == 0) context.log(level, text);
  };
  const std::size_t input_limit = largest_input(inputs, admin, [] {});
  const bool exists = cluster.topics.contains(policy.topic);
  Properties config = exists ? admin.topic_config(policy.topic) : Properties();
  for (const Finding& flaw : flaws_of_dead_letter_topic(policy, cluster, config, input_limit)) {
    const std::string text = flaw.text + "; " + flaw.remedy;
    if (flaw.severity == Finding::Severity::problem) throw FatalError(text);
    notice(LogLevel::warning, text);
  }
  if (exists) return config;

  const std::size_t size_limit =
      std::min<std::size_t>(std::max(input_limit, brokers_usual_limit) + room_for_context, INT32_MAX);
  config = {{"cleanup.policy", "delete"},
            {"retention.ms", "-1"},
            {"retention.bytes", "-1"},
            {"max.message.bytes", std::to_string(size_limit)}};
  admin.create_topic(policy.topic, 1, policy.replicas ? *policy.replicas : usual_replicas(admin, cluster),
                     config);
  notice(LogLevel::info,
         fmt::format("the dead-letter topic \"{}\" was created, and keeps its records until they are deleted",
                     policy.topic));
  return config;
}

}  // namespace fulgur::kafka
