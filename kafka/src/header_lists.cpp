#include "header_lists.hpp"

#include <cstring>

#include "fulgur/kafka/common_headers.hpp"

namespace fulgur::kafka {
namespace {

constexpr int usual_capacity = 16;

/// The library's rd_kafka_header_t. The name follows it, and then a zero byte.
struct HeaderInside {
  std::size_t stored_size;
  std::size_t value_size;
  std::size_t name_size;
  const void* value;
};

/// The library's rd_kafka_headers_t. It frees this and the array, but no header unless it has a function to.
struct ListInside {
  int capacity = 0;
  int count = 0;
  const HeaderInside** array = nullptr;
  void (*free_header)(void*) = nullptr;
  int flags = 0;
  int preallocated_size = 0;
  void* preallocated = nullptr;
  std::size_t stored_size = 0;
};

std::size_t room_for(const Header& header) {
  return sizeof(HeaderInside) + (header.name.size() | (alignof(HeaderInside) - 1)) + 1;
}

HeaderInside inside_of(const Header& header) {
  return {stored_size(header), size_of(header.value), header.name.size(), pointer_to(header.value)};
}

ListInside inside_of(const rd_kafka_headers_t& list) {
  ListInside inside;
  std::memcpy(&inside, static_cast<const void*>(&list), sizeof inside);
  return inside;
}

bool probe_layout() {
  const Header sample{"name", "its value"};
  const HeadersPtr made = copying_list(HeaderList().add(sample.name, sample.value).view());
  const ListInside list = inside_of(*made);
  if (list.capacity != usual_capacity || list.count != 1 || list.flags != 0 ||
      list.stored_size != stored_size(sample))
    return false;
  const char* name = nullptr;
  HeaderInside expected = inside_of(sample);
  rd_kafka_header_get_all(made.get(), 0, &name, &expected.value, &expected.value_size);
  return name == reinterpret_cast<const char*>(list.array[0] + 1) &&
         std::memcmp(list.array[0], &expected, sizeof expected) == 0;
}

}  // namespace

HeadersPtr copying_list(Headers headers) {
  HeadersPtr list(rd_kafka_headers_new(usual_capacity));
  for (const auto& [name, bytes] : headers) {
    rd_kafka_header_add(list.get(), static_cast<const char*>(pointer_to(name)), std::ssize(name),
                        pointer_to(bytes), static_cast<ssize_t>(size_of(bytes)));
  }
  return list;
}

HeadersPtr borrowing_list(const Outgoing& record) {
  const std::string_view all = record.headers;
  const ListInside common = record.common ? inside_of(record.common->list()) : ListInside{};
  const Headers before(record.common ? all.substr(0, record.common_at) : all);
  const Headers after(
      record.common ? all.substr(record.common_at + std::string_view(record.common->view()).size()) : "");

  int count = common.count;
  std::size_t size = sizeof(ListInside);
  for (const Headers& part : {before, after}) {
    for (const Header& header : part) {
      ++count;
      size += room_for(header);
    }
  }
  char* const block = static_cast<char*>(rd_kafka_mem_malloc(nullptr, size));
  auto* const array = static_cast<const HeaderInside**>(
      rd_kafka_mem_malloc(nullptr, static_cast<std::size_t>(count) * sizeof(void*)));

  char* room = block + sizeof(ListInside);
  const HeaderInside** next = array;
  std::size_t stored = common.stored_size;
  const auto add = [&](Headers part) {
    for (const Header& header : part) {
      *next = new (room) HeaderInside(inside_of(header));
      stored += (*next++)->stored_size;
      char* name = room + sizeof(HeaderInside);
      name[header.name.copy(name, header.name.size())] = '\0';
      room += room_for(header);
    }
  };
  add(before);
  next = std::copy_n(common.array, common.count, next);
  add(after);
  new (block) ListInside{.capacity = count, .count = count, .array = array, .stored_size = stored};
  return HeadersPtr(reinterpret_cast<rd_kafka_headers_t*>(block));
}

CommonHeaders::CommonHeaders(Headers headers)
    : encoded_(headers),
      list_(has_usual_list_layout() ? borrowing_list({"", {}, {}, view()}).release() : nullptr) {}

CommonHeaders::~CommonHeaders() {
  if (list_) rd_kafka_headers_destroy(list_);
}

bool has_usual_list_layout() {
  static const bool is_usual = probe_layout();
  return is_usual;
}

}  // namespace fulgur::kafka
