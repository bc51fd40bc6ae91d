#include <CLI/CLI.hpp>

#include "workloads.hpp"

int main(int argc, char** argv) try {
  using bench::Seconds;
  CLI::App app("Measures fulgur through its public API. Results are JSON, one line each.");
  app.require_subcommand(1);
  double seconds = 2;
  int tasks = 2;
  const auto timed = [&](const char* name, const char* about) {
    CLI::App* command = app.add_subcommand(name, about);
    command->add_option("--seconds", seconds, "How long to measure, after a warm-up")
        ->check(CLI::Range(0.01, 3600.0));
    return command;
  };

  timed("wordcount", "Split sentences and count their words")
      ->callback([&] { bench::word_count(Seconds(seconds), tasks); })
      ->add_option("--tasks", tasks, "Of each bolt")
      ->check(CLI::PositiveNumber);
  timed("relay", "Map numbers to keys and sum them")
      ->callback([&] { bench::relay(Seconds(seconds), tasks); })
      ->add_option("--tasks", tasks, "Of each bolt")
      ->check(CLI::PositiveNumber);
  double rate = 0;
  timed("latency", "The relay's time from emit to ack")
      ->callback([&] { bench::latency(Seconds(seconds), rate); })
      ->add_option("--rate", rate, "Roots a second")
      ->required()
      ->check(CLI::Range(1.0, 1e7));
  std::string filter;
  timed("features", "The wide set of in-memory cases")
      ->callback([&] { bench::features(Seconds(seconds), filter); })
      ->add_option("--only", filter, "Only cases whose name contains this");
  timed("scheduling", "Blocking bolts and an idle topology")->callback([&] {
    bench::scheduling(Seconds(seconds));
  });

  timed("cores", "A cache line's time from core to core")->callback([&] { bench::cores(Seconds(seconds)); });

  bench::SlowCopy copy;
  const auto copying = [&](const char* name, const char* about) {
    using fulgur::kafka::Order;
    const std::map<std::string, Order> orders{
        {"none", Order::none}, {"partition", Order::partition}, {"key", Order::key}};
    CLI::App* command = app.add_subcommand(name, about);
    command->add_option("--brokers", copy.input.brokers)->required();
    command->add_option("--group", copy.input.group)->required();
    command->add_option("--input", copy.input.topics)->required();
    command->add_option("--output", copy.output)->required();
    command->add_option("--dlq", copy.input.dead_letter_topic)->required();
    command->add_flag("--until-end", copy.input.until_end);
    command->add_option("--spouts", copy.spouts);
    command->add_option("--tasks", copy.tasks);
    command->add_option("--grouping", copy.grouping)->check(CLI::IsMember({"partition", "shuffle"}));
    command
        ->add_option_function<std::string>(
            "--order", [&, orders](const std::string& order) { copy.input.order = orders.at(order); })
        ->check(CLI::IsMember(orders));
    command->add_option("-X", copy.input.properties, "A librdkafka property, as NAME=VALUE")->delimiter('=');
    return command;
  };
  copying("blocking", "Copy a topic through a bolt that blocks for 1 ms")->callback([&] {
    bench::blocking_copy(copy);
  });
  copying("async", "Copy a topic through an AsyncBolt whose calls take 5 ms")->callback([&] {
    bench::async_copy(copy);
  });

  CLI11_PARSE(app, argc, argv);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
