#include "metadata.hpp"

#include <fmt/chrono.h>

#include "quirks.hpp"

namespace fulgur::kafka {

Metadata await_metadata(Handle& handle, const Patience& patience, bool with_topics) {
  using namespace std::chrono_literals;
  const Duration longest = patience.stop.stop_possible() ? 1s : handle.connection().timeout;
  constexpr Duration pause = 50ms;
  // It advances by no more than each try was given: a process that was frozen could not hear an answer.
  TimePoint now = std::chrono::steady_clock::now();
  // Short tries at first, so that a refused login is reported without the whole wait.
  for (Duration wait = 500ms; !patience.stop.stop_requested(); wait = std::min(wait * 2, longest)) {
    const Duration given = std::min(wait, std::max<Duration>(patience.deadline - now, 100ms));
    const TimePoint began = std::chrono::steady_clock::now();
    const struct rd_kafka_metadata* answer = nullptr;
    if (!rd_kafka_metadata(handle.get(), with_topics, nullptr, &answer, milliseconds(given)))
      return Metadata(answer);
    rd_kafka_poll(handle.get(), milliseconds(pause));
    now += std::min<Duration>(std::chrono::steady_clock::now() - began, given + pause);
    if (handle.login_failed() || now >= (handle.last_error().empty() ? patience.deadline : patience.grace))
      break;
  }
  return nullptr;
}

std::string why_no_answer(const Handle& handle, const Properties& properties) {
  const std::string& brokers = properties.at("bootstrap.servers");
  if (handle.login_failed()) {
    return fmt::format("cannot log in to Kafka at {}: {}{}", brokers, handle.last_error(),
                       quirks::login_hint(properties));
  }
  return fmt::format("cannot reach Kafka at {} within {}: {}", brokers,
                     std::chrono::duration<double>(handle.connection().timeout),
                     handle.last_error().empty() ? "no answer" : handle.last_error());
}

ClusterInfo summary_of(const struct rd_kafka_metadata& metadata) {
  ClusterInfo cluster;
  for (const auto& broker : span_of(metadata.brokers, metadata.broker_cnt))
    cluster.brokers.push_back(broker.id);
  for (const auto& found : span_of(metadata.topics, metadata.topic_cnt)) {
    if (found.partition_cnt == 0) continue;
    cluster.topics[found.topic] = {found.partition_cnt,
                                   static_cast<std::size_t>(found.partitions->replica_cnt)};
  }
  return cluster;
}

}  // namespace fulgur::kafka
