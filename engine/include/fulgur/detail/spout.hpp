// Turns a user's spout into the interface that the engine calls.
#pragma once

#include "fulgur/detail/bolt.hpp"
#include "fulgur/errors.hpp"
#include "fulgur/spout_collector.hpp"

namespace fulgur {
/// What a spout's `transactions()` says; see fulgur/staging.hpp. State and cluster groupings need them.
enum class Transactions : std::uint8_t { unknown, never, if_needed, always };
}  // namespace fulgur

namespace fulgur::detail {

struct SpoutTraits {
  std::vector<StreamInfo> emits;
  /// Names a record in messages. Any thread may call it.
  std::string (*describe)(const Tuple& record) = nullptr;
  /// The spout's own say in the retry policy.
  RetryPolicy retry;
  bool hears_failures = false;
  Transactions transactions = Transactions::unknown;
  /// Whether it has turned out to commit them.
  bool stages = false;
};

/// Aligned as Bolt is.
class alignas(cache_line) Spout {
 public:
  virtual ~Spout() = default;
  virtual SpoutTraits traits(const RetryPolicy& retry) const = 0;
  virtual void open(TaskContext& context) = 0;
  virtual void set_active(bool active) = 0;
  /// Asks for records until there is no room, or a call emits none.
  virtual void next_tuples(SpoutCollector& out) = 0;
  virtual void wake(SpoutCollector& out) = 0;
  virtual void released() = 0;
  virtual void ack(std::span<const MessageId> ids) = 0;
  virtual void fail(MessageId id, const Tuple& record, const Failure& failure) = 0;
  virtual void abandon(MessageId id) = 0;
  virtual bool wants(MessageId id) = 0;
  virtual void close() = 0;
};

template <class S>
concept HasNextTuple = requires(S spout, SpoutCollector& out) { spout.next_tuple(out); };
template <class S>
concept IsSpout = HasNextTuple<S> || std::is_invocable_v<S&, SpoutCollector&>;

template <class S>
class SpoutAdapter final : public Spout {
  static_assert(IsSpout<S>, "a spout needs next_tuple(fulgur::SpoutCollector&)");
  static constexpr bool has_fail = requires { &S::fail; };

 public:
  template <class Make>
  explicit SpoutAdapter(Make& make) : spout_(make()) {}

  SpoutTraits traits(const RetryPolicy& retry) const override {
    SpoutTraits traits{.emits = {}, .retry = retry, .hears_failures = has_fail};
    if constexpr (requires { spout_.emits; }) collect_streams(traits.emits, spout_.emits);
    if constexpr (requires { &S::describe; }) traits.describe = &S::describe;
    if constexpr (requires { &S::adjust_retry; }) spout_.adjust_retry(traits.retry);
    if constexpr (requires { &S::transactions; }) traits.transactions = spout_.transactions();
    return traits;
  }

  void open([[maybe_unused]] TaskContext& context) override {
    if constexpr (requires { &S::open; }) spout_.open(context);
  }

  void set_active([[maybe_unused]] bool active) override {
    if constexpr (requires { &S::activate; }) {
      if (active) spout_.activate();
    }
    if constexpr (requires { &S::deactivate; }) {
      if (!active) spout_.deactivate();
    }
  }

  void next_tuples(SpoutCollector& out) override {
    for (std::size_t before = out.emitted() + 1; before != out.emitted() && out.has_room();) {
      before = out.emitted();
      if constexpr (HasNextTuple<S>) {
        spout_.next_tuple(out);
      } else {
        spout_(out);
      }
    }
  }

  void wake([[maybe_unused]] SpoutCollector& out) override {
    if constexpr (requires { &S::wake; }) spout_.wake(out);
  }

  void released() override {
    if constexpr (requires { &S::released; }) spout_.released();
  }
  void ack([[maybe_unused]] std::span<const MessageId> ids) override {
    if constexpr (requires { &S::ack; }) {
      for (const MessageId id : ids) spout_.ack(id);
    }
  }

  void fail([[maybe_unused]] MessageId id, [[maybe_unused]] const Tuple& record,
            [[maybe_unused]] const Failure& failure) override {
    if constexpr (has_fail) spout_.fail(id, record, failure);
  }

  void abandon([[maybe_unused]] MessageId id) override {
    if constexpr (requires { &S::abandon; }) spout_.abandon(id);
  }

  bool wants([[maybe_unused]] MessageId id) override {
    if constexpr (requires { &S::wants; }) return spout_.wants(id);
    return true;
  }

  void close() override {
    if constexpr (requires { &S::close; }) spout_.close();
  }

 private:
  S spout_;
};

}  // namespace fulgur::detail
