// Threads: one task fills a batch and seals it. From then on it is read-only, and shared by reference count.
#pragma once

#include <algorithm>
#include <memory>

#include "arena.hpp"
#include "fulgur/collector.hpp"
#include "tree.hpp"

namespace fulgur::detail {

inline constexpr std::size_t max_batch_bytes = std::size_t{256} << 10;

/// How many rows of so many cells suit a core's cache, and are worth the hand-over to another.
inline std::uint32_t cached_rows(std::size_t stride) {
  return static_cast<std::uint32_t>(
      std::clamp<std::size_t>((std::size_t{64} << 10) / sizeof(Value) / stride, 512, 2048));
}

class BatchPool;

/// Rows of one stream, each a RowHead and its values, with the bytes that they point to.
class Batch {
 public:
  Batch() : cohort_(*this) {}

  static Batch& of(const Tuple& tuple) { return *tuple.batch_; }
  static RowHead head_of(const Tuple& tuple) { return detail::head_of(tuple.row_); }
  /// The tuple as a delivery of one row.
  static Rows rows_of(const Tuple& tuple);
  /// A batch with only this tuple, counted by `tree`, that keeps no other tuple's bytes alive.
  static BatchRef copy_of(const Tuple& tuple, Tree* tree);

  /// Ends the filling, and notes which trees the rows belong to.
  void seal(std::uint32_t rows);
  /// Before that: has its cohort count each row, whatever the row was anchored to.
  void make_roots(std::uint32_t rows);
  /// For a replay, between two attempts.
  void send_rows_alone() { has_alone_ = true; }

  /// If `address` lies in the arena of `input`, or of a batch that it keeps alive, keeps that one alive too
  /// and returns the chunk.
  std::span<const char> borrow(const void* address, Batch& input);
  /// Whether it keeps so many batches alive that searching them gets slow.
  bool has_many_lenders() const { return lenders_.size() >= 16; }
  /// Space for one grouping's list of row numbers.
  std::span<std::uint16_t> picks(std::size_t route, std::size_t count);

  Value* cells() { return cells_.data(); }
  MessageId* ids() { return ids_.data(); }
  Arena& arena() { return arena_; }
  Cohort& cohort() { return cohort_; }
  const Layout& layout() const { return *layout_; }
  Rows rows() { return {this, layout_, cells_.data(), nullptr, stride_, 0, size_}; }
  std::uint32_t size() const { return size_; }
  std::uint32_t tracked_rows() const { return tracked_rows_; }
  /// The tree that counts every row, if there is just one.
  Tree* only_tree() const { return only_tree_; }
  bool has_rows_that_go_alone() const { return has_alone_; }
  /// What each row counts for in a queue: 1, and more for each KiB.
  std::uint32_t row_weight() const { return row_weight_; }
  /// The memory that it holds itself.
  std::size_t footprint() const;

 private:
  friend class BatchPool;
  friend void intrusive_ptr_add_ref(Batch* batch);
  friend void intrusive_ptr_release(Batch* batch);

  std::atomic<std::uint32_t> references_ = 0;
  std::uint32_t stride_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t tracked_rows_ = 0;
  std::uint32_t row_weight_ = 1;
  bool has_alone_ = false;
  Tree* only_tree_ = nullptr;
  const Layout* layout_ = nullptr;
  /// Set while it is in use, so that a held tuple may outlive its topology.
  std::shared_ptr<BatchPool> pool_;
  std::vector<Value> cells_;
  std::vector<MessageId> ids_;
  Arena arena_;
  std::vector<BatchRef> lenders_;
  std::vector<std::vector<std::uint16_t>> picks_;
  Cohort cohort_;
};

/// Recycles the batches of one task's stream. Any thread may take and return them. Held tuples bring threads
/// here for each tuple, so one that finds the pool in use goes to the allocator instead of waiting.
class BatchPool : public std::enable_shared_from_this<BatchPool> {
 public:
  explicit BatchPool(Layout layout) : layout_(std::move(layout)) {}

  /// An empty batch with room for `rows`, and for their ids if `with_ids`.
  BatchRef take(std::uint32_t rows, std::size_t expected_bytes, bool with_ids);
  const Layout& layout() const { return layout_; }
  /// The cells of a row: its head and its values.
  std::size_t stride() const { return layout_.keys.size() + 1; }

 private:
  friend void intrusive_ptr_release(Batch* batch);
  void put_back(std::unique_ptr<Batch> batch);
  /// Copies of single tuples would otherwise keep shrinking the large batches.
  std::vector<std::unique_ptr<Batch>>& shelf_for(std::size_t rows) { return rows == 1 ? single_ : large_; }

  const Layout layout_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Batch>> single_;
  std::vector<std::unique_ptr<Batch>> large_;
  std::size_t spare_bytes_ = 0;
};

/// Calls `visit(tree, count)` for each run of rows that share a tree.
template <class Visit>
void for_each_tree(const Rows& rows, Visit visit) {
  if (Tree* only = rows.batch->only_tree()) return visit(*only, rows.size());
  for (std::uint32_t at = rows.begin; at != rows.end;) {
    Tree* tree = head_of(rows.row(at)).tree;
    const std::uint32_t first = at++;
    while (at != rows.end && head_of(rows.row(at)).tree == tree) ++at;
    if (tree) visit(*tree, at - first);
  }
}

/// Rows that keep their batch alive.
struct Delivery : Rows {
  Delivery() : Rows{} {}
  explicit Delivery(const Rows& rows, bool add_reference = true)
      : Rows(rows), reference(batch, add_reference) {}

  bool empty() const { return begin == end; }
  /// Splits off the first `count` rows.
  Delivery take_front(std::uint32_t count);

  BatchRef reference;
};

}  // namespace fulgur::detail
