#include "originals.hpp"

#include <fmt/format.h>

#include <utility>

#include "fulgur/kafka/topics.hpp"

namespace fulgur::tools {

using std::chrono::milliseconds;

Originals::Originals(const DlqCommand& command, std::string to, std::string default_topic)
    : command_(command), to_(std::move(to)), default_topic_(std::move(default_topic)) {
  // A mistyped flag is not the fault of any letter.
  for (const std::string& name : {to_, default_topic_}) {
    if (!name.empty()) target(name);
  }
}

Originals::Original Originals::of(const Letter& letter) {
  const std::string_view source = letter.context.topic;
  std::string_view name = to_;
  if (name.empty()) name = source.empty() ? default_topic_ : source;
  if (name.empty()) throw Unsendable("it has no error headers that name its source; give --default-topic");
  const Target& into = target(name);

  Original original;
  kafka::OwnedRecord& record = original.record;
  record = letter.context.omitted.empty() ? kafka::OwnedRecord::copy_of(letter.record) : fetch(letter);
  const kafka::HeaderList all = std::exchange(record.headers, {});
  std::size_t size = letter.record.key.value_or("").size() + (record.value ? record.value->size() : 0);
  for (const auto& [header, bytes] : all.view()) {
    if (Letter::is_error_header(header)) continue;
    record.headers.add(header, bytes);
    size += header.size() + bytes.value_or("").size() + 10;
  }
  record.topic = name;
  const std::int64_t partition = number_of(letter.context.partition).value_or(-1);
  record.partition =
      name == source && partition < into.partitions ? static_cast<std::int32_t>(partition) : -1;

  record.timestamp = letter.original_time();
  if (record.timestamp) {
    const auto age = std::chrono::floor<milliseconds>(std::chrono::system_clock::now()) -
                     std::chrono::floor<milliseconds>(*record.timestamp);
    original.is_restamped = age > into.oldest_age || -age > into.furthest_ahead;
    if (original.is_restamped) record.timestamp.reset();
  }
  original.is_doubtful = size + 1024 > into.largest || (into.needs_keys && !record.key);
  return original;
}

const Originals::Target& Originals::target(std::string_view name) {
  if (const auto known = targets_.find(name); known != targets_.end()) return known->second;
  if (name == command_.topic() || name.starts_with("__"))
    throw Unsendable(
        fmt::format("\"{}\" is the dead-letter topic itself, or one of Kafka's own", printable(name, 249)));
  const auto found = command_.cluster.topics.find(name);
  if (found == command_.cluster.topics.end())
    throw Unsendable(fmt::format("topic \"{}\" does not exist; create it, or give another with --to",
                                 printable(name, 249)));

  kafka::Properties config = command_.admin->topic_config(found->first);
  // Kafka's defaults, for a client that may not read the config.
  config.insert({{"retention.ms", "604800000"}, {"message.timestamp.after.max.ms", "3600000"}});
  const auto limit = [&](const char* key) {
    return milliseconds(number_of(config[key]).value_or(INT64_MAX));
  };
  const milliseconds either_way = limit("message.timestamp.difference.max.ms");
  // Retention goes by the records' timestamps, and the topology needs time to get to this one.
  const Target made{
      found->second.partitions,
      std::min({limit("retention.ms"), limit("message.timestamp.before.max.ms"), either_way}) / 2,
      std::min(limit("message.timestamp.after.max.ms"), either_way) / 2,
      kafka::size_limit_of(config).value_or(1'048'588), kafka::is_compacted(config)};
  return targets_.emplace(name, made).first->second;
}

kafka::OwnedRecord Originals::fetch(const Letter& letter) const {
  const auto partition = number_of(letter.context.partition);
  const auto offset = number_of(letter.context.offset);
  const auto source = command_.cluster.topics.find(letter.context.topic);
  std::optional<kafka::OwnedRecord> found;
  if (partition && offset && source != command_.cluster.topics.end() &&
      *partition < source->second.partitions) {
    const kafka::TopicPartition name{source->first, static_cast<std::int32_t>(*partition)};
    const auto take_first = [&](const kafka::Record& record) {
      // In a topic that was made anew, another record has this offset.
      if (record.offset == offset && record.timestamp == letter.original_time())
        found = kafka::OwnedRecord::copy_of(record);
      return false;
    };
    Scan(command_.connection, {name}, "fulgur-reader").read({{name, {*offset}}}, take_first, [] {
      return true;
    });
  }
  if (!found) throw Unsendable("it holds only the record's place, and the source no longer has that record");
  return *std::move(found);
}

}  // namespace fulgur::tools
