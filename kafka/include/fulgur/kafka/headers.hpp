#pragma once

#include <iterator>
#include <optional>
#include <string>

#include <algorithm>
#include <cstring>

#include "fulgur/field.hpp"

namespace fulgur::kafka {

/// Kafka tells a null key, value or header from an empty one.
using Bytes = std::optional<std::string_view>;

/// A view of one header.
struct Header {
  std::string_view name;
  Bytes value;

  bool operator==(const Header&) const = default;
};

/// A view of a record's headers, in order. A name may occur more than once.
class Headers {
 public:
  class Iterator {
   public:
    using value_type = Header;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(std::string_view encoded) : rest_(encoded) { ++*this; }
    const Header& operator*() const { return header_; }
    [[gnu::always_inline]] Iterator& operator++() {
      ended_ = rest_.empty();
      if (ended_) return *this;
      const std::uint32_t name_length = take_length();
      header_.name = take(name_length == null_length ? 0 : name_length);
      const std::uint32_t length = take_length();
      length == null_length ? header_.value.reset() : void(header_.value.emplace(take(length)));
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return ended_; }

   private:
    [[noreturn]] static void throw_malformed();
    std::string_view take(std::size_t size) {
      if (rest_.size() < size) throw_malformed();
      rest_.remove_prefix(size);
      return {rest_.data() - size, size};
    }
    std::uint32_t take_length() {
      std::uint32_t length = 0;
      std::memcpy(&length, take(sizeof length).data(), sizeof length);
      return length;
    }

    std::string_view rest_;
    Header header_;
    bool ended_ = false;
  };

  Headers() = default;
  explicit Headers(std::string_view encoded) : encoded_(encoded) {}

  Iterator begin() const { return Iterator(encoded_); }
  static std::default_sentinel_t end() { return {}; }
  bool empty() const { return encoded_.empty(); }
  /// The value of the last header of that name; null if there is none.
  Bytes last(std::string_view name) const;
  /// False if other bytes were read as headers. Iterating then throws BadRecord.
  bool well_formed() const;

  /// How a tuple carries them. The format is not for storing.
  operator std::string_view() const { return encoded_; }

 private:
  friend class HeaderList;
  /// Names and values come in turn, each a 32-bit length and its bytes.
  static constexpr std::uint32_t null_length = UINT32_MAX;

  std::string_view encoded_;
};

/// Owns headers, to be emitted in a Field<Headers>.
class HeaderList {
 public:
  HeaderList() = default;
  explicit HeaderList(Headers headers) : buffer_(headers), size_(buffer_.size()) {}

  /// The name and value must not lie in this list.
  HeaderList& add(std::string_view name, Bytes bytes) {
    return bytes ? append(name, *bytes, static_cast<std::uint32_t>(bytes->size()))
                 : append(name, "", Headers::null_length);
  }
  void clear() { size_ = 0; }
  /// Valid until the list is changed.
  Headers view() const { return Headers(*this); }
  operator std::string_view() const { return std::string_view(buffer_).substr(0, size_); }

 private:
  HeaderList& append(std::string_view name, std::string_view bytes, std::uint32_t length) {
    const std::size_t before = std::min(size_, buffer_.size());
    size_ = before + 2 * sizeof length + name.size() + bytes.size();
    if (size_ > buffer_.size()) buffer_.resize(size_);
    put(put(buffer_.data() + before, name, static_cast<std::uint32_t>(name.size())), bytes, length);
    return *this;
  }
  static char* put(char* to, std::string_view bytes, std::uint32_t length) {
    std::memcpy(to, &length, sizeof length);
    return to + sizeof length + bytes.copy(to + sizeof length, bytes.size());
  }

  /// It does not shrink, so a list that is used again writes each byte once.
  std::string buffer_;
  std::size_t size_ = 0;
};

}  // namespace fulgur::kafka

template <>
struct fulgur::detail::FieldType<fulgur::kafka::Headers> : FieldType<std::string_view> {
  static kafka::Headers read(Value value) { return kafka::Headers(value.bytes()); }
};
