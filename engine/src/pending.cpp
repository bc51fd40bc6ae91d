#include "pending.hpp"

namespace fulgur::detail {

void Pending::add(Cohort& cohort) {
  intrusive_ptr_add_ref(&cohort.batch);
  trees_.push_back(cohort);
  records_ += cohort.batch.tracked_rows();
  bytes_ += cohort.batch.footprint();
}

BatchRef Pending::remove(Cohort& cohort) {
  trees_.erase(trees_.iterator_to(cohort));
  records_ -= cohort.batch.tracked_rows();
  bytes_ -= cohort.batch.footprint();
  return {&cohort.batch, false};
}

void Pending::add(Root& root) {
  trees_.push_back(root);
  ++records_;
}

void Pending::retain(Root& root) {
  if (root.counted_bytes > 0) return;
  const std::scoped_lock lock(root.mutex);
  if (!root.retained) root.retained = Batch::copy_of(root.record, &root);
  root.record = root.retained->rows().tuple(0);
  bytes_ += root.counted_bytes = sizeof(Root) + root.retained->footprint();
}

void Pending::remove(Root& root) {
  trees_.erase(trees_.iterator_to(root));
  --records_;
  bytes_ -= root.counted_bytes;
  delete &root;
}

std::optional<TimePoint> Pending::schedule_replay(Root& root, bool uses_attempt, TimePoint now) {
  TimePoint due = at_once;
  if (uses_attempt) {
    if (!root.first_failure) root.first_failure = now;
    const TimePoint last_chance =
        retry_.time_limit ? *root.first_failure + *retry_.time_limit : TimePoint::max();
    if (root.attempts >= retry_.max_attempts || now >= last_chance) return std::nullopt;
    const Duration wait = retry_.backoff(root.attempts++);
    const double shortened_by = std::uniform_real_distribution<>()(random_) * retry_.jitter;
    due = std::min(now + wait - std::chrono::duration_cast<Duration>(wait * shortened_by), last_chance);
  }
  retain(root);
  waiting_.emplace(due, &root);
  return due;
}

Root* Pending::take_due(TimePoint now) {
  if (waiting_.empty() || waiting_.begin()->first > now) return nullptr;
  return waiting_.extract(waiting_.begin()).mapped();
}

Root* Pending::take_due_after(TimePoint time) {
  if (waiting_.empty() || waiting_.rbegin()->first <= time) return nullptr;
  return waiting_.extract(std::prev(waiting_.end())).mapped();
}

std::vector<Root*> Pending::take_waiting(const std::function<bool(const Root&)>& unwanted) {
  std::vector<Root*> taken;
  std::erase_if(waiting_,
                [&](const auto& one) { return unwanted(*one.second) && taken.emplace_back(one.second); });
  return taken;
}

std::optional<TimePoint> Pending::next_due() const {
  return waiting_.empty() ? std::nullopt : std::optional(waiting_.begin()->first);
}

std::vector<MessageId> Pending::ids() {
  std::vector<MessageId> ids;
  for (Tree& tree : trees_) {
    if (tree.type == Tree::Type::root) {
      ids.push_back(static_cast<Root&>(tree).id);
      continue;
    }
    Batch& batch = static_cast<Cohort&>(tree).batch;
    for (std::uint32_t row = 0; row < batch.size(); ++row) {
      if (head_of(batch.rows().row(row)).tree) ids.push_back(batch.ids()[row]);
    }
  }
  return ids;
}

}  // namespace fulgur::detail
