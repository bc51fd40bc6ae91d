#include "store.hpp"

namespace sql_test {
namespace {

void lock_payments(Store& store) {
  store.query(store.database.dialect.begin);
  if (!store.is_sqlite) store.query("LOCK payments");
}

}  // namespace

TEST_CASE("a lock that is held too long is an outage") {
  Store store(EACH_BRAND);
  SqlBoltOptions options = store.options(keep_payments());
  options.timeout = 300ms;
  options.connect_timeout = 1h;
  Feeder bolt(options);
  const Fed& fed = bolt.pay(1);
  lock_payments(store);
  bolt.advance(100ms);
  CHECK(fed.pending());
  CHECK(bolt.topology().logged("unavailable"));
  store.query("ROLLBACK");
  bolt.advance(1min);
  CHECK(fed.acked());
}

TEST_CASE("the time for which a process is frozen does not count against the database's start") {
  struct Frozen : SqlBolt {
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the engine finds hooks by name.
    void prepare(TaskContext& context) {
      simulation->after(100ms, [&context] { context.sleep_for(1min); });
      SqlBolt::prepare(context);
    }
    testing::Simulation* simulation;
  };
  struct Empty {
    static void next_tuple(SpoutCollector& out) { out.finish(); }
  };
  Store store(Brand::sqlite);
  SqlBoltOptions options = store.options(keep_payments());
  int tries = 0;
  options.database.connect = [&](const sql::Patience& patience) {
    if (++tries < 3) throw Unavailable("it is restarting");
    return store.database.connect(patience);
  };
  testing::Simulation simulation;
  TopologyBuilder builder;
  builder.set_spout("payer", Empty()).emits(payments);
  builder.set_bolt("store", Frozen{SqlBolt(options), &simulation}).shuffle_grouping("payer");
  CHECK_NOTHROW(simulation.start(builder).run());
  CHECK(tries == 3);
  CHECK(simulation.elapsed() > options.connect_timeout);
}

TEST_CASE("a database that does not answer does not hold up a stop") {
  Store store(EACH_BRAND);
  SqlBoltOptions options = store.options(keep_payments());
  options.timeout = 1h;
  options.batching.max_size = 10;
  Topology topology = paying(options, INT64_MAX);
  topology.start();
  await("a commit", [&] { return topology.totals().acked > 0; });
  topology.deactivate();
  lock_payments(store);
  topology.activate();
  await("a pending record", [&] { return topology.totals().emitted > topology.totals().acked + 10; });

  const StopReport report = topology.stop(100ms);
  CHECK(report.stuck_tasks.empty());
  CHECK_FALSE(report.drained);
  CHECK(report.totals.given_up == 0);
  CHECK(std::cmp_greater_equal(store.count("payments"), report.totals.acked));
}

}  // namespace sql_test
