#include "arena.hpp"

#include <algorithm>

#include "fulgur/detail/lookahead.hpp"
#include "poison.hpp"

namespace fulgur::detail {

void Arena::expect(std::size_t bytes) {
  expected_ = bytes;
  if (chunks_.size() != 1 || capacity_ > 3 * bytes + 256) {
    chunks_.clear();
    capacity_ = 0;
    return;
  }
  next_ = claimed_ = chunks_.front().bytes.get();
  end_ = next_ + capacity_;
  set_poisoned(next_, capacity_, false);
}

void Arena::clear() {
  for (const Object& object : objects_) object.destroy(object.address);
  objects_.clear();
  for (const Chunk& chunk : chunks_) set_poisoned(chunk.bytes.get(), chunk.size, true);
  next_ = claimed_ = end_ = nullptr;
  used_ = 0;
}

std::span<const char> Arena::chunk_of(const void* address) const {
  for (const Chunk& chunk : chunks_) {
    if (std::bit_cast<std::uintptr_t>(address) - std::bit_cast<std::uintptr_t>(chunk.bytes.get()) <
        chunk.size) {
      return {chunk.bytes.get(), chunk.size};
    }
  }
  return {};
}

void Arena::make_room(std::size_t size) {
  if (std::cmp_greater(size, end_ - next_)) add_chunk(size);
  const std::size_t wanted = std::clamp(lookahead_bytes, size, static_cast<std::size_t>(end_ - next_));
  char* from = std::exchange(claimed_, next_ + wanted);
  // The stores of a long copy are dense enough by themselves.
  if (size < lookahead_bytes) claim(from, static_cast<std::size_t>(claimed_ - from));
}

void Arena::add_chunk(std::size_t at_least) {
  const std::size_t size = std::max({at_least, expected_, used_ / 2});
  chunks_.push_back({std::make_unique_for_overwrite<char[]>(size + bytes_padding), size});
  capacity_ += size;
  next_ = claimed_ = chunks_.back().bytes.get();
  end_ = next_ + size;
}

}  // namespace fulgur::detail
