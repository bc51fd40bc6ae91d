#include "dead_letter.hpp"

#include <fmt/format.h>

#include <forward_list>

#include "fulgur/detail/lookahead.hpp"
#include "fulgur/kafka/common_headers.hpp"

namespace fulgur::kafka {
namespace {

constexpr std::size_t longest_reason = 4096;
constexpr std::size_t short_reason = 128;
constexpr std::size_t usual_block_bytes = 60'000;
constexpr std::size_t recent_accounts = 12;

constexpr std::string_view topic_header = "__connect.errors.topic";
constexpr std::string_view reason_header = "__connect.errors.exception.message";
constexpr std::string_view trace_header = "__connect.errors.exception.stacktrace";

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

std::int64_t epoch_ms(Timestamp time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

std::string trace_of(const Failure& failure) {
  if (failure.reason.size() <= longest_reason) return to_string(failure);
  Failure shorter = failure;
  shorter.reason = cut(failure.reason, longest_reason);
  return to_string(shorter);
}

void add_number(HeaderList& list, std::string_view name, std::int64_t number) {
  const fmt::format_int digits(number);
  list.add(name, std::string_view(digits.data(), digits.size()));
}

}  // namespace

/// The headers that say what went wrong and when. In a flood they are the same for many letters.
struct DeadLetter::Account {
  Account(Sender& sender, Failure of_failure, std::int64_t of_time)
      : failure(std::move(of_failure)), time(of_time), headers(write(sender)) {}

  Headers write(Sender& sender) const {
    HeaderList& list = sender.account_scratch;
    list.clear();
    list.add("__connect.errors.connector.name", sender.topology);
    add_number(list, "__connect.errors.task.id", failure.task);
    list.add("__connect.errors.stage", failure.stage);
    list.add("__connect.errors.class.name", failure.component);
    list.add("__connect.errors.exception.class.name", cut(exception_of(failure), 256));
    list.add(reason_header, cut(failure.reason, longest_reason));
    list.add(trace_header, trace_of(failure));
    add_number(list, "__fulgur.errors.version", 1);
    add_number(list, "__fulgur.errors.attempts", failure.attempts);
    add_number(list, "__fulgur.errors.time", time);
    list.add("__fulgur.errors.group", sender.group);
    return list.view();
  }

  const Failure failure;
  const std::int64_t time;
  const CommonHeaders headers;
};

struct DeadLetter::Block {
  const CommonHeaders& headers_for(Sender& sender, const Failure& failure, std::int64_t time) {
    std::size_t looks = 0;
    for (const Account& account : accounts) {
      if (account.time != time || ++looks > recent_accounts) break;
      if (account.failure == failure) return account.headers;
    }
    return accounts.emplace_front(sender, failure, time).headers;
  }

  /// The sender's newest block or a new one, with room for so many bytes and the failure's headers.
  static std::pair<std::shared_ptr<Block>, const CommonHeaders*> with_room(Sender& sender, std::size_t size,
                                                                           const Failure& failure,
                                                                           std::int64_t time) {
    for (std::shared_ptr<Block> block = sender.block;; block = nullptr) {
      if (!block) block = std::make_shared<Block>();
      const CommonHeaders& headers = block->headers_for(sender, failure, time);
      const std::size_t needed = size + std::string_view(headers.view()).size();
      if (!block->bytes) {
        block->allocate(std::max(needed, usual_block_bytes));
        // A large one must not stay for good.
        sender.block = needed < usual_block_bytes ? block : nullptr;
      }
      if (needed > block->room.size()) continue;
      fulgur::detail::will_write_behind(block->room.data(), needed);
      return {std::move(block), &headers};
    }
  }

  void allocate(std::size_t size) {
    bytes = std::make_unique_for_overwrite<char[]>(size);
    room = {bytes.get(), size};
  }

  std::string_view keep(std::string_view text) {
    const std::string_view kept(room.data(), text.copy(room.data(), text.size()));
    room = room.subspan(kept.size());
    return kept;
  }

  std::unique_ptr<char[]> bytes;
  std::span<char> room;
  /// Newest first.
  std::forward_list<Account> accounts;
};

// Flattened, so that copying each name is a few moves.
[[gnu::flatten]] DeadLetter::DeadLetter(Sender& sender, const Record& record, const Failure& failure,
                                        Timestamp failed_at)
    : offset_(record.offset), partition_(record.partition), adds_context_(sender.adds_context) {
  HeaderList& list = sender.scratch;
  list.clear();
  for (const Header& header : record.headers) {
    // A record that fails again would otherwise grow with each round.
    const bool is_context =
        header.name.starts_with("__connect.errors.") || header.name.starts_with("__fulgur.errors.");
    if (!is_context || !adds_context_) list.add(header.name, header.value);
  }
  own_bytes_ = static_cast<std::uint32_t>(std::string_view(list).size());
  if (record.partition >= 0) {
    list.add(topic_header, record.topic);
    add_number(list, "__connect.errors.partition", record.partition);
    add_number(list, "__connect.errors.offset", record.offset);
  }
  failure_at_ = static_cast<std::uint32_t>(std::string_view(list).size());
  if (record.timestamp) add_number(list, "__fulgur.errors.record.timestamp", epoch_ms(*record.timestamp));

  const std::size_t size = Outgoing{"", record.key, record.value, list.view()}.bytes();
  std::tie(block_, failure_headers_) = Block::with_room(sender, size, failure, epoch_ms(failed_at));
  if (record.key) key_ = block_->keep(*record.key);
  if (record.value) value_ = block_->keep(*record.value);
  const char* first = block_->keep(std::string_view(list).substr(0, failure_at_)).data();
  block_->keep(failure_headers_->view());
  block_->keep(std::string_view(list).substr(failure_at_));
  headers_ = {first, block_->room.data()};
}

void DeadLetter::cut_down() {
  form_ = static_cast<Form>(static_cast<int>(form_) + 1);
  if (form_ == Form::no_context) return;
  shortened_ = std::make_unique<HeaderList>(form_ == Form::coordinates ? Headers() : own_headers());
  for (auto [name, bytes] : context()) {
    if (name == reason_header) bytes = cut(*bytes, short_reason);
    if (name == trace_header) bytes = "";
    shortened_->add(name, bytes);
  }
  if (form_ == Form::coordinates) shortened_->add("__fulgur.errors.record.omitted", "true");
}

Outgoing DeadLetter::to(std::string_view dead_letter_topic) const {
  if (form_ == Form::coordinates) return {dead_letter_topic, std::nullopt, std::nullopt, shortened_->view()};
  if (form_ == Form::no_context || !adds_context_) return {dead_letter_topic, key_, value_, own_headers()};
  if (form_ == Form::short_context) return {dead_letter_topic, key_, value_, shortened_->view()};
  return {dead_letter_topic, key_, value_, Headers(headers_), -1, failure_at_, failure_headers_};
}

std::string DeadLetter::story() const {
  return fmt::format("{} {}",
                     has_coordinates() ? coordinates(*context().last(topic_header), partition_, offset_)
                                       : "a tuple of a stateful bolt",
                     *context().last(trace_header));
}

Record as_consumed(const Tuple& record) {
  return {record[topic],  static_cast<std::int32_t>(record[partition]),
          record[offset], record[key],
          record[value],  record[timestamp],
          record[headers]};
}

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

std::string coordinates(std::string_view of_topic, std::int64_t of_partition, std::int64_t at) {
  return fmt::format("topic \"{}\" partition {} offset {}", of_topic, of_partition, at);
}

}  // namespace fulgur::kafka
