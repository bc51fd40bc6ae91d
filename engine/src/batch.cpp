#include "batch.hpp"

#include <algorithm>
#include <cstring>

#include "poison.hpp"

namespace fulgur::detail {
namespace {

constexpr std::size_t max_spare_bytes = std::size_t{16} << 20;

/// Reuses the vector's memory unless it is too small or far too large.
template <class T>
void fit(std::vector<T>& items, std::size_t count) {
  if (items.size() < count || items.size() > 4 * count) items = std::vector<T>(count);
}

}  // namespace

void intrusive_ptr_add_ref(Batch* batch) { batch->references_.fetch_add(1, std::memory_order_relaxed); }

void intrusive_ptr_release(Batch* batch) {
  if (batch->references_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  batch->arena_.clear();
  batch->lenders_.clear();
  const std::shared_ptr<BatchPool> pool = std::move(batch->pool_);
  pool->put_back(std::unique_ptr<Batch>(batch));
}

Rows Batch::rows_of(const Tuple& tuple) {
  Rows rows = of(tuple).rows();
  rows.begin = static_cast<std::uint32_t>((tuple.row_ - rows.cells) / rows.stride);
  rows.end = rows.begin + 1;
  return rows;
}

BatchRef Batch::copy_of(const Tuple& tuple, Tree* tree) {
  std::size_t bytes = 0;
  for (const Value value : tuple.values()) bytes += value.kind() == Kind::bytes ? value.bytes().size() : 0;
  BatchRef copy = of(tuple).pool_->take(1, bytes, false);
  Value* cell = copy->cells();
  *cell = std::bit_cast<Value>(RowHead{tree, 0, head_of(tuple).target, 0});
  for (Value value : tuple.values()) {
    if (value.kind() == Kind::object) copy->borrow(value.object(), of(tuple));
    if (const std::string_view text = value.bytes(); value.kind() == Kind::bytes) {
      const void* place = text.empty()
                              ? no_bytes.data()
                              : std::memcpy(copy->arena_.allocate(text.size()), text.data(), text.size());
      value = std::string_view(static_cast<const char*>(place), text.size());
    }
    *++cell = value;
  }
  copy->seal(1);
  return copy;
}

void Batch::make_roots(std::uint32_t rows) {
  for (std::uint32_t row = 0; row < rows; ++row) {
    Value& cell = cells_[std::size_t{row} * stride_];
    const RowHead head = detail::head_of(&cell);
    cell = std::bit_cast<Value>(RowHead{&cohort_, static_cast<std::uint16_t>(row), head.target, head.call});
  }
}

void Batch::seal(std::uint32_t rows) {
  size_ = rows;
  tracked_rows_ = 0;
  has_alone_ = false;
  only_tree_ = nullptr;
  Tree* only = nullptr;
  for_each_tree(this->rows(), [&](Tree& tree, std::uint32_t count) {
    tracked_rows_ += count;
    has_alone_ = has_alone_ || tree.alone;
    if (count == rows) only = &tree;
  });
  only_tree_ = only;
  row_weight_ = static_cast<std::uint32_t>(1 + arena_.used() / 1024 / std::max(rows, 1U));
}

std::span<const char> Batch::borrow(const void* address, Batch& input) {
  Batch* owner = &input;
  std::span<const char> chunk = input.arena_.chunk_of(address);
  for (auto lender = input.lenders_.begin(); chunk.empty() && lender != input.lenders_.end(); ++lender) {
    owner = lender->get();
    chunk = owner->arena_.chunk_of(address);
  }
  if (chunk.empty() || std::find(lenders_.rbegin(), lenders_.rend(), owner) != lenders_.rend()) return chunk;
  lenders_.emplace_back(owner);
  return chunk;
}

std::span<std::uint16_t> Batch::picks(std::size_t route, std::size_t count) {
  if (picks_.size() <= route) picks_.resize(route + 1);
  picks_[route].resize(count);
  return picks_[route];
}

std::size_t Batch::footprint() const {
  return sizeof(Batch) + cells_.size() * sizeof(Value) + ids_.size() * sizeof(MessageId) + arena_.capacity();
}

BatchRef BatchPool::take(std::uint32_t rows, std::size_t expected_bytes, bool with_ids) {
  std::unique_ptr<Batch> batch;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    if (auto& shelf = shelf_for(rows); !shelf.empty()) {
      batch = std::move(shelf.back());
      shelf.pop_back();
      spare_bytes_ -= batch->footprint();
    }
  }
  if (!batch) batch = std::make_unique<Batch>();
  batch->pool_ = shared_from_this();
  batch->layout_ = &layout_;
  batch->stride_ = static_cast<std::uint32_t>(stride());
  set_poisoned(batch->cells(), batch->cells_.size() * sizeof(Value), false);
  fit(batch->cells_, std::size_t{rows} * batch->stride_);
  if (with_ids) fit(batch->ids_, rows);
  batch->arena_.expect(expected_bytes);
  return batch.release();
}

void BatchPool::put_back(std::unique_ptr<Batch> batch) {
  set_poisoned(batch->cells(), batch->cells_.size() * sizeof(Value), true);
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || spare_bytes_ + batch->footprint() > max_spare_bytes) return;
  spare_bytes_ += batch->footprint();
  auto& shelf = shelf_for(batch->cells_.size() / batch->stride_);
  shelf.push_back(std::move(batch));
}

Delivery Delivery::take_front(std::uint32_t count) {
  Delivery front;
  static_cast<Rows&>(front) = *this;
  front.reference = count == size() ? std::move(reference) : reference;
  begin += count;
  front.end = begin;
  return front;
}

}  // namespace fulgur::detail
