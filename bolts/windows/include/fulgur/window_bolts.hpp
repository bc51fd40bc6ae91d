// Bolts that work on windows. See docs/state.md.
#pragma once

#include "fulgur/detail/tuple_windows.hpp"

namespace fulgur {

/// Keeps a running total of each window, and none of its tuples. Declare on the builder what it reads and
/// emits, as for a lambda.
///
/// `value_of(tuple)` gives a value of a type that has a Codec. `combine(total, value)` returns the total of
/// two, and must be associative. `on_window(window, total, out)` is called for each window that had a tuple.
template <class ValueOf, class Combine, class OnWindow,
          class V = std::decay_t<std::invoke_result_t<ValueOf&, const Tuple&>>>
class AggregateBolt final : public detail::Windowing<V> {
 public:
  /// Throws WiringError for windows that make no sense.
  AggregateBolt(const Windows& windows, ValueOf value_of, Combine combine, OnWindow on_window)
      : detail::Windowing<V>(windows, detail::Keep::total),
        reads(this->rules_.reads({})),
        value_of_(std::move(value_of)),
        combine_(std::move(combine)),
        on_window_(std::move(on_window)) {}

  // The rest is for the engine.
  StreamInfo reads;
  void execute(const Tuple& in, Collector& out) {
    this->key_.set([&](std::string& bytes) { this->rules_.key.pack(in, bytes, true); });
    this->add(in, value_of_(in), out);
  }

 private:
  using typename detail::Windowing<V>::Contents;
  void combine(V& total, const V& later) override { total = V(combine_(std::move(total), later)); }
  void deliver(const Window& window, const Contents& contents, Collector& out) override {
    on_window_(window, *contents.values.front(), out);
  }

  ValueOf value_of_;
  Combine combine_;
  OnWindow on_window_;
};

/// A window with its tuples, in the order of their times. They are valid during the call.
struct TupleWindow : Window {
  std::span<const Tuple> tuples;
  /// Those that were not in the key's previous window, and those that were and are no longer.
  std::span<const Tuple> fresh;
  std::span<const Tuple> expired;
};

/// Hands over each window's tuples, as Storm's windowed bolts get them. Declare on the builder what it emits.
class WindowBolt final : public detail::TupleWindows {
 public:
  /// Called when a window ends, and again if it throws, so it should do nothing but emit.
  using OnWindow = std::function<void(const TupleWindow& window, Collector& out)>;

  /// It keeps these fields of each tuple. Throws WiringError for windows that make no sense.
  WindowBolt(const Windows& windows, const StreamInfo& kept, OnWindow on_window)
      : TupleWindows(windows, detail::Keep::each, {kept}),
        reads(rules_.reads(kept)),
        on_window_(std::move(on_window)) {}

  // The rest is for the engine.
  StreamInfo reads;
  void execute(const Tuple& in, Collector& out) {
    key_.set([&](std::string& bytes) { rules_.key.pack(in, bytes, true); });
    add(in, pack(0, in), out);
  }

 private:
  void deliver(const Window& window, const Contents& contents, Collector& out) override {
    const std::span<const Tuple> all = unpack_all(contents.values);
    on_window_({window, all.subspan(contents.expired), all.last(contents.fresh), all.first(contents.expired)},
               out);
  }

  OnWindow on_window_;
};

}  // namespace fulgur
