// The rules about the cluster, the topics and the dead-letter topic.
#include "findings.hpp"

#include <fmt/ranges.h>

#include "dead_letter_topic.hpp"
#include "fulgur/kafka/topics.hpp"

namespace fulgur::kafka {
namespace {

const char* remedy_for(const Probe::Silence& silence) {
  const auto says = [&](const char* words) { return silence.reason.find(words) != std::string::npos; };
  if (silence.is_login) return "check sasl.mechanism, sasl.username and sasl.password";
  if (says("certificate verify failed"))
    return "set ssl.ca.location to the authority that signed the broker's certificate, and use a host name "
           "that it lists";
  if (says("resolve")) return "check the host names in bootstrap.servers, and this machine's DNS";
  if (says("refused")) return "start the broker, or correct the host and port in bootstrap.servers";
  return "check that security.protocol is that of the listener on this port, and that no firewall is in "
         "between";
}

void judge_topics(Findings& findings, const std::vector<std::string>& outputs) {
  const SpoutConfig& spout = findings.spout;
  const Probe::Layout& layout = findings.facts.layout;
  std::vector<std::string> needed = outputs;
  if (findings.facts.has_inputs) needed.insert(needed.begin(), spout.topics.begin(), spout.topics.end());
  for (const std::string& name : needed) {
    try {
      find_topic(layout.cluster, name);
    } catch (const FatalError& error) {
      findings.add(Findings::problem, "missing-topic", error.what(),
                   "correct the name, create the topic, or allow this client to describe it");
    }
  }
  const auto matches = [&](const auto& one) { return matches_pattern(spout.topic_pattern, one.first); };
  if (!spout.topic_pattern.empty() && std::ranges::none_of(layout.cluster.topics, matches)) {
    findings.add(Findings::warning, "missing-topic",
                 fmt::format("no topic matches the pattern \"{}\"", printable(spout.topic_pattern)),
                 "write a POSIX extended expression for the whole name, such as orders\\..*");
  }
  Partitions leaderless;
  for (const auto& [name, replicas] : layout.partitions) {
    if (replicas.leader >= 0) continue;
    if (spout.subscribes_to(name.topic) || name.topic == spout.errors.topic ||
        std::ranges::count(outputs, name.topic) > 0)
      leaderless.push_back(name);
  }
  if (!leaderless.empty()) {
    findings.add(Findings::problem, "no-leader", "no broker leads " + name_partitions(leaderless),
                 "start the brokers that hold the replicas");
  }
}

std::optional<std::int64_t> number_in(const Properties& config, std::string_view name) {
  const auto found = config.find(name);
  return found == config.end() ? std::nullopt : std::optional<std::int64_t>(std::stoll(found->second));
}

void judge_dead_letter_replicas(Findings& findings, const std::string& subject) {
  const ErrorPolicy& policy = findings.spout.errors;
  const Probe::Layout& layout = findings.facts.layout;
  const auto first = layout.partitions.find({policy.topic, 0});
  const std::int64_t wanted = number_in(findings.facts.dead_letter_config, "min.insync.replicas").value_or(1);
  for (auto at = first; at != layout.partitions.end() && at->first.topic == policy.topic; ++at) {
    if (at->second.in_sync >= std::min<std::int64_t>(wanted, at->second.all)) continue;
    return findings.add(Findings::problem, "dlq-replication",
                        fmt::format("{} has {} replica(s) in sync, and takes no record below {}", subject,
                                    at->second.in_sync, wanted),
                        "start the missing brokers, or lower its min.insync.replicas");
  }
}

}  // namespace

void judge_dead_letter_topic(Findings& findings) {
  const std::string subject = fmt::format("the dead-letter topic \"{}\"", findings.spout.errors.topic);
  const Facts& facts = findings.facts;
  const Properties& config = facts.dead_letter_config;
  const std::vector<Finding> flaws =
      flaws_of_dead_letter_topic(findings.spout.errors, facts.layout.cluster, config, facts.largest_input);
  findings.found.insert(findings.found.end(), flaws.begin(), flaws.end());
  if (flaws.empty() && !facts.layout.cluster.topics.contains(findings.spout.errors.topic))
    findings.add(Findings::note, "dlq-missing", subject + " does not exist yet",
                 "the spout creates it when it starts");
  judge_dead_letter_replicas(findings, subject);

  // Kafka's default is a week. Less than that may not outlast a holiday.
  constexpr std::int64_t week_ms = std::chrono::weeks(1) / std::chrono::milliseconds(1);
  for (const auto& [name, least] :
       {std::pair("retention.ms", week_ms), std::pair("retention.bytes", INT64_MAX)}) {
    const std::int64_t limit = number_in(config, name).value_or(-1);
    if (limit < 0 || limit >= least) continue;
    findings.add(
        Findings::warning, "dlq-retention",
        fmt::format("{} has {}={}, so dead letters may be deleted before anyone looks", subject, name, limit),
        fmt::format("set its {} to -1", name));
  }
}

std::vector<Finding> judge_cluster(const Facts& facts) {
  if (facts.silence && !facts.silence->advertised) {
    return {{Findings::problem, facts.silence->is_login ? "login" : "unreachable",
             printable(facts.silence->reason), remedy_for(*facts.silence)}};
  }
  std::vector<Finding> found;
  for (const auto& [id, address, failure] :
       facts.silence ? std::vector{*facts.silence->advertised} : facts.layout.brokers) {
    if (failure.empty()) continue;
    found.push_back(
        {Findings::problem, "advertised-address",
         printable(fmt::format("the cluster answers, but broker {} advertises {}, which cannot be "
                               "reached from here: {}",
                               id, address, failure)),
         "unless that broker has just gone down, set its advertised.listeners to an address that clients "
         "can reach; they use bootstrap.servers only to learn it"});
  }
  return found;
}

std::vector<Finding> judge(const SpoutConfig& spout, const std::vector<std::string>& outputs,
                           const Facts& facts) {
  Findings findings{spout, facts, judge_cluster(facts)};
  if (facts.silence) return findings.found;
  judge_topics(findings, outputs);
  if (!facts.unanswered.empty()) {
    findings.add(
        Findings::problem, "no-answer", printable(facts.unanswered),
        "check this client's ACLs for the topics and the group, and that __consumer_offsets exists: its "
        "offsets.topic.replication.factor must not exceed the number of brokers");
  } else if (!facts.inputs.empty()) {
    judge_reading(findings);
  }
  if (!spout.errors.topic.empty()) judge_dead_letter_topic(findings);
  std::ranges::stable_sort(findings.found, {}, &Finding::severity);
  return findings.found;
}

std::string name_partitions(const Partitions& partitions) {
  constexpr std::size_t most = 10;
  std::map<std::string, std::vector<int>> by_topic;
  for (const TopicPartition& name : std::span(partitions).first(std::min(partitions.size(), most)))
    by_topic[name.topic].push_back(name.partition);
  std::string text;
  for (const auto& [name, numbers] : by_topic) {
    text += fmt::format("{}partition{} {} of \"{}\"", text.empty() ? "" : " and ",
                        numbers.size() > 1 ? "s" : "", fmt::join(numbers, ", "), name);
  }
  return partitions.size() > most ? fmt::format("{} and {} more", text, partitions.size() - most) : text;
}

}  // namespace fulgur::kafka
