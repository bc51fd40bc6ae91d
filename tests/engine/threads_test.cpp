#include "support/rig.hpp"

#include <csignal>

namespace fulgur::test {

TEST_CASE("sixteen blocking tasks all run at once on two workers") {
  Rig rig(160);
  rig.options.workers = 2;
  Latch all_inside(16);
  std::atomic<int> gave_up = 0;
  rig.then(
         "block",
         [&](const Tuple&, Collector&) {
           all_inside.count_down();
           gave_up += !all_inside.wait();
         },
         16)
      .tuple_timeout(1h);
  CHECK(rig.builder.build(rig.options).run().totals.acked == 160);
  CHECK(gave_up == 0);
}

TEST_CASE("the pool never has more threads than its limit") {
  const std::size_t limit = GENERATE(1, 3);
  Rig rig(48);
  rig.options.max_threads = static_cast<int>(limit);
  std::mutex mutex;
  std::set<std::thread::id> threads;
  rig.then(
      "block",
      [&](const Tuple&, Collector&) {
        rig.sleep(3ms);
        const std::scoped_lock lock(mutex);
        threads.insert(std::this_thread::get_id());
      },
      8);
  CHECK(rig.builder.build(rig.options).run().totals.acked == 48);
  CHECK(threads.size() <= limit);
}

TEST_CASE("no wake-up is lost, whatever the number of workers") {
  const int workers = GENERATE(1, 2, 3, 8);
  // One record at a time has workers park and wake for each; many have senders wait for room.
  const int pending = GENERATE(1, 1000);
  Rig rig(1500);
  rig.options.workers = workers;
  rig.options.max_pending_records = pending;
  rig.options.queue_capacity = 2;
  rig.then("first", pass_on, 3);
  rig.add("second", Script{pass_on}, 2).emits(numbers).all_grouping("first");
  std::atomic<int> arrived = 0;
  rig.add("third", Script{[&](const Tuple&, Collector&) { ++arrived; }}, 4).fields_grouping("second", number);
  Topology topology = rig.builder.build(rig.options);
  topology.start();
  REQUIRE(topology.wait_for(60s));
  CHECK(arrived == 3000);
  CHECK(sorted(rig.acked) == range(0, 1500));
}

TEST_CASE("a spout that idles very briefly is asked again, even while its thread is held up in a bolt") {
  struct Paced {
    void next_tuple(SpoutCollector& out) {
      if (std::exchange(pauses, !pauses)) return out.idle_for(5us);
      if (next == 200) return out.finish();
      out.emit(numbers, next++);
      emitted->count_down();
    }
    Latch* emitted;
    std::int64_t next = 0;
    bool pauses = false;
  };
  Latch all_emitted(200);
  const bool blocks = GENERATE(false, true);
  std::atomic<int> gave_up = 0;
  TopologyBuilder builder;
  builder.set_spout("paced", Paced{&all_emitted}).emits(numbers);
  builder.set_bolt(
             "wait", [&](const Tuple&, Collector&) { gave_up += blocks && !all_emitted.wait(); }, 200)
      .shuffle_grouping("paced");
  CHECK(builder.build({.workers = GENERATE(1, 2)}).run().totals.acked == 200);
  CHECK(gave_up == 0);
}

TEST_CASE("other threads may emit from held tuples and finish them") {
  Rig rig(200);
  rig.options.max_pending_records = 16;
  rig.options.retry.initial_backoff = 0s;
  rig.options.outage_threshold = 0;
  std::vector<std::jthread> helpers;
  std::set<std::int64_t> seen;
  rig.then("hold", [&](const Tuple& in, Collector& out) {
    const bool drop = seen.insert(in[number]).second && in[number] % 10 == 0;
    helpers.emplace_back([drop, held = out.hold()]() mutable {
      if (drop) return;
      held.emit(numbers, held.tuple()[number]);
      held.ack();
    });
  });
  const auto output = testing::record(rig.builder, "hold");
  CHECK(rig.builder.build(rig.options).run().totals.replayed == 20);
  CHECK(sorted(output[number]) == range(0, 200));
}

TEST_CASE("a stop reports a stuck task, which is cleaned up once its call returns") {
  Rig rig(1);
  Latch inside, released;
  bool cleaned = false;
  rig.then("store", Script{.execute =
                               [&](const Tuple&, Collector&) {
                                 inside.count_down();
                                 released.wait();
                               },
                           .cleanup = [&] { cleaned = true; }});
  {
    Topology topology = rig.builder.build(rig.options);
    topology.start();
    REQUIRE(inside.wait());
    CHECK(!topology.wait_for(0s));
    CHECK(topology.stop(0s).stuck_tasks == Strings{"store[0]"});
    released.count_down();
  }
  CHECK(cleaned);
  CHECK(rig.abandoned == Numbers{0});
}

TEST_CASE("a fatal error in one topology leaves another in the process running") {
  Rig healthy(100), broken(100);
  Latch other_has_ended;
  healthy.then("wait", [&](const Tuple&, Collector&) { other_has_ended.wait(); });
  broken.then("break", [](const Tuple&, Collector&) { throw FatalError("broken"); });
  Topology first = healthy.builder.build(healthy.options);
  first.start();
  CHECK_THROWS_WITH(broken.builder.build(broken.options).run(), "break[0]: broken");
  other_has_ended.count_down();
  CHECK(first.wait().totals.acked == 100);
  CHECK_THROWS_WITH(first.start(), contains("runs only once"));
}

TEST_CASE("a running topology is stopped by a bolt, a signal or its destructor") {
  Rig rig(1);
  rig.finite = false;
  const std::string by = GENERATE("bolt", "signal", "destructor");
  Latch executed;
  rig.then("bolt", [&](const Tuple&, Collector&) {
    if (by == "bolt") rig.context->request_stop();
    executed.count_down();
  });
  {
    Topology topology = rig.builder.build(rig.options);
    if (by == "signal") topology.stop_on_signals();
    topology.start();
    REQUIRE(executed.wait());
    if (by == "signal") REQUIRE(std::raise(SIGINT) == 0);
    if (by != "destructor") CHECK(topology.wait_for(60s).value().drained);
  }
  CHECK(rig.acked == Numbers{0});
  CHECK(rig.calls.back() == "close");
}

}  // namespace fulgur::test
