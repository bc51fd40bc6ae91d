#include "fulgur/kafka/record.hpp"

#include <algorithm>

#include "fulgur/errors.hpp"

namespace fulgur::kafka {

void Headers::Iterator::throw_malformed() {
  throw BadRecord("a field that was read as Kafka headers holds other bytes");
}

Bytes Headers::last(std::string_view name) const {
  Bytes found;
  for (const Header& header : *this) {
    if (header.name == name) found = header.value;
  }
  return found;
}

bool Headers::well_formed() const {
  try {
    for (Iterator header = begin(); header != end();) ++header;
    return true;
  } catch (const BadRecord&) {
    return false;
  }
}

OwnedRecord OwnedRecord::copy_of(const Record& record) {
  return {std::optional<std::string>(record.key),
          std::optional<std::string>(record.value),
          HeaderList(record.headers),
          record.partition,
          record.offset,
          std::string(record.topic),
          record.timestamp};
}

Record OwnedRecord::view() const { return {topic, partition, offset, key, value, timestamp, headers.view()}; }

}  // namespace fulgur::kafka
