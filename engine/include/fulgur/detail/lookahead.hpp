// Batches pass from core to core, and where two cores share no cache, waiting for their lines costs more than
// the work. So code that goes through memory in order asks for what it will need soon.
#pragma once

#include <bit>
#include <cstdint>

namespace fulgur::detail {

inline constexpr std::size_t cache_line = 64;
inline constexpr std::size_t lookahead_bytes = 1024;

/// Any address will do, valid or not.
inline void will_write(std::uintptr_t address) {
#ifdef __x86_64__
  // Without -mprfchw the builtin would ask for a shared copy, and the write would still wait.
  asm volatile("prefetchw (%0)" ::"r"(address));
#else
  __builtin_prefetch(std::bit_cast<const void*>(address), 1);
#endif
}

/// Given what is being written now.
inline void will_write_behind(const void* place, std::size_t size) {
  for (std::size_t at = 0; at < size && at < lookahead_bytes; at += cache_line)
    will_write(std::bit_cast<std::uintptr_t>(place) + lookahead_bytes + at);
}

/// Overwrites memory that is about to be filled, a byte for each line. Some processors (AMD's Zen 4) ignore
/// `will_write` for a line that they share with another core, and then take it over only when a store reaches
/// it. Stores that follow each other closely wait together.
inline void claim(void* place, std::size_t size) {
  for (std::size_t at = 0; at < size; at += cache_line) static_cast<volatile char*>(place)[at] = 0;
}

/// Given what is being read now.
inline void will_read_behind(const void* place) {
  __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(place) + lookahead_bytes));
}

/// For small objects that a library allocates one by one. They mostly lie at even steps, upwards or
/// downwards.
class Stride {
 public:
  /// Given the one that is being written now.
  void will_write_behind(const void* object) {
    constexpr std::uintptr_t objects_ahead = 6;
    const auto address = std::bit_cast<std::uintptr_t>(object);
    const std::uintptr_t step = address - last_;
    const std::uintptr_t size = address > last_ ? step : last_ - address;
    last_ = address;
    if (size > lookahead_bytes / 2) return;
    for (std::size_t at = 0; at < size; at += cache_line) will_write(address + objects_ahead * step + at);
  }

 private:
  std::uintptr_t last_ = 0;
};

}  // namespace fulgur::detail
