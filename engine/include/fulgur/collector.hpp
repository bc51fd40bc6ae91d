#pragma once

#include <initializer_list>
#include <stop_token>

#include "fulgur/held.hpp"

namespace fulgur {
namespace detail {

/// Rows of one batch on their way through one task.
struct Rows {
  Batch* batch;
  const Layout* layout;
  const Value* cells;
  /// The row numbers, where a grouping gave the task only some; null for a plain range.
  const std::uint16_t* picks;
  std::uint32_t stride;
  std::uint32_t begin;
  std::uint32_t end;

  std::uint32_t size() const { return end - begin; }
  const Value* row(std::uint32_t at) const { return cells + std::size_t{stride} * (picks ? picks[at] : at); }
  Tuple tuple(std::uint32_t at) const { return {row(at), layout, batch}; }
};

class Bolt;
class Caller;
class StateTask;

}  // namespace detail

/// A bolt's way out. Unless the bolt says otherwise here, its input is acked when the call returns.
class Collector : public detail::Emitter {
 public:
  /// Emits a tuple anchored to the input. In end_batch it is anchored to every input of the batch; in
  /// tick, flush and wake there is no input, so it is untracked.
  template <class... T, class... Given>
  void emit(const Stream<false, T...>& stream, Given&&... values) {
    open(stream.key(), stream.name()).template append<T...>(child(), std::forward<Given>(values)...);
  }

  /// The same, on a stream that was declared at run time.
  void emit(const StreamInfo& stream, std::span<const Value> values);

  /// The same, to task number `task` (from 0) of each subscriber.
  template <class... T, class... Given>
  void emit_direct(int task, const Stream<true, T...>& stream, Given&&... values) {
    detail::Cursor& cursor = open(stream.key(), stream.name());
    detail::RowHead head = child();
    head.target = checked_target(cursor, task);
    cursor.append<T...>(head, std::forward<Given>(values)...);
  }

  /// Emits a tuple that no record waits for, and whose failure replays nothing.
  template <class... T, class... Given>
  void emit_untracked(const Stream<false, T...>& stream, Given&&... values) {
    open(stream.key(), stream.name()).template append<T...>(child_of({}), std::forward<Given>(values)...);
  }

  /// Emits a tuple anchored to each of `anchors`, a range of Held or a list such as `{&left, &right}`.
  /// If it fails, all their records are replayed.
  template <class Anchors = std::initializer_list<const Held*>, class... T, class... Given>
  void emit_anchored(const Anchors& anchors, const Stream<false, T...>& stream, Given&&... values) {
    append_anchored<T...>(open(stream.key(), stream.name()), anchors, 0, std::forward<Given>(values)...);
  }
  /// The same, to task number `task` (from 0) of each subscriber.
  template <class Anchors = std::initializer_list<const Held*>, class... T, class... Given>
  void emit_anchored(const Anchors& anchors, int task, const Stream<true, T...>& stream, Given&&... values) {
    detail::Cursor& cursor = open(stream.key(), stream.name());
    append_anchored<T...>(cursor, anchors, checked_target(cursor, task), std::forward<Given>(values)...);
  }

  /// Takes the input over, to finish it later.
  [[nodiscard]] Held hold();

  /// It might work next time: drops this call's emits and replays the record after a backoff.
  void fail(std::string reason);
  /// The record is bad: drops this call's emits and gives the record up at once.
  void reject(std::string reason);
  /// Nothing is wrong with the record: waits, and offers this tuple again. No attempt is used up.
  void unavailable(std::string reason);

  /// Set when the running call passes its timeout, or the topology gives up waiting for it.
  std::stop_token stop_token();

  /// While paused, the bolt gets no tuples and pressure builds towards the spout.
  void pause_input(bool paused) {
    input_paused_ = paused;
    if (paused) interrupted_.store(true, std::memory_order_relaxed);
  }

 private:
  friend class detail::Bolt;
  friend class detail::BoltTask;
  friend class detail::StateTask;
  explicit Collector(detail::Caller& task) : task_(task) {}

  void begin_call() { call_.store(call_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

  detail::RowHead child() { return child_of(input_ ? detail::head_of(input_) : anchor_outside_execute()); }
  detail::RowHead child_of(detail::RowHead parent) const {
    return {parent.tree, parent.root, 0, call_.load(std::memory_order_relaxed)};
  }
  template <class... T, class Anchors, class... Given>
  void append_anchored(detail::Cursor& cursor, const Anchors& anchors, std::uint16_t target,
                       Given&&... values) {
    for (const auto& anchor : anchors) add_anchor(anchor);
    detail::RowHead head{};
    if (!join_anchors(head)) return;
    head = child_of(head);
    head.target = target;
    cursor.append<T...>(head, std::forward<Given>(values)...);
  }
  detail::RowHead anchor_outside_execute();
  void add_anchor(const Held& held);
  void add_anchor(const Held* held) { add_anchor(*held); }
  /// False if every anchor has timed out: their records are on their way again.
  bool join_anchors(detail::RowHead& joined);

  detail::Caller& task_;
  const Value* input_ = nullptr;
  /// Counts calls. The watchdog reads it, to see one that does not end.
  std::atomic<std::uint32_t> call_ = 0;
  bool input_paused_ = false;
};

}  // namespace fulgur
