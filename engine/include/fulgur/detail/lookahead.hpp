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

/// Given what is being read now.
inline void will_read_behind(const void* place) {
  __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(place) + lookahead_bytes));
}

}  // namespace fulgur::detail
