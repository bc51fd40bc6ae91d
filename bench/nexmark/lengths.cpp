#include <fulgur/window_bolts.hpp>

#include "nexmark.hpp"

namespace nexmark {

void count_in_memory(std::int64_t tuples, std::int64_t keys, fulgur::Duration window,
                     fulgur::Duration every) {
  static constexpr fulgur::Field<std::int64_t> key{"key"};
  static constexpr fulgur::Field<fulgur::Timestamp> time{"time"};
  static constexpr auto keyed = fulgur::fields(key, time);

  fulgur::TopologyBuilder builder;
  // Multiplying by a prime visits all the keys, in a scattered order.
  const auto generate = [=, next = std::int64_t{0}](fulgur::SpoutCollector& out) mutable {
    if (next == tuples) return out.finish();
    out.emit(keyed, next * 2'147'483'647 % keys, fulgur::Timestamp(next * 5us));
    ++next;
  };
  builder.set_spout("tuples", generate).emits(keyed);

  std::uint64_t counted = 0;
  const fulgur::AggregateBolt count(
      fulgur::Windows::sliding(window, every).per(key).by(time),
      [](const fulgur::Tuple&) { return std::int64_t{1}; }, std::plus(),
      [&](const fulgur::Window&, std::int64_t total, fulgur::Collector&) { counted += total; });
  builder.set_bolt("count", count).fields_grouping("tuples", key);

  fulgur::Topology topology = builder.build();
  const Clocks start;
  topology.run();
  report(Clocks().rate_since(start, tuples), counted);
}

}  // namespace nexmark
