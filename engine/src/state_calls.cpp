// How a StateTask calls its bolt. A call that fails is undone, and made again in its place.
#include <fmt/format.h>

#include "key_hash.hpp"
#include "state_task.hpp"
#include "supervisor.hpp"

namespace fulgur::detail {

void StateTask::give_verdict(Verdict&& verdict) {
  if (!verdict_) verdict_ = std::move(verdict);
}

template <class Call>
std::optional<Verdict> StateTask::attempt(Call call) {
  call_.watermark = shard_->watermark.progress().time;
  try {
    call();
  } catch (...) {
    verdict_ = verdict_of_exception(*this, broken_);
  }
  collector_.input_ = nullptr;
  outputs_.set_input(nullptr);
  if (collector_.interrupted_.load(std::memory_order_relaxed)) [[unlikely]] {
    interrupted_ = true;
    if (watch_.end() && !verdict_) verdict_ = make_timeout("the call took longer than", component());
  }
  shard_->end_call(!verdict_);
  if (!verdict_) [[likely]] {
    waits_ = 0;
    return std::nullopt;
  }
  outputs_.undo(collector_.call_.load(std::memory_order_relaxed));
  interrupted_ = true;
  return std::exchange(verdict_, std::nullopt);
}

bool StateTask::try_again(Verdict& verdict, int& attempts) {
  const RetryPolicy& retry = component().spout.retry;
  const TimePoint now = this->now();
  Failure& failure = verdict.failure;
  const int threshold = supervisor().options().outage_threshold;
  const bool rejected = failure.cause == Failure::Cause::rejected;
  const bool in_outage =
      verdict.unavailable || (!rejected && threshold > 0 && given_up_in_a_row_ >= threshold);
  if (!in_outage && attempts++ == 0) first_failure_ = now;
  sign(failure, *this);
  failure.attempts = attempts;
  if (!in_outage && (rejected || attempts >= retry.max_attempts ||
                     (retry.time_limit && now - first_failure_ >= *retry.time_limit))) {
    meter().executed += 1;
    (rejected ? meter().rejected : meter().failed) += 1;
    return false;
  }
  waits_ = std::min(waits_ + 1, 64);
  resume_at_ =
      now + std::max<Duration>(retry.backoff(in_outage ? waits_ : attempts), std::chrono::milliseconds(1));
  if (notices_.allows(now))
    log(LogLevel::warning,
        "a call was undone, and will be made again before any other tuple: " + failure.reason);
  return true;
}

bool StateTask::execute(const Parcel& parcel, const StagedRow& row) {
  Rows rows = row.batch->rows();
  rows.begin = row.row;
  rows.end = row.row + 1;
  if (std::exchange(layout_, rows.layout) != rows.layout) input_ = &component().input_of(*layout_);
  const Value* cells = rows.row(row.row);
  call_.route =
      input_->key_columns.empty() ? 0 : static_cast<std::uint32_t>(hash_of(cells, input_->key_columns) >> 32);
  call_.event_time = input_->time_column ? cells[1 + *input_->time_column].timestamp() : Timestamp::min();
  outputs_.set_input(row.batch);

  std::optional<Verdict> verdict = attempt([&] { bolt_->execute(input_->handler, rows, collector_); });
  if (!verdict) [[likely]] {
    given_up_in_a_row_ = 0;
    meter().executed += 1;
    meter().acked += 1;
    return true;
  }
  if (broken_ || supervisor().closing() || try_again(*verdict, tuple_attempts_)) return false;
  if (verdict->failure.cause != Failure::Cause::rejected) ++given_up_in_a_row_;
  // One dead letter serves all of a record's tuples.
  if (std::exchange(root_given_up_, row.root) == row.root) return true;
  const auto roots = std::make_shared<const BatchRef>(&parcel.roots());
  broken_ = !guard(
      "", [&] { pass_on_given_up({(*roots)->rows().tuple(row.root), std::move(verdict->failure), roots}); });
  return true;
}

bool StateTask::fire(Table& table, Entry& entry) {
  call_.route = entry.route;
  call_.event_time = Timestamp::min();
  const Timer timer{entry.fires_at, &table.state(), table.key_of(entry)};
  collector_.begin_call();
  return settle_own_call(attempt([&] {
                           table.consume_timer(entry);
                           if (!table.expires()) bolt_->on_timer(timer, collector_);
                         }),
                         "on_timer");
}

bool StateTask::call_hook(Hook hook) {
  const bool is_global =
      std::ranges::all_of(component().inputs, [](const auto& input) { return input.key_columns.empty(); });
  call_.route = is_global ? std::optional(0U) : std::nullopt;
  call_.event_time = Timestamp::min();
  collector_.begin_call();
  return settle_own_call(attempt([&] { bolt_->call(hook, collector_); }),
                         hook == Hook::tick ? "tick" : "finish");
}

bool StateTask::settle_own_call(std::optional<Verdict> verdict, std::string_view hook) {
  if (!verdict) {
    own_attempts_ = 0;
    return true;
  }
  if (broken_ || supervisor().closing() || try_again(*verdict, own_attempts_)) return false;
  broken_ = true;
  guard(hook, [&] {
    throw FatalError(to_string(verdict->failure) + "; there is no record to give up in its place");
  });
  return false;
}

}  // namespace fulgur::detail
