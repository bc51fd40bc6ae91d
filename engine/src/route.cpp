#include "route.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "bolt_task.hpp"
#include "key_hash.hpp"
#include "staged.hpp"

namespace fulgur::detail {

namespace {

constexpr std::size_t few_targets = 6;

void fail_all(const Rows& rows) {
  for (std::uint32_t at = rows.begin; at != rows.end; ++at) {
    if (const RowHead head = head_of(rows.row(at)); head.tree) mark_failed(head, {});
  }
}

}  // namespace

Route::Route(Task& sender, const Component& subscriber, const Component::Input& input, std::size_t number)
    : sender_(sender), input_(input), custom_(input.custom), number_(number), targets_(subscriber.tasks) {
  const auto own_index = static_cast<std::size_t>(sender.index());
  if (input.grouping == Grouping::global) targets_ = {targets_.front()};
  if (input.grouping == Grouping::same_index) targets_ = {targets_[own_index]};
  next_target_ = own_index % targets_.size();
}

std::uint32_t Route::parts() const {
  const bool keeps_whole = input_.grouping == Grouping::shuffle || input_.grouping == Grouping::all;
  return keeps_whole ? 1 : static_cast<std::uint32_t>(targets_.size());
}

void Route::dispatch(Batch& batch) {
  const Rows rows = batch.rows();
  if (input_.grouping == Grouping::shuffle || (targets_.size() == 1 && !custom_)) {
    add(rows, any_task);
  } else if (input_.grouping == Grouping::all) {
    for (std::uint32_t target = 0; target < targets_.size(); ++target) add(rows, target);
  } else {
    choose_targets(rows);
    add_choices(batch);
  }
}

// Flattened, so that hashing a short key is no call.
[[gnu::flatten]] void Route::choose_targets(const Rows& rows) {
  if (custom_) return ask_custom_grouping(rows);
  const std::size_t count = targets_.size();
  const std::span<const std::size_t> columns = input_.key_columns;
  const auto choose = [&](auto target_of) {
    choices_.resize(rows.size());
    const Value* row = rows.cells;
    for (std::uint16_t at = 0; Choice & choice : choices_) {
      choice = {at++, target_of(row)};
      row += rows.stride;
    }
  };
  if (input_.grouping == Grouping::direct)
    return choose([](const Value* row) { return head_of(row).target; });
  if (input_.grouping == Grouping::fields) {
    return choose([&](const Value* row) { return below(hash_of(row, columns), count); });
  }
  sent_.resize(count);
  choose([&](const Value* row) {
    const std::uint64_t hash = hash_of(row, columns);
    const std::uint16_t first = below(hash, count);
    const auto second = static_cast<std::uint16_t>((first + 1U + below(hash << 32, count - 1)) % count);
    const std::uint16_t chosen = sent_[second] < sent_[first] ? second : first;
    ++sent_[chosen];
    return chosen;
  });
}

[[gnu::noinline]] void Route::ask_custom_grouping(const Rows& rows) {
  choices_.clear();
  std::vector<int> chosen;
  for (std::uint32_t at = 0; at < rows.size(); ++at) {
    const bool went_well = sender_.guard("its custom grouping", [&] {
      chosen.clear();
      custom_(rows.tuple(at), task_count(), chosen);
      std::ranges::sort(chosen);
      chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
      for (const int target : chosen) {
        if (target < 0 || target >= task_count()) {
          throw WiringError(fmt::format("chose task {} of \"{}\", which has {}", target,
                                        targets_.front()->component().name, task_count()));
        }
        choices_.push_back({static_cast<std::uint16_t>(at), static_cast<std::uint16_t>(target)});
      }
    });
    if (const RowHead head = head_of(rows.row(at)); !went_well && head.tree) mark_failed(head, {});
  }
}

void Route::add_choices(Batch& batch) {
  Rows rows = batch.rows();
  if (choices_.size() == 1) {
    rows.begin = choices_.front().row;
    rows.end = rows.begin + 1;
    return add(rows, choices_.front().target);
  }

  const std::span<std::uint16_t> picks = batch.picks(number_, choices_.size() + 1);
  sort_by_target(picks);
  rows.picks = picks.data();
  rows.end = 0;
  for (std::uint32_t target = 0; target < ends_.size(); ++target) {
    rows.begin = std::exchange(rows.end, ends_[target]);
    if (rows.size() > 0) add(rows, target);
  }
}

void Route::sort_by_target(std::span<std::uint16_t> picks) {
  ends_.assign(targets_.size(), 0);
  if (targets_.size() > few_targets) {
    for (const Choice choice : choices_) ++ends_[choice.target];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
    for (const Choice choice : choices_) picks[ends_[choice.target]++] = choice.row;
    return;
  }
  // With few counters each row would wait for the one before it, so a pass for each target is faster. It
  // has no branch, and writes one place beyond the last row.
  std::uint32_t end = 0;
  for (std::size_t target = 0; target < ends_.size(); ++target) {
    for (const Choice choice : choices_) {
      picks[end] = choice.row;
      end += choice.target == target ? 1 : 0;
    }
    ends_[target] = end;
  }
}

void Route::stage(const Rows& rows, std::uint32_t target) {
  const Component& bolt = targets_.front()->component();
  const bool staged = sender_.guard("", [&] {
    Stager stager(bolt.name, &bolt, static_cast<std::uint16_t>(target == any_task ? 0 : target), rows.size());
    for (std::uint32_t at = rows.begin; at != rows.end; ++at)
      stager.add(*rows.batch, rows.picks ? rows.picks[at] : at, head_of(rows.row(at)));
  });
  if (!staged) fail_all(rows);
}

void Route::add(const Rows& rows, std::uint32_t target) {
  if (targets_.front()->component().stateful()) return stage(rows, target);
  for_each_tree(rows, [](Tree& tree, std::uint32_t count) { tree.count(count); });
  outbox_.push_back({Delivery(rows), target});
}

bool Route::flush() {
  ++flushes_;
  auto kept = outbox_.begin();
  auto parcel = kept;
  for (; parcel != outbox_.end(); ++parcel) {
    if (send(*parcel)) continue;
    // What is bound for another task may pass; what could go anywhere has found them all full.
    if (parcel->target == any_task) break;
    std::swap(*kept++, *parcel);
  }
  outbox_.erase(kept, parcel);
  return outbox_.empty();
}

bool Route::send(Waiting& parcel) {
  if (parcel.target == any_task) {
    for (std::size_t refusals = 0; !parcel.rows.empty() && refusals < targets_.size();) {
      refusals = send_some(parcel.rows, next_target_) ? 0 : refusals + 1;
      if (++next_target_ == targets_.size()) next_target_ = 0;
    }
    return parcel.rows.empty();
  }
  // Once a task has refused, nothing later may overtake, even if it has room by now.
  full_in_flush_.resize(targets_.size());
  std::uint64_t& full = full_in_flush_[parcel.target];
  while (!parcel.rows.empty() && full != flushes_) {
    if (!send_some(parcel.rows, parcel.target)) full = flushes_;
  }
  return parcel.rows.empty();
}

bool Route::send_some(Delivery& rows, std::size_t target) {
  auto& task = static_cast<BoltTask&>(*targets_[target]);
  const bool paced = input_.grouping == Grouping::shuffle || targets_.size() == 1;
  const std::uint32_t count = task.inbox().room_for(rows, paced);
  if (count == 0) return false;
  task.inbox().push(rows.take_front(count));
  sender_.feed(task);
  return true;
}

void Route::discard() {
  for (const Waiting& parcel : outbox_) drop(parcel.rows);
  outbox_.clear();
}

void drop(const Rows& rows) {
  if (rows.size() == 0) return;
  fail_all(rows);
  for_each_tree(rows, [](Tree& tree, std::uint32_t count) { release(tree, count, nullptr); });
}

}  // namespace fulgur::detail
