#include "fulgur/kafka_bolt.hpp"

#include <fmt/format.h>

#include <set>

#include "fulgur/kafka/detail/sinks.hpp"
#include "fulgur/kafka/topics.hpp"
#include "fulgur/kafka/writer.hpp"

namespace fulgur {
namespace kafka {

/// One task of a KafkaBolt. It writes its tuples, or with exactly-once stages them for the spout to write.
class Output final : public Sink {
 public:
  Output(KafkaBoltOptions options, Connection to, TaskContext& context) : options_(std::move(options)) {
    bolt = context.component();
    connection = std::move(to);
    connection.log = [&context](LogLevel level, std::string_view line) { context.log(level, line); };
    admin_ = client_of(connection).admin(connection);
    const ClusterInfo cluster = admin_->describe();
    Properties topic_config;
    if (!options_.topic_field) {
      find_topic(cluster, options_.topic);
      topic_config = admin_->topic_config(options_.topic);
      size_limit = rules_.emplace(options_.topic, topic_config).first->second.size_limit;
    }
    if (!context.exactly_once())
      writer.emplace(connection, topic_config, Writer::Options{.waits_for_topic = !options_.topic_field},
                     context);
    if (writer || !options_.topic_field) admin_.reset();
  }

  [[gnu::always_inline]] void describe(const Tuple& in, Outgoing& record) const override {
    record.topic = options_.topic_field ? in[*options_.topic_field] : options_.topic;
    if (options_.key) record.key = in[*options_.key];
    if (options_.value) record.value = in[*options_.value];
    if (options_.headers) record.headers = in[*options_.headers];
  }

  void write(HeldBatch tuples) {
    const auto held = std::make_shared<HeldBatch>(std::move(tuples));
    const auto fill = [&, all = held->tuples()](std::size_t index, Outgoing& record) {
      describe(all[index], record);
    };
    writer->write(held->size(), fill, [held](std::span<const Writer::Refusal> refusals) {
      for (const auto& [index, error] : refusals) refuse(*held, index, error);
      held->ack();
    });
  }

  /// One refused record would fail the whole transaction, so what the broker would refuse is found here.
  void stage(HeldBatch tuples) {
    missing_.clear();
    for (std::size_t index = 0; index < tuples.size(); ++index) {
      Outgoing record;
      describe(tuples.tuples()[index], record);
      if (std::optional<WriteError> error = foresee(record)) {
        error->reason =
            fmt::format("cannot write to topic \"{}\": {}", record.topic.substr(0, 300), error->reason);
        refuse(tuples, index, *error);
      }
    }
    tuples.stage(static_cast<const Sink*>(this));
  }

  void close() {
    writer.reset();
    admin_.reset();
  }

  std::optional<Writer> writer;

 private:
  struct Rules {
    explicit Rules(const Properties& config)
        : size_limit(size_limit_of(config)), needs_key(is_compacted(config)) {}
    std::optional<std::size_t> size_limit;
    bool needs_key;
  };

  static void refuse(HeldBatch& tuples, std::size_t index, const WriteError& error) {
    // A topic that is missing may yet be created.
    error.cause == WriteError::Cause::no_topic ? tuples.fail(index, error.reason)
                                               : tuples.reject(index, error.reason);
  }

  std::optional<WriteError> foresee(const Outgoing& record) {
    using enum WriteError::Cause;
    if (const char* flaw = options_.topic_field || !record.headers.empty() ? flaw_in(record) : nullptr)
      return WriteError{invalid, flaw};
    const Rules* rules = options_.topic_field ? rules_of(record.topic) : &rules_.begin()->second;
    if (!rules) return WriteError{no_topic, "there is no such topic"};
    if (rules->needs_key && !record.key)
      return WriteError{invalid, "it is compacted, and the record has no key"};
    if (const std::size_t size = stored_size(record); size > rules->size_limit.value_or(SIZE_MAX))
      return WriteError{too_large,
                        fmt::format("the record is too large: {} bytes, over max.message.bytes ({})", size,
                                    *rules->size_limit)};
    return std::nullopt;
  }

  const Rules* rules_of(std::string_view name) {
    if (const auto known = rules_.find(name); known != rules_.end()) return &known->second;
    if (missing_.contains(name)) return nullptr;
    try {
      const std::string owned(name);
      if (admin_->describe().topics.contains(name))
        return &rules_.emplace(owned, admin_->topic_config(owned)).first->second;
      missing_.insert(owned);
      return nullptr;
    } catch (const FatalError& error) {
      throw Unavailable(error.what());  // the cluster did answer at the start
    }
  }

  const KafkaBoltOptions options_;
  std::unique_ptr<Admin> admin_;
  std::map<std::string, Rules, std::less<>> rules_;
  /// As of this batch.
  std::set<std::string, std::less<>> missing_;
};

}  // namespace kafka

KafkaBolt::KafkaBolt(KafkaBoltOptions options) : options_(std::move(options)) {
  std::erase_if(options_.properties,
                [](const auto& property) { return property.first.starts_with("errors."); });
  kafka::check_properties(connection());
  if (options_.topic.empty() != options_.topic_field.has_value()) {
    throw WiringError("a KafkaBolt needs either a topic or a topic_field");
  }
  if (!options_.topic_field) kafka::check_topic_name("the output", options_.topic);
  const auto read = [&](const auto& field) {
    if (field) reads.fields.push_back(*field);
  };
  read(options_.topic_field);
  read(options_.key);
  read(options_.value);
  read(options_.headers);
}

kafka::Connection KafkaBolt::connection() const {
  return {options_.brokers, options_.properties,     options_.oauth_token, options_.client,
          nullptr,          options_.connect_timeout};
}

void KafkaBolt::prepare(TaskContext& context) {
  output_ = std::make_shared<kafka::Output>(options_, connection(), context);
  if (output_->writer) return;
  const auto sinks = kafka::Sinks::of(context);
  const std::scoped_lock lock(sinks->mutex);
  sinks->all.push_back(output_);
}

void KafkaBolt::execute_batch(HeldBatch tuples, Collector& out) {
  if (!output_->writer) return output_->stage(std::move(tuples));
  output_->write(std::move(tuples));
  out.pause_input(output_->writer->congested());
}

void KafkaBolt::wake(Collector& out) {
  output_->writer->poll();
  out.pause_input(output_->writer->congested());
}

void KafkaBolt::flush(Collector& out) {
  if (!output_->writer) return;
  output_->writer->hurry();
  out.pause_input(output_->writer->congested());
}

void KafkaBolt::cleanup() { output_->close(); }

}  // namespace fulgur
