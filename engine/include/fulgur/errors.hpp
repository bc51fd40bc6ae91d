#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace fulgur {

/// Stops the topology, wherever it is thrown, and reaches the caller of run(), wait() or stop().
struct FatalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A mistake in how a topology is wired or configured.
struct WiringError : FatalError {
  using FatalError::FatalError;
};

/// Thrown from a bolt, it means the same as Collector::reject.
struct BadRecord : std::runtime_error {
  explicit BadRecord(const std::string& reason, const char* in_stage = nullptr)
      : std::runtime_error(reason), stage(in_stage) {}
  /// A literal that overrides Failure::stage.
  const char* stage;
};

/// Thrown from a bolt, it means the same as Collector::unavailable.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Why a record did not make it through the topology.
struct Failure {
  enum class Cause : std::uint8_t { failed, threw, timed_out, rejected };

  Cause cause = Cause::failed;
  std::string reason;
  /// The type of the exception, if one was thrown.
  std::string exception;
  /// Where it happened: the component, which of its tasks, and the stage in Kafka Connect's words.
  std::string component;
  int task = 0;
  std::string stage;
  /// How many times the record was tried.
  int attempts = 0;

  bool operator==(const Failure&) const = default;
};

/// Such as `rejected by "validate" on attempt 1: the amount is missing`.
std::string to_string(const Failure& failure);

}  // namespace fulgur
