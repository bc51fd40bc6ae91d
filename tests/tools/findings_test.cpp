// The causes that take a cluster in trouble, judged from facts that are made up.
#include "spouts/src/examination.hpp"

namespace tools_test {

TEST_CASE("a diagnosis names what is wrong with a cluster in trouble") {
  using namespace fulgur::kafka;
  const SpoutConfig spout({.brokers = "a", .topics = {"in"}, .group = "g", .dead_letter_topic = "dead"});
  Facts facts{.layout = {.cluster = {.brokers = {1, 2, 3}, .topics = {{"in", {1, 3}}, {"dead", {1, 3}}}},
                         .brokers = {{1, "a"}, {2, "b"}, {3, "c"}},
                         .partitions = {{{"in", 0}, {1, 3, 3}}, {{"dead", 0}, {1, 3, 2}}}},
              .inputs = {{{{"in", 0}, 0, 10, 5, "one"}, 10, 0, true}},
              .group = Probe::Group{false, {{"one", {{"in", 0}}}}},
              .dead_letter_config = {{"min.insync.replicas", "2"}}};
  REQUIRE(judge(spout, {}, facts).empty());

  const std::string words =
      GENERATE("no broker leads", "rebalancing", "1 replica(s) in sync", "one lost disk", "denied");
  if (words == "no broker leads") facts.layout.partitions.at({"in", 0}).leader = -1;
  if (words == "rebalancing") facts.group->is_rebalancing = true;
  if (words == "1 replica(s) in sync") facts.layout.partitions.at({"dead", 0}).in_sync = 1;
  if (words == "one lost disk") {
    facts.layout.cluster.topics.at("dead").replicas = 1;
    facts.layout.partitions.at({"dead", 0}) = {1, 1, 1};
  }
  if (words == "denied") facts.unanswered = "access is denied";
  const std::vector<Finding> found = judge(spout, {}, facts);
  REQUIRE(found.size() == 1);
  CHECK(found[0].severity != Finding::Severity::note);
  CHECK_THAT(found[0].text, contains(words));
}

}  // namespace tools_test
