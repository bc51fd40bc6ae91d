#include <fmt/format.h>

#include "shell_rig.hpp"

namespace fulgur::test {
namespace {

constexpr auto dealt = direct_stream("dealt", text);

/// Counts the numbers that reach the task that is their remainder, and fails 4 once.
struct Hand {
  void prepare(TaskContext& context) { index = context.task_index(); }
  void execute(const Tuple& in, Collector& out) {
    const int number = std::stoi(std::string(in[text]));
    if (number == 4 && !std::exchange(has_failed, true)) return out.fail("once");
    if (number % 3 == index) ++*in_place;
  }

  std::atomic<int>* in_place;
  int index = 0;
  bool has_failed = false;
};

struct DealingRig : LoggedRig {
  DealingRig() { builder.set_bolt("hands", Hand{&in_place}, 3).direct_grouping({"shell", dealt}); }

  Totals deal_by_bolt(const ShellOptions& shell, const Strings& inputs) {
    PushSpout spout(texts, [](const Outcome&) {});
    for (const std::string& input : inputs) spout.push(0, input);
    spout.finish();
    builder.set_spout("spout", spout);
    builder.set_bolt("shell", ShellBolt(shell, dealt), 2).shuffle_grouping("spout");
    return builder.build(options).run().totals;
  }

  std::atomic<int> in_place = 0;
};

ShellOptions dealer(const std::string& name) {
  ShellOptions options = child(name);
  options.direct_targets = {"hands"};
  return options;
}

TEST_CASE("a bolt's child emits to the task that it names, anchored") {
  DealingRig rig;
  const Totals totals = rig.deal_by_bolt(dealer("Dealer"), numbered(30));
  CHECK(rig.in_place == 30);
  CHECK(totals.replayed == 1);
}

TEST_CASE("a spout's child emits to the task that it names, tracked or not") {
  DealingRig rig;
  rig.builder.set_spout("shell", ShellSpout(dealer("DealingSpout"), dealt));
  Topology topology = rig.builder.build(rig.options);
  topology.start();
  CHECK(eventually([&] { return rig.in_place == 30; }));
  CHECK(topology.stop().totals.acked == 15);
}

TEST_CASE("a direct emit to no task, or to one that the child was not offered, breaks the protocol") {
  const auto [task, reason] = GENERATE(
      std::pair("null", "to no task on stream"), std::pair("2", "to task 2, which is of none"),
      std::pair("6", "to task 6, which is of none"), std::pair("-1", "to task -1, which is of none"));
  DealingRig rig;
  const std::string emit =
      fmt::format(R"({{"command": "emit", "stream": "dealt", "tuple": ["0"], "task": {}}})", task);
  CHECK(rig.deal_by_bolt(dealer("Moody"), {"write:" + emit + "\nend\n"}).given_up == 1);
  CHECK_THAT(rig.log(), contains(reason));
  CHECK(rig.in_place == 0);
}

}  // namespace
}  // namespace fulgur::test
