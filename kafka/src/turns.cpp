#include "turns.hpp"

namespace fulgur::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t largest_lead = std::uint64_t{4} << 20;
/// A partition may have no leader, or only an open transaction to offer.
constexpr Duration longest_wait = 200ms;
/// A broker thread may still be on its way through an old one, which it neither locks nor counts.
constexpr std::size_t parking_queues_kept = 1024;

}  // namespace

Turns::Turns(Handle& handle, QueueLimits full, rd_kafka_queue_t* filling)
    : handle_(handle), filling_(filling), full_(full) {}

void Turns::add(const TopicPartition& name, rd_kafka_queue_t* own, std::int64_t position) {
  shares_[name] = {own, position, level_};
  recent_topic_ = nullptr;
}

void Turns::remove(const TopicPartition& name) {
  if (const auto known = shares_.find(name); known != shares_.end() && known->second.parked) unpark();
  shares_.erase(name);
  recent_topic_ = nullptr;
}

void Turns::begin_run(const rd_kafka_message_t& message) {
  recent_topic_ = message.rkt;
  recent_partition_ = message.partition;
  const auto found = shares_.find({rd_kafka_topic_name(message.rkt), message.partition});
  recent_ = found == shares_.end() ? &nobody_ : &found->second;
  if (!message.err) recent_->value_size = message.len;
}

std::int64_t Turns::backlog(const TopicPartition& name, const Share& share) const {
  // Each fetch tells the end, even of a partition that it had no room for.
  std::int64_t first = 0, end = 0;
  if (share.position == share.stuck_at ||
      rd_kafka_get_watermark_offsets(handle_.get(), name.topic.c_str(), name.partition, &first, &end))
    return 0;
  return std::max<std::int64_t>(end - share.position, 0);
}

bool Turns::is_far_ahead(const Share& share) const { return share.bytes > level_ + largest_lead; }

bool Turns::leaders_fill_a_queue() const {
  double records = 0, bytes = 0;
  for (const auto& [name, share] : shares_) {
    const auto count = static_cast<double>(is_far_ahead(share) ? backlog(name, share) : 0);
    records += count;
    bytes += count * static_cast<double>(share.value_size);
  }
  // What has been fetched already may all be theirs.
  const double unfetched = records - static_cast<double>(rd_kafka_queue_length(filling_));
  return unfetched > 0 && (unfetched >= static_cast<double>(full_.records) ||
                           bytes * unfetched / records >= static_cast<double>(full_.bytes));
}

void Turns::level() {
  last_level_ = std::chrono::steady_clock::now();
  if (last_level_ < next_level_) return;
  next_level_ = last_level_ + 20us * shares_.size();
  std::uint64_t least = UINT64_MAX, least_parked = UINT64_MAX;
  for (const auto& [name, share] : shares_) {
    if (share.parked) least_parked = std::min(least_parked, share.bytes);
    if (!share.parked && share.bytes < least && backlog(name, share) > 0) least = share.bytes;
  }
  if (least >= least_parked) return unpark();
  level_ = least;

  // One that had nothing to read is not owed anything.
  for (auto& [name, share] : shares_) share.bytes = std::max(share.bytes, least);
  // Parked partitions are fetched until their queue is full. If they ran dry first, a fetch of only them
  // would wait for new records, and keep all the others waiting behind it.
  if (!is_parking_ && !leaders_fill_a_queue()) return;

  for (auto& [name, share] : shares_) {
    if (share.parked || !is_far_ahead(share)) continue;
    if (!std::exchange(is_parking_, true)) parking_queues_.emplace_back(rd_kafka_queue_new(handle_.get()));
    rd_kafka_queue_forward(share.own, parking_queues_.back().get());
    share.parked = true;
  }
}

void Turns::give_up_waiting() {
  if (!is_parking_) return;
  next_level_ = {};
  const TimePoint waiting_since = last_level_;
  level();
  if (!is_parking_ || std::exchange(last_level_, waiting_since) - waiting_since < longest_wait) return;
  for (auto& [name, share] : shares_) {
    if (!share.parked) share.stuck_at = share.position;
  }
  unpark();
}

void Turns::unpark() {
  if (!std::exchange(is_parking_, false)) return;
  // It goes on forwarding, so that a fetch that is just being added keeps its place.
  rd_kafka_queue_forward(parking_queues_.back().get(), filling_);
  for (auto& [name, share] : shares_) {
    if (std::exchange(share.parked, false)) rd_kafka_queue_forward(share.own, filling_);
  }
  if (parking_queues_.size() <= parking_queues_kept) return;
  // Destroying a queue empties the one that it forwards to.
  rd_kafka_queue_forward(parking_queues_.front().get(), nullptr);
  parking_queues_.pop_front();
}

}  // namespace fulgur::kafka
