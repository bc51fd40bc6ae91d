// Keyed state that stays exact through replays and crashes. See docs/state.md.
#pragma once

#include "fulgur/builder.hpp"
#include "fulgur/codec.hpp"
#include "fulgur/detail/state_base.hpp"

namespace fulgur {

/// A map that a bolt keeps. The bolt lists each in `auto states() { return std::tie(first, second); }`, and
/// may use them in `execute` (or its `inputs`), `on_timer`, `tick` and `finish`.
///
/// Such a bolt gets a tuple only once its record has succeeded everywhere else, so never twice. A call that
/// fails has its writes undone. A key must always come with the same values of the grouping's fields.
///
/// Wherever a key is asked for, a std::string_view will do for a std::string, in a std::tuple too.
template <class K, class V>
class State final : public detail::StateBase {
  static_assert(alignof(V) <= alignof(std::max_align_t) && std::is_nothrow_move_assignable_v<V>);

 public:
  /// The name is stored with the state, and so is the bolt's.
  explicit State(std::string name, StateOptions options = {})
      : StateBase(std::move(name), options, sizeof(V), Codec<K>::shape() + ":" + Codec<V>::shape()) {}

  /// Null if there is none. It is valid until the call returns, or the key is written.
  const V* get(const auto& key) const { return static_cast<const V*>(find(bytes_of(key))); }
  void put(const auto& key, V value) { *static_cast<V*>(write(bytes_of(key), false)) = std::move(value); }
  /// For changing a value in place; a new one is V(). The old value is copied once a call, in case that
  /// fails.
  V& operator[](const auto& key) { return *static_cast<V*>(write(bytes_of(key), true)); }
  /// Cancels its timer too.
  void erase(const auto& key) { remove(bytes_of(key)); }

  /// Calls `visit(key, value)` for each of this task's entries, in no order. `visit` may write and erase.
  void for_each(auto visit) const {
    visit_all([&](std::string_view key, const void* value) {
      visit(key_from(key), *static_cast<const V*>(value));
    });
  }

  /// Has the bolt's `on_timer(const Timer&, Collector&)` called when now() reaches that time. A key has one
  /// timer, which this replaces, or with std::nullopt cancels. A missing key gets the value V().
  void set_timer(const auto& key, std::optional<Timestamp> at) {
    at ? schedule(bytes_of(key), *at) : cancel(bytes_of(key));
  }
  /// The key whose timer fired, or nothing if it is another state's.
  std::optional<K> key_of(const Timer& timer) const {
    return timer.state == this ? std::optional(key_from(timer.key)) : std::nullopt;
  }

 private:
  std::string_view bytes_of(const auto& key) const {
    if constexpr (std::is_same_v<K, std::string>) {
      return key;
    } else {
      scratch_.clear();
      Codec<K>::encode(scratch_, key);
      return scratch_;
    }
  }
  static K key_from(std::string_view bytes) {
    if constexpr (std::is_same_v<K, std::string>) {
      return K(bytes);
    } else {
      K key{};
      Decoder in(bytes);
      Codec<K>::decode(in, key);
      return key;
    }
  }

  void construct(void* value) const override { new (value) V(); }
  void destroy(void* value) const override { static_cast<V*>(value)->~V(); }
  void encode(std::string& out, const void* value) const override {
    Codec<V>::encode(out, *static_cast<const V*>(value));
  }
  void decode(Decoder& in, void* value) const override { Codec<V>::decode(in, *static_cast<V*>(value)); }
  std::size_t heap(const void* value) const override { return Codec<V>::heap(*static_cast<const V*>(value)); }
  void save(void* value, bool leave_a_copy) override {
    V& old = *static_cast<V*>(value);
    if (saved_count_ == saved_.size()) saved_.emplace_back();
    V& copy = saved_[saved_count_].value;
    leave_a_copy ? copy = old : copy = std::move(old);
    ++saved_count_;
  }
  void unsave(void* put_back_into) override {
    V& copy = saved_[--saved_count_].value;
    // A small one keeps its memory for the next call.
    const bool stays = !put_back_into && saved_count_ == 0 && Codec<V>::heap(copy) <= 1024;
    if (put_back_into) *static_cast<V*>(put_back_into) = std::move(copy);
    if (!stays) saved_.pop_back();
  }

  struct Saved {
    V value{};
  };
  std::vector<Saved> saved_;
  std::size_t saved_count_ = 0;
  mutable std::string scratch_;
};

}  // namespace fulgur
