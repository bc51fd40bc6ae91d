// Threads: any task may use inbox(), and the timer thread the two calls that watch. The rest is the task's.
// Invariant: the counts of inputs and finished holds are given back only in publish(), after end_batch has
// returned and every child is counted.
#pragma once

#include <list>

#include "call_watch.hpp"
#include "inbox.hpp"
#include "outage.hpp"
#include "pace.hpp"
#include "task.hpp"
#include "verdicts.hpp"

namespace fulgur::detail {

/// What a Held and its task share. The handle reads only the first three.
struct Hold {
  Hold(BatchRef of_copy, std::shared_ptr<Doorbell> of_task)
      : copy(std::move(of_copy)), tuple(copy->rows().tuple(0)), doorbell(std::move(of_task)) {}

  const BatchRef copy;
  const Tuple tuple;
  const std::shared_ptr<Doorbell> doorbell;
  /// While it is open, the task has a count on the tuple's tree.
  bool open = true;
  TimePoint deadline;
  std::list<std::shared_ptr<Hold>>::iterator place;
};

/// Feeds a bolt from its inbox, and turns what the bolt says into counts and marks on tuple trees.
class BoltTask final : public Task, Caller {  // NOLINT(misc-multiple-inheritance): Caller is a mixin
 public:
  BoltTask(Supervisor& supervisor, Component& component, std::size_t index, std::unique_ptr<Bolt> bolt);

  void connect() override { outputs_.connect(*this, out_); }
  void discard() override;

  Inbox& inbox() { return inbox_; }
  CallWatch* watch() override { return &watch_; }
  std::size_t queued() const override { return inbox_.load(); }

  // For Collector.
  void give_verdict(Verdict&& verdict) override;
  std::shared_ptr<Hold> hold(const Value* row) override;
  void add_anchor(const Hold& hold) override;
  bool join_anchors(RowHead& joined) override;
  RowHead anchor_outside_execute() override;
  std::stop_token stop_token() override { return watch_.stop_token(); }

  // For HeldBatch.
  Verdict verdict_of_current_exception() { return verdict_of_exception(*this, broken_); }
  /// Applies a verdict to a tuple, and takes over the count that the caller had on its tree.
  void settle(const Tuple& tuple, Verdict&& verdict);
  void note_dropped(const Tuple& tuple) { dropped_.emplace_back(Batch::rows_of(tuple)); }
  void batch_finished(std::size_t tuples, bool acked);
  /// Keeps track of where the batch is moved to.
  void follow(HeldBatch& batch);

 private:
  bool open() override;
  bool turn(TimePoint until) override;
  void close(bool was_opened) override;

  bool takes_input() const;
  bool has_new_input();
  std::size_t rows_between_sends(TimePoint now);
  /// Publishes after each `step` rows.
  void execute_until(TimePoint until, std::size_t step, TimePoint& now);
  /// Executes the first rows of `input`, and splits them off.
  Delivery execute(Delivery& input, TimePoint& now);
  void make_room(const Rows& done, TimePoint now);
  void call_hook(Hook hook);
  void flush_bolt();
  void publish();
  void end_batch();
  void hand_over_batch();
  void follow_drain();
  /// Runs the bolt's code under the watch. If it does not end well, undoes its last call and returns why.
  template <class Call>
  std::optional<Verdict> attempt(const Rows* rows, Call user_code);

  void read_letters();
  void expire_holds(TimePoint now);
  void close_hold(Hold& hold);

  std::uint32_t call() const { return out_.call_.load(std::memory_order_relaxed); }

  RowHead join(std::vector<RowHead> anchors);
  void undo_call(const Verdict& verdict);
  /// Tuples of a destroyed HeldBatch share the verdict of the call that destroyed it, if it had one.
  void settle_dropped(const std::optional<Verdict>& of_call);

  void note_success(std::size_t tuples = 1);
  void note_successes() {
    if (const auto tuples = std::exchange(successes_, 0); tuples > 0)
      note_success(static_cast<std::size_t>(tuples));
  }
  void report_outage(const Tuple& tuple, std::string_view reason);
  void look_for_wanted();

  std::unique_ptr<Bolt> bolt_;
  const BoltTraits& traits_;
  Collector out_{*this};
  CallWatch watch_{out_.call_, out_.interrupted_};
  Appetite appetite_;
  /// Rows since the clock was read.
  std::size_t untimed_ = 0;
  RecentCount executed_count_;
  Outage outage_;
  LogThrottle notices_;
  TimePoint next_tick_ = TimePoint::max();
  /// It did not prepare, has met a fatal error or is closed, and gets no more calls.
  bool broken_ = false;
  bool needs_flush_ = false;

  /// What is left of the delivery last taken from the inbox.
  Delivery current_;
  /// Calls since the last publish(), and the inputs of those that returned.
  std::size_t unpublished_ = 0;
  std::vector<Delivery> executed_;
  /// Calls that returned without holding, which `outage_` has yet to hear of.
  std::int64_t successes_ = 0;
  /// Other counts to give back then.
  std::vector<Tree*> owed_;

  // About the running call.
  const Rows* running_rows_ = nullptr;
  bool in_end_batch_ = false;
  std::optional<RowHead> batch_anchor_;
  std::optional<Verdict> verdict_;
  std::optional<std::uint32_t> holding_call_;
  std::uint32_t anchoring_call_ = 0;
  std::vector<RowHead> anchored_to_;
  std::vector<RowHead> anchors_;
  bool has_stale_anchor_ = false;
  bool has_live_anchor_ = false;

  /// Oldest first, which is also the order of their deadlines.
  std::list<std::shared_ptr<Hold>> holds_;
  std::vector<Letter> letters_;
  std::size_t batch_held_ = 0;
  /// A sink has taken tuples just before the call that failed.
  bool follows_taken_tuples_ = false;
  std::vector<std::weak_ptr<const HeldBatch*>> batches_;
  std::vector<Delivery> dropped_;

  alignas(64) Inbox inbox_;
};

}  // namespace fulgur::detail
