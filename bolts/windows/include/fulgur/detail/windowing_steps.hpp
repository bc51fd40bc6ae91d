// The steps of Windowing, in the order in which a tuple meets them.
#pragma once

#include "fulgur/detail/windowing.hpp"

namespace fulgur::detail {

template <class V>
void Windowing<V>::add(const Tuple& in, V value, Collector& out) {
  const std::int64_t clock = now();
  if (!rules_.by_event_time()) return push(clock, clock, value, out);

  const std::int64_t time = rules_.time_of(in);
  const auto [start, end] = merges() ? rules_.pane_at(time) : WindowRules::Pane{time, time + 1};
  if ((totals() && !rules_.sessions ? end - 1 : time) < clock) return rules_.turn_away(in, out);

  Waiting& waiting = waiting_[slot(start)];
  const bool moves_timer = waiting.count == 0 || (rules_.sessions && time < waiting.first);
  if (waiting.count == 0) {
    waiting = {1, time, time, std::move(value)};
  } else if (merges()) {
    if (has_room(waiting.value)) {
      combine(waiting.value, value);
    } else {
      waiting_.put(slot(start, waiting.count++),
                   {1, time, time, std::exchange(waiting.value, std::move(value))});
    }
    waiting.first = std::min(waiting.first, time);
    waiting.last = std::max(waiting.last, time);
  } else {
    waiting_.put(slot(start, waiting.count++), {1, time, time, std::move(value)});
  }
  // It must be in the queue before the key's timer ends a window that it belongs to.
  if (moves_timer)
    waiting_.set_timer(slot(start), timestamp_at(rules_.sessions ? time : end - !waits_whole()));
}

template <class V>
void Windowing<V>::on_timer(const Timer& timer, Collector& out) {
  if (timer.state == &heads_) {
    key_.set(timer.key, 0);
    Head& head = heads_[key_.alone()];
    end_window(head, now() == never, out);
    return save(head, never);
  }
  std::int64_t start = 0;
  key_.set(timer.key, sizeof start + sizeof(std::uint32_t));
  std::memcpy(&start, &timer.key[key_.alone().size()], sizeof start);
  release(start, micros_of(timer.at), out);
}

template <class V>
void Windowing<V>::release(std::int64_t start, std::int64_t due, Collector& out) {
  // Release 0.1.0 stored a join's tuples under their instants, and then in the queue. What has come since
  // must get there before such a tuple ends the window.
  const bool is_instant = waits_whole() && due == start;
  if (is_instant && waiting_.get(slot(start - rules_.slide.size)))
    release(start - rules_.slide.size, due, out);

  const Waiting& all = *waiting_.get(slot(start));
  const std::uint32_t count = all.count;
  // The first entry has the newest bundle, or the oldest tuple.
  const auto value = [&](std::uint32_t at) -> const V& {
    const std::uint32_t number = merges() ? (at + 1) % count : at;
    return number == 0 ? all.value : waiting_.get(slot(start, number))->value;
  };
  if (waits_whole() && !is_instant && (heads_.size() == 0 || !heads_.get(key_.alone()))) {
    values_.clear();
    for (std::uint32_t at = 0; at < count; ++at) values_.push_back(&value(at));
    deliver(rules_.window_of(key_.alone(), {.due = due}), {values_}, out);
  } else {
    for (std::uint32_t at = 0; at < count; ++at) push(all.first, all.last, value(at), out);
  }
  for (std::uint32_t at = 0; at < count; ++at) waiting_.erase(slot(start, at));
}

template <class V>
void Windowing<V>::push(std::int64_t first, std::int64_t last, const V& value, Collector& out) {
  Head& head = heads_[key_.alone()];
  const std::int64_t timer = head.due;
  while (head.due <= first) end_window(head, now() == never, out);

  // The wall clock may have been set back.
  const std::int64_t time = std::max(first, head.last);
  store(head, time, value);
  if (head.count++ == 0) head.first = first;
  head.last = std::max(head.last, last);

  if (!rules_.slide.counts) {
    head.due = rules_.sessions ? head.last + rules_.length.size : rules_.end_after(time);
    if (rules_.length.counts && totals()) evict(head.queue, rules_.start_of(head));
  } else if (head.count % rules_.slide.size == 0) {
    end_window(head, false, out);
  }
  save(head, timer);
}

template <class V>
void Windowing<V>::store(Head& head, std::int64_t time, const V& value) {
  PaneQueue<V>& queue = head.queue;
  if (totals()) queue.rest ? combine(*queue.rest, value) : void(queue.rest = value);
  if (one_total()) return;
  const std::int64_t position = rules_.position_of(time, head.count);
  if (totals() && queue.back > queue.split && position == rules_.position_of(head.last, head.count - 1)) {
    combine(panes_[key_.with(queue.back - 1)].value, value);
  } else {
    if (queue.empty()) queue.oldest = position;
    panes_.put(key_.with(queue.back++), {position, value});
  }
}

template <class V>
void Windowing<V>::end_window(Head& head, bool flushing, Collector& out) {
  PaneQueue<V>& queue = head.queue;
  if (one_total()) {
    deliver_total(head, *queue.rest, out);
    return clear(head);
  }
  // The last so many tuples make a window at every slide for ever, but a flush must end.
  if (flushing && rules_.length.counts && !rules_.slide.counts && queue.seen == queue.back) {
    head.due = never;
    return;
  }

  const std::int64_t start = rules_.start_of(head);
  if (!totals()) deliver_each(head, start, out);
  evict(queue, start);
  if (totals() && queue.front < queue.split) {
    V total = pane(queue.front).value;
    if (queue.rest) combine(total, *queue.rest);
    deliver_total(head, total, out);
  } else if (queue.rest) {
    deliver_total(head, *queue.rest, out);
  }

  queue.seen = queue.back;
  if (!rules_.slide.counts) head.due += rules_.slide.size;
  if (rules_.even() && keep_ != Keep::each) evict(queue, start + rules_.slide.size);
  if (queue.empty() || rules_.sessions) clear(head);
}

template <class V>
void Windowing<V>::deliver_total(const WindowProgress& progress, const V& total, Collector& out) {
  const V* const value = &total;
  deliver(rules_.window_of(key_.alone(), progress), {{&value, 1}}, out);
}

template <class V>
void Windowing<V>::deliver_each(const Head& head, std::int64_t start, Collector& out) {
  Contents contents;
  values_.clear();
  for (std::int64_t at = head.queue.front; at < head.queue.back; ++at) {
    const auto& [position, value] = pane(at);
    const bool inside = position >= start;
    const bool seen = at < head.queue.seen;
    if (inside || seen) values_.push_back(&value);
    contents.expired += seen && !inside;
    contents.fresh += inside && !seen;
  }
  contents.values = values_;
  if (values_.size() > contents.expired) deliver(rules_.window_of(key_.alone(), head), contents, out);
}

template <class V>
void Windowing<V>::evict(PaneQueue<V>& queue, std::int64_t start) {
  while (!queue.empty() && queue.oldest < start) {
    if (totals() && queue.front == queue.split) {
      for (std::int64_t at = queue.back - 2; at > queue.front; --at) {
        V& total = panes_[key_.with(at)].value;
        combine(total, pane(at + 1).value);
      }
      queue.split = queue.back;
      queue.rest.reset();
    }
    panes_.erase(key_.with(queue.front++));
    if (!queue.empty()) queue.oldest = pane(queue.front).position;
  }
}

template <class V>
void Windowing<V>::clear(Head& head) {
  for (std::int64_t at = head.queue.front; at < head.queue.back; ++at) panes_.erase(key_.with(at));
  head = {};
}

template <class V>
void Windowing<V>::save(const Head& head, std::int64_t timer) {
  if (head.count == 0) return heads_.erase(key_.alone());
  if (head.due == timer) return;
  // In a flush, a timer that was moved would still fire in its old place, ahead of values that are waiting.
  const bool arms = head.due != never && now() != never;
  heads_.set_timer(key_.alone(), arms ? std::optional(timestamp_at(head.due)) : std::nullopt);
}

template <class V>
void Windowing<V>::finish(Collector& out) {
  heads_.for_each([&](const std::string& key, const Head& /*head*/) {
    key_.set(key, 0);
    Head& head = heads_[key];
    if (rules_.slide.counts && head.count % rules_.slide.size != 0) end_window(head, true, out);
    while (head.due != never) end_window(head, true, out);
    clear(head);
    heads_.erase(key);
  });
}

}  // namespace fulgur::detail
