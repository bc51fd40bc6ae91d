// Spouts and bolts in other languages, which speak Storm's multilang protocol.
#pragma once

#include <map>

#include "fulgur/builder.hpp"

namespace fulgur {

/// How the child process of a ShellBolt or ShellSpout is run. Each task has one.
struct ShellOptions {
  /// The program, which is looked for in PATH, and its arguments. No shell sees them.
  std::vector<std::string> command{};
  /// Added to the host's environment.
  std::map<std::string, std::string> environment{};
  /// Its working directory; by default the host's.
  std::string directory{};
  /// A JSON object, which the child gets as the topology's configuration.
  std::string conf = "{}";
  /// A child that owes an answer, and gives none for this long, is taken to hang.
  Duration timeout = std::chrono::seconds(30);
  /// For one message, in either direction. A child may write eight times as much between two answers.
  std::size_t max_message_bytes = std::size_t{16} << 20;

  /// For a bolt: components, each with the fields of one of its streams. The child is told these names,
  /// and gets just these fields, in this order. From other streams it gets all fields, without names.
  std::vector<std::pair<std::string, StreamInfo>> sources{};
  /// For a bolt: how many tuples may wait for the child to read them. A slow child is sent fewer.
  std::size_t max_pending = 100;
  /// The bolts that subscribe to its direct streams. The child is told their tasks' ids, to emit to.
  std::vector<std::string> direct_targets{};
};

namespace detail {

class BoltSession;
class SpoutSession;

/// A typed stream, for values that are read at run time.
struct ShellStream {
  using Values = std::span<const Value>;
  using Anchors = std::span<const Held* const>;

  template <bool Direct, class... T>
  explicit ShellStream(const Stream<Direct, T...>& to) : info(to) {
    static_assert(((FieldType<T>::kind != Kind::object) && ...), "a child process cannot emit a C++ object");
    from_bolt = [to](Collector& out, Anchors anchors, int task, Values values) {
      spread(task, to, values, [&](const auto&... rest) { out.emit_anchored(anchors, rest...); });
    };
    from_spout = [to](SpoutCollector& out, std::optional<MessageId> id, int task, Values values) {
      spread(task, to, values, [&](const auto&... rest) {
        if (!id) return out.emit_untracked(rest...);
        if constexpr (Direct) {
          out.emit_direct(*id, rest...);
        } else {
          out.emit(*id, rest...);
        }
      });
    };
  }

  StreamInfo info;
  /// The task counts only on a direct stream.
  std::function<void(Collector&, Anchors, int task, Values)> from_bolt;
  std::function<void(SpoutCollector&, std::optional<MessageId>, int task, Values)> from_spout;

 private:
  /// Calls `emit` with the task if the stream is direct, the stream, and each value in its type.
  template <bool Direct, class... T>
  static void spread([[maybe_unused]] int task, const Stream<Direct, T...>& to,
                     [[maybe_unused]] Values values, auto emit) {
    [&]<std::size_t... At>(std::index_sequence<At...>) {
      if constexpr (Direct) {
        emit(task, to, FieldType<T>::read(values[At])...);
      } else {
        emit(to, FieldType<T>::read(values[At])...);
      }
    }(std::index_sequence_for<T...>());
  }
};

/// What ShellBolt and ShellSpout share.
class ShellComponent {
 public:
  /// `streams` are those that the child emits on. Throws WiringError for an option that is wrong.
  template <class... Streams>
  explicit ShellComponent(ShellOptions options, const Streams&... streams)
      : emits{streams...}, options_(std::move(options)), streams_{ShellStream(streams)...} {
    check_options();
  }

  std::vector<StreamInfo> emits;

 protected:
  ShellOptions options_;
  std::vector<ShellStream> streams_;

 private:
  void check_options() const;
};

}  // namespace detail

/// Runs a multilang bolt: `ShellBolt({.command = {"python3", "split.py"}}, fields(word))`. A child that dies,
/// hangs or breaks the protocol is restarted after a backoff, and its open tuples come again.
class ShellBolt : public detail::ShellComponent {
 public:
  using ShellComponent::ShellComponent;

  // The rest is for the engine.
  void prepare(TaskContext& context);
  void execute(const Tuple& in, Collector& out);
  void end_batch(Collector& out);
  void tick(Collector& out);
  void wake(Collector& out);
  void cleanup();

 private:
  std::shared_ptr<detail::BoltSession> session_;
};

/// Runs a multilang spout, and restarts it as ShellBolt does. The engine replays a record that fails, so the
/// child hears `fail` only for one that is given up.
class ShellSpout : public detail::ShellComponent {
 public:
  using ShellComponent::ShellComponent;

  // The rest is for the engine.
  void open(TaskContext& context);
  void activate();
  void deactivate();
  void next_tuple(SpoutCollector& out);
  void wake(SpoutCollector& out);
  void ack(MessageId id);
  void fail(MessageId id, const Tuple& record, const Failure& failure);
  void close();

 private:
  std::shared_ptr<detail::SpoutSession> session_;
};

}  // namespace fulgur
