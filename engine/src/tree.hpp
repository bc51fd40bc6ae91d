// Tuple trees: counting what is unfinished, and keeping the first failure.
//
// Threads: any task may count, release and fail a tree on which it holds a count. Only a root's spout
// reuses or deletes it.
// Invariant 1: `open` counts the unfinished deliveries and holds of a tree.
// Invariant 2: a child is counted before it is queued, and before its parent is released. So `open`
//              reaches zero exactly once in an attempt, and acq_rel shows the caller that sees it every mark.
//
// Roots that a spout emitted together share one count, a Cohort, so tracking costs one atomic operation a
// batch. A root gets a count of its own when one of its tuples is held or fails, and from then on it keeps
// none of the others waiting.
#pragma once

#include <atomic>
#include <boost/intrusive/list_hook.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <mutex>
#include <optional>
#include <vector>

#include "fulgur/errors.hpp"
#include "fulgur/spout_collector.hpp"

namespace fulgur::detail {

class Parcel;
class Task;
struct Detour;
struct Staged;

void intrusive_ptr_add_ref(Batch* batch);
void intrusive_ptr_release(Batch* batch);
using BatchRef = boost::intrusive_ptr<Batch>;

/// The bolt's word on a tuple that it did not ack.
struct Verdict {
  Failure failure;
  bool unavailable = false;
  /// It fell on several records at once, so any one of them may be innocent.
  bool shared = false;
};

/// The hook links a spout's unfinished cohorts and roots.
struct Tree : boost::intrusive::list_base_hook<> {
  enum class Type : std::uint8_t { cohort, root, join };
  explicit Tree(Type of_type) : type(of_type) {}

  void count(std::int64_t tuples) { open.fetch_add(tuples, std::memory_order_relaxed); }

  std::atomic<std::int64_t> open = 1;
  Type type;
  /// Bolts must not combine this tree's tuples with others', so that a verdict falls on it alone.
  bool alone = false;
  SpoutTask* spout = nullptr;
  /// Of the first attempt.
  TimePoint emitted_at;
  Tree* next_finished = nullptr;
  /// Newest first.
  std::atomic<Staged*> staged = nullptr;
};

struct Root : Tree {
  Root(const Tuple& emitted, MessageId message_id) : Tree(Type::root), id(message_id), record(emitted) {}

  MessageId id;
  /// A bit for each component in which it has failed.
  std::atomic<std::uint64_t> failed_in = 0;

  /// Guards the next three while the attempt is open.
  std::mutex mutex;
  Tuple record;
  std::optional<Verdict> verdict;
  /// Once the cohort has ended, `record` lies in this copy.
  BatchRef retained;

  /// The rest is the spout's.
  Detour* detour = nullptr;
  std::size_t counted_bytes = 0;
  int attempts = 1;
  std::optional<TimePoint> first_failure;
};

struct Cohort : Tree {
  explicit Cohort(Batch& of_batch) : Tree(Type::cohort), batch(of_batch) {}

  Batch& batch;
  /// Set if its task has lanes.
  Parcel* parcel = nullptr;
  /// Null until some root needs a count of its own; then one slot a row, and the cohort holds a count on
  /// each.
  std::atomic<std::atomic<Root*>*> roots = nullptr;
};

/// The tree of a multi-anchored tuple. It holds a count on each parent.
struct Join : Tree {
  explicit Join(std::vector<RowHead> anchors);

  std::vector<RowHead> parents;
};

/// Takes counts off a tree. `by`, if given, is the running task, which then feeds the spout.
void release(Tree& tree, std::int64_t tuples, Task* by);
/// Takes a count on the tuple's tree that keeps no other root waiting.
Tree& detach(RowHead tuple);
/// The tuple's root; the first, if it has several.
Root& first_root(RowHead tuple);
/// Marks the attempt of each of the tuple's roots as failed.
void mark_failed(RowHead tuple, Verdict&& verdict);

}  // namespace fulgur::detail
