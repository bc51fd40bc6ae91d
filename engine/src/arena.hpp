#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "fulgur/value.hpp"

namespace fulgur::detail {

/// The bytes and C++ objects of one batch. One task fills it; after that anyone may read it.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { clear(); }

  /// For an empty arena: keeps its memory if that suits `bytes`, which it will probably be asked for.
  void expect(std::size_t bytes);
  char* allocate(std::size_t size) {
    if (std::cmp_greater(size, claimed_ - next_)) [[unlikely]]
      make_room(size);
    used_ += size;
    return std::exchange(next_, next_ + size);
  }
  void destroy_on_clear(void* object, void (*destroy)(void*)) { objects_.push_back({object, destroy}); }
  /// Destroys the objects. Under AddressSanitizer, reading the old bytes is then an error.
  void clear();

  /// The chunk in which `address` lies; empty if there is none.
  std::span<const char> chunk_of(const void* address) const;
  std::size_t used() const { return used_; }
  std::size_t capacity() const { return capacity_; }

 private:
  struct Chunk {
    std::unique_ptr<char[]> bytes;
    std::size_t size;
  };
  struct Object {
    void* address;
    void (*destroy)(void*);
  };
  void make_room(std::size_t size);
  void add_chunk(std::size_t at_least);

  std::vector<Chunk> chunks_;
  std::vector<Object> objects_;
  char* next_ = nullptr;
  /// Up to here, the bytes have been claimed for this core.
  char* claimed_ = nullptr;
  char* end_ = nullptr;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
  std::size_t expected_ = 0;
};

}  // namespace fulgur::detail
