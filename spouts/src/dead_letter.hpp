// What a dead letter holds. Users store these, so docs/dead-letters.md gives the format.
#pragma once

#include <memory>
#include <span>

#include "fulgur/errors.hpp"
#include "fulgur/kafka/client.hpp"

namespace fulgur::kafka {

/// A record that was given up, with the headers that say why.
class DeadLetter {
 public:
  /// What it holds, as it is cut down to fit.
  enum class Form : std::uint8_t { whole, short_context, no_context, coordinates };

  /// Letters come and go in order, so neighbours share their memory, and the headers that tell of a failure.
  struct Block;

  /// What the letters of one spout task share.
  struct Sender {
    std::string topology;
    std::string group;
    /// Whether the error headers are written, in place of any that the record had.
    bool adds_context;
    HeaderList scratch{};
    HeaderList account_scratch{};
    /// The newest.
    std::shared_ptr<Block> block{};
  };

  /// A record whose partition is below 0 was not consumed, and has no coordinates.
  DeadLetter(Sender& sender, const Record& record, const Failure& failure, Timestamp failed_at);

  Form form() const { return form_; }
  bool has_coordinates() const { return partition_ >= 0; }
  /// Goes on to the next form.
  void cut_down();
  /// Valid until it is cut down or destroyed. It gets today's timestamp, since the original's could make it
  /// expire at once.
  Outgoing to(std::string_view dead_letter_topic) const;
  /// Which record it is, and why that was given up.
  std::string story() const;

 private:
  struct Account;
  Headers own_headers() const { return Headers(headers_.substr(0, own_bytes_)); }
  Headers context() const { return Headers(headers_.substr(own_bytes_)); }

  std::shared_ptr<Block> block_;
  Bytes key_;
  Bytes value_;
  /// The record's own, and then the context.
  std::string_view headers_;
  std::uint32_t own_bytes_ = 0;
  /// Where the headers of the failure begin.
  std::uint32_t failure_at_ = 0;
  const CommonHeaders* failure_headers_ = nullptr;
  /// For the forms with a short context.
  std::unique_ptr<HeaderList> shortened_;
  std::int64_t offset_;
  std::int32_t partition_;
  bool adds_context_;
  Form form_ = Form::whole;
};

/// The record that a KafkaSpout's tuple holds.
Record as_consumed(const Tuple& record);
/// For a tuple that is no record. Its fields become the key and value, if they have those names, or headers.
OwnedRecord as_record(const Tuple& tuple);

/// Such as `topic "orders" partition 3 offset 17`.
std::string coordinates(std::string_view of_topic, std::int64_t of_partition, std::int64_t at);

}  // namespace fulgur::kafka
