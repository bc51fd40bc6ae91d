#pragma once

#include <list>

#include "fulgur/context.hpp"
#include "fulgur/detail/lookahead.hpp"
#include "fulgur/kafka/client.hpp"

namespace fulgur::kafka {

/// Why no topic would take the record; null if one might.
const char* flaw_in(const Outgoing& record);
/// What it counts for against max.message.bytes, alone in a batch and not compressed.
std::size_t stored_size(const Outgoing& record);

/// Writes records until the cluster has either stored or refused each one. It waits out a full queue and an
/// outage, replaces a broken producer, and tries the records of a refused batch singly, so that only the one
/// at fault is refused. KafkaBolt and dead letters both use it. Threads: only its task, whose `wake` calls
/// poll().
class Writer {
 public:
  struct Refusal {
    std::size_t index;
    WriteError error;
  };
  /// Called from poll(), once every record of a write is stored or refused. Their bytes are then free.
  using OnDone = std::function<void(std::span<const Refusal> refusals)>;

  struct Options {
    /// A missing topic is then an outage, and not the record's fault.
    bool waits_for_topic = false;
    /// A record that was refused is compressed when it is tried singly.
    bool squeezes = false;
    /// They are all from a HeaderList, and none from a tuple's field.
    bool trusts_headers = false;
    std::size_t max_undelivered_bytes = std::size_t{16} << 20;
    /// Before compression. For most records larger batches are no faster, and their requests take more
    /// memory.
    std::size_t batch_bytes = std::size_t{512} << 10;
  };

  /// `topic_config`, if known, keeps batches within the topic's size limit.
  Writer(Connection connection, const Properties& topic_config, Options options, TaskContext& context);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  /// Writes `count` records, which `describe(index, record)` fills in.
  template <class Describe>
  void write(std::size_t count, const Describe& describe, OnDone on_done) {
    Shipment& shipment = begin_shipment(count, std::move(on_done));
    for (std::size_t index = 0; index < count; ++index) {
      Item& item = shipment.items.emplace_back();
      fulgur::detail::will_write_behind(&item, sizeof item);
      describe(index, item);
    }
    ship(shipment);
  }

  /// Takes in delivery reports and sends what waits. Throws FatalError if writing is not allowed.
  void poll();
  /// Sends what lingers.
  void hurry();
  /// Whether the caller should stop bringing more.
  bool congested() const;
  bool idle() const { return shipments_.empty(); }
  /// For a transactional connection. Nothing is then sent twice: poll() throws TransactionLost instead, and
  /// FatalError for a refusal.
  Producer& producer() const { return *batched_.producer; }

 private:
  struct Shipment;
  struct Item : Outgoing {
    // A defaulted one would clear every byte first, which takes as long as filling the record in.
    Item() {}  // NOLINT(modernize-use-equals-default)
    bool alone = false;
    Shipment* shipment = nullptr;
  };
  struct Shipment {
    std::vector<Item> items;
    std::size_t unreported = 0;
    std::size_t bytes = 0;
    std::vector<Refusal> refusals;
    OnDone on_done;
    std::list<Shipment>::iterator place;
  };
  /// A producer and what waits for it.
  struct Lane {
    Connection connection;
    std::unique_ptr<Producer> producer;
    /// To be sent again, ahead of the backlog.
    std::vector<Outgoing*> returned;
    std::vector<Outgoing*> backlog;
    TimePoint resume_at = TimePoint::min();
  };

  Shipment& begin_shipment(std::size_t count, OnDone on_done);
  void ship(Shipment& shipment);
  void open(Lane& lane);
  void send(Lane& lane);
  void on_report(Item& item, const WriteError* error);
  void on_error(Item& item, const WriteError& error);
  void refuse(Item& item, const WriteError& error);
  void finish(Item& item);

  const Options options_;
  TaskContext& context_;
  std::list<Shipment> shipments_;
  Shipment* reporting_ = nullptr;
  std::vector<Shipment*> done_;
  std::list<Shipment> spare_;
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
  std::string denial_;
  std::optional<WriteError> loss_;
  LogThrottle notices_;
  /// Last, so that the producers go before the bytes that they borrow.
  Lane batched_;
  Lane single_;
};

}  // namespace fulgur::kafka
