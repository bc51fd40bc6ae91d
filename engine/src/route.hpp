#pragma once

#include <deque>

#include "batch.hpp"
#include "component.hpp"

namespace fulgur::detail {

/// The way from one task's stream to one subscriber: its grouping, and an outbox for what does not fit yet.
/// Rows are not copied; each receiver gets the batch and the numbers of its rows.
class Route {
 public:
  /// `number` tells the routes of one stream apart.
  Route(Task& sender, const Component& subscriber, const Component::Input& input, std::size_t number);

  /// Chooses the receivers, counts each delivery in its tree, and puts it in the outbox.
  void dispatch(Batch& batch);
  /// Sends what fits, and returns whether that was everything.
  bool flush();
  /// Hands back the counts of what will never be sent.
  void discard();

  /// Into how many deliveries it may cut one batch.
  std::uint32_t parts() const;

 private:
  static constexpr std::uint32_t any_task = UINT32_MAX;
  struct Waiting {
    Delivery rows;
    std::uint32_t target;
  };
  struct Choice {
    std::uint16_t row;
    std::uint16_t target;
  };

  int task_count() const { return static_cast<int>(targets_.size()); }
  /// Fills `choices_`.
  void choose_targets(const Rows& rows);
  void ask_custom_grouping(const Rows& rows);
  void add_choices(Batch& batch);
  /// Lists the chosen rows by target, and notes in `ends_` where each target's rows end.
  void sort_by_target(std::span<std::uint16_t> picks);
  void add(const Rows& rows, std::uint32_t target);
  void stage(const Rows& rows, std::uint32_t target);
  bool send(Waiting& parcel);
  bool send_some(Delivery& rows, std::size_t target);

  Task& sender_;
  const Component::Input& input_;
  CustomGrouping custom_;
  std::size_t number_;
  std::vector<Task*> targets_;
  std::deque<Waiting> outbox_;
  std::size_t next_target_;

  /// For each target: rows sent by partial key, and the last flush that found it full.
  std::vector<std::uint64_t> sent_;
  std::vector<std::uint64_t> full_in_flush_;
  std::uint64_t flushes_ = 0;
  /// Scratch space.
  std::vector<Choice> choices_;
  std::vector<std::uint32_t> ends_;
};

/// Fails rows that no bolt will see, so that their trees can end.
void drop(const Rows& rows);

}  // namespace fulgur::detail
