// Makes librdkafka's lists of headers, for records that are to be written.
#pragma once

#include "rdkafka.hpp"

namespace fulgur::kafka {

/// The library's own way. It allocates and copies each header by itself, which costs more than all else that
/// it does for a record.
HeadersPtr copying_list(Headers headers);

/// The same in two allocations. It points to the record's values and common headers, so they must stay for as
/// long as it does. Only for a library that has the usual layout, and for a list that nobody changes.
HeadersPtr borrowing_list(const Outgoing& record);

/// Whether the loaded library lays its lists out as every version from 2.0 to 2.14 does.
bool has_usual_list_layout();

}  // namespace fulgur::kafka
