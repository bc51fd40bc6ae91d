// The one mechanism under every window and join. Its steps are in windowing_steps.hpp.
//
// By event time, a value first waits under a timer until the watermark reaches it. So values join their key's
// queue of panes in the order of time, as they do at once by the wall clock. A window is what that queue
// holds when the key's own timer fires, or its count is full.
#pragma once

#include "fulgur/detail/panes.hpp"
#include "fulgur/detail/window_rules.hpp"

namespace fulgur::detail {

/// What is kept of the tuples.
enum class Keep : std::uint8_t {
  total,
  /// Each one, in no order, so those of one pane may be combined into bundles.
  bundles,
  /// Each one by itself, until it has been handed over as expired.
  each
};

template <class V>
class Windowing {
 public:
  // These are for the engine.
  EventTime event_time;
  std::vector<StreamInfo> emits;
  auto states() { return std::tie(waiting_, panes_, heads_); }
  void prepare(TaskContext& context) { rules_.prepare(context); }
  void on_timer(const Timer& timer, Collector& out);
  void finish(Collector& out);

  virtual ~Windowing() = default;

 protected:
  /// The total alone; or the values that have expired, then the window's, of which the last are fresh.
  struct Contents {
    std::span<const V* const> values;
    std::size_t expired = 0;
    std::size_t fresh = 0;
  };

  Windowing(const Windows& windows, Keep keep, const std::vector<StreamInfo>& kept = {})
      : rules_(windows),
        keep_(keep),
        waiting_(rules_.state_name("waiting", kept), options()),
        panes_(rules_.state_name("panes", kept), options()),
        heads_(rules_.state_name("heads", kept), options()) {
    event_time = rules_.event_time;
    emits = rules_.emits();
  }

  /// For the key in key_.
  void add(const Tuple& in, V value, Collector& out);
  std::int64_t now() const { return micros_of(heads_.now()); }
  virtual void combine(V& total, const V& later) = 0;

  virtual void deliver(const Window& window, const Contents& contents, Collector& out) = 0;

  WindowRules rules_;
  WindowKey key_;

 private:
  /// The total of one pane's tuples, one of its bundles, or one of the tuples of one instant. The first of
  /// several has their count and their times.
  struct Waiting {
    static auto stored(auto& self) { return std::tie(self.count, self.first, self.last, self.value); }
    std::uint32_t count = 0;
    std::int64_t first = 0;
    std::int64_t last = 0;
    V value{};
  };
  struct Head : WindowProgress {
    static auto stored(auto& self) {
      return std::tie(self.count, self.first, self.last, self.due, self.queue);
    }
    PaneQueue<V> queue;
  };

  StateOptions options() const {
    return {.clock = rules_.by_event_time() ? Clock::event : Clock::processing};
  }
  bool totals() const { return keep_ == Keep::total; }
  /// Then a key's total is all there is to keep, and there are no panes.
  bool one_total() const { return totals() && rules_.disjoint(); }
  /// Where a tuple's place in the order does not matter, it waits with the others of its pane. For sessions
  /// those are as long as the gap, so that no session ends within one.
  bool merges() const { return keep_ != Keep::each && !rules_.length.counts && !rules_.slide.counts; }
  /// A bundle is copied and stored whole for each tuple that joins it, so it must not grow long.
  bool has_room(const V& value) const { return totals() || Codec<V>::heap(value) < 128; }
  /// Then what waits together is a whole window.
  bool waits_whole() const { return merges() && rules_.disjoint() && !rules_.sessions; }
  std::string_view slot(std::int64_t time, std::uint32_t number = 0) { return key_.with(time, number); }
  const StoredPane<V>& pane(std::int64_t number) { return *panes_.get(key_.with(number)); }

  void release(std::int64_t start, std::int64_t due, Collector& out);
  void push(std::int64_t first, std::int64_t last, const V& value, Collector& out);
  void store(Head& head, std::int64_t time, const V& value);
  void end_window(Head& head, bool flushing, Collector& out);
  void deliver_total(const WindowProgress& progress, const V& total, Collector& out);
  void deliver_each(const Head& head, std::int64_t start, Collector& out);
  void evict(PaneQueue<V>& queue, std::int64_t start);
  void clear(Head& head);
  void save(const Head& head, std::int64_t timer);

  Keep keep_;
  State<std::string, Waiting> waiting_;
  State<std::string, StoredPane<V>> panes_;
  State<std::string, Head> heads_;
  std::vector<const V*> values_;
};

}  // namespace fulgur::detail
