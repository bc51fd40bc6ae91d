#include "fulgur/kafka/writer.hpp"

#include <fmt/format.h>

#include "fulgur/kafka/topics.hpp"
#include "rdkafka.hpp"

namespace fulgur::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_undelivered_records = 50'000;

constexpr Duration retry_delay = 250ms;

}  // namespace

const char* flaw_in(const Outgoing& record) {
  if (!is_topic_name(record.topic)) return "Kafka does not allow that name";
  return record.headers.well_formed() ? nullptr : "the field for its headers holds other bytes";
}

std::size_t stored_size(const Outgoing& record) {
  std::size_t headers = 0;
  std::size_t body = 3 + with_length(size_of(record.key)) + with_length(size_of(record.value));
  for (const Header& header : record.headers) {
    body += stored_size(header);
    ++headers;
  }
  constexpr std::size_t batch_header = 61;
  return batch_header + with_length(body + with_length(headers) - headers);
}

Writer::Writer(Connection connection, const Properties& topic_config, Options options, TaskContext& context)
    : options_(options), context_(context) {
  // The library does not split a batch that the broker finds too large.
  const std::size_t batch_bytes =
      std::min(options.batch_bytes, size_limit_of(topic_config).value_or(options.batch_bytes));
  connection.properties.try_emplace("batch.size", std::to_string(std::max<std::size_t>(batch_bytes, 1)));
  batched_.connection = single_.connection = connection;
  single_.connection.properties["batch.num.messages"] = "1";
  if (options.squeezes) {
    single_.connection.properties.erase("compression.type");
    single_.connection.properties["compression.codec"] = "gzip";
  }
  open(batched_);
}

Writer::~Writer() = default;

void Writer::open(Lane& lane) {
  const auto report = [this](Outgoing& record, const WriteError* error) {
    on_report(static_cast<Item&>(record), error);
  };
  lane.producer = client_of(lane.connection).producer(lane.connection, report, context_.waker());
}

Writer::Shipment& Writer::begin_shipment(std::size_t count, OnDone on_done) {
  if (spare_.empty()) spare_.emplace_back();
  Shipment& shipment = spare_.front();
  if (shipment.items.capacity() > 4 * count + 64) shipment.items = std::vector<Item>();
  shipment.items.clear();
  shipment.items.reserve(count);
  shipment.unreported = count;
  shipment.bytes = 0;
  shipment.refusals.clear();
  shipment.on_done = std::move(on_done);
  shipment.place = spare_.begin();
  return shipment;
}

void Writer::ship(Shipment& shipment) {
  shipments_.splice(shipments_.end(), spare_, shipment.place);
  const bool was_waiting = !batched_.backlog.empty();
  if (shipment.items.empty()) done_.push_back(&shipment);
  const std::string_view* checked = nullptr;
  for (Item& item : shipment.items) {
    item.shipment = &shipment;
    shipment.bytes += item.bytes();
    const bool same_topic =
        checked && checked->data() == item.topic.data() && checked->size() == item.topic.size();
    const bool is_sound = same_topic && (item.headers.empty() || options_.trusts_headers);
    if (const char* flaw = is_sound ? nullptr : flaw_in(item)) {
      refuse(item, {WriteError::Cause::invalid, flaw});
    } else {
      checked = &item.topic;
      batched_.backlog.push_back(&item);
    }
  }
  records_ += shipment.items.size();
  bytes_ += shipment.bytes;
  if (!was_waiting) send(batched_);
  if (!done_.empty() || !single_.backlog.empty() || !denial_.empty()) context_.wake_after({});
}

void Writer::send(Lane& lane) {
  // Reports wake the task, but no record should depend on that alone.
  if (!idle()) context_.wake_after(500ms);
  if (const TimePoint now = context_.now(); now < lane.resume_at)
    return context_.wake_after(lane.resume_at - now);
  lane.backlog.insert(lane.backlog.begin(), lane.returned.begin(), lane.returned.end());
  lane.returned.clear();
  if (lane.backlog.empty()) return;
  if (!lane.producer) open(lane);
  lane.producer->send(lane.backlog);
  // Reports make room and wake us, but the library frees a record's place only after its report.
  if (!lane.backlog.empty() || !lane.returned.empty()) context_.wake_after(5ms);
}

void Writer::poll() {
  for (Lane* lane : {&batched_, &single_}) {
    if (lane->producer) lane->producer->poll({});
    if (loss_ && denial_.empty())
      throw TransactionLost(loss_->reason, loss_->cause == WriteError::Cause::fenced);
    if (lane->producer && lane->producer->broken() && lane->connection.transactional_id.empty()) {
      context_.log(LogLevel::warning, "the Kafka producer has failed for good; going on with a new one");
      lane->producer->purge();
      lane->producer.reset();
    }
    if (denial_.empty()) send(*lane);
  }
  while (!done_.empty()) {
    for (Shipment* shipment : std::exchange(done_, {})) {
      records_ -= shipment->items.size();
      bytes_ -= shipment->bytes;
      std::exchange(shipment->on_done, nullptr)(shipment->refusals);
      spare_.splice(spare_.begin(), shipments_, shipment->place);
    }
  }
  while (spare_.size() > 64) spare_.pop_back();
  if (!denial_.empty()) throw FatalError(denial_);
}

void Writer::hurry() {
  if (batched_.producer && !idle()) batched_.producer->poll(5ms);
  poll();
}

bool Writer::congested() const {
  return !batched_.backlog.empty() || !batched_.returned.empty() || records_ >= max_undelivered_records ||
         bytes_ >= options_.max_undelivered_bytes;
}

void Writer::on_report(Item& item, const WriteError* error) { error ? on_error(item, *error) : finish(item); }

void Writer::finish(Item& item) {
  // Reports come in runs of one shipment, and by now the items have left the cache.
  const std::less<> before;
  if (!reporting_ || before(&item, reporting_->items.data()) || before(&reporting_->items.back(), &item))
    reporting_ = item.shipment;
  if (--reporting_->unreported == 0) done_.push_back(std::exchange(reporting_, nullptr));
}

void Writer::on_error(Item& item, const WriteError& error) {
  using enum WriteError::Cause;
  const bool may_pass = error.cause == transient || error.cause == fenced ||
                        (error.cause == no_topic && options_.waits_for_topic);
  const bool in_transaction = !batched_.connection.transactional_id.empty();
  if (may_pass && in_transaction) {
    if (!loss_ || error.cause == fenced) loss_ = error;
    context_.wake_after({});
  } else if (error.cause == denied || in_transaction) {
    denial_ = fmt::format("cannot write to topic \"{}\": {}", item.topic, error.reason);
  } else if (may_pass) {
    Lane& lane = item.alone ? single_ : batched_;
    const TimePoint now = context_.now();
    if (lane.returned.empty()) lane.resume_at = now + retry_delay;
    lane.returned.push_back(&item);
    if (notices_.allows(now)) {
      context_.log(LogLevel::warning,
                   fmt::format("cannot write to topic \"{}\" yet: {}", item.topic, error.reason));
    }
  } else if (error.cause != no_topic && !std::exchange(item.alone, true)) {
    single_.backlog.push_back(&item);
  } else {
    refuse(item, error);
  }
}

void Writer::refuse(Item& item, const WriteError& error) {
  const std::string reason =
      fmt::format("cannot write to topic \"{}\": {}", item.topic.substr(0, 300), error.reason);
  item.shipment->refusals.push_back(
      {static_cast<std::size_t>(&item - item.shipment->items.data()), {error.cause, reason}});
  finish(item);
}

}  // namespace fulgur::kafka
