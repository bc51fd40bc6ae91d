#include "outputs.hpp"

#include <algorithm>

#include "schema.hpp"
#include "task.hpp"

namespace fulgur::detail {

Outlet::Outlet(Outputs& outputs, Task& task, std::size_t stream) : outputs_(outputs) {
  const Component& component = task.component();
  pool_ = std::make_shared<BatchPool>(
      Layout(component.streams[stream],
             component.stands_in_for.empty() ? component.name : component.stands_in_for[stream], task.index(),
             component.first_stream_id + static_cast<int>(stream)));
  key = key_of(layout().stream);
  const std::size_t stride = pool_->stride();
  cells_per_claim_ = static_cast<std::ptrdiff_t>(stride * (1 + lookahead_bytes / sizeof(Value) / stride));
  for (const Component* subscriber : component.downstream) {
    for (const Component::Input& input : subscriber->inputs) {
      if (input.from != &component || input.stream != stream) continue;
      routes_.emplace_back(task, *subscriber, input, routes_.size());
      direct_targets_ = std::min(direct_targets_, subscriber->parallelism);
      outputs.full_rows_ = std::max(outputs.full_rows_, std::min(32 * routes_.back().parts(), 8192U));
    }
  }
}

std::uint32_t Outlet::open_rows() const {
  return open_ ? static_cast<std::uint32_t>(static_cast<std::size_t>(next - open_->cells()) / pool_->stride())
               : 0;
}

void Outlet::claim_rows() {
  if (next == end_) begin_batch();
  const std::ptrdiff_t cells = std::min(cells_per_claim_, end_ - next);
  claim(next, static_cast<std::size_t>(cells) * sizeof(Value));
  limit = next + cells;
}

void Outlet::begin_batch() {
  end_batch();
  const bool of_roots = outputs_.cohort_size_ != 0 && !outputs_.emits_roots_;
  // A spout that emits far more than it was asked for gets larger cohorts.
  const auto wanted =
      of_roots ? std::max<std::size_t>(outputs_.cohort_size_, outputs_.staged_rows_ / 8) : expected_rows_;
  const std::size_t fitting = max_batch_bytes / (expected_row_bytes_ + 1) + 1;
  const std::size_t full = outputs_.full_rows_;
  const auto rows = static_cast<std::uint32_t>(std::min({wanted, fitting, full}));
  const std::size_t cells = rows * pool_->stride();
  open_ = pool_->take(rows, rows * (expected_row_bytes_ + expected_row_bytes_ / 8),
                      of_roots || outputs_.emits_roots_);
  next = open_->cells();
  end_ = next + cells;
  cohort = &open_->cohort();
  ids = open_->ids();
  roots = 0;
  outputs_.has_batches_ = true;
  outputs_.note_staged(cells * sizeof(Value));
}

void Outlet::end_batch() {
  if (const std::uint32_t rows = open_rows()) {
    // Grows fast and shrinks slowly, so that a remainder does not cut up the next full batch.
    expected_rows_ = std::min(outputs_.full_rows_, std::max(2 * rows, expected_rows_ - expected_rows_ / 8));
    expected_row_bytes_ = (open_->arena().used() + rows - 1) / rows;
    outputs_.staged_rows_ += rows;
    if (outputs_.emits_roots_) open_->make_roots(rows);
    open_->seal(rows);
    sealed_.push_back(std::move(open_));
  }
  open_.reset();
  next = limit = end_ = nullptr;
  borrowed_size = 0;
}

void Outlet::undo(std::uint32_t call) {
  const std::size_t stride = pool_->stride();
  while (open_ && next != open_->cells() && head_of(next - stride).call == call) next -= stride;
  if (open_ && next != open_->cells()) return;
  for (; !sealed_.empty(); sealed_.pop_back()) {
    const Rows rows = sealed_.back()->rows();
    std::uint32_t kept = rows.size();
    while (kept > 0 && head_of(rows.row(kept - 1)).call == call) --kept;
    if (kept == 0) continue;
    if (kept < rows.size()) sealed_.back()->seal(kept);
    break;
  }
}

void Outputs::connect(Task& task, Emitter& emitter) {
  task_ = &task;
  emitter_ = &emitter;
  std::size_t widest = 0;
  for (const StreamInfo& stream : task.component().streams)
    widest = std::max(widest, 1 + stream.fields.size());
  if (widest > 0) full_rows_ = cached_rows(widest);
  for (std::size_t stream = 0; stream < task.component().streams.size(); ++stream) {
    outlets_.emplace_back(*this, task, stream);
  }
  emitter.outputs_ = this;
  emitter.first_ = outlets_.empty() ? &no_stream_ : &outlets_.front();
}

bool Outputs::worth_sending() const {
  if (!has_batches_) return false;
  std::size_t rows = staged_rows_;
  for (const Outlet& outlet : outlets_) rows += outlet.open_rows();
  return rows >= full_rows_ / 2 || staged_bytes_ >= max_batch_bytes;
}

void Outputs::undo(std::uint32_t call) {
  for (Outlet& outlet : outlets_) outlet.undo(call);
}

void Outputs::dispatch(Batch& batch) {
  Outlet& outlet =
      outlets_[static_cast<std::size_t>(batch.layout().stream_id - task_->component().first_stream_id)];
  for (Route& route : outlet.routes_) route.dispatch(batch);
  outlet.sent_ += batch.size();
  has_parcels_ = true;
}

bool Outputs::flush() {
  if (!has_parcels_) return true;
  // Set first: a receiver that makes room looks for senders with this flag.
  blocked_ = true;
  has_parcels_ = false;
  for (Outlet& outlet : outlets_) {
    for (Route& route : outlet.routes_) has_parcels_ = !route.flush() || has_parcels_;
  }
  if (!has_parcels_) blocked_.store(false, std::memory_order_relaxed);
  return !has_parcels_;
}

void Outputs::discard() {
  for (Outlet& outlet : outlets_) {
    for (Route& route : outlet.routes_) route.discard();
  }
}

}  // namespace fulgur::detail
