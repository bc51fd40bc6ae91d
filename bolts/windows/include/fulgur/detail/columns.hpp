// Fields of a tuple as bytes that state can keep, and back. docs/state.md has the layout.
#pragma once

#include "fulgur/codec.hpp"

#include "fulgur/tuple.hpp"

namespace fulgur::detail {

/// Finds fields by name in the tuples of any stream.
class Columns {
 public:
  explicit Columns(std::vector<FieldInfo> wanted = {}) : fields(std::move(wanted)) {}

  /// Null if the tuple has no such field.
  Value value(const Tuple& tuple, std::size_t field) {
    if (&tuple.stream() != stream_) [[unlikely]]
      find_in(tuple.stream());
    const std::size_t column = columns_[field];
    return column < tuple.values().size() ? tuple.values()[column] : Value();
  }
  /// Appends all the values, so that equal keys have equal bytes. Returns false if one is null.
  bool pack(const Tuple& tuple, std::string& bytes, bool as_key);

  std::vector<FieldInfo> fields;

 private:
  void find_in(const StreamInfo& stream);

  const StreamInfo* stream_ = nullptr;
  std::vector<std::size_t> columns_;
};

/// Reads what Columns::pack wrote into `row`, which has room for a head and the layout's fields. The tuple
/// points into all three.
Tuple unpack(Decoder& in, const Layout& layout, Value* row);

/// Throws WiringError for a field that holds a C++ object.
void check_packable(const std::vector<FieldInfo>& fields);

}  // namespace fulgur::detail
