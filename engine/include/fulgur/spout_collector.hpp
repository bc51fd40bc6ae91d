#pragma once

#include "fulgur/detail/emitter.hpp"

namespace fulgur {
namespace detail {
class SpoutTask;
}

/// The spout's own name for a record. It comes back with the record's outcome.
using MessageId = std::uint64_t;
/// Records whose effects are released in the order of their emits, such as a partition; see staging.hpp.
using Lane = std::uint32_t;

/// A spout's way out. The engine keeps each tracked tuple and replays it after a failure.
class SpoutCollector : public detail::Emitter {
 public:
  /// Emits a tracked record.
  template <class... T, class... Given>
  void emit(MessageId id, const Stream<false, T...>& stream, Given&&... values) {
    detail::Cursor& cursor = open(stream.key(), stream.name());
    cursor.append<T...>(root_in(cursor), std::forward<Given>(values)...);
    count(cursor, id);
  }

  /// The same with id 0, for a spout that does not ask for outcomes.
  template <class... T, class... Given>
  void emit(const Stream<false, T...>& stream, Given&&... values) {
    emit(0, stream, std::forward<Given>(values)...);
  }

  /// The same, on a stream that was declared at run time.
  void emit(MessageId id, const StreamInfo& stream, std::span<const Value> values);

  /// The same, to task number `task` (from 0) of each subscriber.
  template <class... T, class... Given>
  void emit_direct(MessageId id, int task, const Stream<true, T...>& stream, Given&&... values) {
    detail::Cursor& cursor = open(stream.key(), stream.name());
    cursor.append<T...>(root_in(cursor, checked_target(cursor, task)), std::forward<Given>(values)...);
    count(cursor, id);
  }

  /// Emits a tuple that is never replayed, has no outcome and does not count as pending.
  template <class... T, class... Given>
  void emit_untracked(const Stream<false, T...>& stream, Given&&... values) {
    detail::Cursor& cursor = open(stream.key(), stream.name());
    cursor.append<T...>({}, std::forward<Given>(values)...);
    count(cursor, 0);
  }
  /// The same, to task number `task` (from 0) of each subscriber.
  template <class... T, class... Given>
  void emit_untracked(int task, const Stream<true, T...>& stream, Given&&... values) {
    detail::Cursor& cursor = open(stream.key(), stream.name());
    cursor.append<T...>({.target = checked_target(cursor, task)}, std::forward<Given>(values)...);
    count(cursor, 0);
  }

  /// Whether the engine wants another record now. A spout that emits many in one call stops when it does not.
  bool has_room() const { return emitted_ < room_ && !interrupted_.load(std::memory_order_relaxed); }
  /// How many records were emitted since the engine last took them.
  std::size_t emitted() const { return emitted_; }

  /// There will be no more records. The run ends when every spout has said so and all are finished.
  void finish();
  /// Until it is woken or this time has passed, a spout that had nothing to emit is not asked again.
  /// Without it the engine asks every 1 to 16 ms.
  void idle_for(Duration longest) { idle_for_ = longest; }
  /// While set, bolts are asked to flush, so that the pending records finish soon.
  void request_flush(bool requested);
  /// Asks bolts to flush once, right behind what has been emitted.
  void hurry() { hurries_ = true; }
  /// Asks `wants` now of each record that waits for its replay, and not only when that is due.
  void drop_unwanted() { drops_unwanted_ = true; }
  /// For a spout that commits transactions: the following emits are in this lane.
  void use_lane(Lane lane) { lane_ = lane; }
  /// While set, a stop waits (up to its deadline) for work of the spout's own.
  void set_busy(bool busy) { busy_ = busy; }

 private:
  friend class detail::SpoutTask;
  explicit SpoutCollector(detail::SpoutTask& task) : task_(task) {}

  detail::RowHead root_in(const detail::Cursor& cursor, std::uint16_t target = 0) const {
    return {cursor.cohort, static_cast<std::uint16_t>(cursor.roots), target, lane_};
  }
  void count(detail::Cursor& cursor, MessageId id) {
    detail::will_write_behind(cursor.ids + cursor.roots, sizeof id);
    cursor.ids[cursor.roots++] = id;
    ++emitted_;
  }

  detail::SpoutTask& task_;
  std::size_t emitted_ = 0;
  std::size_t room_ = 0;
  Duration idle_for_{};
  Lane lane_ = 0;
  bool busy_ = false;
  bool hurries_ = false;
  bool drops_unwanted_ = false;
};

}  // namespace fulgur
