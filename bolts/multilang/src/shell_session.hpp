// The host's side of the protocol, as far as spouts and bolts share it. It runs in the task's own calls.
#pragma once

#include "child_log.hpp"
#include "child_process.hpp"
#include "handshake.hpp"
#include "wire.hpp"

namespace fulgur::detail {

/// Keeps a child running: starts it, reads its messages, and replaces it when it dies or misbehaves.
class ShellSession {
 public:
  virtual ~ShellSession() = default;

  /// Waits for the first child's handshake. Throws FatalError if that fails, since no restart would help.
  void start();
  /// Writes what is waiting in the outbox.
  void send();
  /// Ends the child for good.
  void stop();

 protected:
  ShellSession(ShellOptions options, std::vector<ShellStream> streams, TaskContext& context);

  struct Emit {
    const ShellStream& stream;
    /// On a direct stream: which of its subscribers' tasks, from 0.
    int task;
    JsonRow row;
  };

  /// These two throw ProtocolError or BadRecord for a message that makes no sense.
  virtual void on_emit(JsonValue message) = 0;
  /// Any command but emit, log, error and metrics.
  virtual void on_command(std::string_view command, JsonValue message) = 0;
  /// Whether the child has so much to do that it will not wait for the host in the next moment.
  virtual bool has_backlog() const = 0;
  virtual void on_ready() = 0;
  virtual void on_lost(const std::string& why) = 0;

  /// Handles what the child has written, and whatever has fallen due.
  void pump();
  /// The same, after blocking for a moment if there is nothing.
  void await_and_pump();
  /// Also answers the child, if it waits for task ids.
  Emit read_emit(JsonValue message);

  bool ready() const { return child_ && child_->greeted; }
  /// Whether the child owes an answer, so that its silence counts.
  void set_expecting(bool expecting);
  /// The child has finished something that it was asked.
  void note_answer() { child_->unanswered_bytes = 0; }
  /// The child does its work, so that the next restart is a first one.
  void note_health() { losses_ = 0; }
  /// The last line of its latest `error`, which is then forgotten.
  std::string take_error() { return std::exchange(error_, {}); }

  const ShellOptions options_;
  TaskContext& context_;
  std::string outbox_;

 private:
  struct Child {
    Child(const ShellOptions& options, std::span<const ShellStream> streams, const TaskContext& context)
        : handshake(options, streams, context),
          process(options, context.waker()),
          reader(options.max_message_bytes) {}

    Handshake handshake;
    ChildProcess process;
    MessageReader reader;
    std::string errors;
    bool greeted = false;
    bool wants_task_ids = false;
    std::size_t unanswered_bytes = 0;
  };

  int direct_target(std::int64_t id, const StreamInfo& stream) const;
  void launch();
  void listen();
  void handle(JsonValue message);
  std::string end_child(Duration patience);
  void lose_child(std::string_view fault);

  const std::vector<ShellStream> streams_;
  const std::vector<StormTask> tasks_;
  ChildLog log_;
  std::optional<Child> child_;
  bool started_ = false;
  bool expecting_ = false;
  TimePoint silent_since_;
  TimePoint restart_at_;
  int losses_ = 0;
  std::string error_;
};

}  // namespace fulgur::detail
