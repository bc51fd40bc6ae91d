// What becomes of a tuple that its bolt did not ack.
#include <fmt/format.h>

#include "bolt_task.hpp"
#include "supervisor.hpp"

namespace fulgur::detail {

void BoltTask::give_verdict(Verdict&& verdict) {
  if (!verdict_) verdict_ = std::move(verdict);
  out_.interrupted_.store(true, std::memory_order_relaxed);
}

void BoltTask::undo_call(const Verdict& verdict) {
  outputs_.undo(call());
  anchors_.clear();
  if (anchoring_call_ == call() && !anchored_to_.empty()) {
    // Other held tuples have lost a child, and may be acked all the same.
    Verdict lost = make_verdict(Failure::Cause::failed, verdict.failure.reason);
    lost.shared = true;
    sign(lost.failure, *this);
    for (const RowHead anchor : anchored_to_) mark_failed(anchor, Verdict(lost));
  }
  if (holding_call_ == call()) {
    if (Tree* tree = Batch::head_of(holds_.back()->tuple).tree) owed_.push_back(tree);
    close_hold(*holds_.back());
    ++successes_;
  }
}

void BoltTask::settle(const Tuple& tuple, Verdict&& verdict) {
  const RowHead head = Batch::head_of(tuple);
  const bool rejected = verdict.failure.cause == Failure::Cause::rejected;
  // A verdict on many tuples may be the doing of one, so it is no evidence. Their replays will be.
  // Nor is a failure among tuples whose successes are yet to be heard of.
  const bool is_evidence = !verdict.shared && !std::exchange(follows_taken_tuples_, false);
  const bool inferred = !verdict.unavailable && !rejected && head.tree &&
                        (is_evidence ? outage_.explains_failure_of(head) : outage_.inferred());
  if ((verdict.unavailable || inferred) && !broken_) {
    const TimePoint now = this->now();
    if (!outage_.waiting(now)) report_outage(tuple, verdict.failure.reason);
    meter().deferred += 1;
    outage_.set_aside(Delivery(Batch::rows_of(tuple)), verdict.unavailable, now);
    if (!notices_.allows(now)) return;
    return log(LogLevel::error,
               fmt::format("{}; waiting, and giving up no record meanwhile: {}",
                           inferred ? "so many records failed in a row that this looks like an outage"
                                    : "its dependency is unavailable",
                           verdict.failure.reason));
  }
  (rejected ? meter().rejected : meter().failed) += 1;
  if (head.tree) {
    sign(verdict.failure, *this);
    mark_failed(head, std::move(verdict));
    owed_.push_back(head.tree);
  } else if (!broken_ && notices_.allows(now())) {
    log(LogLevel::warning, "an untracked tuple failed, and will not be replayed: " + verdict.failure.reason);
  }
}

void BoltTask::settle_dropped(const std::optional<Verdict>& of_call) {
  if (dropped_.empty()) return;
  Verdict verdict = of_call.value_or(
      make_verdict(Failure::Cause::failed, "its batch was destroyed before it was finished"));
  verdict.shared = dropped_.size() > 1;
  for (const Delivery& row : std::exchange(dropped_, {})) settle(row.tuple(row.begin), Verdict(verdict));
}

void BoltTask::note_success(std::size_t tuples) {
  meter().acked += tuples;
  if (!outage_.note_success()) return;
  meter().with_notes([](Meter::Notes& notes) { notes.outage.reset(); });
  log(LogLevel::info, "works again");
}

void BoltTask::batch_finished(std::size_t tuples, bool acked) {
  batch_held_ -= tuples;
  if (acked) note_success(tuples);
}

}  // namespace fulgur::detail
