// Owning pointers and conversions for librdkafka's C types.
#pragma once

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <span>

#include "fulgur/kafka/client.hpp"

namespace fulgur::kafka {

template <class T, auto Destroy>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Destroy), Destroy>>;

using Conf = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using EventPtr = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using HeadersPtr = Owned<rd_kafka_headers_t, rd_kafka_headers_destroy>;
using ErrorPtr = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

/// Room for one of librdkafka's error messages.
using ErrorText = std::array<char, 512>;

inline int milliseconds(Duration duration) {
  const auto count = std::chrono::ceil<std::chrono::milliseconds>(duration).count();
  return static_cast<int>(std::clamp<std::int64_t>(count, 0, INT32_MAX));
}

inline std::span<rd_kafka_topic_partition_t> items(const rd_kafka_topic_partition_list_t* list) {
  return list ? std::span(list->elems, static_cast<std::size_t>(list->cnt))
              : std::span<rd_kafka_topic_partition_t>();
}

PartitionList list_of(const Positions& positions);

/// librdkafka takes a null pointer for a null key or value, and an empty view may have one too.
inline void* pointer_to(Bytes bytes) {
  if (!bytes) return nullptr;
  return const_cast<char*>(bytes->empty() ? "" : bytes->data());  // it only reads them
}

inline std::size_t size_of(Bytes bytes) { return bytes ? bytes->size() : 0; }

/// With the zigzag varint that tells it, in Kafka's record format.
inline std::size_t with_length(std::size_t size) { return size + (std::bit_width(2 * size | 1) + 6) / 7; }

inline std::size_t stored_size(const Header& header) {
  return with_length(header.name.size()) + with_length(size_of(header.value));
}

inline Bytes bytes_at(const void* data, std::size_t size) {
  return data ? Bytes(std::in_place, static_cast<const char*>(data), size) : std::nullopt;
}

}  // namespace fulgur::kafka
