#include <charconv>

#include "shell_session.hpp"

namespace fulgur {
namespace detail {

/// Tuples have the ids "1", "2" and so on. An answer to one, or to a heartbeat behind it, shows that the
/// child has read it. Only those not known to be read are limited, since a child may keep many for a batch.
class BoltSession final : public ShellSession {
 public:
  BoltSession(const ShellOptions& options, const std::vector<ShellStream>& streams, TaskContext& context)
      : ShellSession(options, streams, context), last_tick_(context.now()) {}

  void add(const Tuple& in, Collector& out) {
    if (!ready()) return out.unavailable("the child is not running");
    const std::string& message = describe(in);
    open_.emplace_hint(open_.end(), ++last_id_, Open{out.hold(), context_.now()});
    (outbox_ += message) += end_of_message;
    if (has_room()) return;
    ask_for_sync();
    out.pause_input(true);
  }

  void tick() {
    const TimePoint now = context_.now();
    const auto period = std::chrono::round<std::chrono::seconds>(now - std::exchange(last_tick_, now));
    if (!ready()) return;
    outbox_ +=
        fmt::format(R"({{"id":"tick-{}","comp":"__system","stream":"__tick","task":-1,"tuple":[{}]}}{})",
                    ++ticks_, period.count(), end_of_message);
    send();
  }

  void wake(Collector& out) {
    out_ = &out;
    pump();
    const TimePoint now = context_.now();
    if (ready()) {
      if (now >= next_heartbeat_) {
        next_heartbeat_ = now + std::chrono::seconds(1);
        ask_for_sync();
      }
      if (!has_room()) ask_for_sync();
      context_.wake_after(next_heartbeat_ - now);
      send();
    }
    // The engine has long failed those that the child never answers.
    const Duration longest = context_.tuple_timeout() + context_.options().stuck_timeout;
    while (!open_.empty() && now - open_.begin()->second.sent > longest) open_.erase(open_.begin());
    out.pause_input(!ready() || !has_room());
  }

 private:
  struct Open {
    Held held;
    TimePoint sent;
    bool has_emitted = false;
  };

  bool has_room() const {
    return last_id_ - last_read_ < window_ && outbox_.size() < options_.max_message_bytes;
  }

  /// A tuple's timeout runs while it waits in the pipe, so a slow child is sent only a few ahead.
  void note_read(std::uint64_t id, TimePoint sent) {
    if (id <= last_read_) return;
    const Duration patience = std::min<Duration>(std::chrono::seconds(1), context_.tuple_timeout() / 10);
    const std::uint64_t grown = std::min<std::uint64_t>(window_ + (id - last_read_), options_.max_pending);
    window_ = context_.now() - sent < patience ? grown : (window_ + 1) / 2;
    last_read_ = id;
  }

  const std::string& describe(const Tuple& in) {
    message_.clear();
    fmt::format_to(std::back_inserter(message_), R"({{"id":"{}","comp":{},"stream":{},"task":{},"tuple":)",
                   last_id_ + 1, json_string(in.source_component()), json_string(in.stream().name),
                   in.source_task() + 1);
    const auto source = std::ranges::find_if(options_.sources, [&](const auto& it) {
      return it.first == in.source_component() && it.second.name == in.stream().name;
    });
    if (source == options_.sources.end()) {
      append_json_list(message_, in.values(), in.stream().fields);
    } else {
      append_json_list(message_, pick(in, source->second.fields), source->second.fields);
    }
    message_ += '}';
    if (message_.size() <= options_.max_message_bytes) return message_;
    throw BadRecord(fmt::format("its message to the child would be longer than max_message_bytes, {}",
                                options_.max_message_bytes));
  }

  std::span<const Value> pick(const Tuple& in, const std::vector<FieldInfo>& wanted) {
    const std::vector<FieldInfo>& offered = in.stream().fields;
    picked_.clear();
    for (const FieldInfo& field : wanted) {
      const auto found = std::ranges::find(offered, field.name, &FieldInfo::name);
      if (found == offered.end()) {
        throw WiringError(fmt::format(R"(its sources name the field "{}", which "{}" does not emit)",
                                      field.name, in.source_component()));
      }
      picked_.push_back(in.values()[static_cast<std::size_t>(found - offered.begin())]);
    }
    return picked_;
  }

  void ask_for_sync() {
    if (heartbeat_behind_) return;
    heartbeat_behind_ = last_id_;
    heartbeat_sent_ = context_.now();
    (outbox_ += R"({"id":"heartbeat","comp":null,"stream":"__heartbeat","task":-1,"tuple":[]})") +=
        end_of_message;
    set_expecting(true);
  }

  /// Nothing for a tick or a heartbeat.
  std::optional<std::uint64_t> read_id(JsonValue json) const {
    std::string_view text;
    std::uint64_t id = 0;
    if (json.get(text) == simdjson::SUCCESS) {
      if (text.starts_with("tick-") || text == "heartbeat") return std::nullopt;
      std::from_chars(text.data(), text.data() + text.size(), id);
    } else if (json.get(id) != simdjson::SUCCESS) {
      id = 0;
    }
    if (id > 0 && id <= last_id_) return id;
    throw ProtocolError("it names the tuple " + printable(simdjson::minify(json), 60) +
                        ", which it was not sent");
  }

  void add_anchor(JsonValue json) {
    const std::optional<std::uint64_t> id = read_id(json);
    if (!id) return;
    const auto found = open_.find(*id);
    if (found == open_.end())
      throw ProtocolError("it anchors to a tuple that it has already acked or failed");
    found->second.has_emitted = true;
    anchors_.push_back(&found->second.held);
  }

  void on_emit(JsonValue message) override {
    anchors_.clear();
    if (const auto anchors = find_member(message, "anchors"); anchors && anchors->is_array()) {
      for (const JsonValue anchor : simdjson::dom::array(*anchors)) add_anchor(anchor);
    } else if (anchors) {
      add_anchor(*anchors);
    }
    const Emit emit = read_emit(message);
    emit.stream.from_bolt(*out_, anchors_, emit.task, emit.row.values());
  }

  void on_command(std::string_view command, JsonValue message) override {
    if (command == "sync" && heartbeat_behind_) {
      note_read(*std::exchange(heartbeat_behind_, std::nullopt), heartbeat_sent_);
      set_expecting(false);
      note_answer();
    }
    if (command != "ack" && command != "fail") return;
    const std::optional<std::uint64_t> id = read_id(get_member(message, "id"));
    // The first answer counts: pystorm acks on its own what the bolt has failed.
    auto open = open_.extract(id.value_or(0));
    if (!open) return;
    note_read(*id, open.mapped().sent);
    note_answer();
    last_answer_was_fail_ = command == "fail";
    const std::string error = take_error();
    if (last_answer_was_fail_) return open.mapped().held.fail(error.empty() ? "the child failed it" : error);
    note_health();
    open.mapped().held.ack();
  }

  bool has_backlog() const override { return last_id_ - last_read_ >= 32; }
  void on_ready() override { next_heartbeat_ = context_.now(); }

  /// The oldest tuple is the likely cause, unless the child has just failed one itself. Those behind it come
  /// again without using an attempt, or one tuple that kills the child would have its neighbours given up.
  void on_lost(const std::string& why) override {
    bool blamed = std::exchange(last_answer_was_fail_, false);
    for (auto& [id, open] : open_) {
      const bool is_cause = !std::exchange(blamed, true);
      is_cause || open.has_emitted ? open.held.fail(why) : open.held.unavailable(why);
    }
    open_.clear();
    last_read_ = last_id_;
    heartbeat_behind_.reset();
  }

  std::map<std::uint64_t, Open> open_;
  std::uint64_t last_id_ = 0;
  std::uint64_t last_read_ = 0;
  /// How many may be unread.
  std::uint64_t window_ = 1;
  bool last_answer_was_fail_ = false;
  /// The last tuple before the heartbeat that has yet to be answered.
  std::optional<std::uint64_t> heartbeat_behind_;
  TimePoint heartbeat_sent_;
  TimePoint next_heartbeat_;
  TimePoint last_tick_;
  std::uint64_t ticks_ = 0;

  Collector* out_ = nullptr;
  std::string message_;
  std::vector<Value> picked_;
  std::vector<const Held*> anchors_;
};

}  // namespace detail

void ShellBolt::prepare(TaskContext& context) {
  // A misspelt component would otherwise just leave the child without names.
  for (const auto& source : options_.sources) context.task_count(source.first);
  session_ = std::make_shared<detail::BoltSession>(options_, streams_, context);
  session_->start();
}

void ShellBolt::execute(const Tuple& in, Collector& out) { session_->add(in, out); }
void ShellBolt::end_batch(Collector& /*out*/) { session_->send(); }
void ShellBolt::tick(Collector& /*out*/) { session_->tick(); }
void ShellBolt::wake(Collector& out) { session_->wake(out); }
void ShellBolt::cleanup() { session_->stop(); }

}  // namespace fulgur
