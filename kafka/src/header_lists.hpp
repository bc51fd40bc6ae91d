#pragma once

#include <array>
#include <deque>

#include "rdkafka.hpp"

namespace fulgur::kafka {

/// Makes librdkafka's lists of headers. The library allocates each header by itself, which costs more than
/// all else that it does for a record. But most records have the same names and lengths as many before them,
/// so a delivered record's list is used again, and only the values that vary are written anew.
class HeaderLists {
 public:
  /// Null if the record has no headers. Sets its `header_shape`.
  HeadersPtr make(Outgoing& record);
  /// The list that was made for the record, unchanged.
  void give_back(const Outgoing& record, HeadersPtr list);

 private:
  /// Headers that differ from a sample only in the bytes of some values.
  struct Shape {
    struct Varying {
      std::size_t index;
      /// Its place in the encoded headers.
      std::size_t begin;
      std::size_t size;
    };

    bool fits(std::string_view encoded) const;
    /// Notes which values differ, if nothing else does.
    bool widen_to(Headers headers);
    HeadersPtr reuse_for(std::string_view encoded);

    /// Its slot, and how many shapes have had that slot before it.
    std::uint32_t id = 0;
    std::string sample{};
    /// About what one of its lists takes.
    std::size_t list_bytes = 0;
    std::vector<Varying> varying{};
    /// Oldest first, which keeps them in the order of their addresses.
    std::deque<HeadersPtr> spare{};
    int misfits_in_a_row = 0;
  };

  /// Null if they have none, and are too rare to be given one.
  Shape* shape_of(Headers headers);

  static constexpr std::uint32_t slots = 64;
  /// By the size of the encoded headers.
  std::array<std::unique_ptr<Shape>, slots> shapes_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace fulgur::kafka
