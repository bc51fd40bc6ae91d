#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <map>

#include "fulgur/detail/state_base.hpp"

namespace fulgur::detail {

/// What the tables of one task know of the running call.
struct StateCall {
  /// The top half of the hash of the grouping's fields. It decides which task gets an entry that is restored.
  std::optional<std::uint32_t> route;
  Timestamp wall;
  Timestamp watermark;
  /// The tuple's event time, or else the watermark.
  Timestamp event_time;
  /// The end of the input is being flushed.
  bool ending = false;
  /// Whether changes are noted for a changelog.
  bool logs_changes = false;
  /// Since the task last looked for one that is due.
  bool set_a_timer = false;
  /// Memory taken, less memory freed, since the task last asked.
  std::int64_t grown = 0;
};

/// One key. Its value lies behind it, and then the key's bytes.
struct alignas(std::max_align_t) Entry
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  static constexpr std::uint32_t clean = UINT32_MAX;

  void* value() { return this + 1; }
  std::optional<Timestamp> timer() const { return has_timer ? std::optional(fires_at) : std::nullopt; }

  Timestamp fires_at;
  std::uint32_t route = 0;
  std::uint32_t key_size = 0;
  std::uint32_t heap = 0;
  /// Its place in the list of changes.
  std::uint32_t changed_at = clean;
  bool has_timer = false;
  /// An erased entry stays until its call has ended, or until the changelog has heard of it.
  bool alive = false;
  bool in_changelog = false;
  /// By the running call.
  bool touched = false;
  bool saved = false;
};

/// One State's entries in one shard, with their timers, the running call's undo log, and what has changed.
class Table {
 public:
  /// Called with each entry's key, and its stored value unless it was erased.
  using OnChange = std::function<void(std::string_view key, const std::string* value)>;

  Table(StateBase& state, StateCall& call);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  void bind(bool bound) { state_.table_ = bound ? this : nullptr; }
  StateBase& state() const { return state_; }
  Timestamp now() const;
  std::size_t size() const { return alive_; }

  const void* find(std::string_view key);
  void* write(std::string_view key, bool keeps_value);
  void remove(std::string_view key);
  void schedule(std::string_view key, Timestamp at);
  void cancel(std::string_view key);
  /// For a timer that fires. Its entry goes with it if this state expires.
  void consume_timer(Entry& entry);
  void visit_all(const std::function<void(std::string_view, const void*)>& visit);
  /// The running call has ended.
  void keep_writes() {
    if (!touched_.empty()) settle_touched();
  }
  void undo_writes();

  /// The entry whose timer is first; null if none has one.
  Entry* next_timer() { return timers_.empty() ? nullptr : &timers_.begin()->second.front(); }
  /// The keys that have one, in its order.
  std::vector<std::pair<Timestamp, std::string>> all_timers() const;
  /// Null unless the key has one.
  Entry* timer_of(std::string_view key);
  std::string_view key_of(const Entry& entry) const { return keys_.of(&entry); }
  bool expires() const { return state_.options_.expire_after.has_value(); }
  Clock clock() const { return state_.options_.clock; }

  void take_changes(const OnChange& on_change);
  /// Throws std::runtime_error if the value cannot be read.
  void restore(std::string_view key, std::optional<std::string_view> stored);
  static std::uint32_t route_of(std::string_view stored);

 private:
  struct Keys {
    using is_transparent = void;
    using is_avalanching = void;
    static std::string_view of(std::string_view key) { return key; }
    std::string_view of(const Entry* entry) const {
      return {reinterpret_cast<const char*>(entry + 1) + value_size, entry->key_size};
    }
    static std::size_t hash(std::string_view key);
    std::size_t operator()(const auto& one) const { return hash(of(one)); }
    bool operator()(std::string_view key, const Entry* entry) const;
    bool operator()(const Entry* entry, std::string_view key) const { return (*this)(key, entry); }
    /// No key has two entries.
    bool operator()(const Entry* one, const Entry* other) const { return one == other; }

    std::size_t value_size;
  };
  struct Before {
    Entry* entry;
    Timestamp fires_at;
    bool has_timer;
    bool alive;
  };

  Entry* lookup(std::string_view key);
  Entry& add(std::string_view key, std::uint32_t route);
  Entry& touch(std::string_view key);
  Entry& touch(Entry& entry);
  void remove(Entry& entry);
  void refuse_timers_if_expiring() const;
  void save_value(Entry& entry, bool leave_a_copy);
  void set_alive(Entry& entry, bool alive);
  void set_timer(Entry& entry, Timestamp at);
  void clear_timer(Entry& entry);
  void settle_touched();
  void measure(Entry& entry);
  void erase(Entry& entry);
  void free(Entry& entry);
  std::size_t size_of(const Entry& entry) const { return sizeof(Entry) + keys_.value_size + entry.key_size; }

  StateBase& state_;
  StateCall& call_;
  const Keys keys_;
  const std::uint32_t shape_;
  boost::unordered_flat_set<Entry*, Keys, Keys> entries_;
  /// A call often names one key several times.
  Entry* recent_ = nullptr;
  std::size_t alive_ = 0;
  std::map<Timestamp, boost::intrusive::list<Entry, boost::intrusive::constant_time_size<false>>> timers_;
  std::vector<Before> touched_;
  std::vector<Entry*> saved_;
  std::vector<Entry*> changed_;
};

}  // namespace fulgur::detail
