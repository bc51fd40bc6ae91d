#pragma once

#include "fulgur/shell.hpp"

namespace fulgur::detail {

struct StormTask {
  std::string component;
  int index;
};
/// The tasks that a child is told of, by their ids, which count from 1: its own component's, then those of
/// its direct targets. Throws WiringError for a target that does not exist.
std::vector<StormTask> storm_tasks(const ShellOptions& options, const TaskContext& context);

/// The first message to a child, and the folder that it names for the child's pid file.
class Handshake {
 public:
  /// Throws std::system_error.
  Handshake(const ShellOptions& options, std::span<const ShellStream> streams, const TaskContext& context);
  Handshake(const Handshake&) = delete;
  Handshake& operator=(const Handshake&) = delete;
  ~Handshake();

  const std::string& message() const { return message_; }

 private:
  std::string pid_folder_;
  std::string message_;
};

}  // namespace fulgur::detail
