// The emitting half of SpoutTask. The outcomes are in spout_outcomes.cpp.
#include "spout_task.hpp"

#include "coordinator.hpp"
#include "supervisor.hpp"

namespace fulgur {

void SpoutCollector::emit(MessageId id, const StreamInfo& stream, std::span<const Value> values) {
  detail::Cursor& cursor = open(stream);
  append_values(cursor, root_in(cursor), values);
  count(cursor, id);
}

void SpoutCollector::finish() { task_.finish(); }
void SpoutCollector::request_flush(bool requested) { task_.request_flush(requested); }

namespace detail {

using namespace std::chrono_literals;

SpoutTask::SpoutTask(Supervisor& supervisor, Component& component, std::size_t index,
                     std::unique_ptr<Spout> spout)
    : Task(supervisor, component, static_cast<int>(index)),
      spout_(std::move(spout)),
      pending_(component.spout.retry, supervisor.runtime().random_seed()) {
  outputs_.set_cohort_size(1);
}

SpoutTask::~SpoutTask() = default;

void SpoutTask::connect() {
  if (component().spout.stages) own_coordinator_ = std::make_unique<Coordinator>(*this);
  connect_to(out_);
  if (lanes_ && !coordinator_) lanes_->open(Staging::whole, 0, false);
}

void SpoutTask::connect_to(Emitter& emitter) {
  outputs_.connect(*this, emitter);
  // With state, the spout has just one task.
  if (const Component* spout = component().coordinator)
    coordinator_ = (spout == &component() ? this : static_cast<SpoutTask*>(spout->tasks.front()))
                       ->own_coordinator_.get();
  if (coordinator_ || component().stateful() || !component().receivers.empty())
    lanes_ = std::make_unique<Lanes>(*this);
}

bool SpoutTask::open() {
  return listening_ = guard("open", [&] { spout_->open(context_); });
}

bool SpoutTask::turn(TimePoint until) {
  TimePoint now = this->now();
  meter().begin_turn(now);
  collect_outcomes(now);
  replay_due(now);
  release_staged(now);
  set_active(supervisor().spouts_may_emit() && !finished_);
  if (take_wake(now)) {
    tell("wake", [&] { spout_->wake(out_); });
    publish(now);
  }
  const bool more = emit_until(until, now);
  if (std::exchange(out_.drops_unwanted_, false)) drop_unwanted();
  if (std::exchange(out_.hurries_, false)) supervisor().drain().hurry();
  end_turn(now);
  return more;
}

void SpoutTask::end_turn(TimePoint now) {
  release_staged(now);
  follow_drain();
  if (const auto due = pending_.next_due())
    turn_at(*due == Pending::at_once ? now : std::max({*due, next_replays_, now}), now);
  const auto [records, bytes] = load();
  meter().pending_records.set(records);
  meter().pending_bytes.set(bytes);
}

void SpoutTask::release_staged(TimePoint now) {
  if (!lanes_) return;
  if (const TimePoint again = lanes_->release(now); again != TimePoint::max()) turn_at(again, now);
  if (own_coordinator_ && own_coordinator_->has_mail()) tell("released", [&] { spout_->released(); });
}

std::pair<std::size_t, std::size_t> SpoutTask::load() const {
  if (!lanes_) return {pending_.records(), pending_.bytes()};
  return {lanes_->account().records, lanes_->account().bytes};
}

bool SpoutTask::has_room() {
  const auto is_below_limits = [&] {
    const auto [records, bytes] = load();
    return records < supervisor().options().max_pending_records &&
           bytes < supervisor().options().max_pending_bytes;
  };
  if (is_below_limits()) return true;
  if (lanes_) lanes_->account().task_waits = true;
  return is_below_limits();
}

void SpoutTask::set_active(bool active) {
  if (std::exchange(active_, active) == active) return;
  tell(active ? "activate" : "deactivate", [&] { spout_->set_active(active); });
}

bool SpoutTask::emit_until(TimePoint until, TimePoint& now) {
  // The count of rounds ends a turn when the clock is a test's, and stands still.
  for (int round = 0; round < 64 && now < until; ++round) {
    if (!outputs_.flush() || !active_ || finished_ || !supervisor().spouts_may_emit()) return false;
    out_.room_ = room(now);
    if (out_.room_ == 0) return false;
    out_.idle_for_ = {};
    share_fed();
    // Outcomes and wake-ups take time too, but would not take less if fewer records were asked for.
    const TimePoint began = this->now();
    tell("next_tuple", [&] { spout_->next_tuples(out_); });
    const std::size_t emitted = out_.emitted_;
    const bool ran_dry = out_.has_room();
    now = this->now();
    if (emitted > 0) appetite_.note(emitted, now - began);
    publish(now);
    if (lanes_ && !coordinator_) lanes_->set_caught_up(Staging::whole, ran_dry);
    if (ran_dry && !finished_) {
      idle_backoff_ = emitted > 0 ? 1ms : std::clamp<Duration>(2 * idle_backoff_, 1ms, 16ms);
      turn_at(later(now, out_.idle_for_ > 0s ? out_.idle_for_ : idle_backoff_), now);
      outputs_.flush();
      return false;
    }
    collect_outcomes(now);
    release_staged(now);
  }
  outputs_.flush();
  return true;
}

std::size_t SpoutTask::room(TimePoint now) {
  const TopologyOptions& options = supervisor().options();
  if (!has_room()) return 0;
  // Roots that share a count wait for each other, so a cohort is what the topology finishes in a millisecond.
  outcomes_.note(0, now);
  const std::size_t cohort =
      std::clamp<std::size_t>(outcomes_.count() / (RecentCount::window / 1ms), 1, outputs_.full_rows());
  const auto room = std::min<std::size_t>(
      {options.max_pending_records - load().first, 4 * cohort, appetite_.rows(), outputs_.full_rows()});
  outputs_.set_cohort_size(static_cast<std::uint32_t>(std::min(cohort, room)));
  return room;
}

void SpoutTask::publish(TimePoint now, std::optional<Lane> lane) {
  emitted_ += std::exchange(out_.emitted_, 0);
  out_.room_ = 0;
  out_.interrupted_.store(false, std::memory_order_relaxed);
  outputs_.take_batches([&](Batch& batch) {
    Cohort& cohort = batch.cohort();
    cohort.spout = this;
    cohort.emitted_at = now;
    cohort.open.store(1, std::memory_order_relaxed);
    pending_.add(cohort);
    if (lanes_) lanes_->add(batch, lane);
    outputs_.dispatch(batch);
    release(cohort, 1, nullptr);
  });
  if (lanes_) lanes_->end_round();
}

void SpoutTask::drop_unwanted() {
  for (Root* root : pending_.take_waiting([&](const Root& one) { return !wanted(one.id); })) abandon(*root);
}

void SpoutTask::replay_due(TimePoint now) {
  // A replay that a stop cannot wait for is left to the next run.
  const auto cut_off = supervisor().giving_in() ? TimePoint::min() : supervisor().stop_deadline();
  while (Root* root = cut_off ? pending_.take_due_after(*cut_off) : nullptr) abandon(*root);
  const TimePoint due_by = now >= next_replays_ ? now : Pending::at_once;
  while (Root* root = pending_.take_due(due_by)) {
    if (!wanted(root->id)) {
      abandon(*root);
      continue;
    }
    replayed_ += 1;
    // Jitter gives each replay a time of its own, but one by one they would cost several times as much.
    if (due_by == now) next_replays_ = now + component().spout.retry.initial_backoff / 20;
    root->verdict.reset();
    root->open.store(1, std::memory_order_relaxed);
    if (root->alone) root->retained->send_rows_alone();
    outputs_.dispatch(*root->retained);
    release(*root, 1, nullptr);
  }
}

void SpoutTask::follow_drain() {
  if (!outputs_.flush()) return;
  if (finished_ || supervisor().stopping()) {
    set_active(false);
    if (pending_.records() == 0 && (!lanes_ || lanes_->empty()) && !out_.busy_ &&
        !std::exchange(settled_, true)) {
      if (lanes_) lanes_->end(finished_ && !cut_short_);
      supervisor().spout_settled();
    }
  }
  if (const std::uint64_t wave = supervisor().drain().due_for(*this))
    supervisor().drain().passed(*this, wave);
}

void SpoutTask::finish() {
  out_.room_ = 0;
  if (!std::exchange(finished_, true)) supervisor().spout_finished();
}

void SpoutTask::request_flush(bool requested) {
  if (std::exchange(wants_flush_, requested) != requested) supervisor().drain().want(requested);
}

void SpoutTask::close(bool /*was_opened*/) {
  const TimePoint now = this->now();
  collect_outcomes(now);
  set_active(false);
  if (pending_.records() > 0) supervisor().note_unfinished_work();
  if (lanes_) {
    release_staged(now);
    lanes_->abandon_all();
  } else {
    for (const MessageId id : pending_.ids()) tell_abandoned(id);
  }
  tell("close", [&] { spout_->close(); });
  meter().pending_records.set(0);
  meter().pending_bytes.set(0);
  listening_ = false;
}

void SpoutTask::discard() {
  listening_ = false;
  disconnect_doorbell();
  spout_.reset();
  outputs_.discard();
  while (ended_.load() || pending_.next_due()) {
    collect_outcomes({});
    replay_due({});
  }
  lanes_.reset();
}

void SpoutTask::add_to(Totals& totals) const {
  totals.emitted += emitted_.get();
  totals.acked += acked_.get();
  totals.replayed += replayed_.get();
  totals.given_up += given_up_.get();
  totals.abandoned += abandoned_.get();
}

}  // namespace detail
}  // namespace fulgur
