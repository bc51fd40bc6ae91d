// Ready-made translators, for SpoutDeclarer::translate on a KafkaSpout.
#pragma once

#include <map>

#include "fulgur/builder.hpp"
#include "fulgur/kafka/record.hpp"

namespace fulgur::detail {
/// Throws the exception that is being handled again, as a BadRecord unless it says otherwise.
[[noreturn]] void rethrow_undeserializable(bool in_key);
}  // namespace fulgur::detail

namespace fulgur::kafka {

/// A deserializer turns the bytes of a key or value into a field's value, or throws. This one leaves them.
struct AsBytes {
  std::string_view operator()(std::string_view bytes) const { return bytes; }
};

/// Refuses bytes that are not UTF-8.
struct AsText {
  std::string_view operator()(std::string_view bytes) const;
};

/// Emits a spout's usual fields, with the key and value deserialized. A null stays null. A record whose
/// deserializer throws is rejected, unless it throws Unavailable or FatalError.
template <class ReadValue, class ReadKey = AsBytes>
class Deserialize {
  template <class Read>
  using Result =
      std::conditional_t<std::is_same_v<std::invoke_result_t<Read&, std::string_view>, std::string>,
                         std::string_view, std::decay_t<std::invoke_result_t<Read&, std::string_view>>>;

 public:
  /// Bolts read these two in place of kafka::key and kafka::value.
  static constexpr Field<std::optional<Result<ReadKey>>> key{"key"};
  static constexpr Field<std::optional<Result<ReadValue>>> value{"value"};
  static constexpr auto reads = record_fields;
  static constexpr auto emits = fields(topic, partition, offset, key, value, timestamp, headers);

  explicit Deserialize(ReadValue read_value = {}, ReadKey read_key = {})
      : read_value_(std::move(read_value)), read_key_(std::move(read_key)) {}

  void execute(const Tuple& in, Collector& out) {
    auto its_key = read(read_key_, in[kafka::key], true);
    auto its_value = read(read_value_, in[kafka::value], false);
    out.emit(emits, in[topic], in[partition], in[offset], std::move(its_key), std::move(its_value),
             in[timestamp], in[headers]);
  }

 private:
  template <class Read>
  static auto read(Read& deserializer, Bytes bytes, bool is_key)
      -> std::optional<std::decay_t<decltype(deserializer(*bytes))>> {
    if (!bytes) return std::nullopt;
    try {
      return deserializer(*bytes);
    } catch (...) {
      fulgur::detail::rethrow_undeserializable(is_key);
    }
  }

  ReadValue read_value_;
  ReadKey read_key_;
};

/// Picks a translator by the record's topic. Each is a lambda or a class, of which only `emits`, `prepare`
/// and `execute` are used. A record of another topic stops the topology, unless there is an otherwise().
class ByTopic {
 public:
  /// For the records of that topic.
  template <class Translator>
  ByTopic& on(std::string name, Translator translator) {
    std::vector<StreamInfo> streams;
    if constexpr (requires { translator.emits; }) detail::collect_streams(streams, translator.emits);
    add(std::move(name), streams,
        [translator](const Tuple* in, Collector* out, TaskContext* context) mutable {
          if constexpr (requires { &Translator::prepare; }) {
            if (context) translator.prepare(*context);
          }
          if (in) detail::execute_one(translator, *in, *out);
        });
    return *this;
  }

  /// For the records of any topic that has none of its own.
  template <class Translator>
  ByTopic& otherwise(Translator translator) {
    return on("", std::move(translator));
  }

  // The rest is for the engine.
  static constexpr auto reads = record_fields;
  std::vector<StreamInfo> emits;
  void prepare(TaskContext& context);
  void execute(const Tuple& in, Collector& out);

 private:
  /// One function for both calls, so that they share the translator however often this is copied.
  using Call = std::function<void(const Tuple* in, Collector* out, TaskContext* context)>;
  void add(std::string name, const std::vector<StreamInfo>& streams, Call call);

  std::map<std::string, Call, std::less<>> translators_;
};

}  // namespace fulgur::kafka
