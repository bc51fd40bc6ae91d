// The inline half of emitting: it appends a row to a stream's open batch. The rest is in emitter.cpp.
#pragma once

#include <array>
#include <atomic>
#include <new>
#include <utility>

#include "fulgur/detail/lookahead.hpp"
#include "fulgur/tuple.hpp"

namespace fulgur::detail {

class Outputs;

/// Where empty values point: not null, and padded like any other.
inline constexpr std::array<char, bytes_padding> no_bytes{};

/// The write position in the open batch of one stream.
struct Cursor {
  std::uint64_t key = 0;
  Value* next = nullptr;
  /// Where the rows end that have been claimed for this core.
  Value* limit = nullptr;
  /// Bytes in this range belong to a batch that the open one keeps alive, and need no copy.
  std::uintptr_t borrowed_from = 0;
  std::uintptr_t borrowed_size = 0;
  /// For a spout: the cohort that counts the open batch, its message ids, and how many rows it has.
  Tree* cohort = nullptr;
  std::uint64_t* ids = nullptr;
  std::uint32_t roots = 0;

  void make_room() {
    if (next == limit) [[unlikely]]
      move_limit();
  }

  template <class... T, class... Given>
  [[gnu::always_inline]] void append(RowHead head, Given&&... values) {
    static_assert(sizeof...(T) == sizeof...(Given), "emit needs one value for each field of the stream");
    static_assert((FieldType<T>::template accepts<Given> && ...), "a value does not have its field's type");
    Value* cell = next;
    will_write_behind(cell, (1 + sizeof...(T)) * sizeof(Value));
    *cell = std::bit_cast<Value>(head);
    ((*++cell = store<T>(std::forward<Given>(values))), ...);
    next = cell + 1;
  }

  Value store_bytes(std::string_view bytes) {
    if (std::bit_cast<std::uintptr_t>(bytes.data()) - borrowed_from < borrowed_size) return bytes;
    return std::string_view(bytes.empty() ? no_bytes.data() : borrow_or_copy(bytes), bytes.size());
  }

 private:
  template <class T, class Given>
  [[gnu::always_inline]] Value store(Given&& value) {
    using Plain = std::remove_cvref_t<Given>;
    if constexpr (std::is_same_v<Plain, std::nullopt_t>) {
      return {};
    } else if constexpr (is_optional<T> && is_optional<Plain>) {
      return value ? store<typename T::value_type>(*std::forward<Given>(value)) : Value();
    } else if constexpr (is_optional<T>) {
      return store<typename T::value_type>(std::forward<Given>(value));
    } else if constexpr (FieldType<T>::kind == Kind::bytes) {
      return store_bytes(std::string_view(value));
    } else if constexpr (FieldType<T>::kind == Kind::object) {
      return Value::of_object(store_object<T>(std::forward<Given>(value)));
    } else {
      return Value(static_cast<T>(value));
    }
  }

  template <class T, class Given>
  const T* store_object(Given&& value) {
    if constexpr (std::is_same_v<Given, const T&>) {
      if (borrow(&value)) return &value;
    }
    T* object = new (allocate(sizeof(T), alignof(T))) T(std::forward<Given>(value));
    if constexpr (!std::is_trivially_destructible_v<T>) {
      destroy_with_batch(object, [](void* it) { static_cast<T*>(it)->~T(); });
    }
    return object;
  }

  void move_limit();
  bool borrow(const void* address);
  const char* borrow_or_copy(std::string_view bytes);
  void* allocate(std::size_t size, std::size_t alignment);
  void destroy_with_batch(void* object, void (*destroy)(void*));
};

/// What the collectors of spouts and bolts share.
class Emitter {
 public:
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

 protected:
  Emitter() = default;
  ~Emitter() = default;

  /// The stream's cursor, with room for a row. Throws WiringError if the stream was not declared.
  Cursor& open(std::uint64_t key, std::string_view name) {
    Cursor* cursor = first_;
    if (cursor->key != key) [[unlikely]]
      cursor = &find(key, name);
    cursor->make_room();
    return *cursor;
  }
  Cursor& open(const StreamInfo& stream);
  /// Checks the values against the stream's fields.
  static void append_values(Cursor& cursor, RowHead head, std::span<const Value> values);
  static std::uint16_t checked_target(const Cursor& cursor, int task);

  /// Set, by any thread, to end the loop of calls after the current one.
  std::atomic<bool> interrupted_ = false;

 private:
  friend class Outputs;
  Cursor& find(std::uint64_t key, std::string_view name);

  Cursor* first_ = nullptr;
  Outputs* outputs_ = nullptr;
};

}  // namespace fulgur::detail
