#include <fmt/format.h>

#include "nexmark.hpp"

void nexmark::report(std::string_view rate, std::uint64_t checksum) {
  fmt::print("{{{}, \"checksum\": {}}}\n", rate, checksum);
}

int main(int argc, char** argv) {
  std::string run;
  std::int64_t events = 1'000'000;
  std::int64_t keys = 10'000;
  int rejected = 0;
  bool no_bids = false;
  fulgur::Duration length = nexmark::length;
  fulgur::Duration slide = nexmark::slide;
  fulgur::App app("nexmark", "Measures windows and joins, for `scripts/bench nexmark`. Results are JSON.");
  app.option("run", &run, "produce, q5, q8 or counts on --input; or memory")
      .option("events", &events, "How many there are", {100, 4e9})
      .option("no-bids", &no_bids, "For produce: only persons and auctions")
      .option("rejected", &rejected, "Percentage of results that go to --dlq", {0, 100})
      .option("keys", &keys, "For memory: how many keys", {.least = 1})
      .option("length", &length, "For memory: of the window")
      .option("slide", &slide, "For memory: of the window")
      .require({"run"});

  return app.main(argc, argv, [&] {
    if (run == "produce") {
      nexmark::produce(app.config(), events, !no_bids);
    } else if (run == "memory") {
      nexmark::count_in_memory(events, keys, length, slide);
    } else {
      nexmark::run_query(app, run, events, rejected);
    }
    return 0;
  });
}
