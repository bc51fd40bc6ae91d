#include <deque>
#include <unordered_map>

#include "shell_session.hpp"

namespace fulgur {
namespace detail {

/// The child answers each command with a sync. Several are sent ahead, so that it need not wait for the host.
class SpoutSession final : public ShellSession {
 public:
  SpoutSession(const ShellOptions& options, const std::vector<ShellStream>& streams, TaskContext& context)
      : ShellSession(options, streams, context), waker_(context.waker()) {}

  void set_active(bool active) {
    active_ = active;
    if (ready()) tell(active ? "activate" : "deactivate");
  }

  void ask_for_tuples(SpoutCollector& out) {
    const Duration wait = idle_until_ - context_.now();
    if (wait > Duration::zero()) return out.idle_for(wait);
    for (; ready() && nexts_ < nexts_wanted_; ++nexts_) add_command("next");
    send();
    out.set_busy(!asked_.empty());
    out.idle_for(Duration::max());
  }

  void wake(SpoutCollector& out) {
    out_ = &out;
    pump();
    out.set_busy(!asked_.empty());
  }

  /// False if the child that emitted the record is gone. Its successor would not know the id.
  bool report(std::string_view outcome, MessageId id) {
    const auto known = ids_.extract(id);
    if (known) tell(outcome, known.mapped());
    return !known.empty();
  }

  void give_up(MessageId id, const Failure& failure) {
    const bool told = report("fail", id);
    if (told && !notices_.allows(context_.now())) return;
    context_.log(LogLevel::warning,
                 fmt::format("a record was {}; {}", to_string(failure),
                             told ? "the child is told" : "the child that emitted it is gone"));
  }

  /// Gives the child a moment to hear the last outcomes.
  void close() {
    out_ = nullptr;
    const TimePoint deadline = context_.now() + std::chrono::seconds(1);
    while (!asked_.empty() && context_.now() < deadline) await_and_pump();
    stop();
  }

 private:
  void add_command(std::string_view command, std::string_view id = R"("")") {
    fmt::format_to(std::back_inserter(outbox_), R"({{"command":"{}","id":{}}}{})", command, id,
                   end_of_message);
    asked_.push_back(command == "next");
    set_expecting(true);
  }

  /// The wake that follows sends all outcomes of this turn at once.
  void tell(std::string_view command, std::string_view id = R"("")") {
    if (outbox_.empty()) waker_();
    add_command(command, id);
  }

  void on_emit(JsonValue message) override {
    const Emit emit = read_emit(message);
    has_emitted_ = true;
    note_health();
    // After the close, a record is never acked, so its source keeps it.
    if (!out_) return;
    const std::optional<JsonValue> id = find_member(message, "id");
    if (id) ids_.emplace(++last_id_, simdjson::minify(*id));
    emit.stream.from_spout(*out_, id ? std::optional(last_id_) : std::nullopt, emit.task, emit.row.values());
  }

  void on_command(std::string_view command, JsonValue /*message*/) override {
    using namespace std::chrono_literals;
    if (command != "sync") throw ProtocolError("it sends the unknown command " + printable(command, 60));
    if (asked_.empty()) return;
    const bool was_next = asked_.front();
    asked_.pop_front();
    note_answer();
    set_expecting(!asked_.empty());
    const bool fruitful = std::exchange(has_emitted_, false);
    const TimePoint now = context_.now();
    const bool quick = now - std::exchange(last_sync_, now) < 20ms;
    if (!was_next) return;
    --nexts_;
    // Outcomes and a stop wait behind these, and a child that has run dry may sleep in each.
    constexpr int most_ahead = 32;
    nexts_wanted_ = fruitful && quick ? std::min(nexts_wanted_ + 1, most_ahead) : 1;
    idle_time_ = fruitful ? 0ms : std::clamp(2 * idle_time_, 1ms, 16ms);
    idle_until_ = now + idle_time_;
  }

  bool has_backlog() const override { return asked_.size() >= 24; }

  void on_ready() override {
    if (active_) add_command("activate");
  }

  void on_lost(const std::string& /*why*/) override {
    ids_.clear();
    asked_.clear();
    nexts_ = 0;
    nexts_wanted_ = 1;
  }

  const Waker waker_;
  SpoutCollector* out_ = nullptr;
  bool active_ = false;
  /// The child's ids of pending records, as JSON.
  std::unordered_map<MessageId, std::string> ids_;
  MessageId last_id_ = 0;
  LogThrottle notices_;

  /// For each command that has yet to be answered, whether it is a `next`.
  std::deque<bool> asked_;
  int nexts_ = 0;
  int nexts_wanted_ = 1;
  bool has_emitted_ = false;
  std::chrono::milliseconds idle_time_{};
  TimePoint idle_until_;
  TimePoint last_sync_;
};

}  // namespace detail

void ShellSpout::open(TaskContext& context) {
  auto session = std::make_shared<detail::SpoutSession>(options_, streams_, context);
  session->start();
  session_ = std::move(session);
}

void ShellSpout::activate() { session_->set_active(true); }
void ShellSpout::deactivate() { session_->set_active(false); }
void ShellSpout::next_tuple(SpoutCollector& out) { session_->ask_for_tuples(out); }
void ShellSpout::wake(SpoutCollector& out) { session_->wake(out); }
void ShellSpout::ack(MessageId id) { session_->report("ack", id); }
void ShellSpout::fail(MessageId id, const Tuple& /*record*/, const Failure& failure) {
  session_->give_up(id, failure);
}
void ShellSpout::close() { session_->close(); }

}  // namespace fulgur
