// The turn of a BoltTask. Verdicts and held tuples are in bolt_verdicts.cpp and bolt_holds.cpp.
#include "bolt_task.hpp"

#include "supervisor.hpp"

namespace fulgur::detail {

BoltTask::BoltTask(Supervisor& supervisor, Component& component, std::size_t index,
                   std::unique_ptr<Bolt> bolt)
    : Task(supervisor, component, static_cast<int>(index)),
      bolt_(std::move(bolt)),
      traits_(component.bolt),
      outage_(component, supervisor.options()),
      inbox_(supervisor.options().queue_capacity) {
  meter().works_later = traits_.takes_batches;
}

bool BoltTask::open() {
  broken_ = !guard("prepare", [&] { bolt_->prepare(context_); });
  if (const auto& period = component().tick_period) next_tick_ = now() + *period;
  return !broken_;
}

bool BoltTask::turn(TimePoint until) {
  TimePoint now = this->now();
  meter().begin_turn(now);
  untimed_ = 0;
  read_letters();
  expire_holds(now);
  if (const auto& period = component().tick_period; period && now >= next_tick_) {
    // Ticks that were missed are not made up for.
    next_tick_ += *period * (1 + (now - next_tick_) / *period);
    call_hook(Hook::tick);
  }
  if (take_wake(now)) call_hook(Hook::wake);
  const std::size_t step = rows_between_sends(now);
  publish();
  execute_until(until, step, now);
  publish();
  follow_drain();
  if (meter().asked) look_for_wanted();

  TimePoint next = next_tick_;
  if (!holds_.empty()) next = std::min(next, holds_.front()->deadline);
  if (outage_.waiting(now)) next = std::min(next, outage_.resume_at());
  if (next != TimePoint::max()) turn_at(next, now);
  return takes_input() && !outage_.waiting(now) && (has_new_input() || outage_.has_tuples());
}

bool BoltTask::takes_input() const { return !outputs_.blocked() && (!out_.input_paused_ || broken_); }

bool BoltTask::has_new_input() {
  if (current_.empty()) current_ = inbox_.pop();
  return !current_.empty();
}

std::size_t BoltTask::rows_between_sends(TimePoint now) {
  if (!outputs_.blocked()) return outputs_.full_rows();
  // A whole batch could be seconds of work for a slow receiver.
  executed_count_.note(0, now);
  return std::min<std::size_t>(outputs_.full_rows(), 16 + executed_count_.count());
}

void BoltTask::execute_until(TimePoint until, std::size_t step, TimePoint& now) {
  // The count of rounds ends a turn when the clock is a test's, and stands still.
  for (int round = 0; round < 1024 && takes_input() && !supervisor().closing(); ++round) {
    const Outage::Next next = outage_.next(has_new_input(), now);
    if (next == Outage::Next::nothing) return;
    if (next == Outage::Next::old_tuple) {
      Delivery old = outage_.take_old();
      execute(old, now);
    } else {
      const Delivery done = execute(current_, now);
      make_room(done, now);
    }
    if (unpublished_ >= step || outputs_.worth_sending()) publish();
    if (now >= until) return;
  }
}

Delivery BoltTask::execute(Delivery& input, TimePoint& now) {
  Rows rows = input;
  const bool single = outage_.inferred() || rows.batch->has_rows_that_go_alone();
  rows.end = rows.begin + (single ? 1 : std::min(rows.size(), appetite_.rows()));
  const Tree* first_tree = single ? head_of(rows.row(rows.begin)).tree : nullptr;
  const bool alone = single && (outage_.inferred() || (first_tree && first_tree->alone));
  if (alone) flush_bolt();
  if (broken_) {
    drop(input);
    return input.take_front(input.size());
  }

  const std::uint32_t call_before = call();
  std::optional<Verdict> verdict =
      attempt(&rows, [&] { bolt_->execute(component().input_of(*rows.layout).handler, rows, out_); });
  Delivery done = input.take_front(call() - call_before);
  // Each verdict ends the loop, and in a flood of them the clock would be read for every row.
  untimed_ += done.size();
  if (!verdict || verdict->failure.cause != Failure::Cause::rejected || input.empty() ||
      untimed_ >= appetite_.rows()) {
    const TimePoint began = std::exchange(now, this->now());
    appetite_.note(std::exchange(untimed_, 0), now - began);
  }
  needs_flush_ = true;
  unpublished_ += done.size();
  meter().executed += done.size();

  if (const std::uint32_t returned = done.size() - (verdict ? 1 : 0)) {
    executed_.push_back(done);
    executed_.back().end = done.begin + returned;
    successes_ += returned;
  }
  if (verdict) {
    follows_taken_tuples_ = traits_.takes_batches && !executed_.empty();
    // The calls before it come first, so that a streak of failures is really one.
    traits_.has_end_batch || traits_.takes_batches ? publish() : note_successes();
    settle(done.tuple(done.end - 1), *std::move(verdict));
  }
  if (alone) flush_bolt();
  return done;
}

void BoltTask::make_room(const Rows& done, TimePoint now) {
  // The recent count keeps the queue short while the task is quick but held up by those after it.
  executed_count_.note(done.size(), now);
  // Rows that wait behind many more than a full batch have left the cache by their turn.
  const std::size_t paced_rows =
      2 * std::min<std::size_t>({appetite_.rows(), 1 + executed_count_.count(), cached_rows(done.stride)});
  if (!inbox_.done_with(done, paced_rows)) return;
  for (const Component::Input& input : component().inputs) {
    for (Task* sender : input.from->tasks) {
      if (sender->waits_for_room()) feed(*sender);
    }
  }
}

template <class Call>
std::optional<Verdict> BoltTask::attempt(const Rows* rows, Call user_code) {
  share_fed();
  running_rows_ = rows;
  outputs_.set_input(rows ? rows->batch : nullptr);
  watch_.begin(rows);
  if (!rows) out_.begin_call();
  try {
    user_code();
  } catch (...) {
    verdict_ = verdict_of_current_exception();
  }
  const bool timed_out = watch_.end() && !traits_.takes_batches;
  out_.input_ = nullptr;
  running_rows_ = nullptr;
  outputs_.set_input(nullptr);
  if (timed_out &&
      !(verdict_ && (verdict_->unavailable || verdict_->failure.cause == Failure::Cause::rejected))) {
    verdict_ = make_timeout("the call took longer than", component());
  }
  if (verdict_) undo_call(*verdict_);
  settle_dropped(verdict_);
  holding_call_.reset();
  anchored_to_.clear();
  return std::exchange(verdict_, std::nullopt);
}

void BoltTask::call_hook(Hook hook) {
  if (broken_) return;
  const std::optional<Verdict> verdict = attempt(nullptr, [&] { bolt_->call(hook, out_); });
  if (!verdict || broken_) return;
  // A flush that went wrong is tried again in the next wave.
  needs_flush_ = needs_flush_ || hook == Hook::flush;
  if (notices_.allows(now()))
    log(LogLevel::warning, "a call without a tuple failed: " + verdict->failure.reason);
}

void BoltTask::flush_bolt() {
  publish();
  if (!std::exchange(needs_flush_, false)) return;
  call_hook(Hook::flush);
  read_letters();
  publish();
}

void BoltTask::publish() {
  unpublished_ = 0;
  if (!executed_.empty() && traits_.takes_batches) hand_over_batch();
  if (!executed_.empty() && traits_.has_end_batch) end_batch();
  note_successes();
  outputs_.take_batches([&](Batch& batch) { outputs_.dispatch(batch); });
  outputs_.flush();
  for (const Delivery& rows : executed_) {
    for_each_tree(rows, [&](Tree& tree, std::uint32_t count) { release(tree, count, this); });
  }
  executed_.clear();
  for (Tree* tree : owed_) release(*tree, 1, this);
  owed_.clear();
}

void BoltTask::end_batch() {
  in_end_batch_ = true;
  std::optional<Verdict> verdict =
      broken_ ? Verdict() : attempt(nullptr, [&] { bolt_->call(Hook::end_batch, out_); });
  in_end_batch_ = false;
  batch_anchor_.reset();
  if (!verdict) return;
  verdict->shared = executed_.size() > 1 || executed_.front().size() > 1;
  for (const Delivery& rows : std::exchange(executed_, {})) {
    for (std::uint32_t at = rows.begin; at != rows.end; ++at) settle(rows.tuple(at), Verdict(*verdict));
  }
  successes_ = 0;
}

void BoltTask::hand_over_batch() {
  HeldBatch batch;
  batch.task_ = this;
  follow(batch);
  batch.tuples_.reserve(static_cast<std::size_t>(std::exchange(successes_, 0)));
  for (const Delivery& rows : executed_) {
    for (std::uint32_t at = rows.begin; at != rows.end; ++at) batch.tuples_.push_back(rows.tuple(at));
  }
  batch.storage_.emplace_back(std::make_shared<std::vector<Delivery>>(std::exchange(executed_, {})),
                              batch.size());
  batch_held_ += batch.size();
  const auto verdict = attempt(nullptr, [&] {
    HeldBatch given = std::move(batch);
    if (!broken_) bolt_->execute_batch(std::move(given), out_);
  });
  if (verdict && notices_.allows(now()))
    log(LogLevel::warning, "execute_batch failed: " + verdict->failure.reason);
}

void BoltTask::follow_drain() {
  const std::uint64_t wave = supervisor().drain().due_for(*this);
  const auto is_idle = [&] { return inbox_.idle() && !outage_.has_tuples() && !outputs_.blocked(); };
  if (wave == 0 || !is_idle()) return;
  flush_bolt();
  const bool holds_tuples = !broken_ && (!holds_.empty() || batch_held_ > 0);
  if (!is_idle() || (Drain::is_last(wave) && holds_tuples)) return;
  if (Drain::is_last(wave)) {
    if (needs_flush_) supervisor().note_unfinished_work();
    // What a tick emitted from now on would miss the last flush downstream.
    next_tick_ = TimePoint::max();
  }
  supervisor().drain().passed(*this, wave);
}

void BoltTask::close(bool was_opened) {
  broken_ = true;
  if (was_opened) guard("cleanup", [&] { bolt_->cleanup(); });
}

void BoltTask::discard() {
  broken_ = true;
  disconnect_doorbell();
  bolt_.reset();
  settle_dropped({});
  while (!holds_.empty()) {
    drop(holds_.front()->copy->rows());
    close_hold(*holds_.front());
  }
  while (has_new_input()) drop(current_.take_front(current_.size()));
  while (outage_.has_tuples()) drop(outage_.take_old());
  outputs_.discard();
  for (Tree* tree : std::exchange(owed_, {})) release(*tree, 1, nullptr);
}

}  // namespace fulgur::detail
