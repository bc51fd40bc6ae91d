#pragma once

#include "fulgur/topology.hpp"
#include "lanes.hpp"
#include "pace.hpp"
#include "pending.hpp"
#include "task.hpp"

namespace fulgur::detail {

class Coordinator;

/// Asks a spout for records while there is room, replays those that fail, and tells it each one's outcome.
class SpoutTask : public Task {
 public:
  SpoutTask(Supervisor& supervisor, Component& component, std::size_t index, std::unique_ptr<Spout> spout);

  ~SpoutTask() override;

  void connect() override;
  void discard() override;

  /// Any task may call these three.
  void attempt_ended(Tree& tree, Task* by);
  std::string describe(Root& root) const;
  void add_to(Totals& totals) const;

  void finish();
  void request_flush(bool requested);
  void watch_partitions(std::vector<PartitionProgress> partitions);

  /// Null unless the topology commits transactions.
  Coordinator* coordinator() const { return coordinator_; }
  /// Only if its roots' tuples may be staged. Then that gives them their outcomes, through the next three.
  Lanes& lanes() { return *lanes_; }
  void tell_acked(std::span<const MessageId> ids);
  /// Returns whether the spout could deal with it.
  bool tell_given_up(MessageId id, const Tuple& record, const Failure& failure);
  /// Returns whether the spout still wanted it.
  bool tell_abandoned(MessageId id);

 protected:
  void connect_to(Emitter& emitter);
  bool open() override;
  bool turn(TimePoint until) override;
  void close(bool was_opened) override;

  void set_active(bool active);
  bool emit_until(TimePoint until, TimePoint& now);
  std::size_t room(TimePoint now);
  /// The records and bytes that count against its limits.
  std::pair<std::size_t, std::size_t> load() const;
  bool has_room();
  /// `lane` is that of every root, if they do not name their own.
  void publish(TimePoint now, std::optional<Lane> lane = {});
  void drop_unwanted();
  void release_staged(TimePoint now);
  void end_turn(TimePoint now);
  /// A root that was wanted has been abandoned.
  bool cut_short() const { return cut_short_; }
  void replay_due(TimePoint now);
  void follow_drain();

  void collect_outcomes(TimePoint now);
  void conclude(Cohort& cohort, TimePoint now);
  void conclude(Root& root, TimePoint now);
  void give_up(Root& root, const Failure& failure);
  void report_failure(Root& root, bool given_up, TimePoint now);
  void ack(std::span<const MessageId> ids, Duration took);
  void abandon(Root& root);
  bool wanted(MessageId id);
  std::string describe(MessageId id, const Tuple& record) const;
  /// Calls the spout, unless it is closed or never opened.
  template <class Call>
  bool tell(std::string_view hook, Call call) {
    share_fed();
    return listening_ && guard(hook, call);
  }

  std::unique_ptr<Spout> spout_;
  SpoutCollector out_{*this};
  Pending pending_;
  std::unique_ptr<Lanes> lanes_;
  std::unique_ptr<Coordinator> own_coordinator_;
  Coordinator* coordinator_ = nullptr;
  Appetite appetite_;
  RecentCount outcomes_;
  Duration idle_backoff_{};
  /// Replays that have a backoff go no sooner.
  TimePoint next_replays_;
  LogThrottle replay_notices_;
  bool listening_ = false;
  bool active_ = false;
  bool finished_ = false;
  bool settled_ = false;
  bool cut_short_ = false;
  bool wants_flush_ = false;

  Tally emitted_, acked_, replayed_, given_up_, abandoned_;
  /// A stack of trees whose count has reached zero.
  alignas(64) std::atomic<Tree*> ended_ = nullptr;
};

}  // namespace fulgur::detail
