#include "dead_letters.hpp"

#include <fmt/format.h>

#include <utility>

#include "fulgur/detail/lookahead.hpp"
#include "fulgur/kafka/topics.hpp"

namespace fulgur::kafka {
namespace {

constexpr std::uint64_t share_window = 1000;
/// In a flood, so that they are still in the cache.
constexpr std::size_t letters_per_write = 64;

/// Their many headers take several times this much memory in librdkafka.
constexpr std::size_t max_undelivered_bytes = std::size_t{4} << 20;

/// librdkafka's idempotent producer awaits each answer before it makes the partition's next batch.
constexpr std::size_t batch_bytes = 1'000'000;

}  // namespace

DeadLetters::DeadLetters(const SpoutConfig& config, const Properties& topic_config,
                         const std::uint64_t& emitted, TaskContext& context,
                         std::function<void(MessageId)> on_done)
    : config_(config),
      sender_{context.options().name, config.group, config.errors.context_headers},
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
  writer_.emplace(std::move(connection), topic_config,
                  Writer::Options{.waits_for_topic = true,
                                  .squeezes = true,
                                  .trusts_headers = true,
                                  .max_undelivered_bytes = max_undelivered_bytes,
                                  .batch_bytes = batch_bytes},
                  context);
}

void DeadLetters::give_up(std::optional<MessageId> id, const Tuple& record, const Failure& failure) {
  const ErrorPolicy& policy = config_.errors;
  const bool has_topic = !policy.topic.empty();
  const bool is_record = record.source_component() == context_.component();
  // Letters that are sent together were given up in one turn, so the clocks are read for the first alone.
  const bool is_first = unsent_.empty();
  if (is_first) failed_at_ = context_.wall_time();
  DeadLetter letter(sender_, is_record ? as_consumed(record) : as_record(record).view(), failure, failed_at_);
  if (!policy.tolerates && !writer_) {
    throw FatalError(letter.story() +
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
                    policy.logs_coordinates || !has_topic ? letter.story() : "a record " + to_string(failure),
                    has_topic ? "it goes to the dead-letter topic" : "it is skipped", count_));
  }
  if (has_topic) {
    if (transactions_) fit(letter);
    if (is_first) context_.waker()();
    fulgur::detail::will_write_behind(&unsent_.emplace_back(id.value_or(0), std::move(letter)),
                                      sizeof(Letters::value_type));
  }
  if (writer_ && unsent_.size() >= letters_per_write) send();
  if (id && !writer_) on_done_(*id);
}

void DeadLetters::fit(DeadLetter& letter) {
  while (stored_size(letter.to(config_.errors.topic)) > size_limit_.value_or(SIZE_MAX)) {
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
  if (!unsent_.empty()) send();
}

void DeadLetters::send() {
  const auto letters = std::make_shared<Letters>(std::exchange(unsent_, {}));
  unsent_.reserve(letters->size());
  const auto fill = [this, letters](std::size_t index, Outgoing& outgoing) {
    outgoing = (*letters)[index].second.to(config_.errors.topic);
  };
  if (writer_)
    return writer_->write(letters->size(), fill,
                          [this, letters](auto refusals) { settle(*letters, refusals); });
  transactions_->add_copies(letters->size(), fill);
  transactions_->after_commit([this, count = letters->size()] { written_.add(count); });
}

void DeadLetters::settle(Letters& letters, std::span<const Writer::Refusal> refusals) {
  std::vector<const WriteError*> errors(letters.size());
  for (const Writer::Refusal& refusal : refusals) errors[refusal.index] = &refusal.error;
  written_.add(letters.size() - refusals.size());
  for (std::size_t at = 0; at < letters.size(); ++at) {
    auto& [id, letter] = letters[at];
    if (errors[at]) {
      if (cut_down(letter, *errors[at])) unsent_.push_back(std::move(letters[at]));
    } else if (config_.errors.tolerates) {
      on_done_(id);
    } else if (stop_reason_.empty()) {
      stop_reason_ = letter.story() +
                     "; it is in the dead-letter topic and not committed, since errors.tolerance is none";
    }
  }
}

bool DeadLetters::cut_down(DeadLetter& letter, const WriteError& error) {
  using Form = DeadLetter::Form;
  const Form smallest = config_.oversize_dead_letters_as_coordinates && letter.has_coordinates()
                            ? Form::coordinates
                            : Form::no_context;
  if (error.cause != WriteError::Cause::too_large || letter.form() == smallest) {
    stop_reason_ =
        letter.story() + "; it is not committed, since its dead letter was refused: " + error.reason;
    return false;
  }
  letter.cut_down();
  if (letter.form() != Form::short_context) {
    context_.log(LogLevel::warning,
                 fmt::format("{}; its dead letter is too large, and is tried without {}", letter.story(),
                             letter.form() == Form::no_context ? "the error headers" : "the record"));
  }
  return true;
}

}  // namespace fulgur::kafka
