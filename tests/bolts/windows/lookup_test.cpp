#include "feed.hpp"
#include "fulgur/kafka/embedded_cluster.hpp"
#include "fulgur/kafka/topics.hpp"
#include "fulgur/kafka_spout.hpp"
#include "fulgur/lookup_bolt.hpp"
#include "fulgur/testing/cluster.hpp"

namespace windowed {
namespace {

/// Looks the key of each record of "orders" up in "customers".
struct Shop {
  Shop() {
    cluster.create_topic("orders");
    cluster.create_topic("customers", 3, {{"cleanup.policy", "compact"}});
  }

  void start() {
    TopologyBuilder builder;
    builder.set_spout("orders", KafkaSpout({.topics = {"orders"}, .group = "g", .client = cluster.client()}));
    const auto enrich = [this](const Tuple&, kafka::Bytes row, Collector&) {
      found.emplace_back(row.value_or("none"));
    };
    builder.set_bolt("enrich", LookupBolt(options, enrich), 2).shuffle_grouping("orders");
    topology = &sim.start(builder, {.log = nullptr});
  }
  void set(const std::string& key, std::optional<std::string> value) {
    cluster.write("customers", {.key = key, .value = std::move(value)});
  }
  Lines look_up(const std::vector<std::optional<std::string>>& keys) {
    sim.advance(100ms);
    for (const auto& key : keys) cluster.write("orders", {.key = key});
    sim.advance(1s);
    return sorted(std::exchange(found, {}));
  }

  Lines found;
  testing::Simulation sim;
  testing::SimulatedCluster cluster{sim};
  LookupOptions options{.connection = {.client = cluster.client()}, .topic = "customers"};
  testing::SimulatedTopology* topology = nullptr;
};

}  // namespace

TEST_CASE("a backlog of tuples sees the whole table, even rows that were written after them") {
  Shop shop;
  for (const char* key : {"0", "19999", "gone"}) shop.cluster.write("orders", {.key = key});
  shop.set("gone", "here");
  for (int number = 0; number < 20'000; ++number)
    shop.set(std::to_string(number), fmt::format("c{}", number));
  shop.set("0", "changed");
  shop.set("gone", std::nullopt);
  shop.start();
  CHECK(shop.look_up({}) == Lines{"c19999", "changed", "none"});
}

TEST_CASE("a look-up follows its topic") {
  Shop shop;
  shop.start();
  CHECK(shop.look_up({"a", std::nullopt}) == Lines{"none", "none"});
  shop.set("a", "Ada");
  shop.set("b", "");
  shop.cluster.write("customers", {.value = "no key"});
  CHECK(shop.look_up({"a", "b", std::nullopt}) == Lines{"", "Ada", "none"});
  shop.set("a", std::nullopt);
  CHECK(shop.look_up({"a"}) == Lines{"none"});
}

TEST_CASE("a table that has missed a tombstone is read again") {
  Shop shop;
  shop.cluster.write("customers", {.key = "a", .value = "Ada", .partition = 0});
  shop.start();
  CHECK(shop.look_up({"a"}) == Lines{"Ada"});
  shop.cluster.write("customers", {.key = "a", .partition = 0});
  shop.cluster.write("customers", {.key = "b", .value = "Bo", .partition = 0});
  shop.cluster.delete_before("customers", 0, 2);
  shop.sim.advance(2s);
  CHECK(shop.look_up({"a", "b"}) == Lines{"Bo", "none"});
}

TEST_CASE("a look-up finds the rows of partitions that are added") {
  Shop shop;
  shop.set("a", "Ada");
  shop.start();
  CHECK(shop.look_up({"a"}) == Lines{"Ada"});
  shop.cluster.add_partitions("customers", 1);
  shop.cluster.write("customers", {.key = "b", .value = "Bo", .partition = 3});
  shop.sim.advance(31s);
  CHECK(shop.look_up({"a", "b"}) == Lines{"Ada", "Bo"});
}

TEST_CASE("librdkafka tells a look-up where each partition ends, an empty one too") {
  kafka::EmbeddedCluster cluster;
  cluster.create_topic("customers", 3);
  const kafka::Connection connection{.brokers = cluster.brokers(),
                                     .properties = kafka::EmbeddedCluster::properties(),
                                     .log = nullptr,
                                     .timeout = 60s};
  std::vector<kafka::OwnedRecord> rows;
  for (int number = 0; number <= 10'000; ++number)
    rows.push_back({.key = "a", .value = std::to_string(number), .partition = 1});
  kafka::Topics(connection).write("customers", rows);

  TopologyBuilder builder;
  const auto ask_once = [](SpoutCollector& out) {
    out.emit(fields(line), "a");
    out.finish();
  };
  builder.set_spout("ask", ask_once).emits(fields(line));
  std::string found;
  const auto keep = [&](const Tuple&, kafka::Bytes row, Collector&) { found = row.value_or("none"); };
  builder.set_bolt("look", LookupBolt({connection, "customers", line}, keep)).shuffle_grouping("ask");
  builder.build({.log = nullptr}).run();
  CHECK(found == "10000");
}

TEST_CASE("a table that is missing or too large stops the topology") {
  Shop shop;
  shop.set("a", std::string(2000, 'x'));
  shop.options.max_bytes = 1000;
  const auto [topic, message] = GENERATE(std::pair("customers", "has passed max_bytes"),
                                         std::pair("custmers", "\"custmers\" does not exist"));
  shop.options.topic = topic;
  shop.start();
  CHECK_THROWS_WITH(shop.topology->run(), contains(message));
}

}  // namespace windowed
