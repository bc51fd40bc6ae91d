// What a StateTask does with each kind of mail.
#include "coordinator.hpp"
#include "state_task.hpp"
#include "supervisor.hpp"

namespace fulgur::detail {

bool StateTask::read(mail::Tuples& tuples) {
  if (!std::exchange(began_mail_, true)) {
    next_row_ = 0;
    root_given_up_.reset();
  }
  if (!broken_ && !discarding()) {
    if (const Lane lane = component().per_partition ? tuples.lane : Staging::whole;
        !shard_ || shard_->lane != lane) {
      enter(&shards_.at(lane));
      return false;
    }
    // A timer that a call has set may be due, and then comes before the next tuple.
    for (call_.set_a_timer = false;; --steps_left_) {
      if (!execute(*tuples.parcel, tuples.rows[next_row_])) return false;
      tuple_attempts_ = 0;
      if (++next_row_ == tuples.rows.size()) break;
      if (call_.set_a_timer || interrupted_ || broken_ || steps_left_ == 1) return false;
    }
  }
  tuple_attempts_ = 0;
  queued_ -= tuples.rows.size();

  return true;
}

void StateTask::note_watermark(Shard& shard, const Task& sender, TimeMark mark) {
  const Component& bolt = component();
  const std::size_t expected = bolt.per_partition ? bolt.senders_for(shard.origin) : bolt.senders_for({});
  shard.watermark.note(sender.number(), mark);
  if (shard.watermark.advance(expected)) chores_.push_back({shard.lane, Chore::Kind::due_timers});
}

bool StateTask::read(mail::Watermarks& news) {
  for (const auto& [lane, mark] : news.lanes) {
    if (const auto found = shards_.find(lane); found != shards_.end())
      note_watermark(found->second, *news.sender, mark);
  }
  return true;
}

bool StateTask::read(mail::End& end) {
  if (!std::exchange(began_mail_, true)) {
    input_is_over_ = input_is_over_ && end.of_input;
    // A coordinator has had its own flush committed by now.
    if (++ended_senders_ < component().senders_for({})) {
      if (!coordinator() && end.of_input)
        note_watermark(shards_.at(Staging::whole), *end.sender, {.idle = true});
      return true;
    }
    if (input_is_over_ && !coordinator()) plan_flush({Staging::whole});
    return stopped_ && read(end);
  }
  stopped_ = true;
  out_.set_busy(false);
  finished_ = input_is_over_;
  return true;
}

bool StateTask::read(mail::Cut& cut) {
  if (!std::exchange(began_mail_, true) && !stopped_) {
    plan_flush(cut.ended);
    return false;
  }
  stopped_ = true;
  send();
  release_staged(now());
  // A broken bolt's state is unfinished, and must never be committed.
  const bool waits = !lanes().empty() || broken_ || cut_short();
  request_flush(waits);
  if (waits) return false;

  mail::Changed changed;
  for (auto& [lane, shard] : shards_) {
    if (StateChanges changes = shard.take_changes(component().name, index()); changes.size() > 0)
      changed.changes.push_back(std::move(changes));
  }
  coordinator()->post(std::move(changed), *this);
  return true;
}

bool StateTask::read(mail::Resume& /*resume*/) {
  stopped_ = ended_senders_ == component().senders_for({});
  return true;
}

bool StateTask::read(mail::Load& load) {
  enter(nullptr);
  shards_.erase(load.lane);
  lanes().close(load.lane);
  std::erase_if(chores_, [&](const Chore& chore) { return chore.lane == load.lane; });
  last_timers_.clear();
  call_.ending = false;
  if (!load.name) return true;
  shards_.try_emplace(load.lane, load.lane, *load.name, load.origin, bolt_->states(), call_);
  lanes().open(load.lane, load.origin, true);
  chores_.push_back({load.lane, Chore::Kind::due_timers});
  return true;
}

bool StateTask::read(mail::Restore& restore) {
  Shard* shard = nullptr;
  const auto apply = [&](std::string_view bytes, std::optional<std::string_view> value) {
    const StateKey key = StateKey::decode(bytes);
    if (!shard || shard->name() != key.shard) {
      const auto named = [&](const auto& one) { return one.second.name() == key.shard; };
      shard = &std::ranges::find_if(shards_, named)->second;
    }
    try {
      shard->restore(key, value);
    } catch (const std::exception& error) {
      throw FatalError(fmt::format("cannot restore state \"{}\": {}", key.state, error.what()));
    }
  };
  const auto apply_all = [&] {
    for (std::size_t at = 0; at < restore.changes.size(); ++at) std::apply(apply, restore.changes[at]);
  };
  broken_ = broken_ || !guard("", apply_all);
  interrupted_ = true;
  return true;
}

}  // namespace fulgur::detail
