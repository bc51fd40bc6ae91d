// The turn of a StateTask. Its mail is in state_mail.cpp, and the calls of its bolt in state_calls.cpp.
#include "state_task.hpp"

#include "checks.hpp"
#include "coordinator.hpp"
#include "supervisor.hpp"

namespace fulgur::detail {
namespace {

/// Hears the outcomes of a stateful task's roots.
struct OwnRoots {
  static void next_tuple(SpoutCollector& /*out*/) {}
  bool wants(MessageId /*id*/) const { return !task->discarding(); }
  void fail(MessageId /*id*/, const Tuple& tuple, const Failure& failure) const {
    const auto copy = std::make_shared<const BatchRef>(Batch::copy_of(tuple, nullptr));
    task->pass_on_given_up({(*copy)->rows().tuple(0), failure, copy});
  }

  StateTask* task;
};

}  // namespace

StateTask::StateTask(Supervisor& supervisor, Component& component, std::size_t index,
                     std::unique_ptr<Bolt> bolt)
    : SpoutTask(supervisor, component, index, maker<SpoutAdapter>(OwnRoots{this}, component.name)()),
      bolt_(std::move(bolt)) {}

void StateTask::connect() {
  connect_to(collector_);
  outputs_.emit_roots();
  call_.logs_changes = stopped_ = coordinator() != nullptr;
  if (coordinator()) return;
  mail::Load whole{Staging::whole, "", 0};
  read(whole);
}

bool StateTask::open() {
  bytes_gauge_ = &context_.gauge("state_bytes", "Memory that the bolt's state takes.");
  broken_ = !SpoutTask::open() || !guard("prepare", [&] { bolt_->prepare(context_); });
  if (const auto& period = component().tick_period) next_tick_ = now() + *period;
  out_.set_busy(true);
  return !broken_;
}

void StateTask::post(mail::ToState mail, Task& from) {
  if (const auto* tuples = std::get_if<mail::Tuples>(&mail)) queued_ += tuples->rows.size();
  mailbox_.post(std::move(mail));
  from.feed(*this);
}

bool StateTask::discarding() const { return coordinator() && coordinator()->discarding(); }

void StateTask::pass_on_given_up(GivenUp given_up) {
  if (coordinator()) return coordinator()->post(std::move(given_up), *this);
  throw FatalError(
      fmt::format("a tuple was {}; its record is past replaying, and its spout keeps no dead letters",
                  to_string(given_up.failure)));
}

bool StateTask::turn(TimePoint until) {
  TimePoint now = this->now();
  meter().begin_turn(now);
  if (discarding()) drop_unwanted();
  collect_outcomes(now);
  replay_due(now);
  release_staged(now);
  const bool more = work(until, now);
  send();
  end_turn(now);

  TimePoint next = resume_at_ > now ? resume_at_ : TimePoint::max();
  if (!stopped_ && next_tick_ > now) next = std::min(next, next_tick_);
  if (!stopped_ && next_timer_ > call_.wall)
    next =
        std::min(next, now + std::min<Timestamp::duration>(*next_timer_ - call_.wall, std::chrono::hours(1)));
  if (next != TimePoint::max()) turn_at(next, now);
  return more;
}

bool StateTask::work(TimePoint until, TimePoint& now) {
  // The count of rounds ends a turn when the clock is a test's, and stands still.
  for (int round = 0; round < 1024; ++round) {
    call_.wall = context_.wall_time();
    if (discarding() || broken_) resume_at_ = TimePoint::min();
    if (now < resume_at_ || !outputs_.flush() || !has_room() || supervisor().closing()) return false;
    plan_chores(now);

    share_fed();
    watch_.begin(nullptr);
    interrupted_ = false;
    const std::uint32_t most = std::min(appetite_.rows(), outputs_.full_rows());
    bool more = true;
    for (steps_left_ = most; more && steps_left_ > 0 && !interrupted_; --steps_left_) more = step();
    watch_.end();

    const TimePoint began = std::exchange(now, this->now());
    if (more) appetite_.note(most - steps_left_, now - began);
    enter(shard_);
    check_size();
    // A timer or tick that came due beside other chores has no alarm set for it.
    more = plan_chores(now) || more;
    if (!more || now >= until) return more;
    if (outputs_.worth_sending()) send();
  }
  return true;
}

bool StateTask::step() {
  if (!stopped_ && !broken_ && !discarding() && do_chore()) return true;
  mail::ToState* next = mailbox_.front();
  if (!next) return false;
  const bool done = std::visit([&](auto& mail) { return read(mail); }, *next);
  if (done) {
    mailbox_.pop();
    began_mail_ = false;
  }
  // A cut waits for the roots, whose outcomes bring another turn.
  return done || !stopped_;
}

bool StateTask::plan_chores(TimePoint now) {
  if (stopped_ || !chores_.empty()) return false;
  const auto for_every_shard = [&](Chore::Kind kind) {
    for (const auto& [lane, shard] : shards_) chores_.push_back({lane, kind});
  };
  if (next_timer_ && *next_timer_ <= call_.wall) {
    next_timer_.reset();
    for_every_shard(Chore::Kind::due_timers);
  }
  if (now >= next_tick_) {
    next_tick_ += *component().tick_period * (1 + (now - next_tick_) / *component().tick_period);
    for_every_shard(Chore::Kind::tick);
  }
  return !chores_.empty();
}

void StateTask::plan_flush(const std::vector<Lane>& ended) {
  for (const Lane lane : ended) {
    if (shards_.contains(lane)) chores_.push_back({lane, Chore::Kind::last_timers});
  }
}

bool StateTask::do_chore() {
  if (!last_timers_.empty()) {
    const LastTimer& last = last_timers_.back();
    Entry* entry = last.table->timer_of(last.key);
    // One that an earlier call has moved was set during the flush.
    if (!entry || entry->fires_at != last.at || fire(*last.table, *entry)) last_timers_.pop_back();
    return true;
  }
  if (shard_ && !call_.ending) {
    if (const auto [table, entry] = shard_->due_timer(call_.wall); entry) {
      fire(*table, *entry);
      return true;
    }
    if (const TimeMark mark = shard_->watermark.progress(); mark != shard_->passed_on) {
      lanes().mark(shard_->lane, shard_->passed_on = mark);
      send();
    }
  }
  if (chores_.empty()) return false;

  auto& [lane, kind] = chores_.front();
  if (!shard_ || shard_->lane != lane) {
    enter(&shards_.at(lane));
  } else if (kind == Chore::Kind::last_timers) {
    call_.ending = true;
    for (Table& table : shard_->tables()) {
      if (table.clock() != Clock::event || table.expires()) continue;
      const auto sorted = std::ssize(last_timers_);
      for (auto& [at, key] : table.all_timers()) last_timers_.push_back({at, &table, std::move(key)});
      std::ranges::inplace_merge(last_timers_, last_timers_.begin() + sorted, {}, &LastTimer::at);
    }
    std::ranges::reverse(last_timers_);
    kind = Chore::Kind::finish;
  } else if (kind == Chore::Kind::due_timers ||
             call_hook(kind == Chore::Kind::tick ? Hook::tick : Hook::finish)) {
    call_.ending = false;
    chores_.pop_front();
  }
  return true;
}

void StateTask::enter(Shard* shard) {
  if (const auto next = shard_ ? shard_->next_processing_timer() : std::nullopt)
    next_timer_ = std::min(next_timer_.value_or(*next), *next);
  if (shard == shard_) return;
  if (shard_) {
    send();
    shard_->bind(false);
  }
  shard_ = shard;
  if (shard_) shard_->bind(true);
}

void StateTask::send() {
  if (shard_) publish(now(), shard_->lane);
  outputs_.flush();
}

void StateTask::check_size() {
  if (call_.grown == 0) return;
  const auto grown = static_cast<std::size_t>(std::exchange(call_.grown, 0));
  bytes_gauge_->set(static_cast<double>(bytes_ += grown));
  const std::size_t total = component().state_bytes += grown, limit = supervisor().options().max_state_bytes;
  if (total <= limit || broken_) return;
  broken_ = true;
  guard("", [&] {
    throw FatalError(
        fmt::format("its state takes {} bytes, which is over max_state_bytes ({}); raise that, or have "
                    "entries expire",
                    total, limit));
  });
}

void StateTask::close(bool was_opened) {
  if (queued_ > 0) supervisor().note_unfinished_work();
  SpoutTask::close(was_opened);
  enter(nullptr);
  if (was_opened) guard("cleanup", [&] { bolt_->cleanup(); });
}

void StateTask::discard() {
  shard_ = nullptr;
  shards_.clear();
  bolt_.reset();
  SpoutTask::discard();
  while (mailbox_.front()) mailbox_.pop();
}

}  // namespace fulgur::detail
