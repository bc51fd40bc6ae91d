#pragma once

#include <string>

#include "fulgur/kafka/headers.hpp"

struct rd_kafka_headers_s;

namespace fulgur::kafka {

/// A run of headers that many outgoing records have, made ready for librdkafka once for them all.
class CommonHeaders {
 public:
  /// There must be at least one.
  explicit CommonHeaders(Headers headers);
  CommonHeaders(const CommonHeaders&) = delete;
  CommonHeaders& operator=(const CommonHeaders&) = delete;
  ~CommonHeaders();

  Headers view() const { return Headers(encoded_); }
  /// Only if the library has the usual layout of lists.
  const rd_kafka_headers_s& list() const { return *list_; }

 private:
  const std::string encoded_;
  rd_kafka_headers_s* const list_;
};

}  // namespace fulgur::kafka
