#include "table.hpp"

#include <boost/endian/conversion.hpp>
#include <cstring>

#include "checks.hpp"
#include "key_hash.hpp"
#include "watermarks.hpp"

namespace fulgur::detail {
namespace {

/// The allocator's and the hash table's share of each entry.
constexpr std::int64_t entry_overhead = 24;

void encode_word(std::string& out, std::uint32_t word) {
  out.append(std::bit_cast<std::array<char, 4>>(boost::endian::native_to_little(word)).data(), 4);
}

std::uint32_t decode_word(Decoder& in) {
  return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(in.take(4).data()));
}

/// For keys of one size, from one to two words.
template <class Word>
bool same_words(std::string_view one, std::string_view other) {
  const auto difference_at = [&](std::size_t at) {
    Word first, second;
    std::memcpy(&first, &one[at], sizeof(Word));
    std::memcpy(&second, &other[at], sizeof(Word));
    return first ^ second;
  };
  return (difference_at(0) | difference_at(one.size() - sizeof(Word))) == 0;
}

}  // namespace

std::size_t Table::Keys::hash(std::string_view key) { return XXH3_64bits(key.data(), key.size()); }

inline bool Table::Keys::operator()(std::string_view key, const Entry* entry) const {
  const std::string_view own = of(entry);
  const std::size_t size = key.size();
  if (size != own.size()) return false;
  // Most keys are short, and a call of memcmp would cost more than the rest of their look-up.
  if (size < 4 || size > 16) return key == own;
  return size < 8 ? same_words<std::uint32_t>(key, own) : same_words<std::uint64_t>(key, own);
}

Table::Table(StateBase& state, StateCall& call)
    : state_(state),
      call_(call),
      keys_{state.value_size_},
      shape_(static_cast<std::uint32_t>(Keys::hash(state.shape_))),
      entries_(0, keys_, keys_) {}

Table::~Table() {
  timers_.clear();
  for (Entry* entry : entries_) free(*entry);
}

Timestamp Table::now() const {
  if (clock() == Clock::processing) return call_.wall;
  return call_.ending ? Timestamp::max() : call_.watermark;
}

Entry* Table::lookup(std::string_view key) {
  if (!recent_ || !keys_(key, recent_)) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    recent_ = *found;
  }
  if (recent_->alive && call_.route && recent_->route != call_.route) [[unlikely]] {
    refuse(
        R"(uses one key of state "{}" for tuples that its grouping tells apart, which could be in different )"
        "tasks; group by fields that the key determines, and keep that grouping while the state lasts",
        state_.name());
  }
  return recent_;
}

const void* Table::find(std::string_view key) {
  Entry* entry = lookup(key);
  return entry && entry->alive ? entry->value() : nullptr;
}

Entry& Table::add(std::string_view key, std::uint32_t route) {
  auto* entry = new (::operator new(sizeof(Entry) + keys_.value_size + key.size())) Entry();
  entry->route = route;
  entry->key_size = static_cast<std::uint32_t>(key.size());
  state_.construct(entry->value());
  key.copy(static_cast<char*>(entry->value()) + keys_.value_size, key.size());
  entries_.insert(entry);
  call_.grown += static_cast<std::int64_t>(size_of(*entry)) + entry_overhead;
  return *(recent_ = entry);
}

Entry& Table::touch(std::string_view key) {
  Entry* entry = lookup(key);
  if (!call_.route && (!entry || !entry->alive))
    refuse(R"(adds a key to state "{}" in a call that has no tuple or timer to say which task it belongs to)",
           state_.name());
  if (!entry) entry = &add(key, *call_.route);
  touch(*entry);
  if (!entry->alive) {
    // What an erased entry still holds is left over from a move.
    state_.destroy(entry->value());
    state_.construct(entry->value());
    entry->route = *call_.route;
    entry->saved = true;
    set_alive(*entry, true);
  }
  return *entry;
}

Entry& Table::touch(Entry& entry) {
  if (!std::exchange(entry.touched, true))
    touched_.emplace_back(&entry, entry.fires_at, entry.has_timer, entry.alive);
  return entry;
}

void Table::save_value(Entry& entry, bool leave_a_copy) {
  if (entry.saved) return;
  state_.save(entry.value(), leave_a_copy);
  saved_.push_back(&entry);
  entry.saved = true;
}

void Table::set_alive(Entry& entry, bool alive) {
  if (std::exchange(entry.alive, alive) != alive) alive ? ++alive_ : --alive_;
}

void* Table::write(std::string_view key, bool keeps_value) {
  Entry& entry = touch(key);
  save_value(entry, keeps_value);
  if (expires()) {
    const Timestamp written =
        clock() == Clock::event ? std::max(call_.event_time, call_.watermark) : call_.wall;
    // Rounded, so that entries share their timers.
    constexpr auto step = std::chrono::milliseconds(1);
    const Timestamp due =
        shifted(shifted(written, *state_.options_.expire_after), step - Timestamp::duration(1));
    set_timer(entry, due - due.time_since_epoch() % step);
  }
  return entry.value();
}

void Table::remove(std::string_view key) {
  if (Entry* entry = lookup(key); entry && entry->alive) remove(*entry);
}

void Table::remove(Entry& entry) {
  save_value(touch(entry), false);
  clear_timer(entry);
  set_alive(entry, false);
}

void Table::refuse_timers_if_expiring() const {
  if (expires())
    refuse(R"(sets a timer in state "{}", which has expire_after; use another State for it)", state_.name());
}

void Table::schedule(std::string_view key, Timestamp at) {
  refuse_timers_if_expiring();
  Entry* entry = lookup(key);
  if (!entry || !entry->alive) return set_timer(touch(key), at);
  if (!entry->has_timer || entry->fires_at != at) set_timer(touch(*entry), at);
}

void Table::cancel(std::string_view key) {
  refuse_timers_if_expiring();
  if (Entry* entry = lookup(key); entry && entry->has_timer) clear_timer(touch(*entry));
}

void Table::consume_timer(Entry& entry) {
  recent_ = &entry;
  expires() ? remove(entry) : clear_timer(touch(entry));
}

void Table::set_timer(Entry& entry, Timestamp at) {
  if (entry.has_timer && entry.fires_at == at) return;
  clear_timer(entry);
  entry.has_timer = call_.set_a_timer = true;
  timers_[entry.fires_at = at].push_back(entry);
}

void Table::clear_timer(Entry& entry) {
  if (!std::exchange(entry.has_timer, false)) return;
  const auto first = timers_.begin();
  const auto bucket = first->first == entry.fires_at ? first : timers_.find(entry.fires_at);
  bucket->second.erase(bucket->second.iterator_to(entry));
  if (bucket->second.empty()) timers_.erase(bucket);
}

void Table::visit_all(const std::function<void(std::string_view, const void*)>& visit) {
  const std::optional<std::uint32_t> route = call_.route;
  try {
    for (Entry* entry : std::vector<Entry*>(entries_.begin(), entries_.end())) {
      call_.route = entry->route;
      if (entry->alive) visit(keys_.of(entry), entry->value());
    }
  } catch (...) {
    call_.route = route;
    throw;
  }
  call_.route = route;
}

void Table::undo_writes() {
  for (; !saved_.empty(); saved_.pop_back()) state_.unsave(saved_.back()->value());
  for (const auto& [entry, fires_at, has_timer, alive] : touched_) {
    set_alive(*entry, alive);
    has_timer ? set_timer(*entry, fires_at) : clear_timer(*entry);
  }
  settle_touched();
}

void Table::settle_touched() {
  for (; !saved_.empty(); saved_.pop_back()) state_.unsave(nullptr);
  for (const Before& before : touched_) {
    Entry& entry = *before.entry;
    entry.touched = entry.saved = false;
    if (!entry.alive && !entry.in_changelog) {
      erase(entry);
      continue;
    }
    measure(entry);
    if (!call_.logs_changes || entry.changed_at != Entry::clean) continue;
    entry.changed_at = static_cast<std::uint32_t>(changed_.size());
    changed_.push_back(&entry);
  }
  touched_.clear();
}

void Table::measure(Entry& entry) {
  const auto heap = static_cast<std::uint32_t>(std::min<std::size_t>(state_.heap(entry.value()), UINT32_MAX));
  call_.grown += std::int64_t{heap} - std::exchange(entry.heap, heap);
}

void Table::erase(Entry& entry) {
  if (entry.changed_at != Entry::clean) {
    (changed_[entry.changed_at] = changed_.back())->changed_at = entry.changed_at;
    changed_.pop_back();
  }
  entries_.erase(&entry);
  free(entry);
}

void Table::free(Entry& entry) {
  call_.grown -= static_cast<std::int64_t>(size_of(entry)) + entry_overhead + entry.heap;
  recent_ = nullptr;
  state_.destroy(entry.value());
  ::operator delete(&entry);
}

std::vector<std::pair<Timestamp, std::string>> Table::all_timers() const {
  std::vector<std::pair<Timestamp, std::string>> all;
  for (const auto& [at, entries] : timers_) {
    for (const Entry& entry : entries) all.emplace_back(at, key_of(entry));
  }
  return all;
}

Entry* Table::timer_of(std::string_view key) {
  const auto found = entries_.find(key);
  return found != entries_.end() && (*found)->has_timer ? *found : nullptr;
}

void Table::take_changes(const OnChange& on_change) {
  std::string stored;
  for (Entry* entry : std::exchange(changed_, {})) {
    entry->changed_at = Entry::clean;
    entry->in_changelog = entry->alive;
    if (!entry->alive) {
      on_change(key_of(*entry), nullptr);
      erase(*entry);
      continue;
    }
    stored.clear();
    encode_word(stored, entry->route);
    encode_word(stored, shape_);
    Codec<std::optional<Timestamp>>::encode(stored, entry->timer());
    state_.encode(stored, entry->value());
    on_change(key_of(*entry), &stored);
  }
}

std::uint32_t Table::route_of(std::string_view stored) {
  Decoder in(stored);
  return decode_word(in);
}

void Table::restore(std::string_view key, std::optional<std::string_view> stored) {
  if (const auto old = entries_.find(key); old != entries_.end()) {
    clear_timer(**old);
    set_alive(**old, false);
    erase(**old);
  }
  if (!stored) return;
  Decoder in(*stored);
  Entry& entry = add(key, decode_word(in));
  if (decode_word(in) != shape_)
    throw std::runtime_error("it was stored with other types of key or value than " + state_.shape_);
  std::optional<Timestamp> timer;
  Codec<std::optional<Timestamp>>::decode(in, timer);
  state_.decode(in, entry.value());
  if (!in.rest().empty()) throw std::runtime_error("a value is longer than its type");
  entry.in_changelog = true;
  set_alive(entry, true);
  if (timer) set_timer(entry, *timer);
  measure(entry);
}

}  // namespace fulgur::detail
