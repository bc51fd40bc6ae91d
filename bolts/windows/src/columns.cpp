#include "fulgur/detail/columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fulgur/errors.hpp"

namespace fulgur::detail {

void Columns::find_in(const StreamInfo& stream) {
  columns_.clear();
  for (const FieldInfo& wanted : fields) {
    const auto found = std::ranges::find_if(stream.fields, [&](const FieldInfo& field) {
      return field.name == wanted.name && field.kind == wanted.kind;
    });
    columns_.push_back(static_cast<std::size_t>(found - stream.fields.begin()));
  }
  stream_ = &stream;
}

bool Columns::pack(const Tuple& tuple, std::string& bytes, bool as_key) {
  bool complete = true;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const Value one = value(tuple, at);
    complete = complete && !one.is_null();
    // -0.0 equals 0.0, and adding zero gives both the same bits.
    encode_value(bytes, as_key && one.kind() == Kind::real ? one.real() + 0.0 : one);
  }
  return complete;
}

Tuple unpack(Decoder& in, const Layout& layout, Value* row) {
  for (Value& value : std::span(row + 1, layout.keys.size())) value = decode_value(in);
  return {row, &layout, nullptr};
}

void check_packable(const std::vector<FieldInfo>& fields) {
  for (const FieldInfo& field : fields) {
    if (field.kind != Kind::object) continue;
    throw WiringError(fmt::format(
        "a window cannot keep field \"{}\", a C++ object; emit what it needs as fields of their own",
        field.name));
  }
}

}  // namespace fulgur::detail
