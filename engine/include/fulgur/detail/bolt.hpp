// Turns a user's class or lambda into the interface that the engine calls.
#pragma once

#include "fulgur/collector.hpp"
#include "fulgur/context.hpp"
#include "fulgur/event_time.hpp"

namespace fulgur {

/// One of several inputs of a bolt: see on().
template <class Fields, class Handler>
struct Input {
  Fields fields;
  Handler handler;
};

/// For a bolt's `inputs`: the member function `handler` gets the tuples of every stream with these fields.
template <class Fields, class Handler>
constexpr Input<Fields, Handler> on(const Fields& fields, Handler handler) {
  return {fields, handler};
}

namespace detail {

/// Collects a stream, or a std::tuple or std::vector of them.
template <class Streams>
void collect_streams(std::vector<StreamInfo>& into, const Streams& streams) {
  if constexpr (std::is_convertible_v<Streams, StreamInfo>) {
    into.push_back(streams);
  } else if constexpr (requires { streams.begin(); }) {
    for (const auto& one : streams) into.push_back(one);
  } else {
    std::apply([&](const auto&... one) { (into.push_back(one), ...); }, streams);
  }
}

struct BoltTraits {
  /// What each handler reads.
  std::vector<StreamInfo> handlers;
  std::vector<StreamInfo> emits;
  std::string stage;
  std::string harm_of_repeats;
  std::vector<std::string> states;
  EventTime event_time;
  bool takes_batches = false;
  bool has_end_batch = false;
  bool has_tick = false;
};

enum class Hook : std::uint8_t { end_batch, tick, flush, wake, finish };

/// Small components would otherwise share cache lines, which their tasks may write for each tuple.
class alignas(cache_line) Bolt {
 public:
  virtual ~Bolt() = default;
  virtual BoltTraits traits() = 0;
  virtual void prepare(TaskContext& context) = 0;
  /// Makes a call for at least the first row, and goes on until the collector is interrupted.
  virtual void execute(std::size_t handler, const Rows& rows, Collector& out) = 0;
  virtual void execute_batch(HeldBatch batch, Collector& out) = 0;
  virtual void call(Hook hook, Collector& out) = 0;
  virtual std::vector<StateBase*> states() = 0;
  virtual void on_timer(const Timer& timer, Collector& out) = 0;
  virtual void cleanup() = 0;

 protected:
  static std::uint32_t calls_made(const Collector& out) { return out.call_.load(std::memory_order_relaxed); }

  /// The engine's innermost loop. It is a template so that the user's code is inlined into it.
  template <class Call>
  static void for_each_row(const Rows rows, Collector& out, Call call) {
    std::uint32_t calls = out.call_.load(std::memory_order_relaxed);
    for (std::uint32_t at = rows.begin; at != rows.end; ++at) {
      const Value* row = rows.row(at);
      will_read_behind(row);
      out.input_ = row;
      out.call_.store(++calls, std::memory_order_relaxed);
      call(Tuple(row, rows.layout, rows.batch));
      if (out.interrupted_.load(std::memory_order_relaxed)) [[unlikely]]
        return;
    }
  }
};

template <class B>
concept TakesBatches = requires(B bolt, Collector& out) { bolt.execute_batch(HeldBatch(), out); };
template <class B>
concept HasState = requires(B bolt) { bolt.states(); };
template <class B>
concept HasInputs = requires(B bolt) { bolt.inputs; };
template <class B>
concept HasExecute = requires(B bolt, const Tuple& in, Collector& out) { bolt.execute(in, out); };
template <class B>
concept IsBolt =
    TakesBatches<B> || HasInputs<B> || HasExecute<B> || std::is_invocable_v<B&, const Tuple&, Collector&>;

template <class B>
void execute_one(B& bolt, const Tuple& in, Collector& out) {
  if constexpr (HasExecute<B>) {
    bolt.execute(in, out);
  } else {
    bolt(in, out);
  }
}

template <class B>
class BoltAdapter final : public Bolt {
  static_assert(IsBolt<B>, "a bolt needs execute(const fulgur::Tuple&, fulgur::Collector&)");

 public:
  template <class Make>
  explicit BoltAdapter(Make& make) : bolt_(make()) {}

  BoltTraits traits() override {
    BoltTraits traits;
    if constexpr (HasInputs<B>) {
      std::apply([&](const auto&... in) { (traits.handlers.push_back(in.fields), ...); }, bolt_.inputs);
    } else if constexpr (requires { bolt_.reads; }) {
      traits.handlers.push_back(bolt_.reads);
    }
    if constexpr (requires { bolt_.emits; }) collect_streams(traits.emits, bolt_.emits);
    if constexpr (requires { bolt_.failure_stage; }) traits.stage = bolt_.failure_stage;
    if constexpr (requires { bolt_.harm_of_repeats; }) traits.harm_of_repeats = bolt_.harm_of_repeats;
    if constexpr (requires { bolt_.event_time; }) traits.event_time = bolt_.event_time;
    if constexpr (HasState<B>)
      std::apply([&](auto&... state) { (traits.states.push_back(state.name()), ...); }, bolt_.states());
    traits.takes_batches = TakesBatches<B>;
    traits.has_end_batch = requires(B bolt, Collector& out) { bolt.end_batch(out); };
    traits.has_tick = requires(B bolt, Collector& out) { bolt.tick(out); };
    return traits;
  }

  // A hook that has the right name and the wrong parameters fails to compile, and is not just ignored.
  void prepare([[maybe_unused]] TaskContext& context) override {
    if constexpr (requires { &B::prepare; } || requires { bolt_.prepare(context); }) bolt_.prepare(context);
  }

  void execute([[maybe_unused]] std::size_t handler, const Rows& rows, Collector& out) override {
    if constexpr (TakesBatches<B>) {
      for_each_row(rows, out, [](const Tuple&) {});
    } else if constexpr (HasInputs<B>) {
      const auto run = [&](const auto& input) {
        for_each_row(rows, out, [&](const Tuple& in) { (bolt_.*input.handler)(in, out); });
      };
      std::apply([&](const auto&... input) { ((handler-- == 0 ? run(input) : void()), ...); }, bolt_.inputs);
    } else {
      for_each_row(rows, out, [&](const Tuple& in) { execute_one(bolt_, in, out); });
    }
  }

  void execute_batch([[maybe_unused]] HeldBatch batch, [[maybe_unused]] Collector& out) override {
    if constexpr (TakesBatches<B>) bolt_.execute_batch(std::move(batch), out);
  }

  void call([[maybe_unused]] Hook hook, [[maybe_unused]] Collector& out) override {
    if constexpr (requires { &B::end_batch; } || requires { bolt_.end_batch(out); }) {
      if (hook == Hook::end_batch) bolt_.end_batch(out);
    }
    if constexpr (requires { &B::tick; } || requires { bolt_.tick(out); }) {
      if (hook == Hook::tick) bolt_.tick(out);
    }
    if constexpr (requires { &B::flush; } || requires { bolt_.flush(out); }) {
      if (hook == Hook::flush) bolt_.flush(out);
    }
    if constexpr (requires { &B::wake; } || requires { bolt_.wake(out); }) {
      if (hook == Hook::wake) bolt_.wake(out);
    }
    if constexpr (HasState<B> && (requires { &B::finish; } || requires { bolt_.finish(out); })) {
      if (hook == Hook::finish) bolt_.finish(out);
    }
  }

  std::vector<StateBase*> states() override {
    if constexpr (HasState<B>)
      return std::apply([](auto&... state) { return std::vector<StateBase*>{&state...}; }, bolt_.states());
    return {};
  }

  void on_timer([[maybe_unused]] const Timer& timer, [[maybe_unused]] Collector& out) override {
    if constexpr (requires { &B::on_timer; } || requires { bolt_.on_timer(timer, out); })
      bolt_.on_timer(timer, out);
  }

  void cleanup() override {
    if constexpr (requires { &B::cleanup; }) bolt_.cleanup();
  }

 private:
  B bolt_;
};

}  // namespace detail
}  // namespace fulgur
