#include "shell_session.hpp"

#include <fmt/chrono.h>

namespace fulgur::detail {
namespace {

constexpr std::chrono::milliseconds time_to_exit{500};

LogLevel level_of(JsonValue message) {
  std::int64_t level = 2;
  if (message["level"].get(level) != simdjson::SUCCESS) return LogLevel::info;
  if (level == 0 || level == 1) return LogLevel::debug;
  if (level == 3) return LogLevel::warning;
  return level == 4 ? LogLevel::error : LogLevel::info;
}

/// That of a Python traceback names the exception.
std::string_view last_line_of(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

ShellSession::ShellSession(ShellOptions options, std::vector<ShellStream> streams, TaskContext& context)
    : options_(std::move(options)),
      context_(context),
      streams_(std::move(streams)),
      tasks_(storm_tasks(options_, context)),
      log_(context) {}

void ShellSession::start() {
  launch();
  while (!ready() && context_.now() < context_.stop_deadline().value_or(TimePoint::max())) await_and_pump();
  started_ = true;
  // Messages behind the handshake have waited for a call that can emit.
  context_.waker()();
}

void ShellSession::stop() {
  if (child_) end_child(time_to_exit);
}

void ShellSession::launch() {
  try {
    child_.emplace(options_, streams_, context_);
  } catch (const std::system_error& error) {
    return lose_child(error.what());
  }
  outbox_ = child_->handshake.message();
  set_expecting(true);
  send();
  child_->process.watch();
}

void ShellSession::send() {
  if (child_) child_->process.write(outbox_);
}

void ShellSession::set_expecting(bool expecting) {
  if (std::exchange(expecting_, expecting) || !expecting) return;
  silent_since_ = context_.now();
  context_.wake_after(options_.timeout);
}

void ShellSession::await_and_pump() {
  if (child_) child_->process.await_output(std::chrono::milliseconds(5));
  pump();
}

void ShellSession::pump() {
  if (!child_) {
    const Duration wait = restart_at_ - context_.now();
    return wait > Duration::zero() ? context_.wake_after(wait) : launch();
  }
  try {
    listen();
  } catch (const ProtocolError& error) {
    lose_child(error.what());
  } catch (const BadRecord& error) {
    lose_child(error.what());
  }
}

void ShellSession::listen() {
  Child& child = *child_;
  child.unanswered_bytes += child.process.read_errors(child.errors);
  log_.add_standard_error(child.errors, false);
  const std::optional<std::size_t> count = child.reader.read_from(child.process.output());
  child.unanswered_bytes += count.value_or(0);
  const TimePoint now = context_.now();
  while (started_ || !child.greeted) {
    const std::optional<JsonValue> message = child.reader.next();
    if (!message) break;
    handle(*message);
  }
  if (!count) return lose_child("");
  if (child.unanswered_bytes / 8 > options_.max_message_bytes)
    throw ProtocolError("it floods: it wrote over eight times max_message_bytes without an answer");
  if (expecting_) {
    const Duration left = silent_since_ + options_.timeout - now;
    if (left <= Duration::zero())
      throw ProtocolError(
          fmt::format("it gave no answer for {}", std::chrono::duration<double>(options_.timeout)));
    context_.wake_after(left);
  }
  send();
  // A child writes each message by itself, and would pay for waking a thread each time.
  const bool streams =
      *count > 0 && *count < MessageReader::chunk / 2 && !child.wants_task_ids && has_backlog();
  streams ? context_.wake_after(std::chrono::microseconds(250)) : child.process.watch();
}

void ShellSession::handle(JsonValue message) {
  if (!child_->greeted) {
    get_member<std::int64_t>(message, "pid");
    child_->greeted = true;
    set_expecting(false);
    return on_ready();
  }
  const auto command = get_member<std::string_view>(message, "command");
  const auto text = [&] { return find_member<std::string_view>(message, "msg").value_or(""); };
  if (command == "log") return log_.add(level_of(message), text());
  if (command == "error") {
    error_ = printable(last_line_of(text()));
    return log_.add(LogLevel::error, text());
  }
  if (command == "metrics") return;
  // Those above are no sign of life, or a child could be stuck in a loop that logs.
  silent_since_ = context_.now();
  command == "emit" ? on_emit(message) : on_command(command, message);
}

int ShellSession::direct_target(std::int64_t id, const StreamInfo& stream) const {
  if (stream.direct != (id != 0)) {
    throw ProtocolError(fmt::format(R"(it emits {} on stream "{}", which is {})",
                                    stream.direct ? "to no task" : "to a task directly", stream.name,
                                    stream.direct ? "direct" : "not direct"));
  }
  if (!stream.direct) return 0;
  if (id <= context_.task_count() || id > std::ssize(tasks_))
    throw ProtocolError(fmt::format("it emits to task {}, which is of none of its direct_targets", id));
  return tasks_[static_cast<std::size_t>(id - 1)].index;
}

ShellSession::Emit ShellSession::read_emit(JsonValue message) {
  const std::string_view name = find_member<std::string_view>(message, "stream").value_or("default");
  const auto stream =
      std::ranges::find_if(streams_, [&](const ShellStream& it) { return it.info.name == name; });
  if (stream == streams_.end())
    throw ProtocolError(
        fmt::format(R"(it emits on stream "{}", which is not declared)", printable(name, 120)));
  const int task = direct_target(find_member<std::int64_t>(message, "task").value_or(0), stream->info);

  const auto values = get_member<simdjson::dom::array>(message, "tuple");
  const std::vector<FieldInfo>& fields = stream->info.fields;
  if (values.size() != fields.size()) {
    throw ProtocolError(fmt::format(R"(it emits {} values on stream "{}", which has {})", values.size(), name,
                                    fields.size()));
  }
  Emit emit{*stream, task, {}};
  for (auto field = fields.begin(); const JsonValue value : values) emit.row.add(value, *field++);
  // The engine picks the receiving tasks later, for a whole batch.
  child_->wants_task_ids = !stream->info.direct && find_member<bool>(message, "need_task_ids").value_or(true);
  if (child_->wants_task_ids) (outbox_ += "[]") += end_of_message;
  return emit;
}

std::string ShellSession::end_child(Duration patience) {
  std::string how = child_->process.end(patience);
  // No more than its pipe can hold, in case a process that escaped is still writing.
  for (int part = 0; part < 4; ++part) child_->process.read_errors(child_->errors);
  log_.add_standard_error(child_->errors, true);
  child_.reset();
  outbox_.clear();
  expecting_ = false;
  return how;
}

void ShellSession::lose_child(std::string_view fault) {
  // Its arguments may hold secrets.
  std::string why =
      fmt::format(R"(the child "{}" {})", options_.command.front(),
                  child_ ? end_child(fault.empty() ? time_to_exit : Duration::zero()) : "cannot be run");
  if (!fault.empty()) why += fmt::format(": {}", fault);
  if (const std::string said = log_.take_last_error(); !said.empty())
    why += "; its last line on stderr: " + said;
  if (!started_) throw FatalError(why);

  losses_ = std::min(losses_ + 1, 64);
  const Duration wait =
      std::max<Duration>(context_.options().retry.backoff(losses_), std::chrono::milliseconds(10));
  restart_at_ = context_.now() + wait;
  context_.wake_after(wait);
  context_.log(LogLevel::error,
               fmt::format("{}; it is restarted in {}", why, std::chrono::duration<double>(wait)));
  error_.clear();
  on_lost(why);
}

}  // namespace fulgur::detail
