#include "dead_letters.hpp"

#include <fmt/format.h>

#include "fulgur/kafka/topics.hpp"

#include <utility>

namespace fulgur::kafka {
namespace {

constexpr std::uint64_t share_window = 1000;

/// Their many headers take several times this much memory in librdkafka.
constexpr std::size_t max_undelivered_bytes = std::size_t{4} << 20;

/// At most `size` bytes, without cutting a UTF-8 character in two.
std::string_view cut(std::string_view text, std::size_t size) {
  while (size > 0 && size < text.size() && (static_cast<unsigned char>(text[size]) & 0xc0U) == 0x80U) --size;
  return text.substr(0, size);
}

std::string_view exception_of(const Failure& failure) {
  if (!failure.exception.empty()) return failure.exception;
  if (failure.cause == Failure::Cause::rejected) return "fulgur::BadRecord";
  return failure.cause == Failure::Cause::timed_out ? "fulgur::Timeout" : "fulgur::Failure";
}

std::string coordinates_of(const OwnedRecord& record) {
  return record.partition < 0 ? "a tuple of a stateful bolt"
                              : coordinates(record.topic, record.partition, record.offset);
}

Record as_consumed(const Tuple& record) {
  return {record[topic],  static_cast<std::int32_t>(record[partition]),
          record[offset], record[key],
          record[value],  record[timestamp],
          record[headers]};
}

/// For a tuple that is no record. Its fields become the key and value, if they have those names, or headers.
OwnedRecord as_record(const Tuple& tuple) {
  OwnedRecord record;
  record.headers.add("__fulgur.tuple.source", tuple.source_component());
  for (const Value* cell = tuple.values().data(); const FieldInfo& field : tuple.stream().fields) {
    const Value one = *cell++;
    std::optional<std::string> text;
    switch (one.kind()) {
      case Kind::boolean: text = fmt::to_string(one.boolean()); break;
      case Kind::integer:
      case Kind::timestamp: text = fmt::to_string(one.integer()); break;
      case Kind::real: text = fmt::to_string(one.real()); break;
      case Kind::bytes: text = one.bytes(); break;
      case Kind::object:
        throw FatalError(fmt::format(
            R"(a tuple of "{}" was given up, but a dead letter cannot hold its C++ object "{}"; it is not committed)",
            tuple.source_component(), field.name));
      case Kind::null: break;
    }
    if (field.name == key.name() || field.name == value.name()) {
      (field.name == key.name() ? record.key : record.value) = std::move(text);
    } else {
      record.headers.add("__fulgur.tuple.field." + field.name, text);
    }
  }
  return record;
}

std::int64_t epoch_ms(Timestamp time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

}  // namespace

std::string coordinates(std::string_view of_topic, std::int64_t of_partition, std::int64_t at) {
  return fmt::format("topic \"{}\" partition {} offset {}", of_topic, of_partition, at);
}

DeadLetters::DeadLetters(const SpoutConfig& config, const Properties& topic_config,
                         const std::uint64_t& emitted, TaskContext& context,
                         std::function<void(MessageId)> on_done)
    : config_(config),
      size_limit_(size_limit_of(topic_config)),
      emitted_(emitted),
      context_(context),
      on_done_(std::move(on_done)) {
  if (config.errors.topic.empty() || context.exactly_once()) return;
  Connection connection = config.connection(&context);
  // Nobody waits for a dead letter, so a few of them need not cost a request each.
  if (!connection.properties.contains("queue.buffering.max.ms"))
    connection.properties.try_emplace("linger.ms", "50");
  // The library leaves headers out when it judges a batch full, so a flood would wait out every linger.
  connection.properties.try_emplace("batch.num.messages", "1000");
  // The error headers are most of a letter, and much the same in each.
  if (!connection.properties.contains("compression.codec"))
    connection.properties.try_emplace("compression.type", "lz4");
  writer_.emplace(
      std::move(connection), topic_config,
      Writer::Options{
          .waits_for_topic = true, .squeezes = true, .max_undelivered_bytes = max_undelivered_bytes},
      context);
}

void DeadLetters::give_up(std::optional<MessageId> id, const Tuple& record, const Failure& failure) {
  const ErrorPolicy& policy = config_.errors;
  const bool has_topic = !policy.topic.empty();
  const bool is_record = record.source_component() == context_.component();
  // Letters that are sent together were given up in one turn, so the clocks are read for the first alone.
  const bool is_first = unsent_.empty();
  Letter letter{id.value_or(0), is_record ? OwnedRecord::copy_of(as_consumed(record)) : as_record(record),
                failure, is_first ? context_.wall_time() : unsent_.back().failed_at};
  const auto story = [&] { return fmt::format("{} {}", coordinates_of(letter.record), to_string(failure)); };
  if (!policy.tolerates && !writer_) {
    throw FatalError(story() +
                     (has_topic
                          ? "; it is not committed, since errors.tolerance is none"
                          : "; it is not committed, and a dead-letter topic would let the topology go on"));
  }
  check_share();
  ++count_;
  if (!has_topic || policy.logs_each || (is_first && notices_.allows(context_.now()))) {
    context_.log(
        LogLevel::warning,
        fmt::format("{}; {} ({} so far)",
                    policy.logs_coordinates || !has_topic ? story() : "a record " + to_string(failure),
                    has_topic ? "it goes to the dead-letter topic" : "it is skipped", count_));
  }
  if (has_topic) {
    if (transactions_) fit(letter);
    if (is_first) context_.waker()();
    unsent_.push_back(std::move(letter));
  }
  if (id && !writer_) on_done_(*id);
}

void DeadLetters::fit(Letter& letter) {
  for (Outgoing outgoing;
       describe(letter, outgoing), stored_size(outgoing) > size_limit_.value_or(SIZE_MAX);) {
    if (!cut_down(letter, {WriteError::Cause::too_large, "it is over the topic's max.message.bytes"}))
      throw FatalError(std::exchange(stop_reason_, {}));
  }
}

void DeadLetters::check_share() {
  if (std::exchange(window_, emitted_ / share_window) != emitted_ / share_window) in_window_ = 0;
  if (config_.max_given_up_share == 1 ||
      static_cast<double>(++in_window_) <= config_.max_given_up_share * share_window)
    return;
  throw FatalError(
      fmt::format("{} records were given up while {} were read, which is over max_given_up_share ({})",
                  in_window_, share_window, config_.max_given_up_share));
}

void DeadLetters::poll() {
  if (writer_) writer_->poll();
  if (!stop_reason_.empty()) throw FatalError(std::exchange(stop_reason_, {}));
  if (unsent_.empty()) return;

  const auto letters = std::make_shared<std::vector<Letter>>(std::exchange(unsent_, {}));
  unsent_.reserve(letters->size());
  const auto fill = [this, letters](std::size_t index, Outgoing& outgoing) {
    describe((*letters)[index], outgoing);
  };
  if (writer_)
    return writer_->write(letters->size(), fill,
                          [this, letters](auto refusals) { settle(*letters, refusals); });
  transactions_->add_copies(letters->size(), fill);
  transactions_->after_commit([this, count = letters->size()] { written_.add(count); });
}

void DeadLetters::describe(Letter& letter, Outgoing& outgoing) {
  if (letter.headers.view().empty()) letter.headers = HeaderList(headers_for(letter));
  // It gets today's timestamp, since the original's could make it expire at once.
  outgoing = {config_.errors.topic, letter.record.key, letter.record.value, letter.headers.view()};
  if (letter.form == Form::coordinates) outgoing.key = outgoing.value = std::nullopt;
}

Headers DeadLetters::headers_for(Letter& letter) {
  const bool has_context =
      letter.form == Form::coordinates || (config_.errors.context_headers && letter.form != Form::no_context);
  HeaderList& list = scratch_;
  list.clear();
  for (const Header& header : letter.form == Form::coordinates ? Headers() : letter.record.headers.view()) {
    // A record that fails again would otherwise grow with each round.
    const bool is_context =
        header.name.starts_with("__connect.errors.") || header.name.starts_with("__fulgur.errors.");
    if (!is_context || !config_.errors.context_headers) list.add(header.name, header.value);
  }
  if (!has_context) return list.view();

  const auto add_number = [&](std::string_view name, std::int64_t number) {
    const fmt::format_int digits(number);
    list.add(name, std::string_view(digits.data(), digits.size()));
  };
  Failure& failure = letter.failure;
  failure.reason.resize(cut(failure.reason, letter.form == Form::whole ? 4096 : 128).size());
  if (letter.record.partition >= 0) {
    list.add("__connect.errors.topic", letter.record.topic);
    add_number("__connect.errors.partition", letter.record.partition);
    add_number("__connect.errors.offset", letter.record.offset);
  }
  list.add("__connect.errors.connector.name", context_.options().name);
  add_number("__connect.errors.task.id", failure.task);
  list.add("__connect.errors.stage", failure.stage);
  list.add("__connect.errors.class.name", failure.component);
  list.add("__connect.errors.exception.class.name", cut(exception_of(failure), 256));
  list.add("__connect.errors.exception.message", failure.reason);
  list.add("__connect.errors.exception.stacktrace", letter.form == Form::whole ? to_string(failure) : "");
  add_number("__fulgur.errors.version", 1);
  add_number("__fulgur.errors.attempts", failure.attempts);
  add_number("__fulgur.errors.time", epoch_ms(letter.failed_at));
  list.add("__fulgur.errors.group", config_.group);
  if (letter.record.timestamp)
    add_number("__fulgur.errors.record.timestamp", epoch_ms(*letter.record.timestamp));
  if (letter.form == Form::coordinates) list.add("__fulgur.errors.record.omitted", "true");
  return list.view();
}

void DeadLetters::settle(std::vector<Letter>& letters, std::span<const Writer::Refusal> refusals) {
  std::vector<const WriteError*> errors(letters.size());
  for (const Writer::Refusal& refusal : refusals) errors[refusal.index] = &refusal.error;
  written_.add(letters.size() - refusals.size());
  for (std::size_t at = 0; at < letters.size(); ++at) {
    Letter& letter = letters[at];
    if (errors[at]) {
      if (cut_down(letter, *errors[at])) unsent_.push_back(std::move(letter));
    } else if (config_.errors.tolerates) {
      on_done_(letter.id);

    } else if (stop_reason_.empty()) {
      stop_reason_ = fmt::format(
          "{} {}; it is in the dead-letter topic and not committed, since errors.tolerance is none",
          coordinates_of(letter.record), to_string(letter.failure));
    }
  }
}

bool DeadLetters::cut_down(Letter& letter, const WriteError& error) {
  const Form smallest = config_.oversize_dead_letters_as_coordinates && letter.record.partition >= 0
                            ? Form::coordinates
                            : Form::no_context;
  if (error.cause != WriteError::Cause::too_large || letter.form == smallest) {
    stop_reason_ = fmt::format("{} {}; it is not committed, since its dead letter was refused: {}",
                               coordinates_of(letter.record), to_string(letter.failure), error.reason);
    return false;
  }
  letter.headers.clear();
  letter.form = static_cast<Form>(static_cast<int>(letter.form) + 1);
  if (letter.form != Form::short_context) {
    context_.log(LogLevel::warning,
                 fmt::format("{} {}; its dead letter is too large, and is tried without {}",
                             coordinates_of(letter.record), to_string(letter.failure),
                             letter.form == Form::no_context ? "the error headers" : "the record"));
  }
  return true;
}

}  // namespace fulgur::kafka
