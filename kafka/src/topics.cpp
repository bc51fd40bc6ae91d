#include "fulgur/kafka/topics.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <set>
#include <thread>

#include "fulgur/kafka/detail/nearest.hpp"

namespace fulgur::kafka {
namespace {

using namespace std::chrono_literals;

/// Reads need a group's name, though they do not join it.
constexpr const char* reader_group = "fulgur-reader";

class Collecting final : public Consumer::Reader {
 public:
  explicit Collecting(const Partitions& partitions) : unfinished(partitions.begin(), partitions.end()) {}

  bool on_record(const Record& record) override {
    records.push_back(OwnedRecord::copy_of(record));
    return true;
  }
  void on_end(const TopicPartition& name, std::int64_t /*offset*/) override { unfinished.erase(name); }
  void on_out_of_range(const TopicPartition& name) override {
    throw FatalError(fmt::format("records of topic \"{}\" were deleted while it was read", name.topic));
  }

  std::set<TopicPartition> unfinished;
  std::vector<OwnedRecord> records;
};

std::vector<std::int64_t> offsets_in(const Positions& positions, std::size_t count) {
  std::vector<std::int64_t> offsets(count, -1);
  for (const auto& [name, position] : positions)
    offsets.at(static_cast<std::size_t>(name.partition)) = position.offset;
  return offsets;
}

}  // namespace

void Topics::write(const std::string& name, std::span<const OwnedRecord> records) const {
  std::vector<Outgoing> outgoing;
  std::vector<Outgoing*> unsent;
  outgoing.reserve(records.size());
  for (const OwnedRecord& record : records) {
    unsent.push_back(&outgoing.emplace_back(
        Outgoing{name, record.key, record.value, record.headers.view(), record.partition}));
  }
  std::size_t stored = 0;
  std::string failure;
  const auto report = [&](Outgoing&, const WriteError* error) {
    error ? void(failure = error->reason) : void(++stored);
  };
  const auto producer = client_of(connection_).producer(connection_, report, {});
  for (std::size_t before = 0; stored < records.size(); before = stored) {
    producer->send(unsent);
    producer->poll(connection_.timeout);
    if (failure.empty() && stored == before) failure = "no answer";
    if (!failure.empty()) throw FatalError(fmt::format("cannot write to topic \"{}\": {}", name, failure));
  }
}

std::vector<OwnedRecord> Topics::read(const std::string& name) const {
  const Partitions all = partitions(name);
  const auto consumer = client_of(connection_).consumer(connection_, reader_group, {});
  consumer->assign(consumer->find(all, Earliest(), connection_.timeout));
  Collecting reader(all);
  TimePoint progressed = std::chrono::steady_clock::now();
  for (std::size_t had = 0;; had = reader.records.size()) {
    consumer->poll_records(reader);
    if (reader.unfinished.empty()) return std::move(reader.records);
    const TimePoint now = std::chrono::steady_clock::now();
    if (reader.records.size() > had) progressed = now;
    if (now - progressed > connection_.timeout)
      throw FatalError(fmt::format("cannot read topic \"{}\": no answer", name));
    std::this_thread::sleep_for(1ms);
  }
}

std::vector<std::int64_t> Topics::committed(const std::string& group, const std::string& name) const {
  const Partitions all = partitions(name);
  return offsets_in(
      client_of(connection_).consumer(connection_, group, {})->committed(all, connection_.timeout),
      all.size());
}

std::vector<std::int64_t> Topics::ends(const std::string& name) const {
  const Partitions all = partitions(name);
  const auto consumer = client_of(connection_).consumer(connection_, reader_group, {});
  return offsets_in(consumer->find(all, Latest(), connection_.timeout), all.size());
}

Partitions Topics::partitions(const std::string& name) const {
  return partitions_of(client_of(connection_).admin(connection_)->describe(), name);
}

const ClusterInfo::Topic& find_topic(const ClusterInfo& cluster, const std::string& name) {
  const auto found = cluster.topics.find(name);
  if (found != cluster.topics.end()) return found->second;
  throw FatalError(fmt::format("topic \"{}\" does not exist, or this client may not describe it{}", name,
                               detail::suggestion(name, cluster.topics)));
}

Partitions partitions_of(const ClusterInfo& cluster, const std::string& name) {
  Partitions partitions;
  for (std::int32_t at = 0, count = find_topic(cluster, name).partitions; at < count; ++at)
    partitions.push_back({name, at});
  return partitions;
}

bool is_compacted(const Properties& topic_config) {
  const auto found = topic_config.find("cleanup.policy");
  return found != topic_config.end() && found->second.find("compact") != std::string::npos;
}

std::optional<std::size_t> size_limit_of(const Properties& topic_config) {
  const auto found = topic_config.find("max.message.bytes");
  return found == topic_config.end() ? std::nullopt : std::optional<std::size_t>(std::stoul(found->second));
}

bool is_topic_name(std::string_view name) {
  const auto is_legal = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-';
  };
  return !name.empty() && name.size() <= 249 && name != "." && name != ".." &&
         std::ranges::all_of(name, is_legal);
}

void check_topic_name(std::string_view what, std::string_view name) {
  if (is_topic_name(name)) return;
  throw WiringError(
      fmt::format("{} \"{}\" is not a topic's name, which is 1 to 249 letters, digits, dots, _ or -", what,
                  printable(name, 300)));
}

bool matches_pattern(const std::string& pattern, const std::string& name) {
  regex_t compiled;
  if (const int code = regcomp(&compiled, ("^(" + pattern + ")$").c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 200> reason{};
    regerror(code, &compiled, reason.data(), reason.size());
    throw WiringError(fmt::format("the topic pattern \"{}\" is not a POSIX extended expression: {}", pattern,
                                  reason.data()));
  }
  const bool found = regexec(&compiled, name.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

void check_topic_pattern(const std::string& pattern) {
  matches_pattern(pattern, "");
  for (std::size_t at = pattern.find('\\'); at != std::string::npos; at = pattern.find('\\', at + 2)) {
    if (std::isalnum(static_cast<unsigned char>(pattern[at + 1])) == 0) continue;
    throw WiringError(
        fmt::format(R"(the topic pattern "{}" has \{}, which POSIX lacks; write a class such as [0-9])",
                    pattern, pattern[at + 1]));
  }
}

}  // namespace fulgur::kafka
