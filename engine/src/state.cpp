#include "checks.hpp"
#include "fulgur/staging.hpp"
#include "table.hpp"

namespace fulgur {

std::string_view Decoder::take(std::size_t size) {
  if (size > rest_.size()) throw std::runtime_error("the stored bytes end too soon");
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

std::uint64_t Decoder::number() {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<unsigned char>(take(1).front());
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  throw std::runtime_error("a stored number is too long");
}

std::pair<std::string_view, std::optional<std::string_view>> StateChanges::operator[](
    std::size_t index) const {
  const char* key = bytes.data() + (index == 0 ? 0 : ends_[2 * index - 1]);
  const std::string_view value(bytes.data() + ends_[2 * index], bytes.data() + ends_[2 * index + 1]);
  return {{key, bytes.data() + ends_[2 * index]}, value.empty() ? std::nullopt : std::optional(value)};
}

namespace detail {

void encode_value(std::string& out, Value value) {
  out += static_cast<char>(value.kind());
  switch (value.kind()) {
    case Kind::null: return;
    case Kind::bytes: return Codec<std::string>::encode(out, value.bytes());
    case Kind::real: return Codec<double>::encode(out, value.real());
    default: return Codec<std::int64_t>::encode(out, value.integer());
  }
}

Value decode_value(Decoder& in) {
  const auto decoded = [&]<class T>(T value) { return Codec<T>::decode(in, value), value; };
  switch (static_cast<Kind>(in.take(1).front())) {
    case Kind::null: return {};
    case Kind::boolean: return decoded(std::int64_t()) != 0;
    case Kind::integer: return decoded(std::int64_t());
    case Kind::real: return decoded(0.0);
    case Kind::bytes: return in.take(in.number());
    case Kind::timestamp: return decoded(Timestamp());
    default: throw FatalError("a stored field is of an unknown kind");
  }
}

Table& StateBase::table() const {
  if (!table_) {
    refuse(R"(uses state "{}" outside execute, on_timer, tick and finish, or does not list it in states())",
           name_);
  }
  return *table_;
}

Timestamp StateBase::now() const { return table().now(); }
std::size_t StateBase::size() const { return table().size(); }
const void* StateBase::find(std::string_view key) const { return table().find(key); }
void* StateBase::write(std::string_view key, bool keeps_value) { return table().write(key, keeps_value); }
void StateBase::remove(std::string_view key) { table().remove(key); }
void StateBase::schedule(std::string_view key, Timestamp at) { table().schedule(key, at); }
void StateBase::cancel(std::string_view key) { table().cancel(key); }
void StateBase::visit_all(const std::function<void(std::string_view, const void*)>& visit) const {
  table().visit_all(visit);
}

}  // namespace detail
}  // namespace fulgur
