#include "fulgur/errors.hpp"

#include <fmt/compile.h>

#include <array>

namespace fulgur {

std::string to_string(const Failure& failure) {
  constexpr std::array verbs{"failed in", "threw in", "timed out in", "rejected by"};
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), FMT_COMPILE("{} \"{}\" on attempt {}: {}"),
                 verbs.at(static_cast<std::size_t>(failure.cause)), failure.component, failure.attempts,
                 failure.reason);
  return fmt::to_string(text);
}

}  // namespace fulgur
