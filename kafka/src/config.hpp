#pragma once

#include "rdkafka.hpp"

namespace fulgur::kafka {

enum class Role : std::uint8_t { admin, consumer, producer };

/// The user's properties that are for this role, over fulgur's defaults. Throws WiringError.
Properties properties_for(Role role, const Connection& connection);
Conf make_conf(const Properties& properties);

/// A consumer's prefetch queue is full at either of these.
struct QueueLimits {
  explicit QueueLimits(const Properties& properties)
      : records(std::stoul(properties.at("queued.min.messages"))),
        bytes(std::stoul(properties.at("queued.max.messages.kbytes")) * 1024) {}

  std::size_t records;
  std::size_t bytes;
};

}  // namespace fulgur::kafka
