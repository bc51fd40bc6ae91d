#pragma once

#include "dead_letter.hpp"
#include "fulgur/kafka/writer.hpp"
#include "fulgur/metrics.hpp"
#include "spout_config.hpp"
#include "transaction_writer.hpp"

namespace fulgur::kafka {

/// Deals with the records that the engine gives up: writes each to the dead-letter topic, skips it, or stops
/// the topology. A record is done only when the broker has confirmed its dead letter.
class DeadLetters {
 public:
  /// `topic_config` is that of the dead-letter topic, if there is one. `emitted` counts the spout's records.
  DeadLetters(const SpoutConfig& config, const Properties& topic_config, const std::uint64_t& emitted,
              TaskContext& context, std::function<void(MessageId)> on_done);

  /// With exactly-once, letters join that writer's transactions, and their records are done at once.
  void write_to(TransactionWriter& transactions) { transactions_ = &transactions; }
  /// The transaction that they were meant for is lost.
  void forget() { unsent_.clear(); }
  std::optional<std::size_t> size_limit() const { return size_limit_; }

  /// Without an id it has had its outcome already, and may be a stateful bolt's tuple in place of a record.
  void give_up(std::optional<MessageId> id, const Tuple& record, const Failure& failure);
  /// Sends what was given up since the last call, and takes in delivery reports.
  void poll();
  bool idle() const { return unsent_.empty() && (!writer_ || writer_->idle()); }
  bool congested() const { return writer_ && writer_->congested(); }

 private:
  using Letters = std::vector<std::pair<MessageId, DeadLetter>>;

  void check_share();
  void send();
  /// A transaction cannot find out by trying.
  void fit(DeadLetter& letter);

  void settle(Letters& letters, std::span<const Writer::Refusal> refusals);
  /// Returns false, with a reason to stop, if it cannot be.
  bool cut_down(DeadLetter& letter, const WriteError& error);

  const SpoutConfig& config_;
  DeadLetter::Sender sender_;
  const std::optional<std::size_t> size_limit_;
  const std::uint64_t& emitted_;
  TaskContext& context_;
  std::function<void(MessageId)> on_done_;
  Counter& written_ = context_.counter("dead_letters", "Dead letters that the cluster has confirmed.");
  Letters unsent_;
  Timestamp failed_at_;
  std::optional<Writer> writer_;
  TransactionWriter* transactions_ = nullptr;
  std::string stop_reason_;
  std::uint64_t count_ = 0;
  std::uint64_t window_ = 0;
  std::uint64_t in_window_ = 0;
  LogThrottle notices_;
};

}  // namespace fulgur::kafka
