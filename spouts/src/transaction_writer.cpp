#include "transaction_writer.hpp"

#include <fmt/format.h>

namespace fulgur::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t full_transaction_bytes = std::size_t{16} << 20;
constexpr std::size_t records_per_write = 2048;
constexpr std::size_t most_fencings = 3;
constexpr Duration fencing_memory = 10min;

Duration transaction_timeout(const Properties& properties) {
  const auto given = properties.find("transaction.timeout.ms");
  return given == properties.end() ? 60s : std::stoll(given->second) * 1ms;
}

}  // namespace

TransactionWriter::TransactionWriter(Connection connection, Options options, TaskContext& context)
    : connection_(std::move(connection)),
      options_(options),
      context_(context),
      timeout_(transaction_timeout(connection_.properties)) {}

void TransactionWriter::add(std::size_t count, std::size_t bytes, Describe describe) {
  if (count == 0) return;
  next_.chunks.push_back({count, std::make_shared<const Describe>(std::move(describe))});
  next_.bytes += bytes;
  next_.has_records = true;
}

void TransactionWriter::add_copies(std::size_t count, const Describe& describe) {
  struct Copies {
    std::vector<Outgoing> records;
    std::string bytes;
  };
  const auto copies = std::make_shared<Copies>(std::vector<Outgoing>(count));
  std::size_t size = 0;
  for (std::size_t index = 0; index < count; ++index) {
    Outgoing& record = copies->records[index];
    describe(index, record);
    size += record.topic.size() + record.bytes();
  }
  copies->bytes.reserve(size);
  const auto copy = [&](std::string_view bytes) {
    return std::string_view(copies->bytes.append(bytes)).substr(copies->bytes.size() - bytes.size());
  };
  std::string_view last_topic;
  for (Outgoing& record : copies->records) {
    record.topic = last_topic = record.topic == last_topic ? last_topic : copy(record.topic);
    if (record.key) record.key = copy(*record.key);
    if (record.value) record.value = copy(*record.value);
    record.headers = Headers(copy(record.headers));
    record.common = nullptr;
  }
  add(count, size + count * sizeof(Outgoing),
      [copies](std::size_t index, Outgoing& record) { record = copies->records[index]; });
}

bool TransactionWriter::full() const { return next_.bytes >= full_transaction_bytes; }

void TransactionWriter::commit(Positions positions) {
  sealed_ = std::exchange(next_, {});
  sealed_->positions = std::move(positions);
}

void TransactionWriter::begin() {
  if (began_) return;
  if (is_transactional()) writer_->producer().begin_transaction();
  began_ = context_.now();
}

void TransactionWriter::write() {
  if (!ready_ || (!sealed_ && !options_.writes_early)) return;
  for (auto& chunks = (sealed_ ? *sealed_ : next_).chunks; !chunks.empty() && !writer_->congested();) {
    // That may fail, which only poll() is prepared for.
    if (!began_) return context_.wake_after({});
    Chunk& chunk = chunks.front();
    const std::size_t count = std::min(chunk.count - chunk.written, records_per_write);
    writer_->write(
        count, [&](std::size_t index, Outgoing& record) { (*chunk.describe)(chunk.written + index, record); },
        [this, owner = chunk.describe](auto /*none, since a refusal throws*/) {
          last_delivery_ = context_.now();
        });
    chunk.written += count;
    if (chunk.written == chunk.count) chunks.pop_front();
  }
}

std::optional<Positions> TransactionWriter::poll(Consumer& consumer) {
  if (const TimePoint now = context_.now(); now < next_try_) {
    context_.wake_after(next_try_ - now);
    return std::nullopt;
  }
  try {
    return take_steps(consumer);
  } catch (const Unavailable& error) {
    next_try_ = context_.now() + 20ms;
    context_.wake_after(20ms);
    if (notices_.allows(context_.now())) {
      context_.log(
          LogLevel::warning,
          fmt::format("{}; trying again{}", error.what(),
                      ready_
                          ? ""
                          : " (a cluster of fewer than three brokers needs a lower "
                            "transaction.state.log.replication.factor and transaction.state.log.min.isr)"));
    }
    return std::nullopt;
  } catch (const TransactionLost& loss) {
    count_loss(loss);
    throw;
  }
}

std::optional<Positions> TransactionWriter::take_steps(Consumer& consumer) {
  if (!ready_) {
    if (context_.stop_deadline()) return std::nullopt;
    Properties topic_config;
    if (options_.size_limit) topic_config["max.message.bytes"] = std::to_string(*options_.size_limit);
    if (!writer_)
      writer_.emplace(connection_, topic_config, Writer::Options{.waits_for_topic = true}, context_);
    if (is_transactional()) writer_->producer().init_transactions(2s);
    ready_ = true;
  }
  if (began_ && is_transactional() && context_.now() - *began_ > timeout_)
    throw TransactionLost("it has passed transaction.timeout.ms");
  writer_->poll();
  if (sealed_ || (options_.writes_early && next_.has_records)) begin();
  write();
  if (!sealed_ || !sealed_->chunks.empty()) return std::nullopt;
  writer_->hurry();
  if (!writer_->idle()) return std::nullopt;

  if (is_transactional()) {
    // The library gives the transaction up if this one times out.
    if (!sealed_->has_sent_offsets)
      writer_->producer().send_offsets(consumer, sealed_->positions, patience(10s));
    sealed_->has_sent_offsets = true;
    writer_->producer().commit_transaction(patience(1s));
  } else {
    consumer.commit_and_wait(sealed_->positions, patience(1s));
  }
  Transaction done = *std::exchange(sealed_, std::nullopt);
  began_.reset();
  overruns_ = 0;
  commits_.add(1);
  for (const auto& action : done.actions) action();
  context_.wake_after({});
  return std::move(done.positions);
}

Duration TransactionWriter::patience(Duration usual) const {
  const auto deadline = context_.stop_deadline();
  return deadline ? std::clamp<Duration>(*deadline - context_.now(), 100ms, usual) : usual;
}

void TransactionWriter::count_loss(const TransactionLost& loss) {
  const TimePoint now = context_.now();
  next_try_ = now + 100ms;
  if (began_ && now - *began_ > timeout_) {
    // One that was still being written is too large, and not the victim of an outage or a freeze.
    if (now - last_delivery_ > timeout_ / 4 || ++overruns_ < 3) return;
    throw FatalError(
        "three transactions in a row were too large to write within transaction.timeout.ms; raise it");
  }
  if (!loss.fenced) return;
  fencings_.push_back(now);
  while (now - fencings_.front() > fencing_memory) fencings_.pop_front();
  if (fencings_.size() < most_fencings) return;
  throw FatalError(
      fmt::format("was fenced {} times, so another process is using the transactional id \"{}\"; give each "
                  "process of a group its own instance name",
                  most_fencings, connection_.transactional_id));
}

void TransactionWriter::abandon() {
  if (began_ || next_.has_records) losses_.add(1);
  // The next producer would abort it too, but a stop may come first.
  close(patience(1s));
  ready_ = false;
  began_.reset();
  sealed_.reset();
  next_ = {};
}

void TransactionWriter::close(Duration timeout) {
  try {
    if (began_ && is_transactional()) writer_->producer().abort_transaction(timeout);
  } catch (const std::runtime_error& error) {
    context_.log(context_.stop_deadline() ? LogLevel::warning : LogLevel::debug,
                 fmt::format("its last transaction stays open until the next start, or its timeout: {}",
                             error.what()));
  }
  writer_.reset();
}

}  // namespace fulgur::kafka
