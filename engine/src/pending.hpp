#pragma once

#include <boost/intrusive/list.hpp>
#include <map>
#include <random>

#include "batch.hpp"
#include "fulgur/options.hpp"

namespace fulgur::detail {

/// A spout task's records that have no outcome yet, and the memory that they pin. It owns the trees in it.
/// Threads: only that task.
class Pending {
 public:
  /// When a replay without a backoff is due. The earliest time of all is left for take_due_after().
  static constexpr TimePoint at_once = TimePoint::min() + Duration(1);
  Pending(const RetryPolicy& retry, std::uint64_t seed) : retry_(retry), random_(seed) {}

  void add(Cohort& cohort);
  /// Returns the reference that add() took on the cohort's batch.
  BatchRef remove(Cohort& cohort);
  void add(Root& root);
  /// For a root that outlasts its cohort: copies it out of that batch, which can then be recycled.
  void retain(Root& root);
  /// Deletes it.
  void remove(Root& root);

  /// Sets a time for the root's next attempt, or returns nothing if the policy has run out.
  std::optional<TimePoint> schedule_replay(Root& root, bool uses_attempt, TimePoint now);
  /// The waiting root that is due first, if that is by `now`.
  Root* take_due(TimePoint now);
  /// A waiting root that is due after `time`.
  Root* take_due_after(TimePoint time);
  /// Takes the waiting roots that `unwanted` picks.
  std::vector<Root*> take_waiting(const std::function<bool(const Root&)>& unwanted);
  std::optional<TimePoint> next_due() const;

  boost::intrusive::list<Tree>& trees() { return trees_; }
  std::vector<MessageId> ids();
  std::size_t records() const { return records_; }
  std::size_t bytes() const { return bytes_; }

 private:
  const RetryPolicy& retry_;
  std::minstd_rand random_;
  boost::intrusive::list<Tree> trees_;
  std::multimap<TimePoint, Root*> waiting_;
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace fulgur::detail
