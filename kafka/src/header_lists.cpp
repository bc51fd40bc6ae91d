#include "header_lists.hpp"

#include <cstring>

#include "quirks.hpp"

namespace fulgur::kafka {
namespace {

constexpr std::size_t max_spare_bytes = std::size_t{8} << 20;
constexpr std::size_t longest_sample = std::size_t{8} << 10;
constexpr int misfits_to_replace = 256;

HeadersPtr new_list(Headers headers) {
  HeadersPtr list(rd_kafka_headers_new(16));
  for (const auto& [name, bytes] : headers) {
    rd_kafka_header_add(list.get(), static_cast<const char*>(pointer_to(name)), std::ssize(name),
                        pointer_to(bytes), static_cast<ssize_t>(size_of(bytes)));
  }
  return list;
}

}  // namespace

HeadersPtr HeaderLists::make(Outgoing& record) {
  record.header_shape = 0;
  if (record.headers.empty()) return nullptr;
  Shape* shape = shape_of(record.headers);
  if (shape) record.header_shape = shape->id;
  if (!shape || shape->spare.empty()) return new_list(record.headers);
  spare_bytes_ -= shape->list_bytes;
  return shape->reuse_for(record.headers);
}

void HeaderLists::give_back(const Outgoing& record, HeadersPtr list) {
  Shape* shape = shapes_[record.header_shape % slots].get();
  if (!shape || shape->id != record.header_shape) return;
  if (spare_bytes_ + shape->list_bytes > max_spare_bytes) {
    // They may be of shapes that no longer occur.
    for (const auto& one : shapes_) {
      if (one) one->spare.clear();
    }
    spare_bytes_ = 0;
  }
  spare_bytes_ += shape->list_bytes;
  shape->spare.push_back(std::move(list));
}

HeaderLists::Shape* HeaderLists::shape_of(Headers headers) {
  const std::string_view encoded = headers;
  if (encoded.size() > longest_sample) return nullptr;
  const auto slot = static_cast<std::uint32_t>(encoded.size() % slots);
  std::unique_ptr<Shape>& shape = shapes_[slot];
  if (shape && (shape->fits(encoded) || shape->widen_to(headers))) {
    shape->misfits_in_a_row = 0;
    return shape.get();
  }
  if (shape && ++shape->misfits_in_a_row < misfits_to_replace) return nullptr;
  // An id is never given twice, so a slot that has used up its own keeps its last shape.
  const std::uint32_t last_id = shape ? shape->id : slot;
  if (last_id > UINT32_MAX - slots) return nullptr;
  if (shape) spare_bytes_ -= shape->spare.size() * shape->list_bytes;
  const auto count = static_cast<std::size_t>(std::ranges::distance(headers));
  shape = std::make_unique<Shape>(
      Shape{last_id + slots, std::string(encoded), encoded.size() + 64 * (4 + count)});
  return shape.get();
}

HeadersPtr HeaderLists::Shape::reuse_for(std::string_view encoded) {
  HeadersPtr list = std::move(spare.front());
  spare.pop_front();
  // They have been away for a whole request, and have left the cache.
  if (spare.size() > 2) quirks::will_overwrite_headers(*spare[1], *spare[2]);
  for (const auto& [index, begin, size] : varying)
    quirks::overwrite_header(*list, index, encoded.substr(begin, size));
  return list;
}

bool HeaderLists::Shape::fits(std::string_view encoded) const {
  if (encoded.size() != sample.size()) return false;
  std::size_t from = 0;
  const auto is_equal_until = [&](std::size_t end) {
    return std::memcmp(encoded.data() + from, sample.data() + from, end - from) == 0;
  };
  for (const Varying& one : varying) {
    if (!is_equal_until(one.begin)) return false;
    from = one.begin + one.size;
  }
  return is_equal_until(sample.size());
}

bool HeaderLists::Shape::widen_to(Headers headers) {
  if (std::string_view(headers).size() != sample.size()) return false;
  std::vector<Varying> wider;
  auto known = varying.begin();
  Headers::Iterator other = headers.begin();
  for (std::size_t index = 0; const auto& [name, bytes] : Headers(sample)) {
    // While the lengths agree, the two end together.
    const Bytes others = (*other).value;
    if (name != (*other).name || bytes.has_value() != others.has_value() || size_of(bytes) != size_of(others))
      return false;
    if (known != varying.end() && known->index == index) {
      wider.push_back(*known++);
    } else if (bytes != others) {
      wider.push_back({index, static_cast<std::size_t>(bytes->data() - sample.data()), bytes->size()});
    }
    ++other;
    ++index;
  }
  varying = std::move(wider);
  return true;
}

}  // namespace fulgur::kafka
