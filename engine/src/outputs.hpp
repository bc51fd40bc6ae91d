// What a task has emitted, from the open batch of each stream to the subscribers' inboxes.
// Threads: only the owning task, except blocked() and sent().
#pragma once

#include "route.hpp"
#include "tally.hpp"

namespace fulgur::detail {

class Outputs;

/// One stream of one task.
class Outlet : public Cursor {
 public:
  Outlet(Outputs& outputs, Task& task, std::size_t stream);

  const Layout& layout() const { return pool_->layout(); }

 private:
  friend struct Cursor;
  friend class Outputs;
  friend class Emitter;

  /// Makes room for a few more rows, in a new batch if the open one is full.
  void claim_rows();
  void begin_batch();
  void end_batch();
  void undo(std::uint32_t call);
  std::uint32_t open_rows() const;

  Outputs& outputs_;
  std::shared_ptr<BatchPool> pool_;
  std::vector<Route> routes_;
  /// The fewest tasks that a subscriber has.
  int direct_targets_ = INT32_MAX;
  BatchRef open_;
  Value* end_ = nullptr;
  std::ptrdiff_t cells_per_claim_ = 0;
  std::vector<BatchRef> sealed_;
  /// The next batch is sized by the last.
  std::uint32_t expected_rows_ = 1;
  std::size_t expected_row_bytes_ = 0;
  Tally sent_;
};

class Outputs {
 public:
  /// Every task of the topology must exist by now.
  void connect(Task& task, Emitter& emitter);

  /// The batch whose bytes emits may borrow, or null.
  void set_input(Batch* input) { input_ = input; }
  /// For a spout: how many roots may share a count.
  void set_cohort_size(std::uint32_t roots) { cohort_size_ = roots; }
  /// For a stateful bolt: each row becomes a root when its batch is sealed.
  void emit_roots() { emits_roots_ = true; }
  /// How many rows a full batch has: more where a grouping cuts it into many deliveries.
  std::uint32_t full_rows() const { return full_rows_; }
  /// Whether enough has been emitted to be worth sending without waiting for more.
  bool worth_sending() const;
  /// Takes back what this call emitted.
  void undo(std::uint32_t call);

  /// Seals what was emitted, and gives `visit` each batch. It must pass the batch to dispatch().
  template <class Visit>
  void take_batches(Visit visit) {
    if (!std::exchange(has_batches_, false)) return;
    staged_rows_ = staged_bytes_ = 0;
    for (Outlet& outlet : outlets_) {
      outlet.end_batch();
      for (const BatchRef& batch : outlet.sealed_) visit(*batch);
      outlet.sealed_.clear();
    }
  }
  /// Counts the batch's deliveries and puts them in the outboxes.
  void dispatch(Batch& batch);
  /// Sends what fits, and returns whether that was everything.
  bool flush();
  /// Any thread may ask whether this task waits for room in an inbox.
  bool blocked() const { return blocked_; }
  /// How many tuples have been dispatched on a stream.
  std::uint64_t sent(std::size_t stream) const { return outlets_[stream].sent_.get(); }
  void discard();

 private:
  friend struct Cursor;
  friend class Outlet;
  friend class Emitter;
  void note_staged(std::size_t bytes) {
    staged_bytes_ += bytes;
    if (staged_bytes_ >= max_batch_bytes) emitter_->interrupted_.store(true, std::memory_order_relaxed);
  }

  Task* task_ = nullptr;
  Emitter* emitter_ = nullptr;
  std::deque<Outlet> outlets_;
  /// Stands in as the first stream of a task that has none.
  Cursor no_stream_;
  Batch* input_ = nullptr;
  std::uint32_t full_rows_ = 512;
  std::uint32_t cohort_size_ = 0;
  std::size_t staged_rows_ = 0;
  std::size_t staged_bytes_ = 0;
  bool emits_roots_ = false;
  bool has_batches_ = false;
  bool has_parcels_ = false;
  std::atomic<bool> blocked_ = false;
};

}  // namespace fulgur::detail
