#include "fulgur/detail/window_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fulgur/metrics.hpp"

namespace fulgur::detail {
namespace {

/// About 36,000 years. Below it, no sum of a time, a length and a slide overflows.
constexpr std::int64_t farthest = std::int64_t{1} << 60;

void check_extent(Extent extent, std::string_view what) {
  if (extent.size > 0 && extent.size < farthest) return;
  throw WiringError(fmt::format("a window's {} must be from 1 to 2^60 {}, not {}", what,
                                extent.counts ? "tuples" : "microseconds", extent.size));
}

}  // namespace

WindowRules::WindowRules(const Windows& windows)
    : length(windows.length_),
      slide(windows.slide_),
      sessions(windows.sessions_),
      event_time(windows.time_),
      key(windows.keys_),
      shift_(windows.includes_end_ && !slide.counts && !sessions ? 1 : 0),
      key_layout_({"key", windows.keys_}, "", 0, 0),
      key_row_(1 + windows.keys_.size()),
      late_(windows.late_),
      rejects_late_(windows.rejects_late_) {
  check_extent(length, sessions ? "gap" : "length");
  check_extent(slide, "slide");
  check_packable(key.fields);
  odd_ = length.size % slide.size;
  for (const std::string& name : event_time.fields) times_.fields.push_back({name, Kind::timestamp});
  if ((late_ || rejects_late_) && !by_event_time())
    throw WiringError("only windows by event time have late tuples; say which with by()");
  if (!late_) return;
  if (rejects_late_)
    throw WiringError("late tuples are either rejected or emitted; drop late_to or reject_late");
  late_columns_.fields = late_->fields;
  check_packable(late_->fields);
}

Windows WindowRules::keyed(const Windows& windows, std::vector<FieldInfo> keys) {
  if (!windows.keys_.empty()) throw WiringError("a join's windows are per its key already; leave out per()");
  return windows.with(&Windows::keys_, std::move(keys));
}

std::int64_t WindowRules::position_of(std::int64_t time, std::int64_t number) const {
  const std::int64_t position = length.counts ? number : time;
  return even() && !sessions ? pane_at(position).start : position;
}

std::int64_t WindowRules::start_of(const WindowProgress& progress) const {
  if (sessions) return progress.first;
  if (length.counts) return (slide.counts ? end_after(progress.count - 1) : progress.count) - length.size;
  return (slide.counts ? progress.last + 1 : progress.due) - length.size;
}

Window WindowRules::window_of(std::string_view packed_key, const WindowProgress& progress) {
  const std::int64_t end = slide.counts ? progress.last : progress.due - shift_;
  const std::int64_t start = sessions ? progress.first : end - length.size;
  Decoder in(packed_key);
  return {unpack(in, key_layout_, key_row_.data()), length.counts ? Timestamp::min() : timestamp_at(start),
          timestamp_at(end), timestamp_at(slide.counts ? end : progress.due - 1)};
}

std::int64_t WindowRules::time_of(const Tuple& in) {
  for (std::size_t at = 0; at < times_.fields.size(); ++at) {
    const Value time = times_.value(in, at);
    if (time.is_null()) continue;
    if (time.integer() > -farthest && time.integer() < farthest) return time.integer();
    throw BadRecord(fmt::format("{} is more than 36,000 years from 1970", times_.fields[at].name));
  }
  throw BadRecord(fmt::format("{} is null, so the tuple belongs to no window", times_.fields.front().name));
}

void WindowRules::prepare(TaskContext& context) {
  context_ = &context;
  if (by_event_time()) late_count_ = &context.counter("late_tuples", "Tuples that came after their window");
}

void WindowRules::turn_away(const Tuple& late, Collector& out) {
  late_count_->add();
  if (rejects_late_) {
    out.reject(fmt::format("it is late: its time is more than the lag of {} s behind its neighbours'",
                           Seconds(event_time.lag).count()));
  } else if (late_) {
    late_values_.clear();
    for (std::size_t at = 0; at < late_->fields.size(); ++at)
      late_values_.push_back(late_columns_.value(late, at));
    out.emit(*late_, late_values_);
  } else if (late_count_->value() >= next_warning_) {
    next_warning_ *= 10;
    context_->log(LogLevel::warning,
                  fmt::format("late tuples so far: {}. They are in no window; raise the lag, or keep them "
                              "with late_to or reject_late",
                              late_count_->value()));
  }
}

StreamInfo WindowRules::reads(StreamInfo own) const {
  for (const auto* more : {&key.fields, &late_columns_.fields})
    own.fields.insert(own.fields.end(), more->begin(), more->end());
  return own;
}

std::vector<StreamInfo> WindowRules::emits() const {
  return late_ ? std::vector{*late_} : std::vector<StreamInfo>();
}

std::string WindowRules::state_name(std::string_view part, const std::vector<StreamInfo>& kept) const {
  std::string meaning = fmt::format("{} {} {} {} {} {} {}", length.size, length.counts, slide.size,
                                    slide.counts, sessions, shift_, by_event_time());
  const auto add = [&](const std::vector<FieldInfo>& fields) {
    for (const FieldInfo& field : fields)
      meaning += fmt::format(" {}:{}", field.name, static_cast<int>(field.kind));
    meaning += ';';
  };
  add(key.fields);
  for (const StreamInfo& stream : kept) add(stream.fields);
  return fmt::format("{}-{:06x}", part, hash_text(meaning) & 0xffffff);
}

}  // namespace fulgur::detail
