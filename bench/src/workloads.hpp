// Each prints its result as JSON, and throws if its own counts are wrong.
#pragma once

#include <fulgur/kafka_spout.hpp>
#include <string>

#include "measure.hpp"

namespace bench {

/// Sentences of ten words: spout, shuffle, split, group by word, count.
void word_count(Seconds time, int tasks);
/// Counting numbers: spout, shuffle, map to a key and a value, group by key, sum.
void relay(Seconds time, int tasks);
/// The relay at a steady rate; the time from each emit to its ack.
void latency(Seconds time, double rate);
/// Every case whose name contains `filter`.
void features(Seconds time, const std::string& filter);

/// What blocking bolts gain from more tasks, and what an idle topology costs.
void scheduling(Seconds time);
/// How long a cache line takes from one core to another, which explains much of how runs vary.
void cores(Seconds time);

struct SlowCopy {
  fulgur::KafkaSpoutOptions input;
  std::string output;
  std::string grouping = "shuffle";
  int spouts = 1;
  int tasks = 1;
};
/// These copy a topic, and are measured from outside. The first's bolt blocks for 1 ms; the second's is an
/// AsyncBolt whose calls take 5 ms.
void blocking_copy(const SlowCopy& settings);
void async_copy(const SlowCopy& settings);

}  // namespace bench
