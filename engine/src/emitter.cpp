// The slow paths of emitting.
#include <cstring>

#include "checks.hpp"
#include "outputs.hpp"
#include "schema.hpp"
#include "task.hpp"

namespace fulgur::detail {
namespace {

Outlet& outlet_of(Cursor& cursor) { return static_cast<Outlet&>(cursor); }

}  // namespace

void Cursor::move_limit() { outlet_of(*this).claim_rows(); }

bool Cursor::borrow(const void* address) {
  if (std::bit_cast<std::uintptr_t>(address) - borrowed_from < borrowed_size) return true;
  Outlet& outlet = outlet_of(*this);
  if (!outlet.outputs_.input_) return false;
  const std::span<const char> chunk = outlet.open_->borrow(address, *outlet.outputs_.input_);
  if (chunk.empty()) return false;
  // The row that is being written is then its last.
  if (outlet.open_->has_many_lenders()) limit = outlet.end_ = next + outlet.pool_->stride();
  borrowed_from = std::bit_cast<std::uintptr_t>(chunk.data());
  borrowed_size = chunk.size();
  return true;
}

const char* Cursor::borrow_or_copy(std::string_view bytes) {
  Outlet& outlet = outlet_of(*this);
  if (outlet.outputs_.input_ && borrow(bytes.data())) return bytes.data();
  outlet.outputs_.note_staged(bytes.size());
  char* copy = outlet.open_->arena().allocate(bytes.size());
  will_write_behind(copy, bytes.size());
  return static_cast<char*>(std::memcpy(copy, bytes.data(), bytes.size()));
}

void* Cursor::allocate(std::size_t size, std::size_t alignment) {
  Outlet& outlet = outlet_of(*this);
  std::size_t space = size + alignment - 1;
  outlet.outputs_.note_staged(space);
  void* place = outlet.open_->arena().allocate(space);
  return std::align(alignment, size, place, space);
}

void Cursor::destroy_with_batch(void* object, void (*destroy)(void*)) {
  outlet_of(*this).open_->arena().destroy_on_clear(object, destroy);
}

Cursor& Emitter::find(std::uint64_t key, std::string_view name) {
  for (Outlet& outlet : outputs_->outlets_) {
    if (outlet.key == key) return outlet;
  }
  refuse("emits on stream \"{}\", which it does not declare with those fields; it declares: {}", name,
         describe(outputs_->task_->component().streams));
}

Cursor& Emitter::open(const StreamInfo& stream) {
  // Streams that stand in for several components' may share a name.
  const std::vector<StreamInfo>& own = outputs_->task_->component().streams;
  for (std::size_t at = 0; at < own.size(); ++at) {
    if (&own[at] != &stream) continue;
    outputs_->outlets_[at].make_room();
    return outputs_->outlets_[at];
  }
  // By name, since append_values checks the values against what was declared.
  for (Outlet& outlet : outputs_->outlets_) {
    if (outlet.layout().stream.name == stream.name && !outlet.layout().stream.direct)
      return open(outlet.key, {});
  }
  return open(key_of(StreamInfo{stream.name, stream.fields, false}), stream.name);
}

void Emitter::append_values(Cursor& cursor, RowHead head, std::span<const Value> values) {
  const StreamInfo& stream = outlet_of(cursor).layout().stream;
  if (values.size() != stream.fields.size()) {
    refuse("emits {} values on stream \"{}\", which has {}", values.size(), stream.name,
           describe(stream.fields));
  }
  Value* cell = cursor.next;
  *cell = std::bit_cast<Value>(head);
  for (const FieldInfo* field = stream.fields.data(); const Value value : values) {
    if (value.kind() == Kind::object) {
      refuse("emits a C++ object as a Value for field ({}); objects need a typed stream", describe(*field));
    }
    if (value.is_null() ? !field->nullable : value.kind() != field->kind) {
      refuse("emits {} for field ({}) of stream \"{}\"", kind_name(value.kind()), describe(*field),
             stream.name);
    }
    *++cell = value.kind() == Kind::bytes ? cursor.store_bytes(value.bytes()) : value;
    ++field;
  }
  cursor.next = cell + 1;
}

std::uint16_t Emitter::checked_target(const Cursor& cursor, int task) {
  const auto& outlet = static_cast<const Outlet&>(cursor);
  if (task < 0 || task >= outlet.direct_targets_) {
    refuse("emits to task {} on stream \"{}\", but a subscriber has only the tasks 0 to {}", task,
           outlet.layout().stream.name, outlet.direct_targets_ - 1);
  }
  return static_cast<std::uint16_t>(task);
}

}  // namespace fulgur::detail
